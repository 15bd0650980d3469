"""`unfold-net` for spectra: smooth-spectrum data steps and small U-Nets in turn."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sciopt.arrays import Array, planes_first
from sciopt.camera.measurement import Measurement
from sciopt.camera.spectra import cosine_basis, smooth_basis
from sciopt_nets.models.base import Batch, Decoder
from sciopt_nets.models.layers import DETAIL_GAIN, UNet, blur, damped, mix, pad_to
from sciopt_nets.models.smooth_step import SmoothStep, factored
from sciopt_solvers.spectral_prior import spectral_prior
from sciopt_solvers.spectral_tv import ITERATIONS
from sciopt_solvers.start import warm_start

# The most that a pixel gives to each of its four neighbours, in one step of diffusion.
CONDUCTANCE = 0.2
# The data step's covariance is this much that of the scene, and otherwise that of smooth spectra.
SEEN = 0.8


class Stage(nn.Module):
    """Sees 2×2 cells. Gives each pixel a spectral change, a gain, a step and two conductances."""

    def __init__(self, terms: int, widths: Sequence[int], depths: Sequence[int]) -> None:
        super().__init__()
        self.head = nn.Conv2d(3 * terms + 7, widths[0], 2, stride=2, bias=False)
        self.body = UNet(widths, depths, temporal=False)
        self.tail = damped(nn.ConvTranspose2d(widths[0], terms + 4, 2, stride=2), 0.03)

    def forward(self, views: Tensor, memory: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        views = views.contiguous(memory_format=torch.channels_last)
        memory = self.body(self.head(views), memory)
        return self.tail(memory[0]).to(torch.float32, memory_format=torch.contiguous_format), memory


class UnfoldSpectral(Decoder):
    """From `spectral-tv`, each stage corrects the cube, diffuses it and takes an exact data step.

    The U-Nets see the first `terms` DCT components of each spectrum, so any band count fits. They
    see them relative to the local brightness, so dark regions get the same care as bright ones.
    """

    method = "unfold-net"
    kind = "spectral"

    def __init__(
        self,
        stages: int = 5,
        terms: int = 12,
        widths: Sequence[int] = (48, 48, 48),
        depths: Sequence[int] = (2, 2, 1),
    ) -> None:
        super().__init__(stages=stages, terms=terms, widths=widths, depths=depths)
        self.stages = nn.ModuleList(Stage(terms, widths, depths) for _ in range(stages))
        self.momenta = nn.Parameter(torch.full((stages,), 0.7))
        self.terms, self.prepare = terms, _prepare
        self.multiple = max(4, 2 ** len(widths))

    def decode(self, batch: Batch) -> Tensor:
        rows, columns = batch.operator.mask.shape[2:]
        step, bands, cosines = SmoothStep(batch), len(batch.shifts), batch.tensors["cosines"][0]
        cosines = F.pad(cosines, (0, max(self.terms - bands, 0)))[:, : self.terms]
        # Scaled so that each component reaches the network at about the same strength.
        strength = (1.0 + torch.arange(self.terms, device=cosines.device)) / bands**0.5
        analyse, synthesise = (cosines * strength).T, cosines / (strength * DETAIL_GAIN)

        cube = previous = pad_to(batch.tensors["start"], self.multiple)
        level = (blur(blur(cube.square().mean(1, keepdim=True))) + 0.01).sqrt()
        noise = (batch.noise / 2).sqrt().unsqueeze(1).expand_as(level)
        constants = [level.log() / 16 + 0.08, noise]
        # The start fits the data, so the first stage is shown how they pull on it once blurred.
        correction = mix(step.covariance, pull := step.pull(blur(cube)))
        memory: list[Tensor] = []
        for stage, momentum in zip(self.stages, self.momenta, strict=True):
            coarse = mix(analyse, cube)
            near = blur(coarse)
            far = F.interpolate(blur(F.avg_pool2d(coarse, 4)), scale_factor=4, mode="bilinear")
            brightness = (cube * cube).mean(1, keepdim=True).add(1e-4).sqrt()
            pull_on_gain = 2 * (cube * pull).mean(1, keepdim=True) / brightness
            details = [coarse - near, (near - far) / 2, mix(analyse, correction), pull_on_gain]
            edges = _edges(coarse, level)
            views = [torch.cat(details, 1) * (DETAIL_GAIN / level), *constants, edges / 4]
            output, memory = stage(torch.cat(views, 1), memory)

            change, gain, undo, openings = output.split([self.terms, 1, 1, 2], 1)
            cube = torch.addcmul(mix(synthesise, change * level), cube, 1 + gain / DETAIL_GAIN)
            cube = torch.addcmul(cube, undo.tanh(), correction, value=-1)
            cube, previous = torch.lerp(previous, cube, 1 + momentum), cube
            cube = _diffused(cube, CONDUCTANCE * torch.sigmoid(4 * openings - 1.5 * edges[:, :2]))
            correction = mix(step.covariance, pull := step.pull(cube))
            cube = cube + correction
        return cube[..., :rows, :columns]


def _prepare(measurement: Measurement) -> dict[str, Array]:
    prior, smooth = spectral_prior(measurement), smooth_basis(measurement.planes)
    covariance = SEEN * prior.basis @ prior.basis.T + (1 - SEEN) * smooth @ smooth.T
    return {
        "start": planes_first(warm_start(measurement, prior, ITERATIONS)),
        "cosines": cosine_basis(measurement.planes),
        **factored(measurement, covariance),
    }


def _edges(components: Tensor, level: Tensor) -> Tensor:
    """Log contrasts with the next column and the next row: of all components, then of the first."""
    across = F.pad(components.diff(dim=3), (0, 1)).square()
    down = F.pad(components.diff(dim=2), (0, 0, 0, 1)).square()
    powers = torch.stack([across.sum(1), down.sum(1), across[:, 0], down[:, 0]], 1)
    return (powers / level.square() + 1e-4).log() / 2 + 3


def _diffused(cube: Tensor, conductances: Tensor) -> Tensor:
    across = conductances[:, :1, :, :-1] * cube.diff(dim=3)
    down = conductances[:, 1:, :-1] * cube.diff(dim=2)
    return cube + F.pad(across, (1, 1)).diff(dim=3) + F.pad(down, (0, 0, 1, 1)).diff(dim=2)
