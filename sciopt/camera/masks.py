"""Seeded mask generators."""

from __future__ import annotations

import numpy as np

from sciopt.arrays import Array, planes_last, require_memory
from sciopt.errors import InputError

PATTERNS = ("random", "sliding", "grey")
Seed = int | np.random.Generator


def make_mask(
    shape: tuple[int, ...],
    pattern: str = "random",
    *,
    seed: Seed = 0,
    density: float = 0.5,
    feature: int = 1,
) -> Array:
    """A float32 mask of `shape`: (rows, columns), or (rows, columns, planes).

    `pattern` is "random" (binary, planes independent), "sliding" (one binary pattern that moves
    down one feature a plane) or "grey" (uniform in 0..1, planes independent). `density` is the open
    share of a binary mask, and `feature` the side of one mask element in pixels.
    """
    if pattern not in PATTERNS:
        raise InputError(f"Unknown mask pattern {pattern!r}. Choose from {', '.join(PATTERNS)}.")
    if len(shape) not in (2, 3) or min(shape) < 1:
        raise InputError(f"A mask is (rows, columns) or (rows, columns, planes), not {shape}.")
    if not 0 < density <= 1 or feature < 1:
        raise InputError("A mask needs a density above 0 and up to 1, and a feature of 1 or more.")
    require_memory(shape, f"A mask of shape {shape}")
    random = np.random.default_rng(seed)
    rows, columns, planes = (*shape, 1)[:3]
    coarse_rows, coarse_columns = -(-rows // feature), -(-columns // feature)
    if pattern == "sliding":
        strip = random.random((coarse_rows + planes - 1, coarse_columns), np.float32)
        draws = np.stack([strip[top : top + coarse_rows] for top in reversed(range(planes))])
    else:
        draws = random.random((planes, coarse_rows, coarse_columns), np.float32)
    codes = draws if pattern == "grey" else (draws < density).astype(np.float32)
    codes = codes.repeat(feature, 1).repeat(feature, 2)[:, :rows, :columns]
    return planes_last(codes) if len(shape) == 3 else codes[0]
