"""Anatomy as the tables of the graph model."""

import numpy as np
import pandas as pd

from mesograph.schema.anatomy import Anatomy
from mesograph.schema.arrays import as_array, as_table
from mesograph.schema.circuit import XYZ, Circuit
from mesograph.schema.errors import MesographError
from mesograph.schema.graph import Links, Nodes
from mesograph.schema.regions import Box
from mesograph.schema.threads import THREADS, prefetch


def circuit_tables(circuit: Circuit, cube: Box) -> list[Nodes | Links]:
    """Neurons, `ConnectsTo`, and synapses in spatial order within `cube`, so that a region lies on few pages."""
    neurons, synapses = circuit.neurons, circuit.synapses
    for table, name in [(neurons, "bodyId"), (neurons, "location"), (synapses, "location")]:
        if name in table:
            raise MesographError(f"The graph keeps the property `{name}` for its own use. Rename that column.")
    pre, post = circuit.ends

    def neurons_at(rows: np.ndarray) -> tuple[str, pd.Categorical]:
        return "Neuron", pd.Categorical.from_codes(rows, neurons.index, validate=False)

    pairs, weights = np.unique((pre * len(neurons) + post)[~circuit.electrical], return_counts=True)
    order = _spatial_order(synapses, cube)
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


def _spatial_order(synapses: pd.DataFrame, cube: Box) -> np.ndarray:
    """Row numbers along a Z-order curve, whose cells are those of a point index on the same cube."""
    # With the row in its low bits, a key needs only a sort, which is several times quicker than an argsort.
    row_bits = len(synapses).bit_length()
    bits = min((63 - row_bits) // 3, 13)
    cells = np.arange(1 << bits)
    spread = sum(((cells >> bit) & 1) << (3 * bit + row_bits) for bit in range(bits))
    keys = np.arange(len(synapses))
    for shift, (axis, low, high) in enumerate(zip(XYZ, cube.low, cube.high, strict=True)):
        scaled = (synapses[axis].to_numpy(dtype=np.float64) - low) * (len(cells) / (high - low))
        keys |= np.take(spread << shift, np.fmax(scaled, 0).astype(np.int64), mode="clip")
    keys.sort()
    return keys & (1 << row_bits) - 1
