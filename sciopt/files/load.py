"""`load`: from a camera's files to a measurement."""

from __future__ import annotations

import logging
import math
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sciopt.arrays import Array, as_float32, as_numeric, frozen, nominal_peak
from sciopt.camera.bayer import PATTERNS
from sciopt.camera.calibration import calibrate
from sciopt.camera.measurement import BLOCK_PIXELS, Measurement, Recording
from sciopt.errors import FileError, InputError
from sciopt.files import names
from sciopt.files.formats import files_of, open_file
from sciopt.files.scenes import stored_wavelengths, to_grey
from sciopt.files.variables import Contents, Variable, own_name

log = logging.getLogger("sciopt")

Source = ArrayLike | str | Path
PLANES_TO_END = (1, 2, 0)
# A recording that stays on disk does not bring in a truth of more voxels than this.
LARGEST_TRUTH = 2**25


def load(
    path: str | Path,
    mask: Source | None = None,
    *,
    truth: Source | None = None,
    dark: Source | None = None,
    flat: Source | None = None,
    crop: tuple[slice, slice] | None = None,
    y_name: str | None = None,
    mask_name: str | None = None,
    truth_name: str | None = None,
    **camera: Any,
) -> Measurement:
    """Read the snapshots in `path`, with the mask, truth and wavelengths if they are there too.

    `mask` and `truth` are other files, or arrays. The `*_name`s pick variables whose names are
    unusual. With `dark` or `flat` shots, the mask and the snapshots are raw and go through
    `calibrate`. `crop` is a region of the scene. All else (`kind`, `step`, `bands`, `bayer` and so
    on) goes to `Measurement`. Truth on another scale than the snapshots is brought to theirs. A
    long recording stays on disk until it is needed.
    """
    contents = open_file(Path(path))
    if contents.header.get("content") == "result":
        raise FileError(
            f"{path} is a result, not a capture. Open it with load_result or `sciopt show`."
        )
    others = (*names.MASK, *names.SCENE, *names.ESTIMATE)
    y_name = contents.require("snapshot", names.SNAPSHOT, y_name, others)
    camera = _stored_camera(
        contents, {key: value for key, value in camera.items() if value is not None}
    )
    if own_name(y_name) == "meas_bayer" and "bayer" not in camera:
        raise FileError(
            f"{path} holds Bayer snapshots, but not their pattern. Give bayer= (--bayer): one of "
            f"{', '.join(PATTERNS)}."
        )
    sources = [
        contents.path,
        *(Path(each) for each in (mask, truth, dark, flat) if isinstance(each, str | Path)),
    ]

    if mask is None and not contents.find("mask", names.MASK, mask_name):
        raise contents.unclear("mask", "has no mask; give its file with mask= (--mask)")
    if mask is None or isinstance(mask, str | Path):
        holder = contents if mask is None else open_file(Path(mask))
        mask_name = _mask_name(holder, mask_name)
        mask = holder.read(mask_name)
        if own_name(mask_name) == "mask_3d_shift":
            camera.setdefault("kind", "spectral")
    stored, mask = _with_planes_last(contents.variables[y_name], as_numeric(mask, "mask"), camera)
    y = _snapshots(replace(contents, variables={y_name: stored}), y_name)

    if isinstance(truth, str | Path):
        holder = open_file(Path(truth))
        taken = (*names.SNAPSHOT, *names.MASK, "pred", "res", "recon")
        truth = holder.read(holder.require("truth", names.SCENE, truth_name, taken))
    elif truth is None and (truth_name := contents.find("truth", names.TRUTH, truth_name)):
        if (
            isinstance(y, Recording)
            and math.prod(contents.variables[truth_name].shape) > LARGEST_TRUTH
        ):
            log.warning("The truth in %s is too long to hold, and is left on disk.", path)
        elif truth_name != y_name:
            truth = contents.read(truth_name)

    try:
        if dark is None and flat is None:
            measurement = Measurement(y, mask, **camera)
        else:
            calibration = calibrate(mask, dark=_shots(dark, "dark"), flat=_shots(flat, "flat"))
            measurement = calibration.measurement(y, **camera)
        if truth is not None:
            own_scale = "peak" in contents.header.get("camera", ())
            measurement = _with_truth(measurement, as_numeric(truth, "truth"), camera, own_scale)
        measurement = measurement.crop(*crop) if crop else measurement
    except InputError as error:
        raise InputError(f"{' with '.join(map(str, sources))}: {error}") from error
    return measurement.altered(sources=sum(map(files_of, sources), ()))


def holds_snapshots(path: Path) -> bool:
    """Whether a file is a capture by its variables' names, and not a scene or a result."""
    return any(own_name(name) in names.SNAPSHOT for name in open_file(path).variables)


def _shots(source: Source | None, role: str) -> ArrayLike | None:
    if not isinstance(source, str | Path):
        return source
    contents = open_file(Path(source))
    return contents.read(contents.require(role, [role], None))


def read_mask(path: Path) -> Array:
    contents = open_file(path)
    return contents.read(_mask_name(contents, None))


def _mask_name(contents: Contents, chosen: str | None) -> str:
    return contents.require("mask", names.MASK, chosen, (*names.SNAPSHOT, *names.SCENE))


def _stored_camera(contents: Contents, given: dict[str, Any]) -> dict[str, Any]:
    """What the file says about the camera, under what the caller says."""
    camera = {"name": contents.path.stem, **contents.header.get("camera", {})}
    if given.keys() & {"step", "bands"}:
        camera.pop("shifts", None)
    if "wavelengths" not in given and given.get("kind") != "video":
        camera["wavelengths"] = stored_wavelengths(contents)
    if "bad_pixels" in contents.variables:
        camera["bad_pixels"] = contents.read("bad_pixels")
    return camera | given


def _with_planes_last(y: Variable, mask: Array, camera: dict[str, Any]) -> tuple[Variable, Array]:
    """Python programs often store planes first. Reorder where only that makes the shapes fit."""
    ys = [y, *([y.transposed(PLANES_TO_END)] if len(y.shape) == 3 else [])]
    masks = [mask, *([mask.transpose(PLANES_TO_END)] if mask.ndim == 3 else [])]
    axis = int(camera.get("axis") != 0)
    dispersed = any(
        camera.get(hint) is not None for hint in ("step", "bands", "wavelengths", "shifts")
    )
    # tifffile makes a page of each row of a (rows, columns, planes) array.
    by_rows = [(y, mask.transpose(2, 0, 1))] if mask.ndim == 3 else []
    pairs = [*product(ys, masks), *by_rows] if min(len(y.shape), mask.ndim) >= 2 else []
    for each_y, each_mask in pairs:
        spare = np.subtract(each_y.shape[:2], each_mask.shape[:2])
        if spare[1 - axis] == 0 and (
            spare[axis] >= 0 if dispersed or mask.ndim == 2 else spare[axis] == 0
        ):
            return each_y, each_mask
    return y, mask


def _snapshots(contents: Contents, name: str) -> Array | Recording:
    variable = contents.variables[name]
    part = variable.part
    if part is None or len(variable.shape) != 3 or math.prod(variable.shape) <= BLOCK_PIXELS:
        return contents.read(name)
    return Recording(variable.shape, lambda start, stop: part(np.s_[:, :, start:stop]))


def _with_truth(
    measurement: Measurement, stored: Array, camera: dict[str, Any], own_scale: bool
) -> Measurement:
    peak = measurement.peak or nominal_peak(stored)
    truth = as_float32(stored, "truth")
    if truth.ndim == 4 and truth.shape[2] == 3 and not measurement.bayer:
        truth = to_grey(truth)
    if truth.ndim == 3 and truth.shape[:2] != measurement.cube_shape[:2]:
        truth = _reshaped(measurement, truth)
    if measurement.kind == "video" and "frames" not in camera:
        measurement = _with_frames_in_use(measurement, truth)
    truth = measurement.checked_truth(truth)
    gain = 1.0 if own_scale else _gain(measurement, truth)[0]
    if abs(gain - 1) > 0.02:
        truth, peak = frozen(truth * np.float32(gain)), peak * gain
        log.warning("The truth is on another scale: times %.6g, it peaks at %.6g.", gain, peak)
    return measurement.altered(truth=truth, peak=peak)


def _reshaped(measurement: Measurement, truth: Array) -> Array:
    """A truth that was stored with planes first, or shifted like its mask."""
    operator = measurement.operator
    if truth.shape[1:] == operator.cube_shape[:2]:
        return truth.transpose(PLANES_TO_END)
    if truth.shape == (*operator.sensor_shape, operator.planes):
        return np.stack([truth[(*operator.footprint(b), b)] for b in range(operator.planes)], -1)
    return truth


def _with_frames_in_use(measurement: Measurement, truth: Array) -> Measurement:
    """One long mask may serve several frame counts. The truth shows which made the snapshots."""
    frames, left = divmod(truth.shape[-1], measurement.count)
    if left or not 0 < frames < measurement.planes or truth.shape[:2] != measurement.cube_shape[:2]:
        return measurement
    whole = measurement.operator
    short = measurement.altered(
        operator=replace(whole, codes=whole.codes[:frames], shifts=(0,) * frames)
    )
    if _gain(short, truth)[1] > 0.05:
        return measurement
    log.warning("The snapshots were made with the first %d planes of the mask.", frames)
    return short


def _gain(measurement: Measurement, truth: Array) -> tuple[float, float]:
    """The snapshots' scale over the truth's, and the relative misfit that is left."""
    light = measurement.predict(truth)
    y = np.stack([each.y for each in measurement.snapshots(0, light.shape[2])], -1)
    if light.sum() <= 0 or y.sum() <= 0:
        return 1.0, math.inf
    # The brightest pixels may be clipped, which is no change of scale.
    usable = (y < y.max()) | (y == y.min())
    gain = (
        float(y[usable].sum(dtype=np.float64) / max(light[usable].sum(dtype=np.float64), 1e-30))
        or 1.0
    )
    return gain, float(np.linalg.norm(y - gain * light) / np.linalg.norm(y))
