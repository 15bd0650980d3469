"""Deep Tensor ADMM-Net (Ma, Liu, Shou and Yuan, ICCV 2019). Equation numbers are the paper's."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from sciopt.camera.spectra import cosine_basis
from sciopt_nets.models.base import Batch, Decoder
from sciopt_nets.models.layers import damped, mix

# The scaled identity that keeps the sum of the transforms invertible.
RIDGE = 1e-6
# Differences are clipped at about the inverse of this.
GAIN = 24.0
NEIGHBOURS = ((1, 2), (2, 1), (2, 2), (2, 0))


def linear_projection(
    batch: Batch, transforms: Tensor, rho: Tensor, targets: Sequence[Tensor]
) -> Tensor:
    """Equation 12: X = (ΦᵀΦ + M)⁻¹ (Φᵀy + Σ_f ρ_f Λ_fᵀ V_f), where M = Σ_f ρ_f Λ_fᵀ Λ_f.

    Each pixel's B×B matrix is M plus the rank-one m mᵀ of its mask. By Sherman–Morrison, with
    v = M⁻¹ Σ_f ρ_f Λ_fᵀ V_f, that gives X = v + M⁻¹ m (y − m·v) / (1 + m·M⁻¹m).
    """
    operator = batch.operator
    with torch.autocast(batch.y.device.type, enabled=False):
        weighted = rho.view(-1, 1, 1) * transforms.mT
        shared = (weighted @ transforms).sum(0) + RIDGE * torch.eye(
            len(operator.shifts), device=rho.device
        )
        inverse = torch.linalg.inv_ex(shared.double()).inverse.float()
        backwards = inverse @ weighted
    direction = mix(inverse, operator.mask)
    guess = sum(map(mix, backwards, targets), torch.zeros_like(direction))
    return guess + direction * ((batch.y - operator(guess)) / (1 + operator(direction))).unsqueeze(
        1
    )


class Shrinkage(nn.Module):
    """Convolutions in place of singular value thresholding, with the residual path around them.

    They start as a step of edge-preserving diffusion: differences, a clipping, and their transpose.
    In a `sparse` domain, all slices but the first are also drawn towards zero.
    """

    def __init__(self, planes: int, kernels: int, depth: int, sparse: bool) -> None:
        super().__init__()
        width = planes * kernels
        self.analysis = nn.Conv2d(planes, width, 3, padding=1, bias=False)
        self.middle = nn.ModuleList(
            damped(nn.Conv2d(width, width, 3, padding=1, bias=False), 0.1) for _ in range(depth - 2)
        )
        self.synthesis = nn.ConvTranspose2d(width, planes, 3, padding=1, bias=False)
        with torch.no_grad():
            self.analysis.weight.mul_(0.2)
            for index, (row, column) in enumerate(NEIGHBOURS[:kernels]):
                for plane in range(planes):
                    kernel = self.analysis.weight[index * planes + plane, plane]
                    kernel[1, 1] += 0.5
                    kernel[row, column] -= 0.5 * (not (sparse and plane and index == 2))
            self.analysis.weight -= self.analysis.weight.mean((1, 2, 3), keepdim=True) * (
                not sparse
            )
            self.synthesis.weight.copy_(-0.5 * self.analysis.weight)

    def forward(self, slices: Tensor) -> Tensor:
        hidden = self.analysis(slices.contiguous(memory_format=torch.channels_last) * GAIN).tanh()
        for layer in self.middle:
            hidden = hidden + layer(hidden).tanh()
        return torch.add(slices, self.synthesis(hidden).contiguous(), alpha=1 / GAIN)


class Stage(nn.Module):
    """Several patterns side by side, then the projection that joins them."""

    def __init__(self, planes: int, patterns: int, kernels: int, depth: int) -> None:
        super().__init__()
        starts = (torch.eye(planes), torch.from_numpy(cosine_basis(planes).T))
        self.transforms = nn.Parameter(
            torch.stack([starts[index % 2] for index in range(patterns)])
        )
        self.shrinkages = nn.ModuleList(
            Shrinkage(planes, kernels, depth, sparse=index % 2 == 1) for index in range(patterns)
        )
        self.log_rho = nn.Parameter(torch.full((patterns,), -5.0))
        self.eta = nn.Parameter(torch.full((patterns,), 0.2))

    def forward(
        self, batch: Batch, video: Tensor, multipliers: list[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        # Z_f = shrink(Λ_f X + U_f)        (10)
        # U_f ← U_f + η_f (Λ_f X − Z_f)    (11)
        # V_f = Z_f − U_f
        targets, updated = [], []
        for transform, shrink, eta, u in zip(
            self.transforms, self.shrinkages, self.eta, multipliers, strict=True
        ):
            slices = mix(transform, video)
            z = shrink(slices + u)
            updated.append(u + eta * (slices - z))
            targets.append(z - updated[-1])
        # Noise loosens the hold of the data, as it does in `tnn-admm`.
        rho = self.log_rho.exp() * (1 + (batch.noise.mean() / 0.02) ** 2)
        return linear_projection(batch, self.transforms, rho, targets), updated


class AdmmNet(Decoder):
    """`stages` of `patterns`, whose shrinkages have `depth` convolutions of `kernels` a slice."""

    method = "admm-net"
    kind = "video"

    def __init__(
        self,
        planes: int = 8,
        stages: int = 16,
        patterns: int = 2,
        kernels: int = 4,
        depth: int = 2,
    ) -> None:
        super().__init__(
            planes=planes, stages=stages, patterns=patterns, kernels=kernels, depth=depth
        )
        self.stages = nn.ModuleList(Stage(planes, patterns, kernels, depth) for _ in range(stages))
        # The first projection has nothing to join (13). It starts out favouring a still scene.
        stiffness = torch.tensor([0.03, *[1.0] * (planes - 1)]).unsqueeze(1)
        self.first_transform = nn.Parameter(
            (stiffness * torch.from_numpy(cosine_basis(planes).T))[None]
        )

    def estimates(self, batch: Batch) -> Iterator[Tensor]:
        """The output of every stage."""
        video = linear_projection(batch, self.first_transform, batch.y.new_ones(1), [])
        multipliers = [torch.zeros_like(video)] * self.settings["patterns"]
        for stage in self.stages:
            video, multipliers = stage(batch, video, multipliers)
            yield video

    def decode(self, batch: Batch) -> Tensor:
        return deque(self.estimates(batch), maxlen=1)[0]

    def loss(self, batch: Batch, truth: Tensor, progress: Tensor | float) -> Tensor:
        """The RMSE of every stage. Each counts a third as much as the next."""
        errors = [
            (video - truth).square().mean((1, 2, 3)).add(1e-8).sqrt().mean()
            for video in self.estimates(batch)
        ]
        return torch.stack(
            [error / 3**earlier for earlier, error in enumerate(reversed(errors))]
        ).sum()
