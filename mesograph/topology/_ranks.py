"""Kernels that reduce one boundary matrix over GF(2).

The matrix is `faces`, (simplices, faces of each). Faces marked `cleared` form a basis for the columns of the matrix one
dimension lower. A cycle is determined by its other faces, so leaving them out keeps the rank.
"""

import numpy as np

from mesograph.schema.kernels import kernel
from mesograph.topology._bits import ONE, ZERO, lowest_bit

WORDS_A_SIMPLEX = 4
STEPS_A_SIMPLEX = 100
"""The memory and work allowed to one reduction, for each simplex of the caller's limit."""


@kernel(nogil=True)
def basis(faces: np.ndarray, cleared: np.ndarray, limit: int) -> tuple[np.ndarray, bool]:
    """Mark simplices whose boundaries are a basis of all boundaries, and say whether that finished within the limit.

    Nearly all pivots are found by peeling, which needs no arithmetic. Only a small dense system is left to eliminate.
    """
    chosen = np.zeros(len(faces), np.bool_)
    degree = _collapse(faces, cleared, chosen)
    start, cofaces = transpose(faces, degree, chosen)
    order, solver, free = _peel(faces, degree, start, cofaces, chosen)
    if free == 0:
        return chosen, True
    if len(order) * ((free + 63) >> 6) <= WORDS_A_SIMPLEX * limit:
        return chosen, _eliminate(faces, len(cleared), order, solver, free, chosen, limit)
    # A large sparse complex with very many holes: dense rows would not fit, and sparse ones stay short.
    partner, finished = pairs(faces, cleared, limit)
    chosen[:] = False
    for simplex in partner:
        if simplex >= 0:
            chosen[simplex] = True
    return chosen, finished


@kernel(nogil=True)
def _collapse(faces: np.ndarray, cleared: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Choose each simplex that has a face to itself, until none has. Returns how many others hold each face."""
    degree, holders = np.zeros(len(cleared), np.int32), np.zeros(len(cleared), np.uint32)
    for simplex in range(len(faces)):
        for side in range(faces.shape[1]):
            degree[faces[simplex, side]] += 1
            holders[faces[simplex, side]] ^= simplex  # once a single holder is left, this is its number
    stack, size = np.empty(len(cleared) + 1, np.uint32), 0
    for face in range(len(cleared)):
        degree[face] *= not cleared[face]
        stack[size] = face
        size += degree[face] == 1
    while size:
        size -= 1
        if degree[stack[size]] == 1:
            holder = holders[stack[size]]
            chosen[holder] = True
            for side in range(faces.shape[1]):
                shared = faces[holder, side]
                degree[shared] -= 1
                holders[shared] ^= holder
                stack[size] = shared
                size += degree[shared] == 1
    for face in range(len(cleared)):
        degree[face] = max(degree[face], 0)
    return degree


@kernel(nogil=True)
def transpose(faces: np.ndarray, degree: np.ndarray, skipped: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each face of positive `degree`, the simplices that hold it and are not `skipped`, in rising order."""
    start = np.zeros(len(degree) + 1, np.int64)
    for face in range(len(degree)):
        start[face + 1] = start[face] + degree[face]
    spare = start[-1]
    cofaces, filled = np.empty(spare + 1, np.uint32), np.empty(len(degree), np.uint64)
    for face in range(len(degree)):
        filled[face] = start[face] if degree[face] else spare
    for simplex in range(len(faces)):
        if not skipped[simplex]:
            for side in range(faces.shape[1]):
                face = faces[simplex, side]
                cofaces[filled[face]] = simplex
                filled[face] += np.uint64(degree[face] > 0)
    return start, cofaces


@kernel(nogil=True)
def _peel(
    faces: np.ndarray, degree: np.ndarray, start: np.ndarray, cofaces: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """Choose each simplex with one unknown face, which it solves for. Where there is none, call a face free.

    Returns the faces in the order they became known, the simplex that solved each (-1 if free), and how many are free.
    """
    unknowns, unknown = np.zeros(len(faces), np.uint8), np.zeros(len(faces), np.uint32)
    ready, nearly = np.empty(len(faces) + 1, np.uint32), np.empty(len(faces) + 1, np.uint32)
    head = tail = near_head = near_tail = 0
    for simplex in range(len(faces)):
        if not chosen[simplex]:
            count = mixed = 0
            for side in range(faces.shape[1]):
                live = degree[faces[simplex, side]] > 0
                count += live
                mixed ^= faces[simplex, side] * live
            unknowns[simplex], unknown[simplex] = count, mixed
            ready[tail] = nearly[near_tail] = simplex
            tail += count == 1
            near_tail += count == 2
    known = degree == 0
    total = len(known) - np.count_nonzero(known)
    order, solver = np.empty(total, np.uint32), np.empty(total, np.int32)
    free = scanned = 0
    for step in range(total):
        while head < tail and unknowns[ready[head]] != 1:
            head += 1
        if head < tail:
            face, solver[step] = unknown[ready[head]], ready[head]
            chosen[ready[head]] = True
        else:
            while near_head < near_tail and unknowns[nearly[near_head]] != 2:
                near_head += 1
            while known[scanned]:
                scanned += 1
            face, solver[step] = np.uint32(scanned), -1
            free += 1
            if near_head < near_tail:  # freeing one of two unknowns restarts the peeling at once
                most = 0
                for side in range(faces.shape[1]):
                    other = faces[nearly[near_head], side]
                    if not known[other] and degree[other] > most:
                        face, most = other, degree[other]
        order[step], known[face] = face, True
        for entry in range(start[face], start[face + 1]):
            holder = cofaces[np.uint64(entry)]
            left = unknowns[holder] - 1
            unknowns[holder] = left
            unknown[holder] ^= face
            ready[tail] = nearly[near_tail] = holder
            tail += left == 1
            near_tail += left == 2
    return order, solver, free


@kernel(nogil=True)
def _eliminate(
    faces: np.ndarray, rows: int, order: np.ndarray, solver: np.ndarray, free: int, chosen: np.ndarray, limit: int
) -> bool:
    """Write every boundary as a bit set of free faces, and choose the independent ones. False past the limit."""
    words = (free + 63) >> 6
    value = np.zeros((len(order) + 1, words), np.uint64)  # row 0 stands for every face that is zero
    row = np.zeros(rows, np.uint32)
    total = np.empty(words, np.uint64)
    freed = 0
    for step in range(len(order)):
        if solver[step] < 0:
            value[step + 1, freed >> 6] = ONE << np.uint64(freed & 63)
            freed += 1
        elif _add_faces(faces, solver[step], row, value, total, (freed + 63) >> 6):
            for word in range((freed + 63) >> 6):
                value[step + 1, word] = total[word]
        else:
            continue
        row[order[step]] = step + 1
    pivots, has_pivot = np.empty((free, words), np.uint64), np.zeros(free, np.bool_)
    steps, rank = 0, 0
    for simplex in range(len(faces)):
        if chosen[simplex] or not _add_faces(faces, simplex, row, value, total, words):
            continue
        first = 0
        while first < words:
            if total[first] == ZERO:
                first += 1
                continue
            pivot = (first << 6) + lowest_bit(total[first])
            if not has_pivot[pivot]:
                for word in range(words):
                    pivots[pivot, word] = total[word]
                has_pivot[pivot] = chosen[simplex] = True
                rank += 1
                break
            for word in range(first, words):
                total[np.uint64(word)] ^= pivots[np.uint64(pivot), np.uint64(word)]
            steps += 1 + ((words - first) >> 4)
        steps += 1 + (words >> 2)
        if rank == free:
            break
        if steps > STEPS_A_SIMPLEX * limit:
            return False
    return True


@kernel(nogil=True, inline="always")
def _add_faces(
    faces: np.ndarray, simplex: int, row: np.ndarray, value: np.ndarray, total: np.ndarray, words: int
) -> bool:
    """Put the sum of the values of a simplex's faces in `total`. False, with `total` unset, if all of them are zero."""
    found = False
    for side in range(faces.shape[1]):
        own = row[faces[simplex, side]]
        if own:
            keep = ~ZERO if found else ZERO
            for word in range(words):
                total[word] = (total[word] & keep) ^ value[own, word]
            found = True
    return found


@kernel(nogil=True)
def pairs(faces: np.ndarray, cleared: np.ndarray, limit: int) -> tuple[np.ndarray, bool]:
    """Persistence pairs, where faces and simplices are each numbered in order of birth.

    Returns for each face the simplex that fills the hole it opens, or -1, and whether that finished within the limit.
    Coboundaries are reduced, latest face first, since most of them need no addition.
    """
    degree = np.zeros(len(cleared), np.int32)
    for simplex in range(len(faces)):
        for side in range(faces.shape[1]):
            degree[faces[simplex, side]] += not cleared[faces[simplex, side]]
    start, entries = transpose(faces, degree, np.zeros(len(faces), np.bool_))
    partner = np.full(len(cleared), -1, np.int64)
    begin, end = np.zeros(len(faces), np.int64), np.zeros(len(faces), np.int64)  # each pivot's column in `entries`
    column = np.zeros((len(faces) + 63) >> 6, np.uint64)
    used, steps = start[-1], 0
    for face in range(len(cleared) - 1, -1, -1):
        low, high = start[face], start[face + 1]
        if low < high and end[entries[low]]:
            first, last, size = int(entries[low] // 64), 0, 0
            while low < high:
                for entry in range(low, high):
                    simplex = entries[np.uint64(entry)]
                    column[simplex >> 6] ^= ONE << np.uint64(simplex & 63)
                last, size = max(last, int(entries[high - 1] // 64)), size + high - low
                while first <= last and column[first] == ZERO:
                    first += 1
                if first > last:
                    break
                pivot = (first << 6) + lowest_bit(column[first])
                low, high = begin[pivot], end[pivot]
            steps += size + ((last - int(entries[start[face]] // 64)) >> 2)
            needed = used + min(size, len(faces))
            if steps > STEPS_A_SIMPLEX * limit or used - start[-1] > 2 * WORDS_A_SIMPLEX * limit:
                return partner, False
            if needed > len(entries):
                entries = np.concatenate((entries, np.empty(needed // 2 + needed - len(entries), np.uint32)))
            low = used
            for word in range(first, last + 1):
                while column[word]:
                    entries[used] = (word << 6) + lowest_bit(column[word])
                    column[word] &= column[word] - ONE
                    used += 1
            high = used
        if low < high:
            partner[face] = entries[low]
            begin[entries[low]], end[entries[low]] = low, high
    return partner, True
