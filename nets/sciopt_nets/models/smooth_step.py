"""The smooth-spectrum data step, for batches and with a gradient."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sciopt.camera.spectra import smooth_basis
from sciopt_nets.models.base import Batch
from sciopt_solvers.kernels.banded import BandedSystem

# How many noise variances are added to the banded matrix, whose signal has a variance near 1.
DAMPING = 30.0


class SmoothStep:
    """Gives Φᵀ (Φ C Φᵀ + δ)⁻¹ (y − Φx). The banded solves run on the CPU, whatever the device."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        shifts = batch.operator.shifts
        basis = smooth_basis(len(shifts))
        covariance = basis @ basis.T
        self.covariance = torch.from_numpy(covariance).to(batch.y.device)
        masks = batch.operator.mask.expand(len(batch.y), -1, -1, -1).cpu().numpy()
        self.systems = [
            BandedSystem(codes, shifts, covariance, DAMPING * noise**2 + 1e-4)
            for codes, noise in zip(masks, batch.noise.flatten().tolist(), strict=True)
        ]

    def pull(self, cube: Tensor) -> Tensor:
        """C times this is the step from `cube` onto the data."""
        operator = self.batch.operator
        misfit = self.batch.y - operator(cube)
        return operator.adjoint(_Solve.apply(misfit, self.systems))


class _Solve(torch.autograd.Function):
    """The matrix is symmetric, so the gradient is the same solve."""

    @staticmethod
    def forward(ctx: Any, misfits: Tensor, systems: list[BandedSystem]) -> Tensor:
        ctx.systems = systems
        pairs = zip(systems, misfits.detach().cpu().numpy(), strict=True)
        return torch.from_numpy(np.stack([system.solve(each) for system, each in pairs])).to(
            misfits
        )

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _Solve.apply(gradient, ctx.systems), None
