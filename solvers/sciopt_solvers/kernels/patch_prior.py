"""DeSCI's denoisers: which patches are grouped, and when they are matched again."""

from __future__ import annotations

import numpy as np

from sciopt.arrays import Array
from sciopt_solvers.kernels.jit import LANES
from sciopt_solvers.kernels.low_rank import AREA, GroupFilters, find_groups, reference_grid
from sciopt_solvers.kernels.matching import PATCH
from sciopt_solvers.kernels.stacks import as_cube, as_stack

# The side of the square that is searched in each plane.
WINDOW = LANES
# A search needs this many pixels each way. Smaller pictures are mirrored out to it.
SMALLEST = WINDOW + PATCH
FRAMES_SEARCHED = 8
# Spectra are matched on this many of their strongest components.
COMPONENTS_MATCHED = 4
PATCHES_OF_A_COLOUR = 16


class Patches:
    """Denoises in place. Groups and their filters are renewed every `repeats` calls."""

    def __init__(self, shape: tuple[int, int, int], group: int, repeats: int) -> None:
        self.shape, self.group, self.repeats = shape, group, repeats
        self.rows, self.columns = max(shape[0], SMALLEST), max(shape[1], SMALLEST)
        self.random = np.random.default_rng(0)
        self.filters: list[GroupFilters] = []
        self.calls = 0

    def denoise(self, stack: Array, sigma: float) -> Array:
        rows, columns, _ = self.shape
        whole = stack
        if (rows, columns) != (self.rows, self.columns):
            margins = [(0, self.rows - rows), (0, self.columns - columns), (0, 0)]
            whole = as_stack(np.pad(as_cube(stack, columns), margins, "symmetric"))
        if self.calls % self.repeats == 0:
            self.filters.clear()
            self.renew(whole, sigma)
        else:
            for filters in self.filters:
                filters.apply(whole)
        self.calls += 1
        if whole is not stack:
            stack[..., :columns] = whole[:rows, :, :columns]
        return stack

    def denoise_cube(self, cube: Array, sigma: float) -> Array:
        return as_cube(self.denoise(as_stack(cube), sigma), cube.shape[1])

    def renew(self, stack: Array, sigma: float) -> None:
        """Match, fit the filters and apply them."""
        raise NotImplementedError

    def add(
        self, stack: Array, references: Array, members: Array, layers: Array, threshold: float
    ) -> None:
        filters = GroupFilters(stack.shape, references[:, 0], members, layers)
        filters.fit(stack, threshold)
        filters.apply(stack)
        self.filters.append(filters)


class VideoPatches(Patches):
    """A group is similar patches from nearby frames."""

    def renew(self, stack: Array, sigma: float) -> None:
        frames = stack.shape[1]
        references = reference_grid(self.random, self.rows, self.columns, frames)
        groups = find_groups(
            stack, self.columns, references, self.group, 1, min(frames, FRAMES_SEARCHED), WINDOW
        )
        # The largest eigenvalue that noise alone would give.
        threshold = (sigma * (PATCH + self.group**0.5)) ** 2
        self.add(stack, references, groups, np.zeros((1, 1), np.int64), threshold)


class SpectralPatches(Patches):
    """Patches are matched once for all components, and filtered in two ways.

    Similar patches are nearly multiples of each other, and a few similar patches hold few colours.
    """

    def renew(self, stack: Array, sigma: float) -> None:
        _, bands, width = stack.shape
        planes = np.arange(bands)[None] * width
        references, groups = self._match(stack, self.group)
        self.add(stack, references, groups, planes, sigma**2 * AREA * bands)
        references, groups = self._match(stack, PATCHES_OF_A_COLOUR)
        self.add(stack, references, planes, groups, sigma**2 * AREA * PATCHES_OF_A_COLOUR / 2)

    def _match(self, stack: Array, size: int) -> tuple[Array, Array]:
        references = reference_grid(self.random, self.rows, self.columns, 1)
        leading = np.ascontiguousarray(stack[:, :COMPONENTS_MATCHED])
        groups = find_groups(leading, self.columns, references, size, leading.shape[1], 1, WINDOW)
        rows, columns = np.divmod(groups, leading[0].size)
        return references, rows * stack[0].size + columns
