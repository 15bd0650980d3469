"""Deep Tensor ADMM-Net (Ma, Liu, Shou and Yuan, ICCV 2019). Equation numbers are the paper's."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from sciopt.camera.spectra import cosine_basis
from sciopt_nets.models.base import Batch, Decoder
from sciopt_nets.models.layers import DETAIL_GAIN, blur, damped, mix
from sciopt_solvers.start import warm_start

# The scaled identity that keeps the sum of the transforms invertible.
RIDGE = 1e-6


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
        inverse = torch.linalg.inv(shared.double()).float()
        backwards = inverse @ weighted
    direction = mix(inverse, operator.mask)
    guess = sum(map(mix, backwards, targets), torch.zeros_like(direction))
    return guess + direction * ((batch.y - operator(guess)) / (1 + operator(direction))).unsqueeze(
        1
    )


class Shrinkage(nn.Module):
    """Convolutions in place of singular value thresholding, with the residual path around them."""

    def __init__(self, planes: int, width: int, depth: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs in (planes, *[width] * (depth - 2)):
            layers += [
                nn.Conv2d(inputs, width, 3, padding=1, bias=False),
                nn.LeakyReLU(0.1, inplace=True),
            ]
        self.layers = nn.Sequential(
            *layers, damped(nn.Conv2d(width, planes, 3, padding=1, bias=False), 0.2)
        )

    def forward(self, slices: Tensor) -> Tensor:
        details = DETAIL_GAIN * (slices - blur(slices))
        change = self.layers(details.contiguous(memory_format=torch.channels_last))
        return torch.add(slices, change.contiguous(), alpha=1 / DETAIL_GAIN)


class Stage(nn.Module):
    """Several patterns side by side, then the projection that joins them."""

    def __init__(self, planes: int, patterns: int, width: int, depth: int) -> None:
        super().__init__()
        starts = (torch.eye(planes), torch.from_numpy(cosine_basis(planes).T))
        self.transforms = nn.Parameter(
            torch.stack([starts[index % 2] for index in range(patterns)])
        )
        self.shrinkages = nn.ModuleList(Shrinkage(planes, width, depth) for _ in range(patterns))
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
    """`stages` of `patterns`, whose shrinkages have `depth` convolutions of `width` kernels.

    With `warm`, the first stage takes the video of `gap-tv` in place of the paper's projection.
    """

    method = "admm-net"
    kind = "video"

    def __init__(
        self,
        planes: int = 8,
        stages: int = 8,
        patterns: int = 2,
        width: int = 32,
        depth: int = 4,
        warm: bool = False,
    ) -> None:
        super().__init__(
            planes=planes, stages=stages, patterns=patterns, width=width, depth=depth, warm=warm
        )
        self.stages = nn.ModuleList(Stage(planes, patterns, width, depth) for _ in range(stages))
        # The first projection has nothing to join (13). It starts out favouring a still scene.
        stiffness = torch.tensor([0.03, *[1.0] * (planes - 1)]).unsqueeze(1)
        self.first_transform = nn.Parameter(
            (stiffness * torch.from_numpy(cosine_basis(planes).T))[None]
        )

    def estimates(self, batch: Batch) -> Iterator[Tensor]:
        """The output of every stage."""
        if self.settings["warm"]:
            video = batch.solved_by(warm_start)
        else:
            video = linear_projection(batch, self.first_transform, batch.y.new_ones(1), [])
        multipliers = [torch.zeros_like(video)] * self.settings["patterns"]
        for stage in self.stages:
            video, multipliers = stage(batch, video, multipliers)
            yield video

    def decode(self, batch: Batch) -> Tensor:
        return deque(self.estimates(batch), maxlen=1)[0]

    def loss(self, batch: Batch, truth: Tensor, progress: float) -> Tensor:
        """The RMSE of every stage. Each counts a third as much as the next."""
        errors = [
            (video - truth).square().mean((1, 2, 3)).add(1e-8).sqrt().mean()
            for video in self.estimates(batch)
        ]
        return torch.stack(
            [error / 3**earlier for earlier, error in enumerate(reversed(errors))]
        ).sum()
