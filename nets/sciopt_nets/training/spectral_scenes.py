"""Training spectra: crops of real cubes, at other bands, recoloured and pasted over each other."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from sciopt.arrays import Array
from sciopt.camera.spectra import cosine_basis, interpolation
from sciopt_nets.training.crops import pick, window


class SpectralScenes:
    """Draws (bands, rows, columns) crops. `cubes` holds each scene at several sizes."""

    def __init__(self, cubes: Sequence[Sequence[Array]]) -> None:
        self.cubes = cubes

    def draw(self, random: Generator, shape: tuple[int, int, int]) -> Array:
        # Most crops cover the middle of the range, as cameras do, on an uneven grid.
        first, last = random.uniform(0.1, 0.24), random.uniform(0.76, 0.9)
        if random.random() < 0.3:
            first, last = random.uniform(0, 0.1), random.uniform(0.9, 1)
        bend = random.uniform(-0.05, 0.5)
        steps = np.linspace(0, 1, shape[0])
        grid = first + (last - first) * (steps - bend * steps * (1 - steps))
        grid = grid[::-1] if random.random() < 0.08 else grid
        cube = self._crop(random, shape, grid)
        if random.random() < 0.35:
            field = ndimage.zoom(random.normal(size=(3, 6)), np.divide(shape[1:], (3, 6)), order=2)
            cover = (field * random.uniform(4, 14)).clip(0, 1).astype(np.float32)
            cube += cover * (self._crop(random, shape, grid) - cube)
        return cube * np.float32(np.exp(random.normal(0, 0.25)))

    def _crop(self, random: Generator, shape: tuple[int, int, int], grid: Array) -> Array:
        # Of two candidates the brighter is kept: scenes have wide black backgrounds.
        cube = pick(random, self.cubes)
        crops = [window(random, cube, (len(cube), *shape[1:])) for _ in range(2)]
        crop = max(crops, key=lambda each: float(each[len(each) // 2].mean()))
        missing = [
            (0, 0),
            *((0, need - have) for need, have in zip(shape[1:], crop.shape[1:], strict=True)),
        ]
        crop = np.pad(crop, missing, mode="symmetric")
        matrix = interpolation(np.linspace(0, 1, len(crop)), grid)
        if random.random() < 0.5:
            # Another illuminant, or another sensor response.
            waves = cosine_basis(len(grid))[:, 1:6] * np.sqrt(len(grid))
            tint = np.exp(
                waves @ (random.normal(0, 0.25, waves.shape[1]) / np.arange(1, waves.shape[1] + 1))
            )
            matrix = (matrix * (tint / tint.mean())[:, None]).astype(np.float32)
        return np.asarray(np.tensordot(matrix, crop, 1))
