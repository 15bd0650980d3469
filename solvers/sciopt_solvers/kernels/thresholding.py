"""Singular value thresholding of slices. Their blocks take matrix products alone.

With X = U S Vᵀ, the polar factor is Q = U Vᵀ, and A = QᵀX − τ has the eigenvalues S − τ. Then
U max(S − τ, 0) Vᵀ = Q (A + |A|) / 2, where |A| is again A times its own polar factor. Polar factors
come from the Newton–Schulz iteration, scaled as Chen and Chow propose.
"""

from __future__ import annotations

import threading

import numpy as np
from threadpoolctl import threadpool_limits

from sciopt.arrays import Array
from sciopt_solvers.kernels.jit import (
    LANES,
    ONE,
    ZERO,
    Single,
    aligned_zeros,
    in_parallel,
    inlined,
    kernel,
)
from sciopt_solvers.kernels.matrices import blend, multiply

# Singular values are resolved to this share of the threshold, or of the largest if that is more.
OF_THRESHOLD, OF_LARGEST = np.float32(0.02), np.float32(1e-5)
# The limit on threads holds for the whole process, so only one call at a time may set it.
_BLAS_IN_USE = threading.Lock()


def threshold_slices(
    stack: Array,
    columns: int,
    thresholds: Array,
    block: int | None = None,
    offset: tuple[int, ...] = (0, 0),
    imaginary: Array | None = None,
    relief: float = 0.0,
) -> None:
    """Shrink each slice stack[:, b] by thresholds[b], in place, whole or in squares of `block`.

    The squares' grid starts `offset` before the first pixel. imaginary[b] is the plane that holds
    slice b's imaginary part: b itself for a real slice, and −1 where plane b is such a part.
    Singular values that survive get back the share `relief` of the threshold.
    """
    rows, planes, _ = stack.shape
    partners = np.arange(planes) if imaginary is None else imaginary
    if not block:
        _threshold_whole(stack[..., :columns], thresholds, partners, relief)
        return
    height, width = min(block, rows), min(block, columns)
    first_row, first_column = -offset[0] % height - height, -offset[1] % width - width
    side = (1 + bool((partners != np.arange(planes)).any())) * max(height, width)
    problem = (stack, columns, np.array(thresholds, np.float32), np.float32(relief), partners)

    def work(top: int) -> None:
        scratch = aligned_zeros(6, side * -(-side // LANES) * LANES)
        _threshold_row(*problem, height, width, first_column, top, scratch)

    in_parallel(work, (top for top in range(first_row, rows, height) if top + height > 0))


def _threshold_whole(stack: Array, thresholds: Array, partners: Array, relief: float) -> None:
    """For large matrices, the eigenvectors of X Xᴴ cost a third of the products."""
    stack = stack if len(stack) <= stack.shape[2] else stack.T

    def work(b: int) -> None:
        other = partners[b]
        x: Array = stack[:, b].astype(np.float64)
        x = x if other == b else x + 1j * stack[:, other]
        squares, u = np.linalg.eigh(x @ x.conj().T)
        kept = squares > thresholds[b] ** 2
        gains = 1 - (1 - relief) * thresholds[b] / np.sqrt(squares[kept])
        x = u[:, kept] * gains @ (u[:, kept].conj().T @ x)
        stack[:, other], stack[:, b] = x.imag, x.real

    with _BLAS_IN_USE, threadpool_limits(1, "blas"):
        in_parallel(work, np.flatnonzero(partners >= 0).tolist())


@kernel
def _threshold_row(
    stack: Array,
    columns: int,
    levels: Array,
    relief: Single,
    partners: Array,
    height: int,
    width: int,
    first_column: int,
    top: int,
    scratch: Array,
) -> None:
    bottom, top = min(top + height, len(stack)), max(top, 0)
    for b in range(len(partners)):
        other = partners[b]
        for start in range(first_column, columns if other >= 0 else first_column, width):
            left = max(start, 0)
            m, n = bottom - top, min(start + width, columns) - left
            if n <= 0:
                continue
            # A complex matrix has the singular values of the real [[Re, Im], [−Im, Re]], twice.
            copies = 1 if other == b else 2
            matrix = _shaped(scratch[0], copies * m, copies * n)
            matrix[:] = ZERO
            for i in range(m):
                real, imaginary = stack[top + i, b][left:], stack[top + i, other][left:]
                for j in range(n):
                    matrix[i, j] = real[j]
                for j in range(n if copies == 2 else 0):
                    matrix[m + i, n + j], matrix[i, n + j], matrix[m + i, j] = (
                        real[j],
                        imaginary[j],
                        -imaginary[j],
                    )
            _shrink(matrix, copies * n, levels[b], relief, scratch)
            for i in range(m):
                real, imaginary = stack[top + i, b][left:], stack[top + i, other][left:]
                for j in range(n):
                    real[j] = matrix[i, j]
                for j in range(n if copies == 2 else 0):
                    imaginary[j] = matrix[i, n + j]


@inlined
def _shaped(memory: Array, rows: int, columns: int) -> Array:
    padded = -(-columns // LANES) * LANES
    return memory[: rows * padded].reshape(rows, padded)


@kernel
def _shrink(matrix: Array, n: int, level: Single, relief: Single, scratch: Array) -> None:
    size = np.float32(_norm(matrix))
    if size <= level:
        matrix[:] = ZERO
        return
    m, resolution = len(matrix), max(OF_THRESHOLD * level, OF_LARGEST * size)
    polar, shifted, sign = (
        _shaped(scratch[1], m, n),
        _shaped(scratch[2], n, n),
        _shaped(scratch[3], n, n),
    )
    square = _shaped(scratch[4], n, n)
    _polar(matrix, size, max(level / 2, resolution), polar, square, _shaped(scratch[5], m, n))
    multiply(polar.T, matrix, shifted)
    blend(shifted, ONE, shifted, -level)
    _polar(shifted, size, resolution, sign, square, _shaped(scratch[5], n, n))
    blend(sign, np.float32(0.5), sign, np.float32(0.5))
    blend(shifted, ONE, shifted, relief * level)
    multiply(shifted, sign, square)
    multiply(polar, square, matrix)


@kernel
def _polar(
    matrix: Array, largest: Single, smallest: Single, out: Array, square: Array, spare: Array
) -> None:
    """The polar factor, exact for singular values between `smallest` and `largest`."""
    low = smallest / largest
    blend(out, np.float32(1 / largest), matrix, ZERO)
    current, following = out, spare
    while low < 0.9999:
        # The cubic maps [low, 1] onto [its value at low, 1]. A margin keeps rounding inside that.
        scale = np.float32(np.sqrt(3 / (1 + low + low * low)) * (0.99 if low < 0.9 else 1))
        multiply(current.T, current, square)
        blend(square, np.float32(-0.5) * scale**3, square, np.float32(1.5) * scale)
        multiply(current, square, following)
        current, following = following, current
        low = scale * low * (1.5 - 0.5 * (scale * low) ** 2)
    blend(out, ONE, current, ZERO)


@kernel
def _norm(matrix: Array) -> float:
    flat, total = matrix.reshape(-1), ZERO
    for index in range(len(flat)):
        total += flat[index] * flat[index]
    return float(np.sqrt(total))
