"""`gap-tv`: generalized alternating projection with total variation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

import numpy as np

import sciopt
from sciopt.arrays import Array
from sciopt.solving.denoisers import first_guess
from sciopt.solving.options import Bounds, Count, Weight

# Iterations, first and last step length, Huber threshold, curvature weight and coupling.
DEFAULTS = {
    "video": (32, 0.1, 0.025, 0.035, 0.006, 0.7),
    "spectral": (128, 0.1, 0.015, 0.003, 0.001, 1.0),
}
# The data step is damped by this times the step length and the noise.
NOISE_DAMPING = 100.0
# Iterations that run as one wavefront, between two looks at the cube.
STRIDE = 16


@sciopt.register("gap-tv", tiling=sciopt.Tiling(halo=16, align=1, bytes_per_voxel=32), rank=1)
def gap_tv(
    measurement: sciopt.Measurement,
    *,
    iterations: Count | None = None,
    weight: Weight = 1.0,
    coupling: Annotated[float, Bounds(0, 1)] | None = None,
) -> Iterator[Array]:
    """Generalized alternating projection with total variation: the quickest method.

    Finds the cube of least total variation that gives the snapshot, to within its noise (Yuan,
    ICIP 2016). `iterations` is 32 for video and 128 for spectra. `weight` scales the smoothing of
    each iteration. `coupling` makes edges that all planes share cheaper; 0 treats each plane alone.
    """
    from sciopt_solvers.kernels.tv import TvIteration

    usual, first, last, huber, beta, usual_coupling = DEFAULTS[measurement.kind]
    tau = weight * np.geomspace(first, last, iterations or usual)
    damping = NOISE_DAMPING * tau * (measurement.noise or 0) + 1e-6
    steps = primal_dual_steps(
        tau, damping, huber, beta, usual_coupling if coupling is None else coupling
    )

    state = TvIteration(measurement.operator, measurement.y, first_guess(measurement))
    for start in range(0, len(steps), STRIDE):
        state.advance(steps[start : start + STRIDE])
        yield state.cube


def primal_dual_steps(
    tau: Array, damping: Array | float, huber: float, beta: float, gamma: float
) -> Array:
    """The rows (τ, δ, β, σ, κ, γ) of `kernels.tv`. σ is the longest stable step."""
    sigma = 1 / (8 * tau)
    # Where τ is short, the curvature term must shrink with it to stay stable.
    columns = (tau, damping, np.minimum(beta, tau / 4), sigma, 1 / (1 + sigma * huber), gamma)
    return np.stack(np.broadcast_arrays(*columns), 1).astype(np.float32)
