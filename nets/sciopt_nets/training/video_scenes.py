"""Training videos: crops of real clips, and layers of them set in motion."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from sciopt.arrays import Array
from sciopt_nets.training.crops import pick, window


class VideoScenes:
    """Draws (frames, rows, columns) crops. `clips` holds each clip at several sizes, as uint8."""

    def __init__(self, clips: Sequence[Sequence[Array]]) -> None:
        self.clips = clips

    def draw(self, random: Generator, shape: tuple[int, int, int]) -> Array:
        # Of two candidates the busier is usually kept: a flat crop teaches little.
        crops = [self._compose(random, shape) for _ in range(1 + (random.random() < 0.7))]
        video = max(crops, key=lambda crop: float(np.abs(np.diff(crop[0])).mean()))
        if random.random() < 0.5:
            video = video[::-1]
        if random.random() < 0.15:
            video = 1 - video
        video = video.clip(0, 1) ** np.float32(np.exp(random.normal(0, 0.2)))
        return np.asarray(video * np.float32(random.uniform(0.75, 1.15)))

    def _compose(self, random: Generator, shape: tuple[int, int, int]) -> Array:
        if random.random() < 0.45 and (crop := self._crop(random, shape)) is not None:
            return crop
        video = self._layer(random, shape, speed=random.choice([0, 0, 0, 0.3, 1, 2.5]))[0]
        for _ in range(random.choice([0, 1, 1, 2])):
            layer, cover = self._layer(random, shape, speed=random.choice([0.3, 0.6, 1.2, 2.5, 4]))
            video = torch.lerp(video, layer, cover)
        return video.numpy()

    def _crop(self, random: Generator, shape: tuple[int, int, int]) -> Array | None:
        clip = pick(random, self.clips)
        if any(have < need for have, need in zip(clip.shape, shape, strict=True)):
            return None
        # Without a blur, every second pixel aliases as one site of a Bayer sensor does.
        if random.random() < 0.1 and min(clip.shape[1:]) >= 2 * max(shape[1:]):
            clip = clip[:, ::2, ::2]
        return window(random, clip, shape)

    def _layer(
        self, random: Generator, shape: tuple[int, int, int], speed: float
    ) -> tuple[Tensor, Tensor]:
        """A still picture that drifts, turns, zooms and may bend, and a blob that moves with it."""
        frames, rows, columns = shape
        side = 2 * max(rows, columns)
        picture = torch.from_numpy(window(random, pick(random, self.clips), (1, side, side)))
        time = np.arange(frames) - (frames - 1) / 2
        drift = (random.normal(0, speed, 2) + np.outer(time, random.normal(0, speed / 25, 2))).T
        # As a complex number, one factor is both the turn and the zoom.
        pose = np.exp(complex(random.uniform(-0.45, 0.3), random.normal(0, 0.2)))
        pose = pose * np.exp(complex(*random.normal(0, speed / 150, 2)) * time)
        affine = np.stack(
            [
                [pose.real * columns, -pose.imag * rows, 2 * drift[0] * time],
                [pose.imag * columns, pose.real * rows, 2 * drift[1] * time],
            ]
        ) / np.reshape(picture.shape[:0:-1], (2, 1, 1))
        theta = torch.from_numpy(affine.transpose(2, 0, 1)).float()
        grid = F.affine_grid(theta, [frames, 1, rows, columns], False)
        if speed and random.random() < 0.35:
            knots = random.normal(0, min(speed, 1.2) / side, (1, 2, *random.integers(2, 6, 2)))
            bend = F.interpolate(torch.from_numpy(knots).float(), (rows, columns), mode="bicubic")
            grid += torch.from_numpy(time).float().view(-1, 1, 1, 1) * bend.permute(0, 2, 3, 1)
        grid = grid.view(1, -1, columns, 2)
        moved = F.grid_sample(picture[None], grid, "bicubic", "reflection", False)
        cells = random.integers(4, 10)
        field = torch.from_numpy(random.normal(-0.3, 1, (1, 1, cells, cells))).float()
        blob = F.grid_sample(field, grid, "bilinear", "reflection", False)
        return moved.view(shape), (blob * (side / cells / random.uniform(1, 3))).clamp(0, 1).view(
            shape
        )
