"""SLSCs, sweeps of them, and the whole connectome."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from mesograph.queries import cache
from mesograph.queries.columns import statement
from mesograph.queries.memory import remembered
from mesograph.queries.neurons import Ids, neuron_ids
from mesograph.queries.synapses import read_circuit
from mesograph.schema.circuit import Circuit
from mesograph.schema.errors import MesographError
from mesograph.schema.regions import Box, Region, Sphere
from mesograph.schema.threads import THREADS, prefetch
from mesograph.server.database import Database

Scope = Region | Circuit | None
"""Where to look: in a region's SLSC, in a circuit, or everywhere."""

BLOCK_SYNAPSES = 10_000_000
"""About the most that a sweep reads as one block."""

SPHERES_AT_ONCE = 16


def connectome(db: Database) -> Circuit:
    """Every synapse and every neuron."""
    return cache.block(db, db.state(), None).circuit.copy()


def slsc(db: Database, region: Region) -> Circuit:
    """The synapses in a region, and all their neurons."""
    if not isinstance(region, Region):
        raise MesographError(f"A region is a Sphere, a Box or a Mesh, not {type(region).__name__}.")
    block = db.with_state(lambda state: cache.block(db, state, region))
    circuit = block.circuit
    circuit = circuit.copy() if circuit.region == region else circuit.select(block.index.rows(region), region)
    if circuit.synapses.empty:
        _require_positions(db)
    return circuit


def circuit(db: Database, neurons: Ids) -> Circuit:
    """The synapses among some neurons, wherever they lie."""
    return read_circuit(db, db.state(), "synapses_among", [{"ids": neuron_ids(db, neurons)}])


def scope(db: Database, within: Scope) -> Circuit:
    """The circuit that a `Scope` stands for."""
    if isinstance(within, Circuit):
        return within
    return connectome(db) if within is None else slsc(db, within)


def sweep(db: Database, centers: ArrayLike, radius: float) -> Iterator[Circuit]:
    """The SLSC of each sphere in turn. Tissue that the spheres share is read once."""
    spheres = [Sphere(center, radius) for center in np.asarray(centers, dtype=np.float64).tolist()]
    _require_positions(db)
    for group, box in _groups(db, db.state().synapses, spheres):
        if len(group) == 1:
            yield slsc(db, group[0])
            continue
        cut_out = cache.block(db, db.state(), box).spheres
        batches = (group[first : first + SPHERES_AT_ONCE] for first in range(0, len(group), SPHERES_AT_ONCE))
        yield from cut_out(next(batches))  # on one thread, since it builds the block's index
        yield from chain.from_iterable(prefetch(cut_out, batches, 2 * THREADS, THREADS))


def extent(db: Database) -> Box:
    """The smallest box that holds every synapse."""
    _require_positions(db)
    (row,) = remembered(db, "extent", lambda: db.read(statement("extent"), sample=2**62))
    return Box(row["low"], row["high"])


def _require_positions(db: Database) -> None:
    if not remembered(db, "placed", lambda: db.read(statement("extent"), sample=1)[0]["count"]):
        raise MesographError("The dataset has no synapses with positions, so a spatial query cannot run on it.")


def _groups(db: Database, total: int, spheres: list[Sphere]) -> Iterator[tuple[list[Sphere], Box]]:
    """Runs of spheres that are cheaper to read as one box than one by one, and whose box is not too large."""
    if not spheres:
        return
    centers, radius = np.array([sphere.center for sphere in spheres]), spheres[0].radius
    low, high = Sphere(centers.min(axis=0), radius).bounds[0], Sphere(centers.max(axis=0), radius).bounds[1]
    # To find a sphere's synapses the server visits its whole bounding cube.
    dense = np.prod(high - low) <= len(spheres) * (2 * radius) ** 3
    if len(spheres) == 1 or (dense and _expected_synapses(db, total, low, high) <= BLOCK_SYNAPSES):
        yield spheres, Box(tuple(low), tuple(high))
    else:
        yield from _groups(db, total, spheres[: len(spheres) // 2])
        yield from _groups(db, total, spheres[len(spheres) // 2 :])


def _expected_synapses(db: Database, total: int, low: np.ndarray, high: np.ndarray) -> float:
    if total <= BLOCK_SYNAPSES:
        return total
    first, last = extent(db).bounds
    overlap = (np.minimum(high, last) - np.maximum(low, first)).clip(0)
    return total * np.prod(overlap[last > first] / (last - first)[last > first])
