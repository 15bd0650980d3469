"""The Bayer colour filter: sampling RGB frames through it, and filling them in again."""

from __future__ import annotations

from itertools import product

import numpy as np

from sciopt.arrays import Array
from sciopt.errors import InputError

PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")
SITES = tuple(
    (slice(row, None, 2), slice(column, None, 2)) for row, column in product((0, 1), repeat=2)
)


def check_pattern(pattern: str) -> str:
    if str(pattern).upper() not in PATTERNS:
        raise InputError(f"Unknown Bayer pattern {pattern!r}. Choose from {', '.join(PATTERNS)}.")
    return pattern.upper()


def moved_pattern(pattern: str, top: int, left: int) -> str:
    """The pattern as seen from another origin."""
    cell = np.array(list(pattern)).reshape(2, 2)
    return "".join(np.roll(cell, (top, left), (0, 1)).ravel())


def mosaic(rgb: Array, pattern: str) -> Array:
    """(rows, columns, 3, frames) to (rows, columns, frames): the colour that each pixel sees."""
    raw = np.empty_like(rgb[:, :, 0])
    for site, colour in zip(SITES, pattern, strict=True):
        raw[site] = rgb[site][:, :, "RGB".index(colour)]
    return raw


def demosaic(raw: Array, pattern: str) -> Array:
    """One frame from (rows, columns) to (rows, columns, 3), by Malvar, He and Cutler's filters."""
    padded = np.pad(raw, 2, mode="reflect")
    rows, columns = raw.shape

    def pair(down: int, right: int) -> Array:
        one, other = padded[2 + down :, 2 + right :], padded[2 - down :, 2 - right :]
        return np.asarray(one[:rows, :columns] + other[:rows, :columns])

    corners, far_across, far_down = pair(1, 1) + pair(1, -1), pair(0, 2), pair(2, 0)
    green = (4 * raw + 2 * (pair(0, 1) + pair(1, 0)) - far_across - far_down) / 8
    # The colour of the site beside (index ^ 1), below (^ 2) and diagonally across (^ 3).
    beside = (5 * raw + 4 * pair(0, 1) - corners - far_across + far_down / 2) / 8
    below = (5 * raw + 4 * pair(1, 0) - corners - far_down + far_across / 2) / 8
    diagonal = (6 * raw + 2 * corners - 1.5 * (far_across + far_down)) / 8
    rgb = np.empty((rows, columns, 3), raw.dtype)
    for index, site in enumerate(SITES):
        sources = (
            {0: raw, 1: beside, 2: below}
            if pattern[index] == "G"
            else {0: raw, 1: green, 3: diagonal}
        )
        for offset, source in sources.items():
            rgb[(*site, "RGB".index(pattern[index ^ offset]))] = source[site]
    return rgb
