"""Convolutional pieces of the unfolded decoders. Features are channels-last throughout."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Networks are shown differences, at this gain, and never the picture itself: beside a large
# constant input, most units learn to stay off, and training takes several times as long.
DETAIL_GAIN = 8.0

Layer = TypeVar("Layer", nn.Conv2d, nn.ConvTranspose2d)


def damped(layer: Layer, gain: float) -> Layer:
    """A layer that starts near zero, so that a deep stack starts near the identity."""
    with torch.no_grad():
        layer.weight.mul_(gain)
        if layer.bias is not None:
            layer.bias.zero_()
    return layer


class Block(nn.Module):
    """A residual block: a 3×3 convolution, then one along time or a second 3×3.

    It has no bias and a leaky activation: with biases and ReLU, most units die early in training.
    """

    def __init__(self, width: int, temporal: bool) -> None:
        super().__init__()
        self.temporal = temporal
        self.first = nn.Conv2d(width, width, 3, padding=1, bias=False)
        kernel, padding = ((3, 1), (1, 0)) if temporal else ((3, 3), (1, 1))
        self.second = damped(nn.Conv2d(width, width, kernel, padding=padding, bias=False), 0.3)

    def forward(self, features: Tensor, frames: int) -> Tensor:
        if not self.temporal:
            # Kernels that add up to zero keep about half of the units on.
            centred = self.first.weight - self.first.weight.mean(0)
            hidden = F.leaky_relu_(F.conv2d(features, centred, padding=1), 0.1)
            return self.second(hidden).add_(features)
        hidden = F.leaky_relu_(self.first(features), 0.1)
        count, width, rows, columns = hidden.shape

        def tubes(maps: Tensor) -> Tensor:
            """The same memory as images of (frames, pixels), for a 2-D convolution along time."""
            pixels = maps.permute(0, 2, 3, 1).reshape(-1, frames, rows * columns, width)
            return pixels.permute(0, 3, 1, 2)

        mixed = self.second(tubes(hidden)).add_(tubes(features)).permute(0, 2, 3, 1)
        return mixed.reshape(count, rows, columns, width).permute(0, 3, 1, 2)


class UNet(nn.Module):
    """One stage's U-Net. Every level adds to the features that the stage before left there."""

    def __init__(self, widths: Sequence[int], depths: Sequence[int], temporal: bool) -> None:
        super().__init__()
        self.depth = depths[0]
        self.blocks = nn.ModuleList(Block(widths[0], temporal) for _ in range(depths[0]))
        self.inner = UNet(widths[1:], depths[1:], temporal) if len(widths) > 1 else None
        if self.inner:
            self.down = nn.Conv2d(widths[0], widths[1], 2, stride=2, bias=False)
            self.up = damped(nn.ConvTranspose2d(widths[1], widths[0], 2, stride=2, bias=False), 0.3)

    def forward(self, features: Tensor, memory: list[Tensor], frames: int = 1) -> list[Tensor]:
        """The features of every level, finest first. `features` is overwritten."""
        if memory:
            features = features.add_(memory[0])
        deeper: list[Tensor] = []
        for block in self.blocks[: self.depth // 2]:
            features = block(features, frames)
        if self.inner:
            deeper = self.inner(self.down(features), memory[1:], frames)
            features = self.up(deeper[0]).add_(features)
        for block in self.blocks[self.depth // 2 :]:
            features = block(features, frames)
        return [features, *deeper]


def for_convolution(maps: Tensor) -> Tensor:
    """In the precision that a convolution would take, so that copies on the way cost less."""
    device = maps.device.type
    return maps.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else maps


def pad_to(images: Tensor, multiple: int) -> Tensor:
    """Zeros below and to the right, up to a multiple of `multiple` in both directions."""
    rows, columns = images.shape[-2:]
    if rows % multiple == columns % multiple == 0:
        return images
    return F.pad(images, (0, -columns % multiple, 0, -rows % multiple))


def mix(matrix: Tensor, cube: Tensor) -> Tensor:
    """A matrix applied along the planes of (batch, planes, rows, columns), always in float32."""
    with torch.autocast(cube.device.type, enabled=False):
        return (matrix @ cube.flatten(2)).unflatten(2, cube.shape[2:])


def blur(maps: Tensor) -> Tensor:
    """The 3×3 binomial filter."""
    padded = F.pad(maps, (1, 1, 1, 1), mode="replicate")
    rows = torch.add(padded[..., :-2, :] + padded[..., 2:, :], padded[..., 1:-1, :], alpha=2)
    return torch.add(rows[..., :-2] + rows[..., 2:], rows[..., 1:-1], alpha=2) / 16
