"""The Markov chain behind every null model.

A step either swaps one end of two links, which keeps degrees, or moves one end of a link. Partners come from the same
block of a fixed ordering, which keeps types, at an offset whose law is symmetric, so the chain's equilibrium is
uniform over the graphs that it can reach.
"""

from typing import NamedTuple

import numpy as np

from mesograph.schema.kernels import kernel
from mesograph.topology._bits import ONE

CHANGES_A_LINK = 6
"""Three times as many where distance is kept, since those steps are short."""

MOST_ROUNDS = 400


class Blocks(NamedTuple):
    """Items in an `order` in which blocks are runs. Each item has its `place`, and its block's `begin` and `size`."""

    order: np.ndarray
    place: np.ndarray
    begin: np.ndarray
    size: np.ndarray


@kernel(nogil=True, inline="always")
def _mix(state: np.uint64) -> np.uint64:
    """SplitMix64's output for a counter."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel(nogil=True, inline="always")
def _exponent(value: float) -> int:
    """The base 2 logarithm, rounded down."""
    return int(np.float64(value).view(np.int64) >> 52) - 1023


@kernel(nogil=True, inline="always")
def _partner(blocks: Blocks, item: int, bits: np.uint64, near: bool) -> int:
    """Any item of the same block or, if `near`, one whose offset is as likely to be of any order of magnitude."""
    size, fraction = blocks.size[item], np.int64(bits >> np.uint64(32))
    place = (fraction * size) >> 32
    if near:
        halvings = (np.int64((bits >> np.uint64(8)) & np.uint64(0xFFFF)) * _exponent(size)) >> 16
        offset = 1 + (place >> (1 + halvings))
        place = blocks.place[item] - blocks.begin[item] + (offset if bits & ONE else size - offset)
        place -= size * (place >= size)
    return blocks.order[blocks.begin[item] + place]


@kernel(nogil=True, inline="always")
def _bin(xyz: np.ndarray, one: int, other: int) -> int:
    """The band, a quarter of an octave wide, of the distance between two vertices."""
    square = (xyz[one, 0] - xyz[other, 0]) ** 2 + (xyz[one, 1] - xyz[other, 1]) ** 2
    square += (xyz[one, 2] - xyz[other, 2]) ** 2
    return _exponent(square * square)


@kernel(nogil=True)
def rewire(
    vertex_start: np.ndarray,
    offsets: np.ndarray,
    ends: np.ndarray,
    two_way: np.ndarray,
    site: np.ndarray,
    kind: np.ndarray,
    xyz: np.ndarray,
    blocks: tuple[Blocks, Blocks],
    swap: bool,
    sides: int,
    seeds: np.ndarray,
    stop: np.ndarray,
) -> None:
    """Shuffle `ends` in place, making no loop and no new parallel link.

    `blocks[side]` groups the links that may swap that end or, without `swap`, the vertices that may replace each other.
    With one side, only postsynaptic ends change. `site` is -1, or numbers a link's release site within its graph.
    `kind` is each vertex's type. Unless `xyz` is empty, each bin of distance keeps its number of links.
    """
    near = len(xyz) > 0
    for graph in range(len(seeds)):
        base, vertices = vertex_start[graph], vertex_start[graph + 1] - vertex_start[graph]
        low, high = offsets[graph], offsets[graph + 1]
        if low == high or stop[0]:
            continue
        state = _mix(seeds[graph])
        # Taken pairs are counted in a table, which is hashed when large. A collision only refuses a step.
        cells = (vertices + site[low:high].max() + 1) * vertices
        width = max(1, int(np.ceil(np.log2(min(cells, max(1 << 20, 16 * (high - low)))))))
        shift = np.uint64(64 - width)
        salt = ONE << shift if cells <= 1 << width else _mix(state) | ONE
        taken = np.zeros(1 << width, np.uint8)

        def slot(link: int, pre: int, post: int) -> np.uint64:
            sender = vertices + site[link] if site[link] >= 0 else pre  # noqa: B023
            return (np.uint64(sender * vertices + post) * salt) >> shift  # noqa: B023

        def mark(link: int, change: int) -> None:
            taken[slot(link, ends[link, 0], ends[link, 1])] += change  # noqa: B023
            if two_way[link]:
                taken[slot(link, ends[link, 1], ends[link, 0])] += change  # noqa: B023

        def blocked(link: int, pre: int, post: int) -> bool:
            back = two_way[link] and taken[slot(link, post, pre)] > 0  # noqa: B023
            return pre == post or taken[slot(link, pre, post)] > 0 or back  # noqa: B023

        for link in range(low, high):
            mark(link, 1)
        rounds, done, changes = 2, 0, 0
        while done < rounds and not stop[0]:
            side = 1 - done % sides
            group = blocks[side]
            for link in range(low, high):
                state += np.uint64(0x9E3779B97F4A7C15)
                bits = _mix(state)
                pre, post = ends[link, 0], ends[link, 1]
                if two_way[link] and bits & np.uint64(2) and kind[base + pre] == kind[base + post]:
                    pre, post = post, pre
                    ends[link, 0], ends[link, 1] = pre, post
                if swap:
                    other = _partner(group, link, bits, near)
                    old_pre, old_post = ends[other, 0], ends[other, 1]
                    new, their = ((pre, old_post), (old_pre, post)) if side else ((old_pre, post), (pre, old_post))
                else:
                    other, old_pre, old_post = link, pre, post
                    vertex = ends.dtype.type(_partner(group, base + (post if side else pre), bits, near) - base)
                    new = their = (pre, vertex) if side else (vertex, post)
                if blocked(link, new[0], new[1]) or (swap and blocked(other, their[0], their[1])):
                    continue
                if near:
                    was, will = _bin(xyz, base + pre, base + post), _bin(xyz, base + new[0], base + new[1])
                    if swap:
                        had = _bin(xyz, base + old_pre, base + old_post)
                        gets = _bin(xyz, base + their[0], base + their[1])
                        if min(was, had) != min(will, gets) or was + had != will + gets:
                            continue
                    elif was != will:
                        continue
                mark(link, -1)
                ends[link, 0], ends[link, 1] = new
                mark(link, 1)
                if swap:
                    mark(other, -1)
                    ends[other, 0], ends[other, 1] = their
                    mark(other, 1)
                changes += 1 + swap
            done += 1
            if done == 2:  # the first two rounds show how often a step succeeds
                wanted = CHANGES_A_LINK * (3 if near else 1) * (high - low)
                rounds = min(MOST_ROUNDS, max(4, 1 + 2 * wanted // (changes + 1)))
