"""`desci`: non-local weighted rank minimization inside the projection loop."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

import sciopt
from sciopt.arrays import Array
from sciopt.solving.options import Bounds, Count, Weight
from sciopt_solvers.refinement import refined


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
    ("spectral", "fast"): Preset(16, 3, 32, 0.2, 0.03),
    ("spectral", "best"): Preset(48, 3, 32, 0.2, 0.03),
}
MOMENTUM = 0.5
# From the caller's cube, σ starts this far down its usual fall, so as not to wipe out the detail.
WARM_SHARE = 0.55
# σ stops falling at this times the snapshot's noise.
NOISE_FLOOR = {"video": 0.35, "spectral": 0.6}


@sciopt.register("desci", tiling=sciopt.Tiling(halo=24, align=1, bytes_per_voxel=320), slow=True)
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
    from sciopt_solvers.kernels.patch_prior import SpectralPatches, VideoPatches

    plan, spectral = PRESETS[measurement.kind, preset], measurement.kind == "spectral"
    count = iterations or plan.matchings * plan.repeats
    last = max(plan.last, NOISE_FLOOR[measurement.kind] * (measurement.noise or 0))
    first = (
        plan.first
        if measurement.init is None
        else plan.first * (plan.last / plan.first) ** WARM_SHARE
    )
    first = sigma or max(first, last)
    sigmas = np.geomspace(first, min(first, last), count)
    patches = (SpectralPatches if spectral else VideoPatches)(
        measurement.operator.cube_shape, group or plan.group, plan.repeats
    )
    denoise = patches.denoise if spectral else patches.denoise_cube
    return refined(measurement, denoise, sigmas, MOMENTUM, plan.repeats)
