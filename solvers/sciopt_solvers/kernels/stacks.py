"""The kernels' layout for cubes: (rows, planes, columns), with each line padded for vectors."""

from __future__ import annotations

import numpy as np

from sciopt.arrays import Array
from sciopt_solvers.kernels.jit import aligned_zeros, in_parallel, kernel, spans
from sciopt_solvers.kernels.matrices import multiply


def as_stack(cube: Array) -> Array:
    """A copy of a (rows, columns, planes) cube. The padding has at least one column."""
    rows, columns, planes = cube.shape
    stack = aligned_zeros(rows, planes, columns + 1)
    as_cube(stack, columns)[:] = cube
    return stack


def as_cube(stack: Array, columns: int) -> Array:
    """A view in the public order."""
    return stack[:, :, :columns].transpose(0, 2, 1)


def mixed(matrix: Array, stack: Array, out: Array | None = None) -> Array:
    """A matrix applied along the planes."""
    target = aligned_zeros(len(stack), len(matrix), stack.shape[2]) if out is None else out
    matrix = np.ascontiguousarray(matrix, np.float32)
    in_parallel(lambda span: _mix(matrix, stack, target, *span), spans(len(stack)))
    return target


@kernel
def _mix(matrix: Array, stack: Array, out: Array, top: int, bottom: int) -> None:
    for row in range(top, bottom):
        multiply(matrix, stack[row], out[row])
