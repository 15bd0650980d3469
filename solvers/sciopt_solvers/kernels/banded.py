"""Solving with Φ C Φᵀ + δ, where C is a covariance between the planes.

Along each sensor row, Φ C Φᵀ is a banded matrix. It is factored once, as L D Lᵀ. Sensor rows are
independent, so they are the vector lanes: arrays here are (…, columns, rows).
"""

from __future__ import annotations

import math

import numpy as np

from sciopt.arrays import Array
from sciopt_solvers.kernels.jit import LANES, ONE, ZERO, Single, aligned_zeros, in_parallel, kernel

# A float32 factorisation needs this much of the diagonal added to it to stay positive.
JITTER = np.float32(1e-5)
# Sensor rows that are solved together.
BLOCK = 4 * LANES


class BandedSystem:
    """Φ C Φᵀ + δ for `codes` of (planes or 1, rows, columns), dispersed along the columns."""

    def __init__(
        self, codes: Array, shifts: tuple[int, ...], covariance: Array, damping: float
    ) -> None:
        self.rows, columns = codes.shape[1:]
        # Only sensor columns a multiple of `stride` apart are coupled.
        self.stride = math.gcd(*shifts) or 1
        width, diagonals = columns + max(shifts), max(shifts) // self.stride + 1
        self.blocks = -(-self.rows // BLOCK)
        self.factors = aligned_zeros(self.blocks, width, diagonals, BLOCK)
        offsets, covariance = np.array(shifts), np.ascontiguousarray(covariance, np.float32)
        lanes = self._as_lanes(codes)

        def factor(block: int) -> None:
            bands = self.factors[block]
            _assemble(lanes[block], offsets, covariance, self.stride, bands)
            _factor(bands, self.stride, np.float32(damping), aligned_zeros(diagonals, BLOCK))

        in_parallel(factor, range(self.blocks))

    def solve(self, misfit: Array) -> Array:
        """(Φ C Φᵀ + δ)⁻¹ times a sensor image of (rows, columns)."""
        lanes = self._as_lanes(misfit[None])[:, 0]
        in_parallel(
            lambda block: _substitute(self.factors[block], self.stride, lanes[block]),
            range(self.blocks),
        )
        return lanes.transpose(0, 2, 1).reshape(-1, misfit.shape[1])[: self.rows]

    def _as_lanes(self, planes: Array) -> Array:
        """(planes, rows, columns) to (blocks, planes, columns, rows of the block)."""
        lanes = aligned_zeros(self.blocks, len(planes), planes.shape[2], BLOCK)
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
                    entry, weight = bands[column + shifts[b], gap // stride], covariance[b, other]
                    one, two = codes[min(b, last), column], codes[min(other, last), column]
                    for lane in range(bands.shape[2]):
                        entry[lane] += weight * one[lane] * two[lane]


@kernel
def _factor(bands: Array, stride: int, damping: Single, scaled: Array) -> None:
    """In place: L below the diagonal, and 1/D on it, which is 0 where no light lands."""
    lanes = bands.shape[2]
    for j in range(len(bands)):
        row, reach = bands[j], min(bands.shape[1] - 1, j // stride)
        for lane in range(lanes):
            scaled[0, lane] = row[0, lane] * (ONE + JITTER) + damping
        for d in range(reach, 0, -1):
            earlier = bands[j - d * stride]
            for k in range(d + 1, reach + 1):
                for lane in range(lanes):
                    row[d, lane] -= scaled[k, lane] * earlier[k - d, lane]
            for lane in range(lanes):
                scaled[d, lane] = row[d, lane]
                row[d, lane] *= earlier[0, lane]
                scaled[0, lane] -= scaled[d, lane] * row[d, lane]
        for lane in range(lanes):
            pivot = max(scaled[0, lane], row[0, lane] * JITTER + np.float32(1e-12))
            row[0, lane] = ONE / pivot if row[0, lane] > ZERO else ZERO


@kernel
def _substitute(factors: Array, stride: int, values: Array) -> None:
    """Solve one block in place: forward through L, divide by D, and back through Lᵀ."""
    width, diagonals, lanes = factors.shape
    for j in range(width):
        here = values[j]
        for d in range(1, min(diagonals - 1, j // stride) + 1):
            entry, earlier = factors[j, d], values[j - d * stride]
            for lane in range(lanes):
                here[lane] -= entry[lane] * earlier[lane]
    for j in range(width):
        for lane in range(lanes):
            values[j, lane] *= factors[j, 0, lane]
    for j in range(width - 1, 0, -1):
        here = values[j]
        for d in range(1, min(diagonals - 1, j // stride) + 1):
            entry, earlier = factors[j, d], values[j - d * stride]
            for lane in range(lanes):
                earlier[lane] -= entry[lane] * here[lane]
