"""The smooth-spectrum data step, for batches and with a gradient."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sciopt.arrays import Array
from sciopt.camera.measurement import Measurement
from sciopt_nets.models.base import Batch
from sciopt_solvers.kernels.banded import BandedSystem, coupling_stride, solve_banded

# How many noise variances are added to the banded matrix, whose signal has a variance near 1.
DAMPING = 30.0


def factored(measurement: Measurement, covariance: Array) -> dict[str, Array]:
    """What `SmoothStep` needs in its batch."""
    operator, damping = measurement.operator, DAMPING * (measurement.noise or 0) ** 2 + 1e-4
    system = BandedSystem(operator.codes, operator.shifts, covariance, damping)
    return {"covariance": covariance, "factors": system.factors}


class SmoothStep:
    """Gives Φᵀ (Φ C Φᵀ + δ)⁻¹ (y − Φx), also for cubes that are padded below and to the right.

    The banded solves run on the CPU. Training on a GPU cannot wait for them, and has small crops,
    so there each sensor row gets a dense inverse.
    """

    def __init__(self, batch: Batch) -> None:
        self.batch, self.covariance = batch, batch.tensors["covariance"]
        factors, self.stride = batch.tensors["factors"], coupling_stride(batch.shifts)
        self.dense = factors.is_cuda and torch.is_grad_enabled()
        self.matrices = dense_inverses(factors, self.stride) if self.dense else factors.cpu()

    def pull(self, cube: Tensor) -> Tensor:
        """C times this is the step from `cube` onto the data."""
        operator = self.batch.operator
        rows, columns = operator.mask.shape[2:]
        padding = (0, cube.shape[3] - columns, 0, cube.shape[2] - rows)
        misfit = self.batch.y - operator(cube[..., :rows, :columns] if any(padding) else cube)
        if self.dense:
            with torch.autocast(cube.device.type, enabled=False):
                solved = (misfit.unsqueeze(2) @ self.matrices[:, :rows]).squeeze(2)
        else:
            solved = _Solve.apply(misfit, self.matrices.numpy(), self.stride)
        pull = operator.adjoint(solved)
        return F.pad(pull, padding) if any(padding) else pull


def dense_inverses(factors: Tensor, stride: int) -> Tensor:
    """L⁻ᵀ D⁻¹ L⁻¹ for every sensor row, as (batch, rows, columns, columns)."""
    bands = factors.permute(0, 1, 4, 2, 3).flatten(1, 2)
    width, diagonals = bands.shape[2:]
    columns = torch.arange(width, device=factors.device)
    gaps = columns.unsqueeze(1) - columns
    coupled = (gaps > 0) & (gaps % stride == 0) & (gaps < diagonals * stride)
    lower = bands.gather(3, (gaps // stride * coupled).expand(*bands.shape[:3], -1)) * coupled
    with torch.autocast(factors.device.type, enabled=False):
        identity = torch.eye(width, device=factors.device)
        inverse = torch.linalg.solve_triangular(lower, identity, upper=False, unitriangular=True)
        return inverse.mT @ (bands[..., :1] * inverse)


class _Solve(torch.autograd.Function):
    """The matrix is symmetric, so the gradient is the same solve."""

    @staticmethod
    def forward(ctx: Any, misfits: Tensor, factors: Array, stride: int) -> Tensor:
        ctx.system = factors, stride
        pairs = zip(factors, misfits.detach().cpu().numpy(), strict=True)
        solved = [solve_banded(each, stride, misfit) for each, misfit in pairs]
        return torch.from_numpy(np.stack(solved)).to(misfits)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Solve.apply(gradient, *ctx.system), None, None
