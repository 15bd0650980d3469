"""What a sensor does to the light: shot noise, read noise and quantisation."""

from __future__ import annotations

import numpy as np

from sciopt.arrays import Array
from sciopt.errors import InputError


def expose(
    light: Array,
    random: np.random.Generator,
    *,
    photons: float | None = None,
    read_noise: float = 0.0,
    bits: int | None = None,
) -> Array:
    """The sensor's reading of `light`, in the same units. Full scale is the brightest pixel.

    `photons` is the count at full scale (2048 is the field's "11-bit shot noise"), `read_noise` a
    Gaussian's deviation as a share of full scale, and `bits` the depth of the converter.
    """
    if photons is not None and not 0 < photons < 1e15:
        raise InputError(f"photons is the count at full scale, such as 2048, not {photons}.")
    if not 0 <= read_noise < np.inf:
        raise InputError(f"read_noise is a share of full scale, such as 0.01, not {read_noise}.")
    if bits is not None and not 1 <= bits <= 32:
        raise InputError(f"bits must lie between 1 and 32, not {bits}.")
    full_scale = float(light.max())
    if full_scale <= 0 or (photons is None and not read_noise and bits is None):
        return light
    reading = light / full_scale
    if photons is not None:
        reading = random.poisson(reading.clip(0) * photons) / photons
    if read_noise:
        reading = reading + random.normal(0, read_noise, light.shape)
    if bits is not None:
        reading = np.round(reading.clip(0, 1) * (2**bits - 1)) / (2**bits - 1)
    return np.asarray(reading * full_scale, np.float32)
