"""Non-local low-rank denoising: matched groups, one filter for each, and aggregation.

A group is a matrix whose entry (k, d) is the patch at offset members[k] + layers[d]. Shrinking its
singular values is a filter from the left, which depends only on its Gram matrix G. With
W = G (G + θ)⁻¹, whose eigenvalues are λ / (λ + θ), the filter is a polynomial in W that follows
weighted nuclear norm shrinkage: 0 well below θ, and towards 1 above it. No SVD is needed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sciopt.arrays import Array
from sciopt_solvers.kernels.jit import (
    LANES,
    ONE,
    ZERO,
    Single,
    aligned_zeros,
    in_parallel,
    kernel,
    spans,
)
from sciopt_solvers.kernels.matching import PATCH, REACH, match
from sciopt_solvers.kernels.matrices import blend, invert, multiply
from sciopt_solvers.kernels.vectors import load, load_half, store

# Rows of references that add into one buffer. Fixed, so that no sum depends on the threads.
BAND = 32
AREA = PATCH * PATCH


def reference_grid(random: np.random.Generator, rows: int, columns: int, planes: int) -> Array:
    """The (row, plane, column) of patches that tile each plane from a random origin, by row."""
    grids = []
    for plane in range(planes):
        down, across = (
            np.unique(np.arange(-random.integers(PATCH), length, PATCH).clip(0, length - PATCH))
            for length in (rows, columns)
        )
        grids.append(np.stack(np.meshgrid(down, plane, across, indexing="ij"), -1).reshape(-1, 3))
    references = np.concatenate(grids)
    return references[np.argsort(references[:, 0], kind="stable")]


def find_groups(
    stack: Array, columns: int, references: Array, size: int, depth: int, planes: int, window: int
) -> Array:
    """(references, size) offsets of similar patches."""
    groups = np.empty((len(references), size), np.int64)

    def work(start: int) -> None:
        part = slice(start, start + 256)
        scratch = aligned_zeros(planes * window * window), np.empty(planes, np.int64)
        match(stack, columns, references[part], depth, planes, window, *scratch, groups[part])

    in_parallel(work, range(0, len(references), 256))
    return groups


class GroupFilters:
    """`members` and `layers` have one row of offsets for each reference, or one for all."""

    def __init__(
        self, shape: tuple[int, ...], reference_rows: Array, members: Array, layers: Array
    ) -> None:
        self.members, self.layers = members, layers
        self.edges = np.searchsorted(reference_rows, np.arange(0, shape[0] + BAND, BAND))
        size = members.shape[1]
        self.filters = aligned_zeros(len(reference_rows), size, size, clear=False)
        self.sums = aligned_zeros(
            len(self.edges) - 1, BAND + 2 * REACH + PATCH, *shape[1:], clear=False
        )
        self.totals = aligned_zeros(*shape)

    def fit(self, stack: Array, threshold: float) -> None:
        """Take each group's filter from `stack`. `threshold` is θ."""
        size = self.members.shape[1]

        def extras() -> tuple[Any, ...]:
            shapes = ((size, AREA), (AREA, size), (3, size, size))
            return np.float32(threshold), *(aligned_zeros(*shape) for shape in shapes)

        self._sum_over_groups(_fit, extras, stack, self.totals, False)

    def apply(self, stack: Array) -> None:
        """Filter every group and average the patches back, in place."""
        size = self.members.shape[1]
        self._sum_over_groups(_apply, lambda: (aligned_zeros(2, size, AREA),), stack, stack, True)

    def _sum_over_groups(
        self,
        scatter: Callable[..., None],
        extras: Callable[[], tuple[Any, ...]],
        stack: Array,
        out: Array,
        divide: bool,
    ) -> None:
        """Each band of references scatters into its own buffer, and the buffers merge in `out`."""
        groups = (stack.reshape(-1), stack[0].size, self.members, self.layers)

        def work(band: int) -> None:
            sums, origin = self.sums[band].reshape(-1), (band * BAND - REACH) * stack[0].size
            sums[:] = 0
            scatter(*groups, *self.edges[band : band + 2], *extras(), self.filters, sums, origin)

        in_parallel(work, range(len(self.sums)))
        in_parallel(
            lambda span: _merge(self.sums, self.totals, out, divide, *span), spans(len(out))
        )


@kernel
def _gather(flat: Array, row_step: int, members: Array, layer: int, data: Array) -> None:
    for k in range(len(members)):
        corner = members[k] + layer
        for i in range(PATCH):
            store(data, (k, i * PATCH), load_half(flat, corner + i * row_step))


@kernel
def _scatter(data: Array, row_step: int, members: Array, layer: int, sums: Array) -> None:
    for k in range(len(members)):
        corner = members[k] + layer
        for i in range(PATCH):
            place = corner + i * row_step
            store(sums, place, load_half(sums, place) + load_half(data, (k, i * PATCH)))


@kernel
def _fit(
    flat: Array,
    row_step: int,
    all_members: Array,
    all_layers: Array,
    start: int,
    stop: int,
    threshold: Single,
    data: Array,
    turned: Array,
    scratch: Array,
    filters: Array,
    sums: Array,
    origin: int,
) -> None:
    size = len(data)
    gram, product, factor = scratch[0], scratch[1], scratch[2]
    for g in range(start, stop):
        members, layers = (
            all_members[min(g, len(all_members) - 1)],
            all_layers[min(g, len(all_layers) - 1)],
        )
        blend(gram, ZERO, gram, ZERO)
        for layer in layers:
            _gather(flat, row_step, members, layer, data)
            for k in range(size):
                for j in range(AREA):
                    turned[j, k] = data[k, j]
            multiply(data, turned, product)
            for k in range(size):
                for j in range(0, gram.shape[1], LANES):
                    store(gram, (k, j), load(gram, (k, j)) + load(product, (k, j)))
        trace = ZERO
        for k in range(size):
            trace += gram[k, k]
        # W = I − (G/θ + I)⁻¹. The trace bounds the condition number to what float32 can invert.
        blend(gram, ONE / (threshold + np.float32(2e-5) * trace), gram, ONE)
        invert(gram)
        blend(gram, -ONE, gram, ONE)
        # Twice W ← W² (3 − 2W), which is flat at 0 and 1 and steep between.
        for _ in range(2):
            multiply(gram, gram, product)
            blend(factor, np.float32(-2), gram, np.float32(3))
            multiply(product, factor, gram)
        rank = ONE
        for k in range(size):
            rank += gram[k, k]
        # Groups of low rank are the surer ones, and count for more.
        weight = ONE / rank
        blend(filters[g], weight, gram, ZERO)
        data[:] = weight
        for layer in layers:
            _scatter(data, row_step, members, layer - origin, sums)


@kernel
def _apply(
    flat: Array,
    row_step: int,
    all_members: Array,
    all_layers: Array,
    start: int,
    stop: int,
    scratch: Array,
    filters: Array,
    sums: Array,
    origin: int,
) -> None:
    for g in range(start, stop):
        members, layers = (
            all_members[min(g, len(all_members) - 1)],
            all_layers[min(g, len(all_layers) - 1)],
        )
        for layer in layers:
            _gather(flat, row_step, members, layer, scratch[0])
            multiply(filters[g], scratch[0], scratch[1])
            _scatter(scratch[1], row_step, members, layer - origin, sums)


@kernel
def _merge(sums: Array, totals: Array, out: Array, divide: bool, top: int, bottom: int) -> None:
    """Add up the bands' buffers. When dividing by `totals`, voxels that no patch covers stay."""
    for row in range(top, bottom):
        target, total = out[row].reshape(-1), totals[row].reshape(-1)
        for j in range(len(target)):
            target[j] = target[j] if divide and total[j] == ZERO else ZERO
        for band in range(len(sums)):
            within = row - band * BAND + REACH
            if 0 <= within < sums.shape[1]:
                part = sums[band, within].reshape(-1)
                for j in range(len(target)):
                    target[j] += part[j]
        if divide:
            for j in range(len(target)):
                target[j] /= total[j] if total[j] != ZERO else ONE
