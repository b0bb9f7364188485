"""The kernel that measures a batch of graphs, one after another, without the interpreter's lock."""

import numpy as np

from mesograph.schema.kernels import kernel
from mesograph.topology._ranks import basis
from mesograph.topology._simplices import DIMENSIONS, boundaries, tree, walk

UNKNOWN = -1


@kernel(nogil=True)
def measure(
    start: np.ndarray, target: np.ndarray, vertex_start: np.ndarray, top: int, betti: bool, limit: int, stop: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(graphs, DIMENSIONS) simplex counts up to dimension `top` and, for `betti`, the rank of each boundary map.

    Past the limit, all counts but the first two are UNKNOWN. So are the ranks from the first that did not finish.
    """
    counts = np.zeros((len(vertex_start) - 1, DIMENSIONS), np.int64)
    ranks = np.zeros((len(counts), DIMENSIONS), np.int64)
    dimension, sink = np.empty(limit * betti, np.uint8), np.empty(limit * betti, np.uint32)
    for graph in range(len(counts)):
        own = start[vertex_start[graph] : vertex_start[graph + 1] + 1]
        if len(own) == 1 or stop[0]:
            continue
        if not walk(own, target, top, limit, counts[graph], dimension, sink):
            counts[graph, 2:] = ranks[graph, 1:] = UNKNOWN
            counts[graph, 0], counts[graph, 1] = len(own) - 1, own[-1] - own[0]
        elif betti:
            _rank(dimension, sink, counts[graph], ranks[graph], limit, stop)
    return counts, ranks


@kernel(nogil=True)
def _rank(
    dimension: np.ndarray, sink: np.ndarray, counts: np.ndarray, ranks: np.ndarray, limit: int, stop: np.ndarray
) -> None:
    begins, sinks, children = tree(dimension, sink, counts)
    faces, cleared = np.empty((0, 0), np.uint32), np.zeros(counts[0], np.bool_)
    for level in range(1, np.count_nonzero(counts)):
        faces = boundaries(level, faces, begins, sinks, children)
        cleared, finished = basis(faces, cleared, limit)
        if not finished or stop[0]:
            ranks[level:] = UNKNOWN
            return
        ranks[level] = np.count_nonzero(cleared)
