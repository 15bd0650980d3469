"""Solving with Φ C Φᵀ + δ, where C is a covariance between the planes.

Along each sensor row, Φ C Φᵀ is a banded matrix. It is factored once, as L D Lᵀ. Sensor rows are
independent, so they are the vector lanes: arrays here are (…, columns, rows).
"""

from __future__ import annotations

import math

import numpy as np

from sciopt.arrays import Array
from sciopt_solvers.kernels.jit import LANES, ONE, ZERO, Single, aligned_zeros, in_parallel, kernel
from sciopt_solvers.kernels.vectors import load, splat, store

# A float32 factorisation needs this much of the diagonal added to it to stay positive.
JITTER = np.float32(1e-5)
# Sensor rows that are solved together.
BLOCK = LANES


def coupling_stride(shifts: tuple[int, ...]) -> int:
    """Only sensor columns a multiple of this apart are coupled."""
    return math.gcd(*shifts) or 1


class BandedSystem:
    """Φ C Φᵀ + δ for `codes` of (planes or 1, rows, columns), dispersed along the columns."""

    def __init__(
        self, codes: Array, shifts: tuple[int, ...], covariance: Array, damping: float
    ) -> None:
        self.rows, columns = codes.shape[1:]
        self.stride = coupling_stride(shifts)
        width, diagonals = columns + max(shifts), max(shifts) // self.stride + 1
        self.blocks = -(-self.rows // BLOCK)
        self.factors = aligned_zeros(self.blocks, width, diagonals, BLOCK)
        offsets, covariance = np.array(shifts), np.ascontiguousarray(covariance, np.float32)
        lanes = _as_lanes(codes)

        def factor(block: int) -> None:
            bands = self.factors[block]
            _assemble(lanes[block], offsets, covariance, self.stride, bands)
            _factor(bands, self.stride, np.float32(damping), aligned_zeros(diagonals, BLOCK))

        in_parallel(factor, range(self.blocks))


def solve_banded(factors: Array, stride: int, misfit: Array) -> Array:
    """(Φ C Φᵀ + δ)⁻¹ times a sensor image of (rows, columns), given a system's `factors`."""
    lanes = _as_lanes(misfit[None])[:, 0]
    in_parallel(lambda block: substitute(factors[block], stride, lanes[block]), range(len(lanes)))
    return lanes.transpose(0, 2, 1).reshape(-1, misfit.shape[1])[: len(misfit)]


def _as_lanes(planes: Array) -> Array:
    """(planes, rows, columns) to (blocks, planes, columns, rows of the block)."""
    lanes = aligned_zeros(-(-planes.shape[1] // BLOCK), len(planes), planes.shape[2], BLOCK)
    for block, target in enumerate(lanes):
        part = planes[:, block * BLOCK : (block + 1) * BLOCK]
        target[..., : part.shape[1]] = part.transpose(0, 2, 1)
    return lanes


@kernel
def _assemble(codes: Array, shifts: Array, covariance: Array, stride: int, bands: Array) -> None:
    """bands[j, d] is the entry that couples sensor column j with column j − d·stride."""
    last = len(codes) - 1
    for column in range(codes.shape[1]):
        for b in range(len(shifts)):
            for other in range(len(shifts)):
                gap = shifts[b] - shifts[other]
                if gap >= 0:
                    entry = (column + shifts[b], gap // stride, 0)
                    one = load(codes, (min(b, last), column, 0))
                    two = load(codes, (min(other, last), column, 0))
                    weight = splat(covariance[b, other])
                    store(bands, entry, load(bands, entry) + weight * one * two)


@kernel
def _factor(bands: Array, stride: int, damping: Single, scaled: Array) -> None:
    """In place: L below the diagonal, and 1/D on it, which is 0 where no light lands."""
    lanes = bands.shape[2]
    for j in range(len(bands)):
        row, reach = bands[j], min(bands.shape[1] - 1, j // stride)
        for lane in range(lanes):
            scaled[0, lane] = row[0, lane] * (ONE + JITTER) + damping
        for d in range(reach, 0, -1):
            earlier, entry = bands[j - d * stride], load(row, (d, 0))
            for k in range(reach, d, -1):
                entry = entry - load(scaled, (k, 0)) * load(earlier, (k - d, 0))
            multiplier = entry * load(earlier, (0, 0))
            store(scaled, (d, 0), entry)
            store(row, (d, 0), multiplier)
            store(scaled, (0, 0), load(scaled, (0, 0)) - entry * multiplier)
        for lane in range(lanes):
            pivot = max(scaled[0, lane], row[0, lane] * JITTER + np.float32(1e-12))
            row[0, lane] = ONE / pivot if row[0, lane] > ZERO else ZERO


@kernel
def substitute(factors: Array, stride: int, values: Array) -> None:
    """Solve one block in place: forward through L, divide by D, and back through Lᵀ."""
    width, diagonals, _ = factors.shape
    for j in range(width):
        here = load(values, (j, 0))
        for d in range(min(diagonals - 1, j // stride), 0, -1):
            here = here - load(factors, (j, d, 0)) * load(values, (j - d * stride, 0))
        store(values, (j, 0), here)
    for j in range(width):
        store(values, (j, 0), load(values, (j, 0)) * load(factors, (j, 0, 0)))
    for j in range(width - 1, 0, -1):
        here = load(values, (j, 0))
        for d in range(1, min(diagonals - 1, j // stride) + 1):
            earlier = (j - d * stride, 0)
            store(values, earlier, load(values, earlier) - load(factors, (j, d, 0)) * here)
