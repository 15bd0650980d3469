"""What every network shares: its input, and the calls that the trainer and `solve` make."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from sciopt.arrays import Array, planes_first
from sciopt.camera.measurement import Measurement
from sciopt_nets.physics import TorchOperator


@dataclass(frozen=True)
class Batch:
    """Normalised snapshots with one geometry. `noise` is each one's deviation, (batch, 1, 1)."""

    y: Tensor
    operator: TorchOperator
    noise: Tensor
    measurements: Sequence[Measurement] = ()

    @classmethod
    def of(cls, measurements: Sequence[Measurement], device: torch.device) -> Batch:
        noise = [each.noise or 0.0 for each in measurements]
        return cls(
            torch.from_numpy(np.stack([each.y for each in measurements])).to(device),
            TorchOperator.of(*(each.operator for each in measurements)).to(device),
            torch.tensor(noise, dtype=torch.float32, device=device).view(-1, 1, 1),
            measurements,
        )

    def solved_by(self, solver: Callable[[Measurement], Array]) -> Tensor:
        """The cubes that a classical solver gives, without a gradient."""
        cubes = np.stack([planes_first(solver(each)) for each in self.measurements])
        return torch.from_numpy(np.ascontiguousarray(cubes)).to(self.y.device)


class Decoder(nn.Module):
    """A network from a `Batch` to cubes of (batch, planes, rows, columns).

    `settings` are the constructor's arguments, which a weights file stores.
    """

    method: ClassVar[str]
    kind: ClassVar[str]

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = settings

    @property
    def planes(self) -> int | None:
        """The one plane count that this network takes, or None if it takes any."""
        return self.settings.get("planes")

    def decode(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def loss(self, batch: Batch, truth: Tensor, progress: float) -> Tensor:
        """The training loss, `progress` (0..1) of the way through a run."""
        return log_error(self.decode(batch), truth)

    def forward(self, batch: Batch, truth: Tensor | None = None, progress: float = 0.0) -> Tensor:
        """The cubes; or, given the truth, the loss. Distributed training needs both in here."""
        return self.decode(batch) if truth is None else self.loss(batch, truth, progress)


def log_error(estimate: Tensor, truth: Tensor) -> Tensor:
    """The log of each cube's mean squared error, averaged: PSNR, with a floor for easy crops."""
    return ((estimate - truth).square().mean((1, 2, 3)) + 6e-5).log().mean()
