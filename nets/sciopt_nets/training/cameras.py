"""The variety of cameras that a network trains on: masks, noise and miscalibration."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from sciopt.arrays import Array, planes_first, planes_last
from sciopt.camera.masks import make_mask
from sciopt.camera.operator import Operator
from sciopt.camera.sensor import expose


@dataclass(frozen=True)
class Example:
    """One simulated capture. `truth` has planes first; `noise` is what the network is told."""

    y: Array
    operator: Operator
    noise: float
    truth: Array


def random_codes(random: Generator, kind: str, shape: tuple[int, int, int]) -> Array:
    """A mask with planes first: ideal and binary, or as lenses and coarse printing leave it."""
    planes, rows, columns = shape
    planes = planes if kind == "video" else 1
    density = 0.5 if random.random() < 0.75 else random.uniform(0.25, 0.7)
    sliding = kind == "video" and random.random() < 0.5
    style = random.random()
    if style < 0.04:
        return planes_first(make_mask((rows, columns, planes), "grey", seed=random))
    if style < (0.78 if kind == "video" else 0.35):
        pattern = "sliding" if sliding else "random"
        codes = planes_first(
            make_mask((rows, columns, planes), pattern, seed=random, density=density)
        )
    else:
        sheets = (rows + planes, columns, 1) if sliding else (rows, columns, planes)
        codes = _optical(random, sheets, density)
        if sliding:
            codes = np.stack([codes[0, top : top + rows] for top in range(planes)])
    if rows == columns and random.random() < 0.5:
        codes = codes.transpose(0, 2, 1)
    return codes[:: random.choice([1, -1])]


def _optical(random: Generator, shape: tuple[int, int, int], density: float) -> Array:
    """Elements of 1 to 4 pixels, off the sensor's grid, blurred and leaking some light."""
    rows, columns, planes = shape
    feature = random.choice([1, 2, 2, 2, 2, 3, 4])
    sharp = make_mask(
        (rows + 4, columns + 4, planes), seed=random, density=density, feature=feature
    )
    top, left = random.integers(4, size=2)
    codes = planes_first(sharp)[:, top : top + rows, left : left + columns]
    if random.random() < 0.15:
        return codes
    codes = ndimage.shift(codes, (0, *random.uniform(-0.5, 0.5, 2)), order=1, mode="nearest")
    codes = ndimage.gaussian_filter(codes, random.uniform(0.2, 0.6), axes=(1, 2))
    leak = random.uniform(0, 0.12)
    return np.asarray((leak + codes * random.uniform(0.8, 1.35)).clip(0, 1), np.float32)


def capture(random: Generator, truth: Array, operator: Operator, noisy_share: float) -> Example:
    """Photograph `truth`. A noisy capture may also be taken through a slightly different mask."""
    cube = planes_last(truth)
    y = clean = operator.forward(cube)
    if random.random() < noisy_share:
        if random.random() < 0.5:
            blurred = ndimage.gaussian_filter(operator.codes, random.uniform(0.3, 0.7), axes=(1, 2))
            actual = ndimage.shift(
                blurred, (0, *random.normal(0, 0.12, 2)), order=1, mode="nearest"
            )
            y = Operator(actual, operator.shifts).forward(cube)
        photons = 2 ** random.uniform(8, 14)
        y = expose(y, random, photons=photons, read_noise=10 ** random.uniform(-3.5, -1.9))
    # The driver's estimate is rough, and takes some fine texture for noise.
    noise = float(np.std(y - clean)) * np.exp(random.normal(-0.1, 0.3))
    return Example(y, operator, float(np.hypot(noise, 10 ** random.uniform(-3.3, -1.7))), truth)
