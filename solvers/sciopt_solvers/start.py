"""Where the slower methods begin."""

from __future__ import annotations

from collections import deque

import sciopt
from sciopt.arrays import Array
from sciopt_solvers.gap_tv import gap_tv
from sciopt_solvers.spectral_prior import SpectralPrior
from sciopt_solvers.spectral_tv import joint_tv


def warm_start(
    measurement: sciopt.Measurement, prior: SpectralPrior | None = None, iterations: int = 60
) -> Array:
    """The caller's starting cube, else a total variation reconstruction.

    With a spectral `prior`, that is `iterations` of joint total variation.
    """
    if measurement.init is not None:
        return measurement.init
    cubes = (
        joint_tv(measurement, prior, iterations)
        if prior and prior.sharpness < 1
        else gap_tv(measurement)
    )
    return deque(cubes, maxlen=1)[0]
