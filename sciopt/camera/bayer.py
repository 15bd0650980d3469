"""The Bayer colour filter: sampling RGB frames through it."""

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
