"""`spectral-tv`: joint total variation with a smooth-spectrum data step."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import sciopt
from sciopt.arrays import Array
from sciopt.solving.options import Count, Weight
from sciopt_solvers.gap_tv import gap_tv, primal_dual_steps
from sciopt_solvers.spectral_prior import SpectralPrior, spectral_prior

if TYPE_CHECKING:
    from sciopt_solvers.kernels.data_step import DataStep

FIRST_STEP, LAST_STEP, HUBER, CURVATURE, COUPLING = 0.4, 0.05, 0.01, 0.004, 0.85
# The data step is damped by this times the noise's variance.
NOISE_DAMPING = 18.0
ITERATIONS, STRIDE = 56, 28


@sciopt.register(
    "spectral-tv",
    kinds={"spectral"},
    tiling=sciopt.Tiling(halo=16, align=1, bytes_per_voxel=40),
    rank=2,
)
def spectral_tv(
    measurement: sciopt.Measurement,
    *,
    iterations: Count = ITERATIONS,
    weight: Weight = 1.0,
    covariance: ArrayLike | None = None,
) -> Iterator[Array]:
    """Joint total variation with a smooth-spectrum data step.

    Writes each spectrum as E·a, where E Eᵀ is the spectra's covariance, and finds the a of least
    joint total variation that gives the snapshot. `weight` scales the smoothing of each iteration.
    `covariance` is your own bands × bands matrix. Without it, that of smooth spectra is blended
    with what a first look shows, and a scene of sharp lines is left to `gap-tv`.
    """
    prior = spectral_prior(measurement, covariance)
    if prior.shape == "spiky":
        yield from gap_tv(measurement)
    else:
        yield from joint_tv(measurement, prior, iterations, weight)


def smooth_data_step(measurement: sciopt.Measurement, prior: SpectralPrior) -> DataStep:
    from sciopt_solvers.kernels.data_step import DataStep

    return DataStep(
        measurement.operator, prior.basis, NOISE_DAMPING * (measurement.noise or 0) ** 2 + 1e-5
    )


def joint_tv(
    measurement: sciopt.Measurement,
    prior: SpectralPrior,
    iterations: int = ITERATIONS,
    weight: float = 1.0,
) -> Iterator[Array]:
    from sciopt_solvers.kernels.joint_tv import JointTvIteration

    step, y = smooth_data_step(measurement, prior), measurement.y
    start = (
        np.zeros(measurement.operator.cube_shape, np.float32)
        if measurement.init is None
        else measurement.init
    )
    stack = step.project(step.coefficients(start), y)
    state = JointTvIteration(step, y, stack)
    tau = weight * np.geomspace(FIRST_STEP, LAST_STEP, iterations)
    for index, row in enumerate(primal_dual_steps(tau, 0, HUBER, CURVATURE, COUPLING), 1):
        state.advance(row)
        if index % STRIDE == 0 and index < iterations:
            yield step.cube(stack)
    yield step.finished(stack, y)
