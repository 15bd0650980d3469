"""What every network shares: its input, and the calls that the trainer and `solve` make."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from sciopt.arrays import Array
from sciopt.camera.measurement import Measurement
from sciopt_nets.physics import TorchOperator

#: What a network needs from classical code, by name. It runs on the CPU, without a gradient.
Preparation = Callable[[Measurement], Mapping[str, Array]]


def no_preparation(measurement: Measurement) -> dict[str, Array]:
    return {}


@dataclass(frozen=True)
class Batch:
    """Normalised snapshots with one geometry, and what was prepared for each."""

    shifts: tuple[int, ...]
    tensors: Mapping[str, Tensor]

    @classmethod
    def of(
        cls, measurements: Sequence[Measurement], prepare: Preparation = no_preparation
    ) -> Batch:
        arrays = [
            {
                "y": each.y,
                "mask": each.operator.codes,
                "noise": np.full((1, 1), each.noise or 0, np.float32),
                **prepare(each),
            }
            for each in measurements
        ]
        stacks = {name: np.stack([each[name] for each in arrays]) for name in arrays[0]}
        return cls(
            measurements[0].operator.shifts,
            {name: torch.from_numpy(stack).contiguous() for name, stack in stacks.items()},
        )

    def to(self, device: torch.device) -> Batch:
        moved = {name: each.to(device, non_blocking=True) for name, each in self.tensors.items()}
        return Batch(self.shifts, moved)

    def pin_memory(self) -> Batch:
        """Torch's `DataLoader` calls this."""
        return Batch(self.shifts, {name: each.pin_memory() for name, each in self.tensors.items()})

    @property
    def y(self) -> Tensor:
        return self.tensors["y"]

    @property
    def noise(self) -> Tensor:
        """Each snapshot's deviation, as (batch, 1, 1)."""
        return self.tensors["noise"]

    @cached_property
    def operator(self) -> TorchOperator:
        return TorchOperator(self.tensors["mask"], self.shifts)


class Decoder(nn.Module):
    """A network from a `Batch` to cubes of (batch, planes, rows, columns).

    `settings` are the constructor's arguments, which a weights file stores. Training records
    a step as a CUDA graph, so `decode` and `loss` must not move data to or from the CPU there.
    """

    method: ClassVar[str]
    kind: ClassVar[str]

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = settings
        self.prepare: Preparation = no_preparation

    @property
    def planes(self) -> int | None:
        """The one plane count that this network takes, or None if it takes any."""
        return self.settings.get("planes")

    def decode(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def loss(self, batch: Batch, truth: Tensor, progress: Tensor | float) -> Tensor:
        """The training loss, `progress` (0..1) of the way through a run."""
        return log_error(self.decode(batch), truth)

    def forward(
        self, batch: Batch, truth: Tensor | None = None, progress: Tensor | float = 0.0
    ) -> Tensor:
        """The cubes; or, given the truth, the loss. Distributed training needs both in here."""
        return self.decode(batch) if truth is None else self.loss(batch, truth, progress)


def log_error(estimate: Tensor, truth: Tensor) -> Tensor:
    """The log of each plane's mean squared error, averaged: PSNR, with a floor for easy crops."""
    return ((estimate - truth).square().mean((2, 3)) + 5e-5).log().mean()
