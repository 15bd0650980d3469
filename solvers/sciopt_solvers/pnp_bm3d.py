"""`pnp-bm3d`: plug-and-play with BM3D."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np

import sciopt
from sciopt.arrays import Array
from sciopt.solving.options import Count, Weight
from sciopt_solvers.refinement import refined

# Iterations, first and last σ, and how many planes each way are searched.
DEFAULTS = {"video": (10, 0.06, 0.02, 3), "spectral": (4, 0.03, 0.02, 0)}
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
    tiling=sciopt.Tiling(
        halo=24, align=4, bytes_per_voxel=240, dispersed=sciopt.Tiling(12, 4, 200)
    ),
    slow=True,
    refuses=_missing,
)
def pnp_bm3d(
    measurement: sciopt.Measurement, *, iterations: Count | None = None, sigma: Weight | None = None
) -> Iterator[Array]:
    """Plug-and-play ADMM with BM3D, from the bm3d package (non-commercial).

    Uses BM3D's hard-thresholding stage (Mäkinen, Azzari and Foi, 2020). Video blocks are matched
    across nearby frames; spectra are denoised in their smooth basis. `iterations` is 10 for video
    and 4 for spectra, and `sigma` is the first noise level.
    """
    usual, first, last, reach = DEFAULTS[measurement.kind]
    last = max(last, 0.4 * (measurement.noise or 0))
    first = sigma or max(first, last)
    sigmas = np.geomspace(first, min(first, last), iterations or usual)
    if measurement.kind == "video":
        return refined(measurement, lambda cube, level: _denoise(cube, level, reach), sigmas)

    from sciopt_solvers.kernels.stacks import as_cube, as_stack

    def denoise(stack: Array, level: float) -> Array:
        return as_stack(_denoise(as_cube(stack, measurement.cube_shape[1]), level, reach))

    return refined(measurement, denoise, sigmas)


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
