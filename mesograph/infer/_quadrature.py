"""The posterior over each frame's drive, given its count, summed on a few nodes."""

import numpy as np
from numba import njit

NEGLIGIBLE = -16.0


@njit(cache=True, nogil=True, fastmath=True)
def posterior_sums(
    middle: np.ndarray, width: np.ndarray, counts: np.ndarray, nodes: np.ndarray, curve: np.ndarray, fine: int
) -> tuple[np.ndarray, np.ndarray]:
    """The (2, frames) mean and mean square of the node, and the (2, bins) exposure and spikes that fall in each bin.

    A frame's drive is `middle + width * node` with a standard normal prior on the node. It is measured in rows of
    `curve`, the (rows, 2) log rate and rate, of which every `fine`-th is the middle of a bin.
    """
    last = len(curve) - 1
    moments, binned = np.zeros((2, len(counts))), np.zeros((2, last // fine + 1))
    weight, bins = np.empty(len(nodes)), np.empty(len(nodes), np.int64)
    for frame in range(len(counts)):
        count, top, total = counts[frame], -1e300, 0.0
        for point, node in enumerate(nodes):
            place = min(max(middle[frame] + width[frame] * node, 0.0), last - 1e-6)
            row = np.uint32(place)
            below, above = (count * curve[row, 0] - curve[row, 1]), (count * curve[row + 1, 0] - curve[row + 1, 1])
            weight[point] = below + (place - row) * (above - below) - node * node / 2
            bins[point], top = int(place * (1 / fine) + 0.5), max(top, weight[point])
        for point in range(len(nodes)):
            weight[point] = np.exp(np.float32(weight[point] - top)) if weight[point] - top > NEGLIGIBLE else 0.0
            total += weight[point]
        first = second = 0.0
        for point, node in enumerate(nodes):
            share = weight[point] * (1 / total)
            first, second = first + share * node, second + share * node * node
            binned[0, bins[point]] += share
            binned[1, bins[point]] += share * count
        moments[0, frame], moments[1, frame] = first, second
    return moments, binned
