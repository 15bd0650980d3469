"""Training spectra: crops of real cubes, at other bands, recoloured, pasted and painted on."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy import ndimage

from sciopt.arrays import Array
from sciopt.camera.spectra import cosine_basis, interpolation
from sciopt_nets.training.crops import pick, window

# Shapes are drawn this many times finer than the pixels.
FINE = 3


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
        if random.random() < 0.25:
            cube = self._with_shapes(random, cube, grid)
        if random.random() < 0.15:
            cube *= self._shading(random, shape[1:])
        return cube * np.float32(np.exp(random.normal(0, 0.25)))

    def _crop(self, random: Generator, shape: tuple[int, int, int], grid: Array) -> Array:
        # Of two candidates the brighter is kept: scenes have wide black backgrounds.
        cube = pick(random, self.cubes)
        crops = [window(random, cube, (len(cube), *shape[1:])) for _ in range(2)]
        crop = max(crops, key=lambda each: float(each[len(each) // 2].mean()))
        crop = _mirrored_to(crop, shape[1:])
        matrix = interpolation(np.linspace(0, 1, len(crop)), grid)
        if random.random() < 0.5:
            # Another illuminant, or another sensor response.
            tint = np.exp(_waves(random, len(grid), 0.25))
            matrix = matrix * (tint / tint.mean())[:, None]
        crop = np.tensordot(matrix, crop, 1)
        return _recoloured(random, crop) if random.random() < 0.4 else crop

    def _shading(self, random: Generator, shape: tuple[int, int]) -> Array:
        """One band of some scene, as a factor of about 1."""
        band = _mirrored_to(window(random, pick(random, self.cubes), (1, *shape)), shape)[0] + 0.03
        return np.asarray(band / np.quantile(band, 0.9)).clip(0, 1.5)

    def _with_shapes(self, random: Generator, cube: Array, grid: Array) -> Array:
        """Boxes, discs and strokes in a few real materials, flat or shaded."""
        bands, rows, columns = cube.shape
        materials = int(random.integers(1, 7))
        canvas = Image.new("L", (FINE * columns, FINE * rows))
        pen = ImageDraw.Draw(canvas)
        for _ in range(int(np.exp(random.uniform(0.7, 3.8)))):
            x, y = random.random(2) * canvas.size
            across, down = FINE * np.exp(random.uniform(0.5, 3.7) + random.normal(0, 0.3, 2))
            fill, style = int(random.integers(materials + 1)), random.integers(4)
            if style < 2:
                (pen.rectangle, pen.ellipse)[style]((x, y, x + across, y + down), fill)
            else:
                corners = np.add((x, y), random.normal(0, across / 2, (3, 2))).ravel().tolist()
                if style == 2:
                    pen.polygon(corners, fill)
                else:
                    pen.line(corners, fill, int(random.integers(FINE, 3 * FINE)))
        labels = np.asarray(canvas) == np.arange(1, materials + 1)[:, None, None]
        covers = labels.reshape(materials, rows, FINE, columns, FINE).mean((2, 4), dtype=np.float32)
        covers = ndimage.gaussian_filter(covers, random.uniform(0.2, 0.8), axes=(1, 2))
        spectra = np.stack(
            [self._crop(random, (bands, 3, 3), grid).mean((1, 2)) for _ in covers], 1
        )
        spectra *= (random.uniform(0.05, 0.9, materials) / (spectra.max(0) + 0.01)).clip(0, 5)
        paint = np.tensordot(spectra, covers, 1)
        if random.random() < 0.6:
            paint *= self._shading(random, (rows, columns))
        return np.asarray(cube * (1 - covers.sum(0)).clip(0) + paint)


def _mirrored_to(crop: Array, shape: tuple[int, int]) -> Array:
    missing = [(0, need - have) for need, have in zip(shape, crop.shape[1:], strict=True)]
    return np.pad(crop, [(0, 0), *missing], mode="symmetric")


def _waves(random: Generator, bands: int, strength: float) -> Array:
    """A smooth random curve along the bands, with a mean of zero."""
    cosines = cosine_basis(bands)[:, 1:6] * np.sqrt(bands)
    weights = random.normal(0, strength, cosines.shape[1]) / np.arange(1, cosines.shape[1] + 1)
    return np.asarray(cosines @ weights, np.float32)


def _recoloured(random: Generator, cube: Array) -> Array:
    """Each material gets a tint of its own, which follows smoothly from its colour."""
    probes = np.stack([_waves(random, len(cube), 1.0) for _ in range(2)]) / np.float32(len(cube))
    colour = np.tensordot(probes, cube, 1) / (cube.mean(0) + np.float32(0.04))
    tints = np.stack([_waves(random, len(cube), 0.45) for _ in probes], 1)
    tinted = cube * np.exp(np.tensordot(tints, np.tanh(2 * colour), 1))
    return np.asarray(tinted * (cube.max() / (tinted.max() + 1e-6)))
