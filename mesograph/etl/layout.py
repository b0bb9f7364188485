"""Anatomy as the tables of the graph model."""

import numpy as np
import pandas as pd

from mesograph.etl.curve import curve_order
from mesograph.schema.anatomy import Anatomy
from mesograph.schema.arrays import as_array, as_table
from mesograph.schema.circuit import Circuit
from mesograph.schema.errors import MesographError
from mesograph.schema.graph import Links, Nodes
from mesograph.schema.regions import Box
from mesograph.schema.threads import THREADS, prefetch


def circuit_tables(circuit: Circuit, cube: Box) -> list[Nodes | Links]:
    """Neurons, `ConnectsTo`, and synapses in the order of a point index on `cube`."""
    neurons, synapses = circuit.neurons, circuit.synapses
    for table, name in [(neurons, "bodyId"), (neurons, "location"), (synapses, "location")]:
        if name in table:
            raise MesographError(f"The graph keeps the property `{name}` for its own use. Rename that column.")
    pre, post = circuit.ends

    def neurons_at(rows: np.ndarray) -> tuple[str, pd.Categorical]:
        return "Neuron", pd.Categorical.from_codes(rows, neurons.index, validate=False)

    pairs, weights = np.unique((pre * len(neurons) + post)[~circuit.electrical], return_counts=True)
    order = curve_order(synapses, cube)
    columns = {name: as_array(column) for name, column in synapses.items()} | {"pre": pre, "post": post}
    placed = prefetch(lambda column: column.take(order), columns.values(), len(columns), THREADS)
    columns = dict(zip(columns, placed, strict=True))
    ends = neurons_at(columns.pop("pre")), neurons_at(columns.pop("post"))
    senders, receivers = map(neurons_at, np.divmod(pairs, len(neurons)))
    return [
        Nodes("Neuron", pd.concat([neurons.index.to_series(name="bodyId"), neurons], axis=1)),
        Links("Synapse", *ends, as_table(columns)),
        Links("ConnectsTo", senders, receivers, pd.DataFrame({"weight": weights})),
    ]


def compartment_tables(anatomy: Anatomy) -> list[Nodes | Links]:
    """Compartments, each joined to its neuron and to its parent."""
    table = anatomy.compartments
    if table.empty:
        return []
    children = table[table["parent"] >= 0]
    properties = table.drop(columns="parent").rename(columns={"neuron": "bodyId"}).assign(id=table.index)
    return [
        Nodes("Compartment", properties),
        Links("HasCompartment", ("Neuron", table["neuron"]), ("Compartment", table.index)),
        Links("Adjoins", ("Compartment", children.index), ("Compartment", children["parent"])),
    ]


def skeleton_tables(anatomy: Anatomy) -> list[Nodes | Links]:
    """One packed node a skeleton."""
    packed = pd.DataFrame({"nodes": [skeleton.pack() for skeleton in anatomy.skeletons]}, dtype=object)
    owners = [skeleton.neuron for skeleton in anatomy.skeletons]
    return [Nodes("Skeleton", packed), Links("HasSkeleton", ("Neuron", owners), ("Skeleton", packed.index))]
