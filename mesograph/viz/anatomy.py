"""Scenes of circuits, cut-sets and regions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mesograph.schema.circuit import XYZ, Circuit, CutSet
from mesograph.schema.errors import MesographError
from mesograph.schema.mesh import Mesh
from mesograph.schema.regions import Region, Sphere
from mesograph.schema.skeleton import Skeleton
from mesograph.viz import palette
from mesograph.viz.layers import Paint
from mesograph.viz.scene import Scene, counted
from mesograph.viz.skeletons import add_skeletons, owners

DIRECTIONS = {
    "in": ("input", palette.BLUE),
    "out": ("output", palette.VERMILION),
    "both": ("gap junction", palette.GREEN),
}


def circuit_scene(
    circuit: Circuit, skeletons: Sequence[Skeleton] = (), by: str | None = None, envelope: bool = False
) -> Scene:
    """A circuit's synapses, in its region if it has one, among its neurons' skeletons.

    `by` is a column of the synapses, or of their presynaptic neurons. By default it is `type` where a few types make
    up the circuit, and otherwise `kind`. With `envelope`, the minimal convex envelope is drawn too.
    """
    title = "Circuit" if circuit.region is None else "Local synaptic circuit"
    scene = Scene(title, f"{counted(len(circuit.synapses), 'synapse')}, {counted(len(circuit.neurons), 'neuron')}")
    scene.notes = neuron_notes(circuit)
    scene.points(circuit.positions, _paint(scene, circuit, by), part=circuit.ends[0])
    add_context(scene, circuit, skeletons)
    if envelope:
        add_envelope(scene, circuit.positions, palette.BLUE, "convex envelope")
    return scene


def cut_set_scene(cut: CutSet, skeletons: Sequence[Skeleton] = ()) -> Scene:
    """A domain's inputs and outputs, and the places where neurites cross its boundary."""
    scene = Scene("Cut-set", f"{counted(len(cut.synapses), 'synapse')} with one end in the domain")
    circuit = Circuit.of(cut.synapses)
    scene.notes = neuron_notes(circuit)
    pre, post = circuit.ends
    size = Scene.point_size(len(pre))
    for direction, (name, colour) in DIRECTIONS.items():
        rows = (circuit.synapses["direction"] == direction).to_numpy()
        partner = post if direction == "out" else pre
        scene.points(circuit.positions[rows], colour, f"{name} ({rows.sum():,})", size, part=partner[rows])
    scene.points(cut.neurites.reindex(columns=XYZ), palette.INK, "neurite crossing", size)
    add_context(scene, circuit, skeletons)
    return scene


def region_scene(region: Region) -> Scene:
    """A sphere, a box, a neuropil or an envelope by itself."""
    scene = Scene("Region")
    add_region(scene, region, palette.SKY, opacity=0.6)
    return scene


def add_region(scene: Scene, region: Region, colour: str = palette.GREY, opacity: float = 0.08) -> None:
    """Draw a region's surface. One of no known shape is drawn as its bounding box."""
    if isinstance(region, Mesh):
        scene.surface(region.vertices, region.faces, colour, opacity=opacity)
    elif isinstance(region, Sphere):
        steps = np.arange(1000) + 0.5
        z = 1 - 2 * steps / len(steps)
        around = np.sqrt(1 - z * z) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * steps)
        add_envelope(scene, region.center + region.radius * np.c_[around.real, around.imag, z], colour, opacity=opacity)
    else:
        corners = np.where(np.indices((2, 2, 2)).reshape(3, -1).T, *region.bounds)
        add_envelope(scene, corners, colour, opacity=opacity)


def add_envelope(
    scene: Scene, xyz: np.ndarray, colour: str, label: str = "", opacity: float = 0.1, part: int | None = None
) -> None:
    """Draw the convex hull of some points. Fewer than four have none."""
    xyz = xyz[np.isfinite(xyz).all(axis=1)]
    if len(xyz) > 3 and np.ptp(xyz, axis=0).any():
        hull = Mesh.hull(xyz, flat=True)
        corners = hull.vertices[hull.faces]  # (triangles, 3 corners, 3), unshared so that the faces look flat
        scene.surface(corners, np.arange(3 * len(corners)), colour, label, opacity, part=part)


def add_context(scene: Scene, circuit: Circuit, skeletons: Sequence[Skeleton]) -> None:
    """Draw a circuit's region, and the skeletons in grey as far as they lie in it."""
    if circuit.region is not None:
        add_region(scene, circuit.region)
    if skeletons:
        owner, xyz = owners(skeletons), np.concatenate([skeleton.xyz for skeleton in skeletons])
        shown = None if circuit.region is None else circuit.region.contains(xyz)
        nodes = len(xyz) if shown is None else 1 + shown.sum()
        part = circuit.neurons.index.get_indexer([skeleton.neuron for skeleton in skeletons])[owner]
        grey = Paint(palette.rgba(palette.GREY), np.zeros_like(owner))
        add_skeletons(
            scene, skeletons, grey, part, shown, label="skeleton", opacity=float(np.clip(nodes**-0.5 * 80, 0.2, 0.9))
        )


def neuron_notes(circuit: Circuit) -> list[str]:
    """What a click shows for each neuron."""
    neurons = circuit.neurons.reindex(columns=["type"])
    outputs, inputs = (np.bincount(rows, minlength=len(neurons)) for rows in circuit.edges[:2])
    return [
        f"Neuron {name}{'' if pd.isna(kind) else f' ({kind})'}\n{receives:,} inputs and {sends:,} outputs here"
        for name, kind, receives, sends in zip(neurons.index, neurons["type"], inputs, outputs, strict=True)
    ]


def _paint(scene: Scene, circuit: Circuit, by: str | None) -> Paint:
    synapses, neurons = circuit.synapses, circuit.neurons
    senders, rows = np.unique(circuit.ends[0], return_inverse=True)
    if by is None:
        few = "type" in neurons and 1 < neurons["type"].iloc[senders].nunique() <= len(palette.PALETTE)
        by = "type" if few else "kind"
    if by in synapses:
        return _paint_column(scene, synapses[by], by.capitalize())
    if by in neurons:
        return _paint_column(scene, neurons[by].iloc[senders], f"Presynaptic {by}")[rows]
    known = ", ".join(dict.fromkeys(map(str, [*synapses, *neurons])))
    raise MesographError(f"Cannot colour this circuit by {by!r}. Its columns are {known}.")


def _paint_column(scene: Scene, column: pd.Series, heading: str) -> Paint:
    """Whole numbers are taken for categories, such as ids, unless they are sizes."""
    if pd.api.types.is_float_dtype(column) or column.name == "size":
        return scene.by_value(column.to_numpy(dtype=float, na_value=np.nan), heading)
    return scene.by_label(column, heading)
