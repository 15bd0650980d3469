"""The transforms along the planes that `tnn-admm` takes, all as real matrices."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

import sciopt
from sciopt.arrays import Array
from sciopt.camera.spectra import cosine_basis
from sciopt.errors import MethodError
from sciopt_solvers.spectral_prior import spectral_prior


@dataclass(frozen=True)
class Transform:
    """A complex slice takes two rows of `matrix`, which `imaginary` pairs as `threshold_slices`
    wants. Each slice's threshold is multiplied by its entry in `gains`."""

    matrix: Array
    imaginary: Array
    gains: Array


def make_transform(spec: Any, measurement: sciopt.Measurement) -> Transform:
    planes = measurement.planes
    if not isinstance(spec, str):
        return _split(_checked(spec, planes), np.ones(planes))
    if spec == "dft":
        # Conjugate slices have the same singular values, so one of each pair stands for both.
        kept = np.arange(planes // 2 + 1)
        gains = np.where(2 * kept % planes == 0, 1, np.sqrt(2))
        return _split(np.fft.fft(np.eye(planes), norm="ortho")[kept] * gains[:, None], gains)
    if spec == "smooth" and measurement.kind == "spectral":
        return _split(np.linalg.inv(spectral_prior(measurement).basis), np.ones(planes))
    if spec in ("dct", "identity"):
        return _split(cosine_basis(planes).T if spec == "dct" else np.eye(planes), np.ones(planes))
    raise MethodError(
        f"Unknown transform {spec!r}. Use dft, dct, identity, smooth (for spectra) or a "
        f"{planes}×{planes} matrix."
    )


def _split(matrix: Array, gains: Array) -> Transform:
    complex_rows = np.flatnonzero(np.abs(matrix.imag).max(1) > 1e-9 * np.abs(matrix).max())
    imaginary = np.concatenate([np.arange(len(matrix)), np.full(len(complex_rows), -1)])
    imaginary[complex_rows] = len(matrix) + np.arange(len(complex_rows))
    real = np.concatenate([matrix.real, matrix.imag[complex_rows]], dtype=np.float64)
    return Transform(real, imaginary, np.concatenate([gains, gains[complex_rows]]))


def _checked(spec: Any, planes: int) -> Array:
    matrix = np.asarray(spec)
    if (
        matrix.shape != (planes, planes)
        or matrix.dtype.kind not in "iufc"
        or not np.isfinite(matrix).all()
    ):
        raise MethodError(
            f"A transform must be a finite {planes}×{planes} matrix, not {matrix.shape}."
        )
    if np.linalg.cond(matrix) > 1e4:
        raise MethodError("A transform must be invertible, and this one is singular or nearly so.")
    return matrix
