"""From the shapes and hints that a user has to the operator. Nothing is guessed or cropped."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from numbers import Real

import numpy as np

from sciopt.arrays import Array, planes_first, require_memory
from sciopt.camera.operator import Operator
from sciopt.errors import InputError

log = logging.getLogger("sciopt")

KINDS = ("video", "spectral")


def whole_number(value: object, name: str, least: int | None = None) -> int:
    if not isinstance(value, Real) or not float(value).is_integer():
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    number = int(float(value))
    if least is not None and number < least:
        raise InputError(f"{name} must be at least {least}, not {number}.")
    return number


def check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise InputError(f"Unknown kind {kind!r}. Use 'video' (CACTI) or 'spectral' (CASSI).")


def check_axis(axis: int) -> None:
    if axis not in (0, 1):
        raise InputError(f"axis is 1 for dispersion along columns or 0 along rows, not {axis!r}.")


def even_shifts(step: int, bands: int) -> tuple[int, ...]:
    """Each band's offset on the sensor. A negative step puts the last band first."""
    step = whole_number(step, "step")
    return anchored([step * band for band in range(bands)])


def anchored(shifts: Sequence[int]) -> tuple[int, ...]:
    """The same shifts, with the least at 0."""
    whole = [whole_number(shift, "Each shift") for shift in np.ravel(shifts).tolist()]
    if not whole:
        raise InputError("shifts is empty. Give one shift for each band.")
    return tuple(shift - min(whole) for shift in whole)


def video_operator(sensor: tuple[int, ...], mask: Array, frames: int | None) -> Operator:
    if mask.ndim != 3:
        raise InputError(
            f"A video mask is (rows, columns, frames), but this one is {mask.shape}. "
            "For a CASSI capture, use kind='spectral' and give step or bands."
        )
    if mask.shape[:2] != sensor:
        raise _misfit(sensor, mask, f"{(*sensor, 'frames')}".replace("'", ""))
    if frames is not None and whole_number(frames, "frames", 1) > mask.shape[2]:
        raise InputError(f"frames is {frames}, but the mask has only {mask.shape[2]} planes.")
    codes = planes_first(mask)[: frames and int(frames)]
    return Operator(codes, (0,) * len(codes))


def spectral_operator(
    sensor: tuple[int, ...],
    mask: Array,
    step: int | None,
    bands: int | None,
    shifts: Sequence[int] | None,
    axis: int,
) -> Operator:
    check_axis(axis)
    codes = planes_first(mask) if mask.ndim == 3 else mask[None]
    shifts = None if shifts is None else anchored(shifts)
    bands = _band_count(
        None if bands is None else whole_number(bands, "bands", 1), shifts, len(codes)
    )
    step = None if step is None else whole_number(step, "step")
    if shifts is None and step is not None and bands is not None:
        require_memory((*mask.shape[:2], bands), f"A cube of {bands} bands")
        shifts = even_shifts(step, bands)
    elif shifts is not None and step is not None and shifts != even_shifts(step, len(shifts)):
        raise InputError("step and shifts disagree. Give only one of them.")
    if len(codes) > 1 and mask.shape[:2] == sensor:
        return _from_shifted(codes, shifts, axis)

    across, spare = 1 - axis, sensor[axis] - mask.shape[axis]
    if mask.shape[across] != sensor[across] or spare < 0:
        expected = [sensor[across]] * 2
        if shifts is not None:
            expected[axis] = sensor[axis] - max(shifts)
        raise _misfit(sensor, mask, str(tuple(expected)))
    if shifts is None:
        shifts = _shifts_that_fill(spare, step, bands)
    if max(shifts) != spare:
        raise InputError(
            f"{len(shifts)} bands shifted by up to {max(shifts)} pixels through a mask of "
            f"{mask.shape[:2]} give a snapshot of {Operator(codes, shifts, axis).sensor_shape}, "
            f"but this one is {sensor}. {_choices(spare)}"
        )
    return Operator(codes, shifts, axis)


def _band_count(bands: int | None, shifts: tuple[int, ...] | None, masks: int) -> int | None:
    counts = {"bands or wavelengths": bands, "shifts": shifts and len(shifts)}
    counts["mask planes"] = masks if masks > 1 else None
    stated = {source: count for source, count in counts.items() if isinstance(count, int)}
    if len(set(stated.values())) > 1:
        listed = " and ".join(f"{count} {source}" for source, count in stated.items())
        raise InputError(f"The band counts disagree: {listed}. Make them equal.")
    return next(iter(stated.values()), None)


def _shifts_that_fill(spare: int, step: int | None, bands: int | None) -> tuple[int, ...]:
    if step is None and bands is None:
        raise InputError(f"A spectral capture needs step, bands or wavelengths. {_choices(spare)}")
    if step and spare % step == 0:
        return even_shifts(step, spare // abs(step) + 1)
    if bands and (spare or bands == 1) and spare % max(bands - 1, 1) == 0:
        return even_shifts(spare // max(bands - 1, 1), bands)
    given = f"{bands} bands" if bands else f"step {step}"
    raise InputError(f"The snapshot and the mask do not fit {given}. {_choices(spare)}")


def _choices(spare: int) -> str:
    if spare == 0:
        return "The snapshot is no wider than the mask: check the mask, the kind and the axis."
    fits = [
        f"{spare // step + 1} bands at step {step}"
        for step in range(1, spare + 1)
        if spare % step == 0
    ]
    return f"The snapshot's {spare} spare pixels fit {', '.join(fits)}."


def _from_shifted(codes: Array, shifts: tuple[int, ...] | None, axis: int) -> Operator:
    """Masks stored at their place on the sensor. Empty margins, if they have them, are cut off."""
    bands, length = len(codes), codes.shape[axis + 1]
    lit = np.asarray(codes.any(axis=2 - axis))
    steps = range((length - 1) // (bands - 1), 0, -1)
    candidates = [even_shifts(sign * step, bands) for step in steps for sign in (1, -1)]
    for candidate in candidates if shifts is None else [shifts]:
        width = length - max(candidate)
        offsets = np.arange(length) - np.array(candidate)[:, None]
        if width > 0 and not lit[(offsets < 0) | (offsets >= width)].any():
            cut = [
                code.take(range(s, s + width), axis)
                for code, s in zip(codes, candidate, strict=True)
            ]
            operator = Operator(np.stack(cut), candidate, axis)
            break
    else:
        operator = Operator(codes, (0,) * bands, axis)
    log.info(
        "The mask is stored shifted, and is used as given: the cube is %s.", operator.cube_shape
    )
    return operator


def _misfit(sensor: tuple[int, ...], mask: Array, expected: str) -> InputError:
    return InputError(
        f"The snapshot is {sensor} and the mask is {mask.shape}, but that snapshot needs a mask of "
        f"{expected}. Use the mask of this capture, with axes in the order (rows, columns, planes)."
    )
