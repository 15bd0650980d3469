"""The projection loop that `desci` and `pnp-bm3d` put around their denoisers."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

import numpy as np

import sciopt
from sciopt.arrays import Array
from sciopt.solving.denoisers import Denoiser, plug_and_play
from sciopt_solvers.spectral_prior import SpectralPrior, spectral_prior
from sciopt_solvers.spectral_tv import smooth_data_step
from sciopt_solvers.start import warm_start
from sciopt_solvers.tnn_admm import tnn_admm

# A pixel whose deviation over time is this counts as half still and half moving.
MOTION = 0.12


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
    elif measurement.init is not None:
        start = measurement.init
    else:
        start = _video_start(measurement)
        # A small, bright, moving thing can go far above 1, and so do the errors around it.
        brightest = max(float(np.quantile(start, 0.999)), 1.0)
        sigmas = sigmas * np.geomspace(1, brightest, len(sigmas))[::-1]
    estimates = plug_and_play(measurement, denoise, sigmas, start, momentum=momentum, space=step)
    for index, estimate in enumerate(estimates, 1):
        if index % stride == 0 and index < len(sigmas):
            yield step.cube(estimate) if step else estimate
    damping = ((measurement.noise or 0) / sigmas[-1]) ** 2
    yield step.finished(estimate, y) if step else measurement.operator.project(estimate, y, damping)


def _video_start(measurement: sciopt.Measurement) -> Array:
    """`tnn-admm` keeps the texture of what stands still, and `gap-tv` the shape of what moves."""
    from scipy.ndimage import uniform_filter

    still, moving = deque(tnn_admm(measurement), 1)[0], warm_start(measurement)
    change = uniform_filter(still.var(2), 9)[..., None] / np.float32(MOTION**2)
    return np.asarray(moving + (still - moving) / (1 + change))
