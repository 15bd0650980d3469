"""The exact data step for a cube written as x = E·a, for any basis E along the planes:

    a⁺ = a + Eᵀ Φᵀ (Φ E Eᵀ Φᵀ + δ)⁻¹ (y − Φ E a)

It minimises ‖y − Φ E a⁺‖² + δ ‖a⁺ − a‖². Without dispersion, each pixel's B×B matrix is the shared
δ (E Eᵀ)⁻¹ plus the rank-one m mᵀ of its mask, and this is the Sherman–Morrison form of its inverse:
one division a pixel, and no matrix stored. With dispersion, the middle matrix is banded.
"""

from __future__ import annotations

import numpy as np

from sciopt.arrays import Array
from sciopt.camera.operator import Operator
from sciopt_solvers.kernels.banded import BandedSystem
from sciopt_solvers.kernels.jit import aligned_zeros, in_parallel, kernel, spans
from sciopt_solvers.kernels.matrices import multiply
from sciopt_solvers.kernels.stacks import as_cube, as_stack, mixed


class DataStep:
    def __init__(self, operator: Operator, basis: Array, damping: float) -> None:
        self.basis = np.ascontiguousarray(basis, np.float32)
        self.transposed = np.ascontiguousarray(self.basis.T)
        self.camera = (operator.codes, np.array(operator.shifts))
        self.columns = operator.cube_shape[1]
        self.sensor_shape = operator.sensor_shape
        self.system = None
        if any(operator.shifts):
            self.system = BandedSystem(operator.codes, operator.shifts, basis @ basis.T, damping)
        else:
            seen = as_cube(mixed(self.transposed, as_stack(operator.mask)), self.columns)
            gram = np.einsum("ijb,ijb->ij", seen, seen)
            self.weights = (gram > 0) / (gram + np.float32(damping) + (gram == 0))

    def coefficients(self, cube: Array) -> Array:
        """The stack a of a cube."""
        return mixed(np.linalg.inv(self.basis), as_stack(cube))

    def cube(self, stack: Array) -> Array:
        """The cube E·a of a stack."""
        return as_cube(mixed(self.basis, stack), self.columns)

    def forward(self, stack: Array) -> Array:
        """Φ E a."""
        snapshot = np.zeros(self.sensor_shape, np.float32)

        def expose(span: tuple[int, int]) -> None:
            _expose(
                stack, self.basis, *self.camera, snapshot, aligned_zeros(*stack.shape[1:]), *span
            )

        in_parallel(expose, spans(len(stack)))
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
        misfit = y - self.forward(stack)
        pull = np.ascontiguousarray(
            self.system.solve(misfit) if self.system else misfit * self.weights, np.float32
        )

        def correct(span: tuple[int, int]) -> None:
            _correct(
                stack,
                self.transposed,
                *self.camera,
                pull,
                aligned_zeros(2, *stack.shape[1:]),
                *span,
            )

        in_parallel(correct, spans(len(stack)))


@kernel
def _expose(
    stack: Array,
    basis: Array,
    codes: Array,
    shifts: Array,
    snapshot: Array,
    line: Array,
    top: int,
    bottom: int,
) -> None:
    for row in range(top, bottom):
        multiply(basis, stack[row], line)
        for b in range(len(shifts)):
            code, plane, landed = (
                codes[min(b, len(codes) - 1), row],
                line[b],
                snapshot[row][shifts[b] :],
            )
            for j in range(len(code)):
                landed[j] += code[j] * plane[j]


@kernel
def _correct(
    stack: Array,
    transposed: Array,
    codes: Array,
    shifts: Array,
    pull: Array,
    scratch: Array,
    top: int,
    bottom: int,
) -> None:
    spread, change = scratch[0], scratch[1]
    for row in range(top, bottom):
        for b in range(len(shifts)):
            code, landed = codes[min(b, len(codes) - 1), row], pull[row][shifts[b] :]
            for j in range(len(code)):
                spread[b, j] = code[j] * landed[j]
        multiply(transposed, spread, change)
        for b in range(len(shifts)):
            for j in range(stack.shape[2]):
                stack[row, b, j] += change[b, j]
