"""Neurons by Neo4j's numbers for their nodes, which a synapse's own record holds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mesograph.queries.columns import read_arrays
from mesograph.queries.memory import memory
from mesograph.queries.neurons import neuron_nodes, neuron_table
from mesograph.schema.circuit import NeuronId
from mesograph.schema.errors import MesographError
from mesograph.server.database import Database, State

QUERY_NEURONS = 500
"""A query's fixed cost, as the number of neurons that could be read in that time."""

_NODE = "\0node"  # no property can have this name


@dataclass(frozen=True, eq=False)
class Numbered:
    """A table of neurons, each one's node, and the row of each node number. Other numbers, and the last, have -1."""

    table: pd.DataFrame
    nodes: np.ndarray
    rows: np.ndarray


def every_neuron(db: Database, state: State) -> Numbered:
    """All the neurons, read once for each version of the graph."""
    known = memory(db, state)
    if "neurons" not in known:
        known["neurons"] = _read(db, state, "neurons_all")
    return known["neurons"]


def neurons_at(db: Database, state: State, nodes: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    """The rows of these nodes in a table that holds them, and that table.

    Neurons are read as they are needed until that has cost as much as reading them all once, which is then done.
    """
    known = memory(db, state)
    if "neurons" not in known:
        distinct = pd.unique(nodes)
        known["neurons read"] = known.get("neurons read", 0) + QUERY_NEURONS + len(distinct)
    if "neurons" in known or known["neurons read"] > state.neurons:
        found = every_neuron(db, state)
    else:
        found = _read(db, state, "neurons_by_node", nodes=distinct.tolist())
    rows = found.rows.take(nodes, mode="clip")
    if (rows < 0).any():
        raise MesographError("A synapse ends on a node that is not a Neuron, or the graph changed during the read.")
    return rows, found.table


def nodes_of(db: Database, state: State, ids: list[NeuronId]) -> dict[NeuronId, int]:
    """`neuron_nodes`, from memory if all the neurons are there and the ids are given as the graph holds them."""
    if (known := memory(db, state).get("neurons")) and (given := pd.Index(ids)).dtype == known.table.index.dtype:
        rows = known.table.index.get_indexer(given)
        if (rows >= 0).all():
            return dict(zip(given.tolist(), known.nodes[rows].tolist(), strict=True))
    return neuron_nodes(db, ids)


def _read(db: Database, state: State, selection: str, **parameters: Any) -> Numbered:
    table = neuron_table(read_arrays(db, selection, {_NODE: "id(e)"}, [parameters]), state.header)
    nodes = table.pop(_NODE).to_numpy()
    rows = np.full(nodes.max(initial=-1) + 2, -1, dtype=np.int32)
    rows[nodes] = np.arange(len(nodes))
    return Numbered(table, nodes, rows)
