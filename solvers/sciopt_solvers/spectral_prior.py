"""What spectra to expect: smooth ones, and those that a first look at the scene shows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

import sciopt
from sciopt.arrays import Array, as_float32, planes_first
from sciopt.camera.spectra import cosine_basis, smooth_basis
from sciopt.errors import MethodError

DECAY = 1.5
# The first look: GAP-TV on about this many rows, and mean spectra over squares of this side.
LOOK_ROWS, SQUARE = 64, 8
# Natural spectra, even through a real camera, keep all but this share of power in five cosines.
COSINES, NATURAL = 5, 0.055
# With this share of the power in the upper half of the cosines, no covariance beats `gap-tv`.
SPIKY = 0.004
# Beside the changes that are seen, the weights of the spectra themselves and of smooth ones.
LEVELS, SMOOTHNESS = 0.05, 0.5


@dataclass(frozen=True)
class SpectralPrior:
    """Spectra are E·a with white a, where E is `basis`."""

    basis: Array
    shape: Literal["smooth", "narrow", "spiky"] = "smooth"


def spectral_prior(
    measurement: sciopt.Measurement, covariance: ArrayLike | None = None
) -> SpectralPrior:
    """From the user's covariance; else that of smooth spectra plus that of the spectra seen."""
    if covariance is not None:
        return SpectralPrior(_root(_checked(covariance, measurement.planes)))
    return prior_of_cube(_first_look(measurement.whole or measurement))


def prior_of_cube(cube: Array) -> SpectralPrior:
    """From an estimate of the scene, whose dispersion runs along its columns."""
    rows, columns, bands = cube.shape
    basis, cosines = smooth_basis(bands, DECAY), cosine_basis(bands)
    side = min(SQUARE, rows, columns)
    squares = planes_first(cube)[:, : rows // side * side, : columns // side * side]
    spectra = squares.reshape(bands, rows // side, side, -1, side).mean((2, 4), dtype=np.float64)
    levels = _moments(spectra)
    power = np.einsum("bk,bc,ck->k", cosines, levels, cosines)
    # Total variation acts on changes between neighbours, and counts each by its length.
    changes = np.diff(spectra)
    seen = _moments(changes / np.sqrt(np.linalg.norm(changes, axis=0) + 0.01)) + LEVELS * levels
    if power[COSINES:].sum() < NATURAL:
        return SpectralPrior(_root(seen + SMOOTHNESS * basis @ basis.T))
    spiky = power[max(bands // 2, COSINES) :].sum() > SPIKY
    return SpectralPrior(_root(seen + 0.1 * basis @ basis.T), "spiky" if spiky else "narrow")


def _moments(spectra: Array) -> Array:
    """The second moments of (bands, ...) spectra, scaled to a trace of 1."""
    flat = spectra.reshape(len(spectra), -1)
    return np.asarray(flat @ flat.T / max(np.square(flat).sum(), 1e-30))


def _first_look(measurement: sciopt.Measurement) -> Array:
    """The cube of `gap-tv`, on strips from all over the scene."""
    operator, y = measurement.operator, measurement.y
    if operator.axis == 0 and any(operator.shifts):
        operator, y = sciopt.Operator(operator.codes.swapaxes(1, 2), operator.shifts), y.T
    side = min(SQUARE, *operator.cube_shape[:2])
    light = (
        np.square(y[: len(y) // side * side]).reshape(len(y) // side, -1).sum(1, dtype=np.float64)
    )
    # Strips are drawn in proportion to their light, so that a small bright source is not missed.
    marks = np.linspace(0, light.sum(), LOOK_ROWS // SQUARE + 2)[1:-1]
    rows = (
        np.unique(np.searchsorted(light.cumsum(), marks))[:, None] * side + np.arange(side)
    ).ravel()
    strips = sciopt.Operator(operator.codes[:, rows], operator.shifts)
    look = measurement.altered(
        y=y[rows],
        operator=strips,
        init=None,
        truth=None,
        bad_pixels=None,
        noise=measurement.noise or 0.0,
    )
    return sciopt.solve(look, "gap-tv", check=False).cube


def _checked(covariance: ArrayLike, bands: int) -> Array:
    matrix = as_float32(covariance, "covariance").astype(np.float64)
    if matrix.shape != (bands, bands) or not np.allclose(
        matrix, matrix.T, atol=1e-4 * np.abs(matrix).max()
    ):
        raise MethodError(
            f"covariance must be a symmetric {bands}×{bands} matrix, not {matrix.shape}."
        )
    values = np.linalg.eigvalsh(matrix)
    if values[-1] <= 0 or values[0] < -1e-4 * values[-1]:
        raise MethodError("covariance must be positive semi-definite, as spectra.T @ spectra is.")
    return matrix


def _root(covariance: Array) -> Array:
    """An invertible E with E Eᵀ ∝ the covariance, its strongest column first, with norm 1."""
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(
        (vectors * np.sqrt(np.maximum(values / values[-1], 1e-5)))[:, ::-1], np.float32
    )
