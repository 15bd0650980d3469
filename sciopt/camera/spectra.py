"""Wavelengths, and moving a cube to other bands."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from sciopt.arrays import Array, as_float32, as_numeric, frozen
from sciopt.errors import InputError


def as_wavelengths(values: ArrayLike, bands: int | None = None) -> Array:
    """A read-only vector in nm, with one entry for each of `bands` if that is given."""
    wavelengths = as_numeric(values, "list of wavelengths").astype(np.float64).ravel()
    if not (np.isfinite(wavelengths) & (wavelengths > 0)).all():
        raise InputError("Wavelengths must be positive numbers, in nm.")
    if bands is not None and bands != len(wavelengths):
        raise InputError(
            f"There are {bands} bands but {len(wavelengths)} wavelengths. Give one for each band."
        )
    return frozen(wavelengths)


def interpolation(source: Array, target: Array) -> Array:
    """The (target, source) matrix that interpolates linearly between wavelengths."""
    order = np.argsort(source)
    columns = [np.interp(target, source[order], unit[order]) for unit in np.eye(len(source))]
    return np.stack(columns, axis=1).astype(np.float32)


def resample(cube: ArrayLike, wavelengths: ArrayLike, target: ArrayLike) -> Array:
    """The cube at the `target` wavelengths, by linear interpolation. It never extrapolates."""
    cube = as_float32(cube, "cube")
    source, target = as_wavelengths(wavelengths, cube.shape[-1]), as_wavelengths(target)
    if target.min() < source.min() or target.max() > source.max():
        raise InputError(
            f"The cube covers {source.min():g} to {source.max():g} nm, so it cannot give "
            f"{target.min():g} to {target.max():g} nm. Choose bands inside its range."
        )
    return np.asarray(np.tensordot(cube, interpolation(source, target), (-1, 1)))


def cosine_basis(planes: int) -> Array:
    """The orthonormal DCT along the planes. Column k has k half-waves."""
    phases = np.outer(np.arange(planes) + 0.5, np.arange(planes)) * (np.pi / planes)
    basis = np.cos(phases)
    return np.asarray(basis / np.linalg.norm(basis, axis=0), np.float32)


def smooth_basis(planes: int, decay: float = 1.1) -> Array:
    """E, where x = E·a with white a gives natural spectra: DCT column k times (1 + k)^−decay."""
    return np.asarray(cosine_basis(planes) * (1.0 + np.arange(planes)) ** -decay, np.float32)
