"""The order in which Neo4j's point index holds points: a Hilbert-like curve through the index's cube.

Synapses stored in that order are indexed with next to no sorting, and a region's are read from consecutive records.
"""

import numpy as np
import pandas as pd

from mesograph.schema.circuit import XYZ
from mesograph.schema.regions import Box

# The curve crosses a cell in one of twelve ways, as observed from the index. Each lists the octants in the order of
# their visits, numbered 4x + 2y + z, and then the way in which each of those is crossed, as a hexadecimal digit.
_WAYS = [
    ("02315764", "12266bba"),
    ("01546732", "20055443"),
    ("04623751", "01188779"),
    ("62045137", "677bb114"),
    ("57640231", "a8899331"),
    ("32675401", "b9911668"),
    ("31026457", "73300885"),
    ("54013267", "366aa992"),
    ("37510462", "4aa22556"),
    ("64573102", "5bb44227"),
    ("67320154", "8447700b"),
    ("51376204", "95533aa0"),
]
_LEVELS_AT_ONCE, _STEPS = 4, 3
_CHUNK_ROWS = 1 << 16  # small enough to stay in the processor's cache


def curve_order(table: pd.DataFrame, cube: Box) -> np.ndarray:
    """Row numbers along the curve, to a 4,096th of the cube's side. Rows with no position come first."""
    side, axes = 1 << _LEVELS_AT_ONCE * _STEPS, [table[axis].to_numpy(dtype=np.float64) for axis in XYZ]
    ranks, next_ways = _tables()
    # With the row in its low bits, a key needs only a sort, which is several times quicker than an argsort.
    keys, row_bits = np.arange(len(table)), len(table).bit_length()
    for start in range(0, len(table), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        cells = [
            np.fmin(np.fmax((values[rows] - low) * (side / (high - low)), 0), side - 1).astype(np.int64)
            for values, low, high in zip(axes, cube.low, cube.high, strict=True)
        ]
        place = way = np.zeros_like(cells[0])
        for step in reversed(range(_STEPS)):
            entry = way
            for cell in cells:
                entry = entry << _LEVELS_AT_ONCE | cell >> step * _LEVELS_AT_ONCE & (1 << _LEVELS_AT_ONCE) - 1
            place, way = place << 3 * _LEVELS_AT_ONCE | ranks.take(entry), next_ways.take(entry)
        keys[rows] |= place >> max((side**3 - 1).bit_length() + row_bits - 63, 0) << row_bits
    keys.sort()
    return keys & (1 << row_bits) - 1


def _tables() -> tuple[np.ndarray, np.ndarray]:
    """For each way and each x, y, z of a few levels below it, when that cell is visited and how it is crossed."""
    ranks = np.array([np.argsort(list(octants)) for octants, _ in _WAYS])
    onward = np.array([[int(digit, 16) for digit in ways] for _, ways in _WAYS])
    way, x, y, z = np.indices((len(_WAYS), *[1 << _LEVELS_AT_ONCE] * 3)).reshape(4, -1)
    place = np.zeros_like(way)
    for level in reversed(range(_LEVELS_AT_ONCE)):
        rank = ranks[way, 4 * (x >> level & 1) + 2 * (y >> level & 1) + (z >> level & 1)]
        place, way = 8 * place + rank, onward[way, rank]
    return place, way
