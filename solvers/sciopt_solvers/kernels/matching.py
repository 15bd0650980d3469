"""Finding, for each reference patch, the patches most like it.

A patch is known by its corner's offset in a flattened (rows, planes, columns) stack.
"""

from __future__ import annotations

import numpy as np

from sciopt.arrays import Array
from sciopt_solvers.kernels.jit import LANES, ZERO, kernel
from sciopt_solvers.kernels.vectors import load, splat, store

#: The side of a patch, in pixels.
PATCH = LANES // 2
#: No match lies more rows than this from its reference.
REACH = 32


@kernel
def match(
    stack: Array,
    columns: int,
    references: Array,
    depth: int,
    planes: int,
    window: int,
    distances: Array,
    corners: Array,
    groups: Array,
) -> None:
    """Fill groups[g] with the patches nearest to references[g], a (row, plane, column).

    Patches are compared over `depth` planes. The search covers a square of `window` pixels in each
    of `planes` planes around the reference, and follows the best match from one plane to the next.
    """
    rows, count, width = stack.shape
    flat, area = stack.reshape(-1), window * window
    for g in range(len(references)):
        row, plane, column = references[g, 0], references[g, 1], references[g, 2]
        reference = (row * count + plane) * width + column
        first = min(max(plane - planes // 2, 0), count - depth + 1 - planes)
        highest, lowest = max(row - REACH, 0), min(row + REACH, rows - PATCH) - window + 1
        for direction in (1, -1):
            centre_row, centre_column = row, column
            searched = plane if direction == 1 else plane - 1
            while first <= searched < first + planes:
                top = min(max(centre_row - window // 2, highest), lowest)
                left = min(max(centre_column - window // 2, 0), columns - PATCH + 1 - window)
                slot = searched - first
                corners[slot] = (top * count + searched) * width + left
                found = distances[slot * area : (slot + 1) * area]
                _measure(flat, reference, corners[slot], count * width, width, depth, window, found)
                if searched == plane:
                    found[(row - top) * window + column - left] = -1
                else:
                    best = _least(found)
                    centre_row, centre_column = top + best // window, left + best % window
                searched += direction
        group = groups[g]
        _smallest(distances[: planes * area], group)
        for k in range(len(group)):
            place = group[k] % area
            group[k] = corners[group[k] // area] + place // window * count * width + place % window


@kernel
def _measure(
    flat: Array,
    reference: int,
    corner: int,
    row_step: int,
    plane_step: int,
    depth: int,
    window: int,
    out: Array,
) -> None:
    """Squared distances to window × window candidates: four rows of `LANES` at a time."""
    for down in range(0, window, 4):
        for across in range(0, window, LANES):
            s0 = s1 = s2 = s3 = splat(ZERO)
            for plane in range(depth):
                for i in range(PATCH):
                    within = plane * plane_step + i * row_step
                    ours, theirs = (
                        np.uint64(reference + within),
                        corner + down * row_step + across + within,
                    )
                    for j in range(PATCH):
                        pixel = splat(flat[ours + np.uint64(j)])
                        d0 = load(flat, theirs + j) - pixel
                        d1 = load(flat, theirs + j + row_step) - pixel
                        d2 = load(flat, theirs + j + 2 * row_step) - pixel
                        d3 = load(flat, theirs + j + 3 * row_step) - pixel
                        s0, s1, s2, s3 = s0 + d0 * d0, s1 + d1 * d1, s2 + d2 * d2, s3 + d3 * d3
            place = down * window + across
            store(out, place, s0)
            store(out, place + window, s1)
            store(out, place + 2 * window, s2)
            store(out, place + 3 * window, s3)


@kernel
def _least(distances: Array) -> int:
    # Floats that are not negative sort as their bits do, and integer minima vectorise.
    bits = distances.view(np.int32)
    least = bits[0]
    for index in range(len(bits)):
        least = min(least, bits[index])
    index = 0
    while bits[index] != least:
        index += 1
    return index


@kernel
def _smallest(distances: Array, out: Array) -> None:
    """The indices of the len(out) smallest distances, in no order, by bisection on their bits."""
    bits = distances.view(np.int32)
    low, high, below_low = -1, 2**31 - 1, 1
    while high - low > 2**16:
        middle, below = np.int32((low + high) // 2), np.int32(0)
        for index in range(len(bits)):
            below = np.int32(below + np.int32(bits[index] <= middle))
        if below <= len(out):
            low, below_low = int(middle), int(below)
        if below >= len(out):
            high = int(middle)
    filled, spare = 0, len(out) - below_low
    for index in range(len(bits)):
        if bits[index] <= high and filled < len(out) and (bits[index] <= low or spare > 0):
            spare -= bits[index] > low
            out[filled] = index
            filled += 1
