"""Kernels that list the ordered simplices of one graph, given as sorted rows of `target` that begin at `start`."""

import numpy as np

from mesograph.schema.kernels import kernel
from mesograph.topology._bits import ONE, ZERO, lowest_bit

DIMENSIONS = 40
"""No complex that can be listed reaches this dimension: one such simplex has 2**41 - 2 faces."""


@kernel(nogil=True)
def walk(
    start: np.ndarray,
    target: np.ndarray,
    top: int,
    limit: int,
    counts: np.ndarray,
    dimension: np.ndarray,
    sink: np.ndarray,
) -> bool:
    """Add the simplices up to dimension `top` to `counts`. False if there are more than `limit`.

    Unless they are empty, `dimension` and `sink` (`limit` long) receive each simplex in depth-first order: its other
    vertices are those of the latest simplex one dimension lower.
    """
    vertices = len(start) - 1
    widest = 0
    for source in range(vertices):
        widest = max(widest, start[source + 1] - start[source])
    most_words = (widest + 63) >> 6
    if widest * most_words > 4 * limit:
        return False
    # Every simplex lies among its source's targets, so bit sets need only be as wide as one vertex's degree.
    bit, word = np.zeros(vertices, np.uint64), np.zeros(vertices, np.uint32)
    among = np.empty(widest * most_words, np.uint64)
    sets = np.empty((DIMENSIONS + 1, 2, most_words + 1), np.uint64)
    total = 0
    for source in range(vertices):
        if total >= limit:
            return False
        if len(sink):
            dimension[total], sink[total] = 0, source
        counts[0] += 1
        total += 1
        first, degree = start[source], start[source + 1] - start[source]
        words = (degree + 63) >> 6
        sets[0, 0, :words] = ZERO
        for place in range(degree):
            vertex = target[first + place]
            bit[vertex], word[vertex] = ONE << np.uint64(place & 63), place >> 6
            sets[0, 0, place >> 6] |= bit[vertex]
        for place in range(degree):
            vertex = target[first + place]
            if words == 1:
                found = ZERO
                for edge in range(start[vertex], start[vertex + 1]):
                    found |= bit[target[np.uint64(edge)]]
                among[place] = found
            else:
                among[place * words : (place + 1) * words] = ZERO
                for edge in range(start[vertex], start[vertex + 1]):
                    other = target[np.uint64(edge)]
                    among[np.uint64(place * words + word[other])] |= bit[other]
        for place in range(degree):
            bit[target[first + place]], word[target[first + place]] = ZERO, 0
        if words == 1:  # the usual case, which the compiler strips of its loops over words
            total = _descend(among, sets, 1, target, first, top, limit, total, counts, dimension, sink)
        elif words:
            total = _descend(among, sets, words, target, first, top, limit, total, counts, dimension, sink)
    return total <= limit


@kernel(nogil=True, inline="always")
def _descend(
    among: np.ndarray,
    sets: np.ndarray,
    words: int,
    target: np.ndarray,
    first: int,
    top: int,
    limit: int,
    total: int,
    counts: np.ndarray,
    dimension: np.ndarray,
    sink: np.ndarray,
) -> int:
    """Visit the simplices of one source, and return the new total, which exceeds the limit if it was reached.

    `sets[depth]` holds the sinks that extend the simplex in hand at that depth, and then the word of them that is being
    tried with its number.
    """
    depth, column, untried = ZERO, 0, sets[0, 0, 0]
    while True:
        if untried == ZERO:
            if column + 1 < words:
                column += 1
                untried = sets[depth, 0, np.uint64(column)]
            elif depth:
                depth -= ONE
                untried, column = sets[depth, 1, 0], int(np.int64(sets[depth, 1, 1])) if words > 1 else 0
            else:
                return total
            continue
        below = depth + ONE
        if total == limit or below == DIMENSIONS:
            return limit + 1
        place = (column << 6) + lowest_bit(untried)
        untried &= untried - ONE
        if len(sink):
            dimension[np.uint64(total)], sink[np.uint64(total)] = below, target[np.uint64(first + place)]
        counts[below] += 1
        total += 1
        shared = ZERO
        for other in range(words):
            sets[below, 0, other] = sets[depth, 0, other] & among[np.uint64(place * words + other)]
            shared |= sets[below, 0, other]
        if shared and np.int64(below) < top:
            sets[depth, 1, 0], sets[depth, 1, 1] = untried, column
            depth, column, untried = below, 0, sets[below, 0, 0]


@kernel(nogil=True)
def tree(dimension: np.ndarray, sink: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sort the simplices of `walk` by dimension, then lexicographically.

    Returns where each dimension begins, each simplex's sink, and where the simplices that extend it by a sink begin.
    """
    begins = np.zeros(DIMENSIONS + 2, np.int64)
    for level in range(DIMENSIONS + 1):
        begins[level + 1] = begins[level] + (counts[level] if level < DIMENSIONS else 0)
    total = begins[-1]
    sinks, children = np.empty(total, np.uint32), np.empty(total + 1, np.uint32)
    filled = begins.copy()
    for simplex in range(total):
        level = dimension[simplex]
        sinks[filled[level]], children[filled[level]] = sink[simplex], filled[level + 1]
        filled[level] += 1
    children[total] = total
    return begins, sinks, children


@kernel(nogil=True)
def boundaries(
    level: int, below: np.ndarray, begins: np.ndarray, sinks: np.ndarray, children: np.ndarray
) -> np.ndarray:
    """(simplices, level + 1) faces of one dimension's simplices, given those of the dimension `below`.

    Face i lacks vertex i. Simplices are numbered within their dimension.
    """
    faces = np.empty((begins[level + 1] - begins[level], level + 1), np.uint32)
    own, parents, grandparents = begins[level], begins[level - 1], begins[max(level - 2, 0)]
    for parent in range(own - parents):
        for simplex in range(np.int64(children[parents + parent]), np.int64(children[parents + parent + 1])):
            vertex = sinks[simplex]
            faces[simplex - own, level] = parent
            if level == 1:
                faces[simplex - own, 0] = vertex
                continue
            for side in range(level):
                # The face is the parent's face with this sink added: a binary search without branches finds it.
                stem = grandparents + below[parent, side]
                low = np.int64(children[stem])
                span = np.int64(children[stem + 1]) - low
                while span > 1:
                    half = span >> 1
                    low += half * (sinks[np.uint64(low + half)] <= vertex)
                    span -= half
                faces[simplex - own, side] = low - parents
    return faces


@kernel(nogil=True)
def roles(dimension: np.ndarray, sink: np.ndarray, vertices: int, levels: int) -> np.ndarray:
    """(3, vertices, levels): how many of the simplices of `walk` hold each vertex, start at it, and end at it."""
    found = np.zeros((3, vertices, levels), np.int64)
    path = np.empty(levels, np.uint32)
    for simplex in range(len(sink)):
        level = dimension[simplex]
        path[level] = sink[simplex]
        for place in range(level + 1):
            found[0, path[place], level] += 1
        found[1, path[0], level] += 1
        found[2, path[level], level] += 1
    return found
