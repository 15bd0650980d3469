"""The S²-Transformer for spectral snapshots. Equation numbers are the paper's."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from sciopt.arrays import Array, planes_first
from sciopt.camera.measurement import Measurement
from sciopt.errors import MethodError
from sciopt_nets.models.attention import BLOCKS, AttentionBlock
from sciopt_nets.models.base import Batch, Decoder
from sciopt_nets.models.layers import DETAIL_GAIN, blur, damped, pad_to
from sciopt_solvers.spectral_prior import spectral_prior
from sciopt_solvers.start import warm_start

MASK_AWARE = ("scalar", "pixel", "off")
# On a CPU, this many windows at a time go through a whole block, and so stay in cache.
WINDOWS_AT_ONCE = 128
FIRST_ALPHA, SECOND_ALPHA, BETA = 1.5, 1.0, 10.0


class Stage(nn.Module):
    """Equations 4 and 5. Every second block has its windows shifted by half their side."""

    def __init__(self, blocks: list[AttentionBlock], channels: int, window: int) -> None:
        super().__init__()
        self.blocks, self.window = nn.ModuleList(blocks), window
        self.convolution = damped(nn.Conv2d(channels, channels, 3, padding=1), 0.5)

    def forward(self, features: Tensor, barriers: Tensor) -> Tensor:
        pixels = features.permute(0, 2, 3, 1)
        for index, block in enumerate(self.blocks):
            shift = index % 2 * self.window // 2
            tokens = _windows(
                pixels.roll((-shift, -shift), (1, 2)) if shift else pixels, self.window
            )
            size = len(tokens) if tokens.is_cuda or tokens.requires_grad else WINDOWS_AT_ONCE
            parts = zip(tokens.split(size), barriers.split(size), strict=True)
            tokens = torch.cat([block(part, barrier if shift else None) for part, barrier in parts])
            cells = tokens.view(
                len(pixels),
                pixels.shape[1] // self.window,
                -1,
                self.window,
                self.window,
                pixels.shape[3],
            )
            pixels = cells.transpose(2, 3).reshape(pixels.shape)
            pixels = pixels.roll((shift, shift), (1, 2)) if shift else pixels
        return features + self.convolution(pixels.permute(0, 3, 1, 2))


class S2Transformer(Decoder):
    """The defaults are the paper's: K = 4 stages of L = 6 blocks, C = 60 channels, T = 6 heads.

    With `warm`, the network also sees the detail in the cube of `spectral-tv`, and corrects that
    cube where the paper's builds its own.
    """

    method = "s2-transformer"
    kind = "spectral"

    def __init__(
        self,
        planes: int = 28,
        stages: int = 4,
        blocks: int = 6,
        channels: int = 60,
        heads: int = 6,
        window: int = 8,
        expansion: int = 4,
        block: str = "parall-ss",
        mask_aware: str = "scalar",
        warm: bool = False,
    ) -> None:
        super().__init__(
            planes=planes,
            stages=stages,
            blocks=blocks,
            channels=channels,
            heads=heads,
            window=window,
            expansion=expansion,
            block=block,
            mask_aware=mask_aware,
            warm=warm,
        )
        if block not in BLOCKS or mask_aware not in MASK_AWARE or channels % heads:
            raise MethodError(
                f"block is one of {', '.join(BLOCKS)}; mask_aware is one of "
                f"{', '.join(MASK_AWARE)}; "
                "and heads must divide channels."
            )
        self.window, self.mask_aware, self.warm = window, mask_aware, warm
        if warm:
            self.prepare = _prepare
        self.extractor = nn.Conv2d(planes * (1 + warm), channels, 3, padding=1)
        self.stages = nn.ModuleList(
            Stage(
                [AttentionBlock(block, channels, heads, window, expansion) for _ in range(blocks)],
                channels,
                window,
            )
            for _ in range(stages)
        )
        self.head = damped(nn.Conv2d(channels, planes, 3, padding=1), 0.1)
        self.encoding_norm = nn.LayerNorm(channels)
        self.encoding_head = damped(nn.Conv2d(channels, planes, 3, padding=1), 0.1)

    def decode(self, batch: Batch) -> Tensor:
        return self._cube_and_features(batch)[0]

    def loss(self, batch: Batch, truth: Tensor, progress: Tensor | float) -> Tensor:
        """The mask-encoding loss (12) for half of a run, then the mask-aware loss (13)."""
        cube, features = self._cube_and_features(batch)
        error = (cube - truth).abs()
        if self.mask_aware == "off":
            return error.mean()
        encoded = self.encoding_head(
            self.encoding_norm(features.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        )
        difficulty = (
            encoded[..., : truth.shape[2], : truth.shape[3]] - truth * batch.operator.mask
        ).abs()
        first = FIRST_ALPHA * difficulty.mean()
        # The denominator is a weight: with a gradient, it would reward a worse encoding.
        divisor = difficulty.detach().mean()
        if self.mask_aware == "pixel":
            divisor = (divisor + difficulty.detach().mean(1, keepdim=True)) / 2
        second = SECOND_ALPHA * difficulty.mean() + (BETA / (divisor + 1e-6) * error).mean()
        return torch.where(torch.as_tensor(progress) < 0.5, first, second) + error.mean()

    def _cube_and_features(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The reconstruction, and the features that go into the last stage."""
        # Equation 3, scaled so that a half-open mask gives the scene's brightness.
        start = batch.operator.adjoint(batch.y) * (2 / len(batch.operator.shifts))
        if self.warm:
            first = batch.tensors["start"]
            start = torch.cat([start / 4, 2 * DETAIL_GAIN * (first - blur(blur(first)))], 1)
        features = self.extractor(
            pad_to(start, self.window).contiguous(memory_format=torch.channels_last)
        )
        barriers = self._barriers(features)
        for stage in self.stages:
            before_last, features = features, stage(features, barriers)
        cube = self.head(features)[..., : start.shape[2], : start.shape[3]].float()
        return (first + cube / DETAIL_GAIN if self.warm else cube), before_last

    def _barriers(self, features: Tensor) -> Tensor:
        count, _, rows, columns = features.shape
        wrapped = [
            torch.arange(length, device=features.device) >= length - self.window // 2
            for length in (rows, columns)
        ]
        zones = _windows(
            (2 * wrapped[0].unsqueeze(1) + wrapped[1]).view(1, rows, columns, 1), self.window
        )
        apart = (zones != zones.mT).unsqueeze(1).repeat(count, 1, 1, 1)
        return torch.zeros_like(apart, dtype=features.dtype).masked_fill_(apart, -torch.inf)


def _prepare(measurement: Measurement) -> dict[str, Array]:
    return {"start": planes_first(warm_start(measurement, spectral_prior(measurement)))}


def _windows(pixels: Tensor, side: int) -> Tensor:
    """(batch, rows, columns, channels) to (windows, side², channels)."""
    cells = pixels.unflatten(2, (-1, side)).unflatten(1, (-1, side))
    return cells.transpose(2, 3).reshape(-1, side * side, pixels.shape[3])
