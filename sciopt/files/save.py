"""Writing results and measurements, by suffix."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from sciopt.arrays import Array, planes_first
from sciopt.camera.measurement import Measurement
from sciopt.errors import FileError
from sciopt.files import pictures
from sciopt.files.atomic import check_target, written_whole
from sciopt.files.folders import FOLDER_HEADER
from sciopt.files.formats import HDF5, files_of
from sciopt.files.tiffs import TIFFS
from sciopt.files.variables import HEADER, header_text
from sciopt.solving.result import Result

ARCHIVES = (".npz", ".mat", *HDF5)
RESULT_SUFFIXES = (".npy", *ARCHIVES, *TIFFS, ".hdr", ".mp4", ".gif", ".png", "")
LARGEST_MAT = 2**31


def check_result_target(path: Path, inputs: tuple[Path, ...], shape: tuple[int, ...]) -> None:
    """Refuse an output that a cube of this shape cannot go to."""
    check_target(path, inputs, RESULT_SUFFIXES)
    for companion in files_of(path)[1:]:
        check_target(companion, inputs)
    suffix = path.suffix.lower()
    if suffix == ".hdr" and len(shape) == 4:
        raise FileError(f"ENVI cannot hold colour video. Write {path.stem} as .npz, .tif or .mp4.")
    if suffix == ".mat" and 4 * math.prod(shape) >= LARGEST_MAT:
        raise FileError(f"A .mat variable holds at most 2 GB. Write {path.stem} as .h5 or .npy.")
    if not suffix and path.exists():
        names = {file.name for file in path.iterdir()} if path.is_dir() else {path.name}
        frames = {name for name in names if name.endswith(".png") and name[:-4].isdigit()}
        if names and names - frames != {FOLDER_HEADER}:
            raise FileError(
                f"{path} exists, and is not a folder of frames from sciopt. Choose another name."
            )


def result_header(result: Result, **extras: Any) -> str:
    described = {each.name: getattr(result, each.name) for each in fields(result)}
    del described["cube"], described["sources"]
    return header_text("result", **described, **extras)


def save_result(result: Result, path: Path) -> None:
    cube, suffix = result.cube, path.suffix.lower()
    check_result_target(path, result.sources, cube.shape)
    with written_whole(path) as scratch:
        if suffix == ".npy":
            with scratch.open("wb") as stream:
                np.save(stream, cube)
        elif suffix in ARCHIVES:
            _write_archive(
                scratch, {"cube": cube, "wavelengths": result.wavelengths}, result_header(result)
            )
        elif suffix in TIFFS:
            import tifffile

            photometric = "rgb" if cube.ndim == 4 else "minisblack"
            tifffile.imwrite(
                scratch,
                planes_first(cube),
                photometric=photometric,
                metadata={HEADER: result_header(result)},
            )
        elif suffix == ".hdr":
            _write_envi(scratch, result)
        else:
            _write_picture(scratch, result)


def save_measurement(measurement: Measurement, path: Path) -> None:
    check_target(path, measurement.sources, ARCHIVES)
    names = ("kind", "bayer", "swing", "saturation", "noise", "peak", "name")
    camera = {name: getattr(measurement, name) for name in names}
    if measurement.kind == "spectral":
        camera |= {"shifts": measurement.operator.shifts, "axis": measurement.operator.axis}
    arrays = {
        "meas": measurement.y,
        "mask": measurement.mask,
        "truth": measurement.truth,
        "wavelengths": measurement.wavelengths,
        "bad_pixels": measurement.bad_pixels,
    }
    with written_whole(path) as scratch:
        _write_archive(scratch, arrays, header_text("measurement", camera=camera))


def _write_archive(path: Path, optional: Mapping[str, Array | None], header: str) -> None:
    arrays: dict[str, Any] = {name: array for name, array in optional.items() if array is not None}
    if path.suffix.lower() in HDF5:
        import h5py

        with h5py.File(path, "w") as file:
            file.update(arrays)
            file.attrs[HEADER] = header
        return
    if (
        path.suffix.lower() == ".mat"
        and max(array.nbytes for array in arrays.values()) >= LARGEST_MAT
    ):
        raise FileError(f"A .mat variable holds at most 2 GB. Write {path.stem} as .h5 or .npz.")
    arrays[HEADER] = header
    with path.open("wb") as stream:
        if path.suffix.lower() == ".mat":
            from scipy.io import savemat

            savemat(stream, arrays)
        else:
            np.savez(stream, **arrays)


def _write_envi(path: Path, result: Result) -> None:
    from spectral.io import envi

    # Braces and commas are ENVI's own syntax, so our JSON goes in as hexadecimal.
    metadata: dict[str, Any] = {HEADER: result_header(result).encode().hex()}
    if result.wavelengths is not None:
        wavelengths = np.resize(result.wavelengths, result.cube.shape[-1]).tolist()
        metadata |= {"wavelength": wavelengths, "wavelength units": "Nanometers"}
    envi.save_image(str(path), result.cube, metadata=metadata, interleave="bsq", ext=".img")


def _write_picture(path: Path, result: Result) -> None:
    cube, suffix = result.cube, path.suffix.lower()
    white = pictures.white_level(cube, result.peak)
    if suffix == ".png":
        corners = pictures.sheet_corners(cube.shape)
        header = result_header(result, white=white, plane_shape=cube.shape[:2], corners=corners)
        labels = pictures.captions(cube.shape[-1], result.kind, result.wavelengths)
        pictures.write_sheet(path, pictures.as_pixels(cube, white), cube.shape, labels, header)
    elif suffix:
        pictures.write_video(path, pictures.as_pixels(cube, white))
    else:
        depth = np.uint8 if cube.ndim == 4 else np.uint16
        pictures.write_frames(path, pictures.as_pixels(cube, white, depth), cube.shape[-1])
        (path / FOLDER_HEADER).write_text(result_header(result, white=white))
