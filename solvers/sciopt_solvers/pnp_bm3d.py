"""`pnp-bm3d`: plug-and-play with BM3D."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from itertools import islice
from typing import Any

import numpy as np

import sciopt
from sciopt.arrays import Array
from sciopt.solving.denoisers import plug_and_play
from sciopt.solving.options import Count, Weight
from sciopt_solvers.spectral_prior import spectral_prior
from sciopt_solvers.spectral_tv import smooth_data_step
from sciopt_solvers.start import warm_start

# Iterations, first and last σ, and how many planes each way are searched.
DEFAULTS = {"video": (14, 0.07, 0.02, 3), "spectral": (4, 0.03, 0.02, 0)}
# The engine needs room for its blocks and its search. Smaller cubes are mirrored out to this.
SMALLEST = (24, 24, 2)


def _missing(measurement: sciopt.Measurement, options: Mapping[str, Any]) -> str | None:
    if find_spec("bm3d"):
        return None
    return (
        "pnp-bm3d needs the bm3d package, whose licence is non-commercial. Get it with `pip "
        "install bm3d`."
    )


@sciopt.register(
    "pnp-bm3d",
    tiling=sciopt.Tiling(halo=24, align=4, bytes_per_voxel=240),
    slow=True,
    refuses=_missing,
)
def pnp_bm3d(
    measurement: sciopt.Measurement, *, iterations: Count | None = None, sigma: Weight | None = None
) -> Iterator[Array]:
    """Plug-and-play ADMM with BM3D, from the bm3d package (non-commercial).

    Uses BM3D's hard-thresholding stage (Mäkinen, Azzari and Foi, 2020). Video blocks are matched
    across nearby frames; spectra are denoised in their smooth basis. `iterations` is 14 for video
    and 4 for spectra, and `sigma` is the first noise level.
    """
    usual, first, last, reach = DEFAULTS[measurement.kind]
    count, y, noise = iterations or usual, measurement.y, measurement.noise or 0
    last = max(last, 0.4 * noise)
    first = sigma or max(first, last)
    sigmas = np.geomspace(first, min(first, last), count)
    if measurement.kind == "video":
        cubes = plug_and_play(
            measurement,
            lambda cube, level: _denoise(cube, level, reach),
            sigmas,
            warm_start(measurement),
        )
        yield from islice(cubes, count - 1)
        yield measurement.operator.project(next(cubes), y, (noise / last) ** 2)
        return

    from sciopt_solvers.kernels.stacks import as_cube, as_stack

    prior = spectral_prior(measurement)
    step = smooth_data_step(measurement, prior)

    def denoise(stack: Array, level: float) -> Array:
        return as_stack(_denoise(as_cube(stack, step.columns), level, reach))

    stacks = plug_and_play(
        measurement, denoise, sigmas, step.coefficients(warm_start(measurement, prior)), space=step
    )
    yield from map(step.cube, islice(stacks, count - 1))
    yield step.finished(next(stacks), y)


def _denoise(cube: Array, sigma: float, reach: int) -> Array:
    # bm3d runs on bm4d, which it installs. Only that interface can match across planes.
    import bm4d

    profile = bm4d.BM4DProfile2D()
    profile.bs_ht, profile.step_ht, profile.search_window_ht = (8, 8, 1), (5, 5, 1), (5, 5, reach)
    # Its threads add up in no fixed order, which would make the result vary.
    profile.nf, profile.num_threads = (0, 0, 0), 1
    margins = [
        (0, max(least - length, 0)) for least, length in zip(SMALLEST, cube.shape, strict=True)
    ]
    clean = bm4d.bm4d(
        np.pad(np.ascontiguousarray(cube), margins, "symmetric"),
        sigma,
        profile,
        bm4d.BM4DStages.HARD_THRESHOLDING,
    )
    return np.asarray(clean[: cube.shape[0], : cube.shape[1], : cube.shape[2]], np.float32)
