"""Aligning each frame's two neighbours to it, by Lucas–Kanade flow. Nothing here is learned."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F

from sciopt_nets.models.layers import blur

# Flow is zero where the mean squared gradient is under this: flat areas cannot show motion.
FLAT = 2e-5
LEVELS = (4, 2)


class Motion:
    """The flow from each frame to its neighbours, which sharpens as the video does."""

    def __init__(self, video: Tensor) -> None:
        batch, frames, self.rows, self.columns = video.shape
        # The first and last frames take their one neighbour twice.
        index, last = torch.arange(frames, device=video.device), frames - 1
        before, after = (index - 1).abs(), last - (last - index - 1).abs()
        self.neighbours = torch.stack([before, after], 1).flatten().clamp(0, last)
        self.flow = video.new_zeros(batch * frames * 2, 2, self.rows // 4, self.columns // 4)
        self.grid: Tensor | None = None

    @torch.no_grad()
    def update(self, video: Tensor) -> None:
        """Refine the flow on a pyramid of the current estimate."""
        for level in LEVELS:
            small = F.avg_pool2d(video, level)
            fixed = small.repeat_interleave(2, 1).flatten(0, 1).unsqueeze(1)
            moved = _sample(self._neighbours(small), self._grid(level), "bilinear")
            mean = F.pad((fixed + moved) / 2, (1, 1, 1, 1), mode="replicate")
            dx = (mean[..., 1:-1, 2:] - mean[..., 1:-1, :-2]) / 2
            dy = (mean[..., 2:, 1:-1] - mean[..., :-2, 1:-1]) / 2
            dt = fixed - moved
            products = torch.cat([dx * dx, dx * dy, dy * dy, dx * dt, dy * dt], 1)
            if level < 4:
                products = F.avg_pool2d(products, 4 // level)
            xx, xy, yy, xt, yt = blur(blur(products)).unbind(1)
            ridge = FLAT + 0.03 * (xx + yy)
            xx, yy = xx + ridge, yy + ridge
            step = torch.stack([yy * xt - xy * yt, xx * yt - xy * xt], 1)
            step = step / (xx * yy - xy * xy).unsqueeze(1)
            self.flow = blur(self.flow) + level * step.nan_to_num().clamp(-1.5, 1.5)
        self.grid = self._grid(1)

    def aligned(self, video: Tensor, mode: str) -> tuple[Tensor, ...]:
        """The frames before, and those after, moved onto each frame."""
        neighbours = self._neighbours(video)
        if self.grid is not None:
            neighbours = _sample(neighbours, self.grid, mode)
        return neighbours.reshape(len(video), -1, 2, self.rows, self.columns).unbind(2)

    def _neighbours(self, video: Tensor) -> Tensor:
        return video.index_select(1, self.neighbours).flatten(0, 1).unsqueeze(1)

    def _grid(self, level: int) -> Tensor:
        rows, columns = self.rows // level, self.columns // level
        across, down = self.flow.unbind(1)
        flow = torch.stack([across * (2 / self.columns), down * (2 / self.rows)], 1)
        if level < 4:
            flow = F.interpolate(flow, (rows, columns), mode="bilinear")
        flow[:, 0] += (2 * torch.arange(columns, device=flow.device) + 1) / columns - 1
        flow[:, 1] += ((2 * torch.arange(rows, device=flow.device) + 1) / rows - 1).unsqueeze(1)
        return flow.permute(0, 2, 3, 1)


def _sample(images: Tensor, grid: Tensor, mode: str) -> Tensor:
    return F.grid_sample(images, grid, mode, padding_mode="border", align_corners=False)
