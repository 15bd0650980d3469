"""`unfold-net` for video: data steps and small U-Nets in turn, for any mask and frame count."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sciopt.arrays import Array, planes_first
from sciopt.camera.measurement import Measurement
from sciopt_nets.models.base import Batch, Decoder
from sciopt_nets.models.layers import DETAIL_GAIN, UNet, blur, damped, for_convolution, pad_to
from sciopt_nets.models.motion import Motion
from sciopt_nets.physics import TorchOperator
from sciopt_solvers.start import warm_start


class Stage(nn.Module):
    """Sees 2×2 cells of each frame; gives a correction and a log variance for every voxel."""

    def __init__(self, widths: Sequence[int], depths: Sequence[int]) -> None:
        super().__init__()
        self.head = nn.Conv2d(8, widths[0], 2, stride=2, bias=False)
        self.body = UNet(widths, depths, temporal=True)
        self.tail = damped(nn.Conv2d(widths[0], 8, 3, padding=1), 0.05)

    def forward(
        self, views: Tensor, memory: list[Tensor], frames: int
    ) -> tuple[Tensor, list[Tensor]]:
        memory = self.body(self.head(views), memory, frames)
        return F.pixel_shuffle(self.tail(memory[0]).contiguous(), 2).float(), memory


class UnfoldVideo(Decoder):
    """From `gap-tv`, each stage corrects the video and gives each voxel a variance v.

    The data step then gives each voxel its share of the misfit,

        x ← x + v ⊙ Φᵀ((y − Φx) / (Φ diag(v) Φᵀ + λσ²)),

    and the next stage sees each frame beside its neighbours, aligned by motion.
    """

    method = "unfold-net"
    kind = "video"

    def __init__(
        self,
        stages: int = 8,
        widths: Sequence[int] = (32, 56),
        depths: Sequence[int] = (2, 2),
        flow_stages: Sequence[int] = (0, 1, 3, 5),
    ) -> None:
        super().__init__(stages=stages, widths=widths, depths=depths, flow_stages=flow_stages)
        self.stages = nn.ModuleList(Stage(widths, depths) for _ in range(stages))
        self.log_damping = nn.Parameter(torch.full((stages,), 4.0))
        self.flow_stages, self.prepare = flow_stages, _prepare
        self.multiple = max(4, 2 ** len(widths))

    def decode(self, batch: Batch) -> Tensor:
        rows, columns = batch.y.shape[-2:]
        y = pad_to(batch.y, self.multiple)
        operator = TorchOperator(pad_to(batch.operator.mask, self.multiple), batch.operator.shifts)
        frames = len(operator.shifts)
        mask = operator.mask.expand(len(y), frames, -1, -1)
        still = _still_picture(y, mask.sum(1)).expand_as(mask)
        noise = (2 * batch.noise).sqrt().unsqueeze(1).expand_as(mask)
        constants = [(mask - mask.mean(1, keepdim=True)) / 3, (mask - 0.5) / 3, noise]
        constants = [for_convolution(each) for each in constants]

        video = pad_to(batch.tensors["start"], self.multiple)
        correction = torch.zeros_like(mask)
        motion, memory = Motion(video), list[Tensor]()
        for index, stage in enumerate(self.stages):
            if index in self.flow_stages:
                motion.update(video)
            # Bicubic costs three times as much, and pays only once the video is sharp.
            mode = "bicubic" if index >= self.flow_stages[-1] else "bilinear"
            changes = (other - video for other in (still, *motion.aligned(video, mode)))
            details = [1.5 * (video - blur(blur(video))), 2 * correction, *changes]
            views = torch.stack(
                [*constants, *(for_convolution(d.mul_(DETAIL_GAIN)) for d in details)], -1
            )
            output, memory = stage(views.flatten(0, 1).permute(0, 3, 1, 2), memory, frames)
            change, log_variance = output.unflatten(0, (-1, frames)).unbind(2)
            video = torch.add(video, change, alpha=1 / DETAIL_GAIN)
            share = mask * (4 * log_variance.tanh()).exp()
            damping = self.log_damping[index].exp() * batch.noise.square() + 1e-4
            misfit = (y - operator(video)) / (operator(share) + damping)
            correction = share * misfit.unsqueeze(1)
            video = video + correction
        return video[..., :rows, :columns]


def _prepare(measurement: Measurement) -> dict[str, Array]:
    return {"start": planes_first(warm_start(measurement))}


def _still_picture(y: Tensor, exposure: Tensor) -> Tensor:
    """The scene if nothing moved. Pixels that got almost no light take their neighbours' value."""
    nearby_y, nearby_exposure = F.avg_pool2d(torch.stack([y, exposure], 1), 3, 1, 1).unbind(1)
    nearby = nearby_y / (nearby_exposure + 1e-3)
    return ((y + 0.02 * nearby) / (exposure + 0.02)).unsqueeze(1)
