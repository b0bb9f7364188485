"""Write what `merge` added to a dataset."""

import numpy as np
import pandas as pd

from mesograph.etl import layout
from mesograph.etl.anatomy import store_anatomy
from mesograph.etl.bolt import Writer
from mesograph.etl.ties import tie_to_new_neurons
from mesograph.schema.anatomy import Anatomy
from mesograph.schema.circuit import XYZ
from mesograph.schema.graph import Links, Nodes
from mesograph.server.database import Database

TRANSACTION_ROWS = 200_000
"""More synapses and compartments than this are not put in one transaction: a local store is built anew instead."""

_STAGED = "MesographStaged"
_NEURONS = f"""
MATCH (new:{_STAGED}) MERGE (n:Neuron {{bodyId: new.bodyId}}) SET n += properties(new) DELETE new"""
_PAIRS = """
UNWIND $pairs AS pair MATCH (pre:Neuron {bodyId: pair.pre}) MATCH (post:Neuron {bodyId: pair.post})
MERGE (pre)-[c:ConnectsTo]->(post) SET c.weight = coalesce(c.weight, 0) + pair.size"""
_TIES = """
UNWIND $neurons AS id MATCH (:Neuron {bodyId: id})-[s:Synapse]-() SET s += coalesce($ties[toString(s.id)], {})"""
_EDITS = """
RETURN EXISTS { MATCH (n:Neuron|Compartment|Skeleton) WHERE size(labels(n)) > 1 }
    OR EXISTS { MATCH ()-[r:ConnectsTo]->() WHERE keys(r) <> ['weight'] }
    OR EXISTS { MATCH ()-[r:HasCompartment|HasSkeleton|Adjoins]->() WHERE keys(r) <> [] }
    OR EXISTS { MATCH (:Compartment|Skeleton)-[:!(HasCompartment|HasSkeleton|Adjoins|Records)]-() } AS edited"""
_HEADER = """
MATCH (h:Mesograph) SET h.digest = $digest,
  h.neuronProperties = h.neuronProperties + [name IN $neurons WHERE NOT name IN h.neuronProperties],
  h.synapseProperties = h.synapseProperties + [name IN $synapses WHERE NOT name IN h.synapseProperties]"""


def store_addition(db: Database, old: Anatomy, merged: Anatomy, annotated: pd.DataFrame, digest: str) -> None:
    """Store the difference, whole or not at all. `annotated` has the rows and columns of the neurons to write."""
    synapses, known = merged.circuit.synapses, len(old.circuit.synapses)
    added = Anatomy(
        merged.circuit, merged.skeletons[len(old.skeletons) :], merged.compartments[len(old.compartments) :]
    )
    traced = [skeleton.neuron for skeleton in added.skeletons]
    fresh, retied = synapses[known:], synapses[:known][synapses[:known][["pre", "post"]].isin(traced).any(axis=1)]
    if db.folder and len(fresh) + len(retied) + len(added.compartments) > TRANSACTION_ROWS and not _edited(db, old):
        store_anatomy(db, merged, digest, replace=True, credit=db.state().header.get("credit"))
        return
    pairs = fresh[~merged.circuit.electrical[known:]].groupby(["pre", "post"], as_index=False).size()
    links = Links("Synapse", ("Neuron", fresh["pre"]), ("Neuron", fresh["post"]), fresh.drop(columns=["pre", "post"]))
    with db.transaction() as transaction:
        writer = Writer(transaction.run)
        writer.nodes(Nodes(_STAGED, annotated.assign(bodyId=annotated.index)))
        transaction.run(_NEURONS)
        writer.write([links, *layout.compartment_tables(added), *layout.skeleton_tables(added)])
        transaction.run(_PAIRS, pairs=pairs.to_dict("records"))
        transaction.run(_TIES, neurons=traced, ties=_ties(retied))
        tie_to_new_neurons(transaction)
        columns = np.setdiff1d(list(annotated), XYZ), np.setdiff1d(list(synapses), ["pre", "post", *XYZ])
        transaction.run(_HEADER, digest=digest, neurons=columns[0].tolist(), synapses=columns[1].tolist())


def _edited(db: Database, old: Anatomy) -> bool:
    """Whether the user has added anything to the anatomy that a store built from its tables would lack."""
    own_columns = set(old.compartments) - {"neuron", "parent", "kind", *XYZ, "length", "radius"}
    return bool(own_columns) or db.read(_EDITS)[0]["edited"]


def _ties(synapses: pd.DataFrame) -> dict[str, dict[str, int | None]]:
    ties = synapses.filter(["pre_compartment", "post_compartment"]).set_axis(synapses["id"].astype("str"))
    return ties.to_dict("index")
