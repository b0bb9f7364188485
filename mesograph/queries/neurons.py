"""Neurons by id, type or pattern."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from mesograph.queries.columns import ordered, read_arrays, statement
from mesograph.schema.arrays import Arrays
from mesograph.schema.circuit import XYZ, NeuronId
from mesograph.schema.errors import MesographError
from mesograph.server.database import Database

Ids = NeuronId | Iterable[NeuronId]


def neurons(
    db: Database, ids: Ids | None = None, type: str | Iterable[str] | None = None, pattern: str | None = None
) -> pd.DataFrame:
    """The neurons that meet every condition given, indexed by id.

    `pattern` is a regular expression that must match the whole of the id, the type or the name.
    """
    header = db.state().header
    selections: list[tuple[str, dict[str, Any]]] = []
    if ids is not None:
        selections.append(("neurons_by_id", {"ids": neuron_ids(db, ids)}))
    if type is not None:
        selections.append(("neurons_by_type", {"types": [type] if isinstance(type, str) else list(type)}))
    if pattern is not None:
        selections.append(("neurons_by_pattern", {"pattern": pattern}))
    table, *others = (
        neuron_table(read_arrays(db, selection, {}, [parameters]), header)
        for selection, parameters in selections or [("neurons_all", {})]
    )
    for other in others:
        table = table[table.index.isin(other.index)]
    return table


def neuron_table(properties: Arrays, header: dict[str, Any]) -> pd.DataFrame:
    """`Circuit.neurons`, from the properties of `Neuron` nodes."""
    ids = pd.Index(properties.pop("bodyId", properties["x"] * np.nan), name="id")
    if ids.hasnans:
        raise MesographError("A neuron, or a node with a synapse, has no bodyId. Give it one with `cypher --write`.")
    order = ids.argsort()
    columns = {name: column.take(order) for name, column in properties.items()}
    return ordered(columns, ["type", *XYZ, *header.get("neuronProperties", [])], ids.take(order))


def listed(ids: Ids) -> list[Any]:
    """One id or several, as a list."""
    return [ids] if isinstance(ids, str | int | float | np.generic) else list(ids)


def neuron_ids(db: Database, ids: Ids) -> list[NeuronId]:
    """The ids as the graph holds them, whether they come as numbers or as text. Raises if one is not there."""
    return list(neuron_nodes(db, ids))


def neuron_nodes(db: Database, ids: Ids) -> dict[NeuronId, int]:
    """`neuron_ids`, each with Neo4j's number for its node."""
    spelled = list(dict.fromkeys(str(one).strip() for one in listed(ids)))
    numbers = [int(text) for text in spelled if re.fullmatch(r"-?[0-9]{1,19}", text) and abs(int(text)) < 2**63]
    (row,) = db.read(statement("neuron_ids"), ids=spelled + numbers)
    found = {str(one): (one, node) for one, node in zip(row["ids"], row["nodes"], strict=True)}
    if unknown := [text for text in spelled if text not in found]:
        more = f" and {len(unknown) - 10:,} more" if len(unknown) > 10 else ""
        raise MesographError(f"The dataset has no neuron {', '.join(unknown[:10])}{more}.")
    return dict(found[text] for text in spelled)
