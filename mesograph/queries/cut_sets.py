"""The synapses and neurites that cross a domain's boundary."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

from mesograph.queries import morphology, results
from mesograph.queries.circuits import slsc
from mesograph.queries.columns import frame, statement
from mesograph.queries.neurons import Ids, listed
from mesograph.queries.nodes import nodes_of
from mesograph.queries.synapses import read_circuit, shares
from mesograph.schema.circuit import XYZ, Circuit, CutSet, NeuronId
from mesograph.schema.errors import MesographError
from mesograph.schema.regions import Region
from mesograph.schema.signs import SIGN_NAMES, signs
from mesograph.schema.threads import THREADS
from mesograph.server.database import Database, State

_DIRECTIONS = pd.array(["in", "out", "both"], dtype="str")
_SIGNS = pd.array([SIGN_NAMES[value] for value in (-1, 0, 1)], dtype="str")


def cut_set(db: Database, neurons: Ids = (), compartments: Iterable[int] = ()) -> CutSet:
    """The cut-set of a domain made of whole neurons, of compartments, or of both."""
    return db.with_state(partial(_cut_set, db, listed(neurons), [int(one) for one in compartments]))


def _cut_set(db: Database, neurons: list[NeuronId], parts: list[int], state: State) -> CutSet:
    whole, crossings, partly = nodes_of(db, state, neurons), [], {}
    if parts:
        partly = nodes_of(db, state, morphology.compartments(db, ids=parts)["neuron"].unique().tolist())
        crossings = [
            list(row.values()) for row in db.read(statement("neurites"), ids=parts) if row["neuron"] not in whole
        ]
    neurites = frame(crossings, ["neuron", "inside", "outside", *XYZ])
    queries = shares(THREADS, nodes=list((whole | partly).values()), partly=list(partly.values()))
    touching = read_circuit(db, state, "synapses_leaving", queries)
    return CutSet(_crossing(touching, list(whole), parts), neurites)


def region_cut_set(db: Database, region: Region) -> CutSet:
    """The cut-set of a region's compartments. A neuron of its SLSC that has no skeleton counts whole."""
    neurons = slsc(db, region).neurons.index
    (row,) = db.read(statement("traced"), ids=neurons.tolist())
    return cut_set(db, neurons.difference(row["ids"]), morphology.compartments(db, region).index)


def module_cut_set(db: Database, model: str, domain: int) -> CutSet:
    """The cut-set of what a stored module's sources record."""
    stored = results.result(db, "Model", model)
    (members,) = db.read(statement("module_members"), id=stored.id, domain=int(domain))
    if not members["sources"]:
        raise MesographError(f"The model {model!r} has no domain {domain} with sources. `domains` lists those it has.")
    return cut_set(db, members["neurons"], members["compartments"])


def _crossing(circuit: Circuit, whole: list[NeuronId], parts: list[int]) -> pd.DataFrame:
    """The synapses that `synapses_leaving` found, less those that it could not tell lie within or beside the parts."""
    synapses, electrical = circuit.synapses, circuit.electrical
    senders = circuit.neurons.index.get_indexer(synapses["pre"])
    sends, crossing = circuit.neurons.index.isin(whole)[senders], None
    if parts and len(synapses):
        sends |= synapses["pre_compartment"].isin(parts).to_numpy(dtype=bool)
        receives = synapses["post"].isin(whole) | synapses["post_compartment"].isin(parts)
        crossing = sends != receives.to_numpy(dtype=bool)
    synapses["direction"] = _DIRECTIONS.take(np.where(electrical, 2, sends))
    synapses["sign"] = _SIGNS.take(np.where(electrical, 0, signs(circuit.neurons)[senders]) + 1)
    return synapses if crossing is None else synapses[crossing].reset_index(drop=True)
