"""A score that needs no truth."""

from __future__ import annotations

from typing import Any

import numpy as np

from sciopt.camera.levels import unusable_pixels
from sciopt.camera.measurement import Measurement
from sciopt.errors import InputError
from sciopt.solving.driver import solve


def holdout_error(
    measurement: Measurement,
    method: str = "auto",
    *,
    share: float = 0.02,
    seed: int = 0,
    **options: Any,
) -> float:
    """Hide a `share` of the first snapshot's pixels, reconstruct, and predict them.

    Gives the prediction's error over the norm of the hidden pixels; lower is better. Every method
    is tested on the same pixels. The error includes the noise, so compare it within one capture.
    """
    snapshot = measurement.snapshot(0)
    unusable = unusable_pixels(snapshot)
    usable = np.ones(snapshot.y.shape, bool) if unusable is None else ~unusable
    hidden = (np.random.default_rng(seed).random(usable.shape) < share) & usable
    if not 0 < share < 0.5 or not snapshot.y[hidden].any():
        raise InputError(
            f"A share of {share} hides no lit pixel, or too many. Use about 0.02, on a larger "
            "snapshot."
        )
    result = solve(snapshot.altered(bad_pixels=hidden | ~usable), method, **options)
    misfit = snapshot.predict(result.cube)[..., 0] - snapshot.y
    return float(np.linalg.norm(misfit[hidden]) / np.linalg.norm(snapshot.y[hidden]))
