"""`desci`: non-local weighted rank minimization inside the projection loop."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Literal

import numpy as np

import sciopt
from sciopt.arrays import Array
from sciopt.solving.denoisers import plug_and_play
from sciopt.solving.options import Bounds, Count, Weight
from sciopt_solvers.spectral_prior import spectral_prior
from sciopt_solvers.spectral_tv import smooth_data_step
from sciopt_solvers.start import warm_start
from sciopt_solvers.tnn_admm import tnn_admm


@dataclass(frozen=True)
class Preset:
    """Each of `matchings` serves `repeats` iterations, as σ falls from `first` to `last`."""

    matchings: int
    repeats: int
    group: int
    first: float
    last: float
    momentum: float = 0.5


PRESETS = {
    ("video", "fast"): Preset(36, 6, 32, 0.08, 0.008),
    ("video", "best"): Preset(100, 10, 64, 0.08, 0.006),
    ("spectral", "fast"): Preset(28, 3, 32, 0.2, 0.03),
    ("spectral", "best"): Preset(120, 3, 48, 0.2, 0.025),
}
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
    projections onto the data (Liu et al., TPAMI 2019). `preset="best"` takes about ten times as
    long. `iterations`, the `group` size and the first noise level `sigma` override the preset.
    """
    from sciopt_solvers.kernels.patch_prior import SpectralPatches, VideoPatches

    plan, spectral = PRESETS[measurement.kind, preset], measurement.kind == "spectral"
    operator, y = measurement.operator, measurement.y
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
        operator.cube_shape, group or plan.group, plan.repeats
    )

    if spectral:
        prior = spectral_prior(measurement)
        step = smooth_data_step(measurement, prior)
        start = step.coefficients(warm_start(measurement, prior))
        stacks = plug_and_play(
            measurement, patches.denoise, sigmas, start, momentum=plan.momentum, space=step
        )
        yield from map(step.cube, islice(stacks, plan.repeats - 1, count - 1, plan.repeats))
        yield step.finished(next(stacks), y)
    else:
        cubes = plug_and_play(
            measurement,
            patches.denoise_cube,
            sigmas,
            # Unlike total variation, this start recovers the texture of whatever stands still.
            deque(tnn_admm(measurement), 1)[0] if measurement.init is None else measurement.init,
            momentum=plan.momentum,
        )
        yield from islice(cubes, plan.repeats - 1, count - 1, plan.repeats)
        yield operator.project(next(cubes), y, ((measurement.noise or 0) / last) ** 2)
