"""Where the slower methods begin."""

from __future__ import annotations

from collections import deque

import sciopt
from sciopt.arrays import Array
from sciopt_solvers.gap_tv import gap_tv
from sciopt_solvers.spectral_prior import SpectralPrior
from sciopt_solvers.spectral_tv import joint_tv

# More than `spectral-tv` takes alone: what follows gains from them.
ITERATIONS = 80


def warm_start(
    measurement: sciopt.Measurement,
    prior: SpectralPrior | None = None,
    iterations: int = ITERATIONS,
) -> Array:
    """The caller's starting cube, else that of `gap-tv`, or with a `prior` of `spectral-tv`."""
    if measurement.init is not None:
        return measurement.init
    if prior is None or prior.shape == "spiky":
        return deque(gap_tv(measurement), 1)[0]
    return deque(joint_tv(measurement, prior, iterations), 1)[0]
