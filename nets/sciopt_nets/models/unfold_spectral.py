"""`unfold-net` for spectra: smooth-spectrum data steps and small U-Nets in turn."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sciopt.camera.spectra import cosine_basis, smooth_basis
from sciopt_nets.models.base import Batch, Decoder
from sciopt_nets.models.layers import DETAIL_GAIN, UNet, blur, damped, mix, pad_to
from sciopt_nets.models.smooth_step import SmoothStep
from sciopt_nets.physics import TorchOperator
from sciopt_solvers.spectral_prior import DECAY, SpectralPrior
from sciopt_solvers.start import warm_start

# Of joint total variation, which gives the first cube.
START_ITERATIONS = 40


class Stage(nn.Module):
    """Sees 2×2 cells; gives every pixel a change of its spectrum, a gain and a step length."""

    def __init__(self, terms: int, widths: Sequence[int], depths: Sequence[int]) -> None:
        super().__init__()
        self.head = nn.Conv2d(3 * terms + 4, widths[0], 2, stride=2)
        self.body = UNet(widths, depths, temporal=False)
        self.tail = damped(nn.ConvTranspose2d(widths[0], terms + 2, 2, stride=2), 0.03)

    def forward(self, views: Tensor, memory: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        memory = self.body(self.head(views), memory)
        return self.tail(memory[0]).to(torch.float32, memory_format=torch.contiguous_format), memory


class UnfoldSpectral(Decoder):
    """The U-Nets see the first `terms` DCT components of each spectrum, so any band count fits.

    Finer components are left to the data steps, which are exact under a smooth-spectrum prior.
    Most fine spatial detail changes a spectrum's brightness and not its shape, so each stage can
    also scale a pixel's whole spectrum, and sees how the data pull on that gain.
    """

    method = "unfold-net"
    kind = "spectral"

    def __init__(
        self,
        stages: int = 6,
        terms: int = 12,
        widths: Sequence[int] = (48, 48, 48),
        depths: Sequence[int] = (2, 2, 1),
    ) -> None:
        super().__init__(stages=stages, terms=terms, widths=widths, depths=depths)
        self.stages = nn.ModuleList(Stage(terms, widths, depths) for _ in range(stages))
        self.terms = terms
        self.multiple = 2 ** len(widths)

    def decode(self, batch: Batch) -> Tensor:
        rows, columns = batch.y.shape[1], batch.operator.mask.shape[3]
        mask, shifts = pad_to(batch.operator.mask, self.multiple), batch.operator.shifts
        y = F.pad(batch.y, (0, mask.shape[3] - columns, 0, mask.shape[2] - rows))
        step = SmoothStep(Batch(y, TorchOperator(mask, shifts), batch.noise))
        bands = len(shifts)
        cosines = torch.from_numpy(cosine_basis(bands)).to(y.device)
        cosines = F.pad(cosines, (0, max(self.terms - bands, 0)))[:, : self.terms]
        # Scaled so that each component reaches the network at about the same strength.
        strength = (1.0 + torch.arange(self.terms, device=y.device)) ** 0.7
        analyse = (cosines * strength).T * (3 / bands**0.5)
        synthesise = cosines / strength * (bands**0.5 / 6)
        openness = mask.mean(1, keepdim=True).expand(len(y), -1, -1, -1)
        noise = (8 * batch.noise).sqrt().unsqueeze(1).expand_as(openness)

        prior = SpectralPrior(smooth_basis(bands, DECAY), 0.0)
        start = batch.solved_by(lambda each: warm_start(each, prior, START_ITERATIONS))
        cube = pad_to(start, self.multiple)
        # The start fits the data, so the first stage is shown how they pull on it once blurred.
        correction = mix(step.covariance, pull := step.pull(blur(cube)))
        memory: list[Tensor] = []
        for stage in self.stages:
            brightness = (cube * cube).mean(1, keepdim=True).add(1e-4).sqrt()
            pull_on_gain = (cube * pull).mean(1, keepdim=True) / brightness
            coarse = mix(analyse, cube)
            views = [
                DETAIL_GAIN * (coarse - blur(coarse)),
                coarse / 4,
                mix(DETAIL_GAIN * analyse, correction),
                DETAIL_GAIN * pull_on_gain,
            ]
            views += [brightness.log() / 4 + 0.5, openness - 0.5, noise]
            output, memory = stage(
                torch.cat(views, 1).contiguous(memory_format=torch.channels_last), memory
            )
            change, scale, undo = output.split([self.terms, 1, 1], 1)
            cube = (
                cube * (1 + scale.tanh() / 2) + mix(synthesise, change) - undo.tanh() * correction
            )
            correction = mix(step.covariance, pull := step.pull(cube))
            cube = cube + correction
        return cube[..., :rows, :columns]
