"""A capture: its snapshots, its mask and what is known about the camera."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sciopt.arrays import (
    Array,
    as_float32,
    as_numeric,
    fingerprint,
    frozen,
    planes_last,
    require_memory,
)
from sciopt.camera import geometry
from sciopt.camera.bayer import check_pattern, mosaic, moved_pattern
from sciopt.camera.operator import Operator
from sciopt.camera.spectra import as_wavelengths
from sciopt.errors import InputError

# A recording on disk is read in blocks of about this many pixels.
BLOCK_PIXELS = 2**23


@dataclass(frozen=True)
class Recording:
    """Snapshots that stay on disk. `read(start, stop)` gives (rows, columns, stop − start)."""

    shape: tuple[int, ...]
    read: Callable[[int, int], Array]


class Measurement:
    """One or more coded snapshots and the mask that made them. Inputs are copied.

    Video: `y` is (H, W) or (H, W, N) and `mask` is (H, W, B), of which `frames` takes the first
    few. `bayer` names a colour sensor's pattern. `swing` says that the mask runs backwards in every
    second snapshot.

    Spectral: `y` is (H, W + step·(B − 1)) and `mask` is (H, W), (H, W, B), or already shifted to
    `y`'s size. Give `step` (negative for the other direction), `bands`, `wavelengths` in nm, or
    uneven `shifts`. `axis=0` disperses along rows.

    Sensor pixels that are True in `bad_pixels`, or read `saturation` or more, are left out. `noise`
    is the deviation of `y`, estimated when not given. `truth` is the scene in `y`'s units, and
    `peak` its full scale.

    >>> mask = np.ones((16, 16))
    >>> Measurement(np.ones((16, 22)), mask, kind="spectral", step=2).planes
    4
    """

    def __init__(
        self,
        y: ArrayLike | Recording,
        mask: ArrayLike,
        kind: str | None = None,
        *,
        frames: int | None = None,
        bayer: str | None = None,
        swing: bool = False,
        step: int | None = None,
        bands: int | None = None,
        wavelengths: ArrayLike | None = None,
        shifts: Sequence[int] | None = None,
        axis: int = 1,
        bad_pixels: ArrayLike | None = None,
        saturation: float | None = None,
        noise: float | None = None,
        truth: ArrayLike | None = None,
        peak: float | None = None,
        name: str = "",
    ) -> None:
        self._y = y if isinstance(y, Recording) else frozen(as_float32(y, "snapshot"))
        mask = _checked_mask(mask)
        if len(self._y.shape) not in (2, 3):
            raise InputError(
                f"Snapshots are (rows, columns) or (rows, columns, count), not {self._y.shape}. "
                "A colour camera's snapshots must be its raw mosaic."
            )
        sensor = self._y.shape[:2]
        dispersed = any(hint is not None for hint in (step, bands, wavelengths, shifts))
        self.kind = kind or ("spectral" if dispersed or mask.ndim == 2 else "video")
        geometry.check_kind(self.kind)
        self.wavelengths = None if wavelengths is None else as_wavelengths(wavelengths, bands)
        if self.kind == "video":
            if dispersed:
                raise InputError("step, bands, wavelengths and shifts need kind='spectral'.")
            self.operator = geometry.video_operator(sensor, mask, frames)
        else:
            if frames is not None or bayer or swing:
                raise InputError("frames, bayer and swing need kind='video'.")
            bands = bands if self.wavelengths is None else len(self.wavelengths)
            self.operator = geometry.spectral_operator(sensor, mask, step, bands, shifts, axis)
        if self.operator.peak <= 0:
            raise InputError("The mask is all zero, so no light gets through. Check the mask.")
        self.bayer = None if bayer is None else check_pattern(bayer)
        if bayer and min(sensor) < 4:
            raise InputError(f"A Bayer snapshot needs at least 4×4 pixels, not {sensor}.")
        self.swing = bool(swing)
        self.bad_pixels = None if bad_pixels is None else _checked_flags(bad_pixels, sensor)
        self.saturation = _checked_level(saturation, "saturation")
        self.noise = _checked_level(noise, "noise", may_be_zero=True)
        self.truth = None if truth is None else self.checked_truth(truth)
        self.peak = _checked_level(peak, "peak")
        self.name = name
        #: The starting cube, which only the measurement handed to a solver has.
        self.init: Array | None = None
        #: The snapshot that this strip of a spectral one was cut from, for the solver to look at.
        self.whole: Measurement | None = None
        #: The files that this was read from, which are never written over.
        self.sources: tuple[Path, ...] = ()

    @property
    def y(self) -> Array:
        """The snapshots, as float32. This reads all of a recording that is still on disk."""
        if isinstance(self._y, Recording):
            require_memory(self._y.shape, "The recording", "Decode it with sciopt.stream.")
            self._y = frozen(as_float32(self._y.read(0, self.count), "recording"))
        return self._y

    @property
    def mask(self) -> Array:
        """(rows, columns, planes), or (rows, columns) where all bands share one mask."""
        codes = self.operator.codes
        return codes[0] if len(codes) == 1 and self.kind == "spectral" else planes_last(codes)

    @property
    def planes(self) -> int:
        """Frames or bands in one snapshot."""
        return self.operator.planes

    @property
    def count(self) -> int:
        """The number of snapshots."""
        return (*self._y.shape, 1)[2]

    @property
    def cube_shape(self) -> tuple[int, ...]:
        """The shape of the whole reconstruction."""
        colour = (3,) if self.bayer else ()
        return (*self.operator.cube_shape[:2], *colour, self.count * self.planes)

    def snapshot(self, index: int) -> Measurement:
        """One snapshot as a measurement of its own, with its part of the truth."""
        if not 0 <= index < self.count:
            raise InputError(f"There is no snapshot {index}: they run from 0 to {self.count - 1}.")
        return next(self.snapshots(index, index + 1))

    def snapshots(self, start: int = 0, stop: int | None = None) -> Iterator[Measurement]:
        """Each snapshot in turn. A recording on disk is read a block at a time."""
        stop = self.count if stop is None else min(stop, self.count)
        operators = [self.operator] * 2
        if self.swing:
            operators[1] = Operator(self.operator.codes[::-1], self.operator.shifts)
        block = max(1, BLOCK_PIXELS // self.operator.codes[0].size)
        for first in range(start, stop, block):
            last = min(first + block, stop)
            if isinstance(self._y, Recording):
                stack = as_float32(self._y.read(first, last), f"recording from snapshot {first}")
            else:
                stack = np.atleast_3d(self._y)[..., first:last]
            for index in range(first, last):
                truth = self.truth
                if truth is not None:
                    truth = truth[..., index * self.planes : (index + 1) * self.planes]
                yield self.altered(
                    y=stack[..., index - first],
                    operator=operators[index % 2],
                    swing=False,
                    truth=truth if truth is not None and truth.size else None,
                )

    def predict(self, scene: Array) -> Array:
        """The noiseless snapshots, (rows, columns, count), that this camera takes of a scene."""
        raw = mosaic(scene, self.bayer) if self.bayer and scene.ndim == 4 else scene
        cubes = np.split(raw, raw.shape[2] // self.planes, axis=2)
        if self.swing:
            cubes[1::2] = [cube[..., ::-1] for cube in cubes[1::2]]
        return planes_last(np.stack([self.operator.forward(cube) for cube in cubes]))

    def crop(self, rows: slice = slice(None), columns: slice = slice(None)) -> Measurement:
        """The measurement of a region of the scene, such as `crop(slice(0, 64), slice(32, 96))`.

        Along the dispersion, light from outside the region lands on the same sensor pixels. So
        those pixels are left out, and the region's ends are poorly seen: leave a margin of the
        whole dispersion there.
        """
        whole = self.operator
        region = tuple(map(_checked_span, (rows, columns), whole.cube_shape))
        operator = Operator(whole.codes[:, region[0], region[1]], whole.shifts, whole.axis)
        window = tuple(
            slice(span.start, span.start + length)
            for span, length in zip(region, operator.sensor_shape, strict=True)
        )
        bad = None if self.bad_pixels is None else self.bad_pixels[window]
        if any(whole.shifts) and operator.cube_shape[whole.axis] < whole.cube_shape[whole.axis]:
            outside = np.ones(whole.cube_shape, np.float32)
            outside[region] = 0
            bad = (whole.forward(outside)[window] > 0) | (False if bad is None else bad)
            if bad.all():
                raise InputError(
                    f"The region is too narrow: it must span over {max(whole.shifts)} pixels along "
                    "the dispersion."
                )
        source = self._y
        y: Array | Recording
        if isinstance(source, Recording):
            shape = (*operator.sensor_shape, self.count)
            y = Recording(shape, lambda start, stop: source.read(start, stop)[window])
        else:
            y = source[window]
        return self.altered(
            y=y,
            operator=operator,
            bad_pixels=bad,
            bayer=self.bayer and moved_pattern(self.bayer, region[0].start, region[1].start),
            truth=None if self.truth is None else self.truth[region],
            init=None if self.init is None else self.init[region],
        )

    def altered(self, y: Array | Recording | None = None, **fields: Any) -> Measurement:
        """A copy with some attributes replaced, unchecked. Arrays are shared."""
        other = copy.copy(self)
        vars(other).update(fields)
        if y is not None:
            other._y = y if isinstance(y, Recording) else frozen(np.asarray(y, np.float32))
        return other

    def camera_stamp(self) -> str:
        """A hash of all that a reconstruction depends on, but for the snapshots."""
        operator = self.operator
        sensor = (self.bayer, self.swing, self.bad_pixels, self.saturation, self.noise)
        return fingerprint(
            operator.codes, operator.shifts, operator.axis, self.wavelengths, *sensor
        )

    def save(self, path: str | Path) -> None:
        """Write a `.npz`, `.mat` or `.h5` file from which `load` gives this measurement back."""
        from sciopt.files.save import save_measurement

        save_measurement(self, Path(path))

    def __repr__(self) -> str:
        return f"<Measurement: {self.kind}, snapshots {self._y.shape}, cube {self.cube_shape}>"

    def checked_truth(self, values: ArrayLike) -> Array:
        """A float32 copy of a scene that covers the first snapshots, or all of them."""
        truth, shape = as_float32(values, "truth"), self.cube_shape
        if truth.shape[:-1] not in (shape[:-1], shape[:2]) or truth.shape[-1] % self.planes:
            raise InputError(
                f"The truth is {truth.shape}, but these snapshots show a scene of {shape}, "
                f"{self.planes} planes each. Check the truth, and the frames or bands."
            )
        return frozen(truth[..., : shape[-1]])


def _checked_mask(values: ArrayLike) -> Array:
    mask = as_float32(values, "mask")
    if mask.ndim not in (2, 3):
        raise InputError(f"A mask is (rows, columns) or (rows, columns, planes), not {mask.shape}.")
    # Subtracting a dark frame leaves small negative values; a ±1 code is another kind of camera.
    if mask.min() < -0.25 * abs(mask.max()):
        raise InputError(
            f"The mask goes down to {mask.min():g}, but a mask is a transmission. Give the values "
            "that the light saw, from 0 upwards."
        )
    return mask


def _checked_flags(values: ArrayLike, sensor: tuple[int, ...]) -> Array:
    flags = as_numeric(values, "map of bad pixels").astype(bool)
    if flags.shape != sensor or flags.all():
        raise InputError(
            f"bad_pixels must be a {sensor} map that is True at the bad pixels only. This one is "
            f"{flags.shape}, with {np.count_nonzero(flags)} True."
        )
    return frozen(flags)


def _checked_level(value: float | None, name: str, may_be_zero: bool = False) -> float | None:
    if value is not None and not (0 < value < np.inf or (may_be_zero and value == 0)):
        raise InputError(f"{name} must be a positive number, not {value}.")
    return None if value is None else float(value)


def _checked_span(span: slice, length: int) -> slice:
    start, stop, stride = span.indices(length)
    if stride != 1 or start >= stop or (span.stop or 0) > length:
        raise InputError(f"The region {span.start}:{span.stop} must lie within 0:{length}.")
    return slice(start, stop)
