"""The exact data step for a cube written as x = E·a, for any basis E along the planes:

    a⁺ = a + Eᵀ Φᵀ (Φ E Eᵀ Φᵀ + δ)⁻¹ (y − Φ E a)

It minimises ‖y − Φ E a⁺‖² + δ ‖a⁺ − a‖². Without dispersion, each pixel's B×B matrix is the shared
δ (E Eᵀ)⁻¹ plus the rank-one m mᵀ of its mask, and this is the Sherman–Morrison form of its inverse:
one division a pixel, and no matrix stored. With dispersion, the middle matrix is banded. One
solver serves both: a diagonal matrix is banded too.
"""

from __future__ import annotations

import numpy as np

from sciopt.arrays import Array
from sciopt.camera.operator import Operator
from sciopt_solvers.kernels.banded import BLOCK, BandedSystem, substitute
from sciopt_solvers.kernels.jit import aligned_zeros, in_parallel, kernel, spans
from sciopt_solvers.kernels.matrices import multiply
from sciopt_solvers.kernels.stacks import as_cube, as_stack, mixed

#: E, Eᵀ, the codes, the shifts, and the banded system's factors and stride.
Tables = tuple[Array, Array, Array, Array, Array, int]
#: Two rows of the stack, one of the sensor, and a block of the sensor with its rows as lanes.
Scratch = tuple[Array, Array, Array]


class DataStep:
    def __init__(self, operator: Operator, basis: Array, damping: float) -> None:
        self.basis = np.ascontiguousarray(basis, np.float32)
        self.rows, self.columns, _ = operator.cube_shape
        self.sensor_shape = operator.sensor_shape
        system = BandedSystem(operator.codes, operator.shifts, basis @ basis.T, damping)
        self.tables: Tables = (
            self.basis,
            np.ascontiguousarray(self.basis.T),
            operator.codes,
            np.array(operator.shifts),
            system.factors,
            system.stride,
        )

    def bands(self) -> list[tuple[int, int]]:
        """The rows of each thread, in whole blocks."""
        blocks = spans(-(-self.rows // BLOCK))
        return [(first * BLOCK, min(last * BLOCK, self.rows)) for first, last in blocks]

    def scratch(self) -> Scratch:
        width = self.sensor_shape[1]
        lines = aligned_zeros(2, len(self.basis), self.columns + 1)
        return lines, aligned_zeros(width), aligned_zeros(width, BLOCK)

    def coefficients(self, cube: Array) -> Array:
        """The stack a of a cube."""
        return mixed(np.linalg.inv(self.basis), as_stack(cube))

    def cube(self, stack: Array) -> Array:
        """The cube E·a of a stack."""
        return as_cube(mixed(self.basis, stack), self.columns)

    def forward(self, stack: Array) -> Array:
        """Φ E a."""
        snapshot = np.zeros(self.sensor_shape, np.float32)
        in_parallel(
            lambda band: _forward(stack, snapshot, self.tables, self.scratch(), *band), self.bands()
        )
        return snapshot

    def project(self, stack: Array, y: Array) -> Array:
        """a⁺, as a new stack."""
        moved = aligned_zeros(*stack.shape, clear=False)
        moved[:] = stack
        self.project_in_place(moved, y)
        return moved

    def finished(self, stack: Array, y: Array) -> Array:
        """The cube of a stack, moved onto the data with most negative light removed."""
        for _ in range(2):
            stack = self.coefficients(np.maximum(self.cube(stack), 0))
            self.project_in_place(stack, y)
        return self.cube(stack)

    def project_in_place(self, stack: Array, y: Array) -> None:
        y = np.array(y, np.float32, order="C")
        in_parallel(
            lambda band: _project(stack, y, self.tables, self.scratch(), *band), self.bands()
        )


@kernel
def _forward(
    stack: Array, snapshot: Array, tables: Tables, scratch: Scratch, top: int, bottom: int
) -> None:
    for row in range(top, bottom):
        _expose(stack, row, tables, scratch[0][0], snapshot[row])


@kernel
def _project(
    stack: Array, y: Array, tables: Tables, scratch: Scratch, top: int, bottom: int
) -> None:
    for start in range(top, bottom, BLOCK):
        project_block(stack, y, tables, scratch, start)


@kernel
def project_block(stack: Array, y: Array, tables: Tables, scratch: Scratch, start: int) -> None:
    """a⁺ in place, for the block of rows from `start` on."""
    lines, sensor_row, lanes = scratch
    rows = range(start, min(start + BLOCK, len(stack)))
    for row in rows:
        sensor_row[:] = 0
        _expose(stack, row, tables, lines[0], sensor_row)
        for j in range(len(lanes)):
            lanes[j, row - start] = y[row, j] - sensor_row[j]
    substitute(tables[4][start // BLOCK], tables[5], lanes)
    for row in rows:
        for j in range(len(lanes)):
            sensor_row[j] = lanes[j, row - start]
        _correct(stack, row, tables, lines, sensor_row)


@kernel
def _expose(stack: Array, row: int, tables: Tables, line: Array, sensor_row: Array) -> None:
    basis, _, codes, shifts, _, _ = tables
    multiply(basis, stack[row], line)
    for b in range(len(shifts)):
        code, plane, landed = codes[min(b, len(codes) - 1), row], line[b], sensor_row[shifts[b] :]
        for j in range(len(code)):
            landed[j] += code[j] * plane[j]


@kernel
def _correct(stack: Array, row: int, tables: Tables, lines: Array, pull: Array) -> None:
    _, transposed, codes, shifts, _, _ = tables
    spread, change = lines[0], lines[1]
    for b in range(len(shifts)):
        code, landed = codes[min(b, len(codes) - 1), row], pull[shifts[b] :]
        for j in range(len(code)):
            spread[b, j] = code[j] * landed[j]
    multiply(transposed, spread, change)
    for b in range(len(shifts)):
        for j in range(codes.shape[2]):
            stack[row, b, j] += change[b, j]
