"""`desci`: non-local weighted rank minimization inside the projection loop."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

import sciopt
from sciopt.arrays import Array
from sciopt.solving.denoisers import Denoiser
from sciopt.solving.options import Bounds, Count, Weight
from sciopt_solvers.refinement import refined
from sciopt_solvers.spectral_prior import SpectralPrior, prior_of_cube


@dataclass(frozen=True)
class Preset:
    """Each of `matchings` serves `repeats` iterations, as σ falls from `first` to `last`."""

    matchings: int
    repeats: int
    group: int
    first: float
    last: float


PRESETS = {
    ("video", "fast"): Preset(36, 6, 32, 0.08, 0.01),
    ("video", "best"): Preset(64, 8, 48, 0.08, 0.01),
    ("video", "polish"): Preset(3, 5, 16, 0.03, 0.018),
    ("spectral", "fast"): Preset(16, 3, 32, 0.2, 0.03),
    ("spectral", "best"): Preset(48, 3, 32, 0.2, 0.03),
    ("spectral", "polish"): Preset(0, 4, 16, 0.07, 0.04),
}
MOMENTUM = 0.5
# From the caller's cube, σ starts this far down its usual fall, so as not to wipe out the detail.
WARM_SHARE = 0.55
# σ stops falling at this times the snapshot's noise.
NOISE_FLOOR = {"video": 0.35, "spectral": 0.6}


@sciopt.register(
    "desci",
    tiling=sciopt.Tiling(
        halo=24, align=1, bytes_per_voxel=320, dispersed=sciopt.Tiling(16, 1, 110)
    ),
    slow=True,
)
def desci(
    measurement: sciopt.Measurement,
    *,
    preset: Literal["fast", "best"] = "fast",
    iterations: Count | None = None,
    group: Annotated[int, Bounds(2, 128)] | None = None,
    sigma: Weight | None = None,
) -> Iterator[Array]:
    """Non-local low-rank patch groups (DeSCI): the best picture without trained weights.

    Similar 8×8 patches are stacked, and each stack's weak singular values are removed, between
    projections onto the data (Liu et al., TPAMI 2019). `preset="best"` takes about three times as
    long. `iterations`, the `group` size and the first noise level `sigma` override the preset.
    """
    plan = PRESETS[measurement.kind, preset]
    first = plan.first
    if measurement.init is not None:
        first *= (plan.last / plan.first) ** WARM_SHARE
    sigmas = _sigmas(measurement, plan, iterations or plan.matchings * plan.repeats, first, sigma)
    return _steps(measurement, sigmas, group or plan.group, plan.repeats)


def polished(
    measurement: sciopt.Measurement, cube: Array, matchings: int | None
) -> Iterator[Array]:
    """A few cheap rounds from a good cube. They add what repeats beyond a network's reach."""
    plan = PRESETS[measurement.kind, "polish"]
    if count := plan.repeats * (plan.matchings if matchings is None else matchings):
        sigmas = _sigmas(measurement, plan, count, plan.first)
        prior = prior_of_cube(cube) if measurement.kind == "spectral" else None
        yield from _steps(measurement.altered(init=cube), sigmas, plan.group, plan.repeats, prior)


def _sigmas(
    measurement: sciopt.Measurement,
    plan: Preset,
    count: int,
    usual_first: float,
    given_first: float | None = None,
) -> Array:
    last = max(plan.last, NOISE_FLOOR[measurement.kind] * (measurement.noise or 0))
    first = given_first or max(usual_first, last)
    return np.geomspace(first, min(first, last), count)


def _steps(
    measurement: sciopt.Measurement,
    sigmas: Array,
    group: int,
    repeats: int,
    prior: SpectralPrior | None = None,
) -> Iterator[Array]:
    from sciopt_solvers.kernels.patch_prior import SpectralPatches, VideoPatches

    shape = measurement.operator.cube_shape
    denoise: Denoiser
    if measurement.kind == "spectral":
        denoise = SpectralPatches(shape, group, repeats).denoise
    else:
        denoise = VideoPatches(shape, group, repeats).denoise_cube
    return refined(measurement, denoise, sigmas, MOMENTUM, repeats, prior)
