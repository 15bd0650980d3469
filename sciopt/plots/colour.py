"""From spectra to the colours of a screen."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from sciopt.arrays import Array, as_float32
from sciopt.camera.spectra import as_wavelengths
from sciopt.errors import InputError
from sciopt.files.pictures import white_level
from sciopt.solving.result import Result

# The CIE 1931 observer as sums of two-sided Gaussians (Wyman, Sloan and Shirley, JCGT 2013):
# height, centre in nm, and the widths below and above the centre.
OBSERVER = (
    ((1.056, 599.8, 37.9, 31.0), (0.362, 442.0, 16.0, 26.7), (-0.065, 501.1, 20.4, 26.2)),
    ((0.821, 568.8, 46.9, 40.5), (0.286, 530.9, 16.3, 31.1)),
    ((1.217, 437.0, 11.8, 36.0), (0.681, 459.0, 26.0, 13.8)),
)
VISIBLE = (380, 750)


def to_srgb(
    cube: Result | ArrayLike, wavelengths: ArrayLike | None = None, white: float | None = None
) -> Array:
    """A spectral cube as a (rows, columns, 3) picture in 0..1.

    A flat spectrum comes out grey, and white at the level `white` (by default, near the brightest).
    """
    wavelengths = getattr(cube, "wavelengths", None) if wavelengths is None else wavelengths
    if wavelengths is None:
        raise InputError("Colour needs the bands' wavelengths. Give wavelengths=, in nm.")
    values = as_float32(cube, "cube")
    nanometres = as_wavelengths(wavelengths, values.shape[-1])
    if not has_colour(nanometres):
        raise InputError(
            "Colour needs bands that reach from blue (under 480 nm) to red (over 600 nm)."
        )
    weights = _linear_rgb(nanometres) * np.abs(np.gradient(nanometres))[:, None]
    linear = values @ (weights / weights.sum(0)).astype(np.float32)
    linear = (linear / (white or white_level(linear))).clip(0, 1)
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055).clip(
        0, 1
    )


def has_colour(wavelengths: Array | None) -> bool:
    if wavelengths is None:
        return False
    visible = wavelengths[(wavelengths > VISIBLE[0]) & (wavelengths < VISIBLE[1])]
    return len(visible) >= 3 and visible.min() < 480 and visible.max() > 600


def tint(wavelength: float) -> Array:
    """The brightest screen colour of a wavelength; white outside the visible."""
    if not VISIBLE[0] <= wavelength <= VISIBLE[1]:
        return np.ones(3)
    rgb = _linear_rgb(np.clip([wavelength], 420, 645))[0].clip(0)
    return np.asarray((rgb / rgb.max()) ** (1 / 2.2))


def _linear_rgb(wavelengths: Array) -> Array:
    from skimage.color.colorconv import rgb_from_xyz

    xyz = [
        sum(
            height
            * np.exp(
                -0.5 * ((wavelengths - centre) / np.where(wavelengths < centre, below, above)) ** 2
            )
            for height, centre, below, above in lobes
        )
        for lobes in OBSERVER
    ]
    return np.asarray((rgb_from_xyz @ np.array(xyz)).T)
