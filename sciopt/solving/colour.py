"""Bayer video, with any method for grey video."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sciopt.arrays import Array, empty_cube, planes_first
from sciopt.camera.bayer import SITES, demosaic, mosaic
from sciopt.camera.measurement import Measurement
from sciopt.camera.operator import Operator
from sciopt.solving.steps import Solved

# The blur, in pixels, that leaves a frame's colour and removes its detail.
CHROMA_BLUR = 2.0


def solve_bayer(
    snapshot: Measurement, solve_grey: Callable[[Measurement, float], Solved]
) -> Solved:
    """Colour changes slowly, and detail is shared by the channels. So there are two passes.

    The first solves each of the four Bayer sites alone, which gives the colour. Seen through that
    colour, the snapshot is one of a grey scene, which the second pass solves at full resolution.
    """
    assert snapshot.bayer is not None
    pattern, operator = snapshot.bayer, snapshot.operator
    grey = snapshot.altered(bayer=None, init=None)
    if snapshot.init is None:
        raw = empty_cube(operator.cube_shape)
        for site in SITES:
            codes = operator.codes[:, site[0], site[1]]
            raw[site] = solve_grey(
                grey.altered(y=grey.y[site], operator=Operator(codes, operator.shifts)), 1 / 8
            ).cube
    else:
        raw = mosaic(snapshot.init, pattern)

    tint = empty_cube(operator.cube_shape)
    for plane, frame in zip(planes_first(tint), planes_first(raw), strict=True):
        plane[:] = _tint(frame, pattern)
    raw -= tint
    second = grey.altered(
        y=grey.y - operator.forward(tint), init=None if snapshot.init is None else raw
    )
    solved = solve_grey(second, 1 / 2)

    rgb = empty_cube(snapshot.cube_shape)
    for index in range(operator.planes):
        rgb[..., index] = demosaic(solved.cube[..., index] + tint[..., index], pattern)
    return Solved(rgb, solved.history)


def _tint(frame: Array, pattern: str) -> Array:
    """What each pixel's colour filter adds to the grey picture."""
    from scipy.ndimage import gaussian_filter

    rgb = gaussian_filter(demosaic(frame, pattern), CHROMA_BLUR, axes=(0, 1))
    raw = mosaic(rgb[..., None], pattern)[..., 0]
    return np.asarray(raw - (rgb[..., 0] + 2 * rgb[..., 1] + rgb[..., 2]) / 4)
