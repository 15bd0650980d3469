"""From a camera's dark, flat and mask shots to a mask, and to captures corrected the same way."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sciopt.arrays import Array, as_float32
from sciopt.camera.measurement import Measurement, Recording
from sciopt.errors import InputError

# A pixel is dead if it answers the flat field with less than this share of the usual response.
DEAD = 0.1
# A pixel is hot if its dark level is above the usual one by this share of the usual response.
HOT = 0.25


@dataclass(frozen=True, eq=False)
class Calibration:
    """`mask` is the transmission. `dark`, `gain` and `bad_pixels` are sensor images."""

    mask: Array
    dark: Array
    gain: Array
    bad_pixels: Array

    def correct(self, raw: ArrayLike) -> Array:
        """(raw − dark) / gain, for one sensor image or a stack of them."""
        shots = as_float32(raw, "capture")
        _check_size(shots, self.dark, "capture")
        dark, gain = (each[(..., *[None] * (shots.ndim - 2))] for each in (self.dark, self.gain))
        return np.asarray((shots - dark) / gain)

    def measurement(
        self, raw: ArrayLike | Recording, kind: str | None = None, **camera: Any
    ) -> Measurement:
        """A raw capture, corrected and paired with the mask. `saturation` is in raw counts."""
        level = camera.pop("saturation", None)
        bad = self.bad_pixels | np.asarray(camera.pop("bad_pixels", False), bool)

        def corrected(counts: ArrayLike) -> Array:
            y = self.correct(counts)
            # The correction would scatter the clipped pixels, so they are kept together at the top.
            return y if level is None else np.where(np.asarray(counts) >= level, ceiling, y)

        ceiling: Any = level and np.float32(((level - self.dark) / self.gain).max())
        y = (
            Recording(raw.shape, lambda *span: corrected(raw.read(*span)))
            if isinstance(raw, Recording)
            else corrected(raw)
        )
        return Measurement(
            y, self.mask, kind, bad_pixels=bad if bad.any() else None, saturation=ceiling, **camera
        )


def calibrate(
    mask_shots: ArrayLike, *, dark: ArrayLike | None = None, flat: ArrayLike | None = None
) -> Calibration:
    """Build a mask from raw shots: (shots − dark) / (flat − dark).

    `mask_shots` is the mask in even light, (rows, columns) or (rows, columns, planes). `dark` is
    taken with the lens capped, and `flat` in the same light with no mask; stacks of either are
    averaged. A spectral mask that is narrower than the sensor lies at the sensor's first pixel.
    """
    shots = as_float32(mask_shots, "mask")
    if dark is None and flat is None:
        raise InputError("Calibration needs dark shots, flat shots or both.")
    offset, light = (
        None if each is None else _mean_shot(each, role)
        for each, role in ((dark, "dark"), (flat, "flat"))
    )
    if offset is None:
        offset = np.zeros_like(light)
    usual, gain = float(shots.max() - np.median(offset)), np.ones_like(offset)
    if light is not None:
        _check_size(light, offset, "flat")
        usual = float(np.median(light - offset))
    if usual <= 0:
        raise InputError("The dark shots are as bright as the lit ones. Check which is which.")
    if light is not None:
        gain = (light - offset) / usual
    bad = (gain < DEAD) | (offset - np.median(offset) > HOT * usual)
    gain[bad] = 1

    window = (slice(shots.shape[0]), slice(shots.shape[1] if shots.ndim > 1 else 0))
    within = Calibration(shots, offset[window], gain[window], bad[window])
    mask = (within.correct(shots) / usual).clip(0)
    mask[within.bad_pixels] = mask.mean()
    return Calibration(mask, offset, gain, bad)


def _mean_shot(values: ArrayLike, role: str) -> Array:
    shots = as_float32(values, f"{role} shot")
    if shots.ndim not in (2, 3):
        raise InputError(
            f"The {role} shots must be (rows, columns) or (rows, columns, count), not "
            f"{shots.shape}."
        )
    return np.asarray(np.atleast_3d(shots).mean(2))


def _check_size(shots: Array, dark: Array, role: str) -> None:
    if shots.shape[:2] != dark.shape:
        raise InputError(
            f"The {role} is {shots.shape}, but the calibration shots are {dark.shape}. Take them "
            "all at the sensor's size."
        )
