"""Tie sources to neurons, compartments and synapses.

A source keeps what it claims in the properties `bodyId`, `compartment` and `synapse`, and has a `Records`
relationship to the neuron and compartment if the anatomy holds them. So a tie outlives the anatomy it was made to.
"""

from typing import Any

import neo4j
import numpy as np
import pandas as pd

from mesograph.schema.anatomy import Anatomy
from mesograph.schema.circuit import XYZ
from mesograph.schema.graph import source_ids
from mesograph.schema.recording import TIES
from mesograph.server.database import Database

_CLAIM = """
UNWIND $rows AS row MATCH (s:Source {id: row.id})
SET s.bodyId = row.neuron, s.compartment = row.compartment, s.synapse = row.synapse, s.site = null
WITH s MATCH (s)-[r:Records]->() DELETE r"""

# `site` is where the compartment or synapse lies: ids change with the anatomy, places do not.
_TO_COMPARTMENTS = """
UNWIND $ids AS id MATCH (s:Source {id: id}) MATCH (c:Compartment {id: s.compartment})
MERGE (s)-[:Records]->(c) SET s.bodyId = c.bodyId, s.site = c.location"""
_SYNAPSES = """
MATCH (pre)-[y:Synapse]->(post) WHERE y.id IN $synapses
RETURN y.id AS synapse, y.location AS site, pre.bodyId AS pre, post.bodyId AS post"""
_TO_SYNAPSES = """
UNWIND $rows AS row MATCH (s:Source {id: row.id})
SET s.site = row.site, s.bodyId = coalesce(s.bodyId, row.post), s.pair = [row.pre, row.post]"""
_TO_NEURON = "MATCH (n:Neuron) WHERE n.bodyId IN [s.bodyId, toString(s.bodyId)] MERGE (s)-[:Records]->(n)"
_CLAIMS = """
MATCH (s:Source) WHERE coalesce(s.bodyId, s.compartment, s.synapse) IS NOT NULL
RETURN s.id AS id, s.bodyId AS neuron, s.compartment AS compartment, s.synapse AS synapse, s.site AS site,
       s.pair AS pair"""


def tie_sources(transaction: neo4j.Transaction, recording: str, ties: pd.DataFrame) -> None:
    """Replace the ties of some sources. `ties` is indexed by column number and has any of `TIES`, None for no tie."""
    claims = ties.reindex(columns=TIES).astype(object)
    claims = claims.where(claims.notna(), None).assign(id=source_ids(recording, ties.index))
    _tie(transaction, claims.to_dict("records"))


def tie_to_new_neurons(transaction: neo4j.Transaction) -> None:
    """Tie the sources whose neuron the anatomy lacked until now."""
    transaction.run(f"MATCH (s:Source) WHERE s.bodyId IS NOT NULL AND NOT (s)-[:Records]->(:Neuron) {_TO_NEURON}")


def retie_sources(db: Database, anatomy: Anatomy) -> None:
    """Tie every source to new anatomy: its neuron by id, its compartment or synapse by place."""
    claims = db.read(_CLAIMS)
    placed = [claim for claim in claims if claim["site"] is not None]
    if placed:
        synapses = anatomy.circuit.synapses.set_index("id")
        compartments = anatomy.compartments.reindex(columns=["neuron", *XYZ])
        by_pair, by_neuron = synapses.groupby(["pre", "post"]).indices, compartments.groupby("neuron").indices
        for claim in placed:
            for tie, table, rows in (
                ("synapse", synapses, by_pair.get(tuple(claim["pair"] or ()))),
                ("compartment", compartments, by_neuron.get(claim["neuron"])),
            ):
                if claim[tie] is not None:
                    claim[tie] = None if rows is None else _nearest(table[XYZ].iloc[rows], claim["site"], claim[tie])
    with db.transaction() as transaction:
        _tie(transaction, claims)


def _nearest(places: pd.DataFrame, site: tuple, old: int) -> int:
    distances = np.nan_to_num(np.linalg.norm(places.to_numpy() - tuple(site), axis=1), nan=np.inf)
    closest = places.index[distances == distances.min()].tolist()
    return old if old in closest else closest[0]


def _tie(transaction: neo4j.Transaction, claims: list[dict[str, Any]]) -> None:
    ids = [claim["id"] for claim in claims]
    transaction.run(_CLAIM, rows=claims)
    if on_synapses := [claim for claim in claims if claim["synapse"] is not None]:
        found = transaction.run(_SYNAPSES, synapses=[claim["synapse"] for claim in on_synapses])
        synapses = {row["synapse"]: dict(row.items()) for row in found}
        rows = [claim | synapses[claim["synapse"]] for claim in on_synapses if claim["synapse"] in synapses]
        transaction.run(_TO_SYNAPSES, rows=rows)
    transaction.run(_TO_COMPARTMENTS, ids=ids)
    transaction.run(f"UNWIND $ids AS id MATCH (s:Source {{id: id}}) {_TO_NEURON}", ids=ids)
