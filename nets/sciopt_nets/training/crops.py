"""Random parts of training scenes, which have planes first."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from sciopt.arrays import Array


def pick(random: Generator, scenes: Sequence[Sequence[Array]]) -> Array:
    """One scene at one of its sizes, flipped and transposed at random."""
    sizes = scenes[int(random.integers(len(scenes)))]
    scene = sizes[int(random.integers(len(sizes)))]
    scene = scene.transpose(0, 2, 1) if random.random() < 0.3 else scene
    return scene[:, :: random.choice([1, -1]), :: random.choice([1, -1])]


def window(random: Generator, scene: Array, shape: tuple[int, int, int]) -> Array:
    """A random part of the scene, no larger than `shape`, as float32."""
    starts = random.integers(np.subtract(scene.shape, shape).clip(0) + 1)
    part = scene[
        tuple(slice(start, start + need) for start, need in zip(starts, shape, strict=True))
    ]
    return as_light(part)


def as_light(part: Array) -> Array:
    """Clips are kept as bytes, to save memory."""
    return np.array(part, np.float32, order="C") / np.float32(255 if part.dtype == np.uint8 else 1)
