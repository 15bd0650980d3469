"""The projection loop that `desci` and `pnp-bm3d` put around their denoisers."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

import sciopt
from sciopt.arrays import Array
from sciopt.solving.denoisers import Denoiser, plug_and_play
from sciopt_solvers.spectral_prior import SpectralPrior, spectral_prior
from sciopt_solvers.spectral_tv import smooth_data_step
from sciopt_solvers.start import warm_start
from sciopt_solvers.tnn_admm import tnn_admm


def refined(
    measurement: sciopt.Measurement,
    denoise: Denoiser,
    sigmas: Array,
    momentum: float = 0.0,
    stride: int = 1,
    prior: SpectralPrior | None = None,
) -> Iterator[Array]:
    """Every `stride`th cube, and the last one moved onto the data.

    For spectra, `denoise` gets a stack of coefficients in the prior's basis, and not a cube.
    """
    y, step = measurement.y, None
    if measurement.kind == "spectral":
        prior = prior or spectral_prior(measurement)
        step = smooth_data_step(measurement, prior)
        start = step.coefficients(warm_start(measurement, prior))
    else:
        # Unlike total variation, this start recovers the texture of whatever stands still.
        start = deque(tnn_admm(measurement), 1)[0] if measurement.init is None else measurement.init
    estimates = plug_and_play(measurement, denoise, sigmas, start, momentum=momentum, space=step)
    for index, estimate in enumerate(estimates, 1):
        if index % stride == 0 and index < len(sigmas):
            yield step.cube(estimate) if step else estimate
    damping = ((measurement.noise or 0) / sigmas[-1]) ** 2
    yield step.finished(estimate, y) if step else measurement.operator.project(estimate, y, damping)
