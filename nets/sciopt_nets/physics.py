"""The operator as a differentiable torch module, for batches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sciopt.camera.operator import Operator
from sciopt.errors import InputError


class TorchOperator(nn.Module):
    """Φ for cubes of (batch, planes, rows, columns) and snapshots of (batch, rows, columns).

    Gradients reach both the input and `mask`, which is (batch or 1, planes or 1, rows, columns).
    """

    mask: Tensor

    def __init__(self, mask: Tensor, shifts: Sequence[int], axis: int = 1) -> None:
        super().__init__()
        self.register_buffer("mask", mask)
        self.shifts = tuple(shifts)
        self.axis = axis

    @classmethod
    def of(cls, *operators: Operator) -> TorchOperator:
        """The module for one operator, or for a batch of operators with the same geometry."""
        if len({(each.shifts, each.axis, each.codes.shape) for each in operators}) != 1:
            raise InputError("The operators of one batch must share their shape and shifts.")
        masks = torch.from_numpy(np.stack([each.codes for each in operators]))
        return cls(masks, operators[0].shifts, operators[0].axis)

    def forward(self, cube: Tensor) -> Tensor:
        """Φx."""
        return self.fold(self.mask * cube)

    def adjoint(self, snapshot: Tensor) -> Tensor:
        """Φᵀy."""
        return self.mask * self.unshear(snapshot)

    def project(self, cube: Tensor, snapshot: Tensor, damping: float | Tensor = 1e-6) -> Tensor:
        """x + Φᵀ((y − Φx) / (ΦΦᵀ + damping))."""
        return cube + self.adjoint((snapshot - self(cube)) / (self(self.mask) + damping))

    def fold(self, cube: Tensor) -> Tensor:
        """Shift each plane to its place on the sensor, and add them up."""
        cube = cube.expand(-1, len(self.shifts), -1, -1)
        if not any(self.shifts):
            return cube.sum(1)
        return _Fold.apply(cube, self)

    def unshear(self, snapshot: Tensor) -> Tensor:
        """For each voxel, the value of the sensor pixel that it lands on."""
        if not any(self.shifts):
            return snapshot.unsqueeze(1).expand(-1, len(self.shifts), -1, -1)
        return _Unshear.apply(snapshot, self)


# Each is the other's gradient. Autograd's own would build a whole zero sensor for every plane.
class _Fold(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, cube: Tensor, operator: TorchOperator) -> Tensor:
        ctx.operator = operator
        dim = operator.axis + 1
        shape = list(cube[:, 0].shape)
        length = shape[dim]
        shape[dim] += max(operator.shifts)
        snapshot = cube.new_zeros(shape)
        for plane, shift in zip(cube.unbind(1), operator.shifts, strict=True):
            snapshot.narrow(dim, shift, length).add_(plane)
        return snapshot

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.operator.unshear(gradient), None


class _Unshear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, snapshot: Tensor, operator: TorchOperator) -> Tensor:
        ctx.operator = operator
        dim = operator.axis + 1
        length = snapshot.shape[dim] - max(operator.shifts)
        return torch.stack([snapshot.narrow(dim, shift, length) for shift in operator.shifts], 1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.operator.fold(gradient), None
