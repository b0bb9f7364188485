"""Blocks of tissue kept in memory as arrays, for as long as nobody writes to the graph."""

import os
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mesograph.queries.memory import memory
from mesograph.queries.synapses import read_connectome, read_region
from mesograph.schema.arrays import Gatherer
from mesograph.schema.circuit import XYZ, Circuit
from mesograph.schema.errors import MesographError
from mesograph.schema.progress import stage
from mesograph.schema.regions import Box, Region, Sphere
from mesograph.schema.spatial import SpatialIndex
from mesograph.server.database import Database, State

CACHE_MB = 2048
MOST_BLOCKS = 64
_CELL_BYTES = 10  # numbers take 8, and short text about 16
_DERIVED_BYTES = 56  # a synapse's share of a block's index and of its circuit's `ends`


@dataclass(eq=False)
class Block:
    """All the synapses of a region, or of the whole tissue if `circuit.region` is None. Never hand its tables out."""

    circuit: Circuit

    @cached_property
    def index(self) -> SpatialIndex:
        return SpatialIndex(self.circuit.synapses[XYZ].to_numpy(dtype=np.float64))

    @cached_property
    def _synapses(self) -> Gatherer:
        return Gatherer(self.circuit.synapses)

    @cached_property
    def _neurons(self) -> Gatherer:
        return Gatherer(self.circuit.neurons)

    @cached_property
    def nbytes(self) -> int:
        synapses, neurons = self.circuit.synapses, self.circuit.neurons
        return _CELL_BYTES * (synapses.size + neurons.size) + _DERIVED_BYTES * len(synapses)

    def spheres(self, spheres: list[Sphere]) -> list[Circuit]:
        """The SLSCs of spheres of one radius, which the block covers."""
        offsets, rows = self.index.spheres(np.array([sphere.center for sphere in spheres]), spheres[0].radius)
        selections = np.split(rows, offsets[1:-1])
        for selection in selections:
            selection.sort()
        synapses = self._synapses.take(selections, renumber=True)
        neurons = self._neurons.take([self.circuit.members(rows) for rows in selections])
        return [Circuit(*parts) for parts in zip(synapses, neurons, spheres, strict=True)]

    def covers(self, region: Region | None) -> bool:
        own = self.circuit.region
        if own is None or region is None:
            return own is None
        if isinstance(own, Box):
            return bool(own.contains(np.array(region.bounds)).all())
        return isinstance(own, Sphere) and own == region


def block(db: Database, state: State, region: Region | None) -> Block:
    """A block that covers the region, or the whole tissue, in this state of the graph."""
    known = memory(db, state)
    blocks = known.get("blocks", [])  # the least recently used first
    found = next((block for block in reversed(blocks) if block.covers(region)), None)
    if found is None:
        with stage("Reading synapses"):
            found = Block(read_connectome(db, state) if region is None else read_region(db, state, region))
    try:
        room = float(os.environ.get("MESOGRAPH_CACHE_MB", CACHE_MB)) * 2**20
    except ValueError as error:
        raise MesographError("MESOGRAPH_CACHE_MB must be a number.") from error
    blocks = [block for block in blocks if block is not found] + [found] * (found.nbytes <= room)
    while sum(block.nbytes for block in blocks) > room or len(blocks) > MOST_BLOCKS:
        blocks.pop(0)
    known["blocks"] = blocks
    return found
