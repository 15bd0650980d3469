"""Small dense matrices, for which a BLAS call would cost more than the arithmetic.

Every matrix that is written has rows padded to a multiple of `LANES` floats.
"""

from __future__ import annotations

from llvmlite import binding

from sciopt.arrays import Array
from sciopt_solvers.kernels.jit import LANES, ONE, ZERO, Single, kernel
from sciopt_solvers.kernels.vectors import load, splat, store

# The rows of a product whose sums fit in registers. Numba keeps a cache for each kind of processor.
ROWS = 8 if binding.get_host_cpu_features().get("avx512f") else 4


@kernel
def multiply(left: Array, right: Array, out: Array) -> None:
    """out = left @ right, `ROWS` rows at a time. `left` may be a transposed view."""
    last = len(out) - 1
    for j in range(0, out.shape[1], LANES):
        for i in range(0, len(out), ROWS):
            # Past the last row, that row is computed again.
            i1, i2, i3, i4 = min(i + 1, last), min(i + 2, last), min(i + 3, last), min(i + 4, last)
            i5, i6, i7 = min(i + 5, last), min(i + 6, last), min(i + 7, last)
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(ZERO)
            for k in range(len(right)):
                row = load(right, (k, j))
                s0 += splat(left[i, k]) * row
                s1 += splat(left[i1, k]) * row
                s2 += splat(left[i2, k]) * row
                s3 += splat(left[i3, k]) * row
                if ROWS == 8:
                    s4 += splat(left[i4, k]) * row
                    s5 += splat(left[i5, k]) * row
                    s6 += splat(left[i6, k]) * row
                    s7 += splat(left[i7, k]) * row
            store(out, (i, j), s0)
            store(out, (i1, j), s1)
            store(out, (i2, j), s2)
            store(out, (i3, j), s3)
            if ROWS == 8:
                store(out, (i4, j), s4)
                store(out, (i5, j), s5)
                store(out, (i6, j), s6)
                store(out, (i7, j), s7)


@kernel
def blend(out: Array, weight: Single, matrix: Array, diagonal: Single) -> None:
    """out = weight·matrix + diagonal·I. `out` may be `matrix`."""
    for i in range(len(out)):
        for j in range(0, out.shape[1], LANES):
            store(out, (i, j), splat(weight) * load(matrix, (i, j)))
    for i in range(min(out.shape)):
        out[i, i] += diagonal


@kernel
def invert(matrix: Array) -> None:
    """Gauss–Jordan in place. The matrix is positive definite, so it needs no pivoting."""
    for k in range(len(matrix)):
        reciprocal = ONE / matrix[k, k]
        for j in range(0, matrix.shape[1], LANES):
            store(matrix, (k, j), splat(reciprocal) * load(matrix, (k, j)))
        for i in range(len(matrix)):
            if i != k:
                factor = matrix[i, k]
                for j in range(0, matrix.shape[1], LANES):
                    store(
                        matrix, (i, j), load(matrix, (i, j)) - splat(factor) * load(matrix, (k, j))
                    )
                matrix[i, k] = -factor * reciprocal
        matrix[k, k] = reciprocal
