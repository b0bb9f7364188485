"""A tissue as files: neurites that wander through a cube and make synapses where they pass each other."""

from pathlib import Path

import numpy as np
import pandas as pd
import trimesh
from scipy.signal import lfilter
from scipy.sparse import coo_array
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

XYZ = ["x", "y", "z"]
BRANCHES, STEPS = 6, 40
SYNAPSES_PER_CUBIC_MICRON = 0.1
RATE = 10


def side(synapses: int) -> float:
    """The length of the cube, in µm. Its middle is the origin."""
    return float(np.cbrt(synapses / SYNAPSES_PER_CUBIC_MICRON))


def write_tissue(folder: Path, neurons: int, synapses: int, sources: int, frames: int, seed: int = 0) -> None:
    """Write the anatomy in nm, a raw recording of the first `sources` neurons, and the inputs of alignment in µm."""
    rng, length = np.random.default_rng(seed), side(synapses)
    somata = rng.uniform(-length / 2, length / 2, (neurons, 3))
    nodes = _neurites(somata, length, rng)
    (folder / "swc").mkdir(parents=True)
    for neuron, (soma, xyz) in enumerate(zip(somata, nodes, strict=True), 1):
        _write_swc(folder / f"swc/{neuron}.swc", 1000 * soma, 1000 * xyz)
    cells = pd.DataFrame(somata, columns=XYZ).assign(id=range(1, neurons + 1))
    cells["type"] = rng.choice([f"T{kind}" for kind in range(6)], neurons)
    cells["transmitter"] = rng.choice(["acetylcholine", "gaba"], neurons, p=[0.7, 0.3])
    contacts = _contacts(nodes, synapses, rng)
    drive = rng.normal(size=(frames, 9))
    dff = _activity(contacts, cells, drive, rng)[:, :sources]
    time, turned = np.arange(frames) / RATE, Rotation.random(rng=rng)
    raw = (100 * (1 + dff) * (0.6 + 0.4 * np.exp(-time / 200))[:, None]).round(2)
    seen = pd.DataFrame(1.2 * turned.apply(rng.normal(somata[:sources], 0.3)), columns=XYZ)
    names = [f"roi{row}" for row in range(sources)]
    tables = {
        "synapses": contacts.assign(**(1000 * contacts[XYZ]).round()),
        "neurons": cells.assign(**(1000 * cells[XYZ]).round()),
        "traces": pd.DataFrame(raw, columns=cells["id"][:sources]).assign(time=time),
        "behaviour": pd.DataFrame({"time": time, "speed": dff[:, :10].mean(axis=1)}),
        "stimulus": pd.DataFrame(drive).add_prefix("pixel").assign(time=time),
        "roi-traces": pd.DataFrame(raw, columns=names).assign(time=time),
        "rois": seen.assign(source=names),
        "light": seen.assign(id=names),
        "em": cells[["id", *XYZ]],
    }
    for name, table in tables.items():
        table[sorted(table, key=lambda column: column != "time")].to_csv(folder / f"{name}.csv", index=False)
    trimesh.convex.convex_hull(somata).export(folder / "neuropil.obj")


def _neurites(somata: np.ndarray, length: float, rng: np.random.Generator) -> np.ndarray:
    """(neurons, branches x steps, 3) points along paths that leave the soma and turn slowly."""
    headings = lfilter([1], [1, -0.9], rng.normal(size=(len(somata), BRANCHES, STEPS, 3)), axis=2)
    paths = somata[:, None, None] + np.cumsum(headings / np.linalg.norm(headings, axis=3, keepdims=True), axis=2)
    folded = np.abs((paths - length / 2) % (2 * length) - length) - length / 2  # reflected at the walls
    return folded.reshape(len(somata), -1, 3)


def _write_swc(path: Path, soma: np.ndarray, xyz: np.ndarray) -> None:
    rows = np.arange(len(xyz))
    branches = np.c_[rows + 2, 2 + rows // STEPS % 2, xyz, np.full(len(xyz), 200), np.where(rows % STEPS, rows + 1, 1)]
    np.savetxt(path, np.r_[[[1, 1, *soma, 2000, -1]], branches], "%d")


def _contacts(nodes: np.ndarray, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Appositions of two neurons' nodes, with about eight synapses on each."""
    xyz, owner = nodes.reshape(-1, 3), np.arange(len(nodes)).repeat(nodes.shape[1])
    sites = rng.integers(len(xyz), size=count // 8)
    near = KDTree(xyz).query(xyz[sites], 16)[1]
    partners = near[np.arange(len(sites)), (owner[near] != owner[sites, None]).argmax(axis=1)]
    rows = rng.integers(len(sites), size=count)
    places = pd.DataFrame(rng.normal((xyz[sites] + xyz[partners])[rows] / 2, 0.5), columns=XYZ)
    return places.assign(pre=owner[sites[rows]] + 1, post=owner[partners[rows]] + 1, size=rng.geometric(0.1, count))


def _activity(contacts: pd.DataFrame, cells: pd.DataFrame, drive: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(frames, neurons) dF/F of cells that fire at random, at a rate that their inputs and the stimulus set."""
    count, signs = len(cells), np.where(cells["transmitter"] == "gaba", -2.0, 1.0)
    pre, post = contacts["pre"].to_numpy() - 1, contacts["post"].to_numpy() - 1
    weights = coo_array((signs[pre], (post, pre)), (count, count)).tocsr()
    weights *= 2 / np.sqrt(weights.power(2).sum() / count)
    fields = rng.normal(size=(drive.shape[1], count)) * (rng.random((drive.shape[1], count)) < 0.1)
    spikes = drive @ fields - 2.5
    spikes[0] = 0
    for frame in range(1, len(spikes)):
        spikes[frame] = rng.logistic(size=count) < spikes[frame] + weights @ spikes[frame - 1]
    return lfilter([0.3], [1, -0.8], spikes, axis=0) + rng.normal(0, 0.03, spikes.shape)
