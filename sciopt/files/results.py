"""Opening a saved reconstruction."""

from __future__ import annotations

from dataclasses import fields
from pathlib import Path

import numpy as np

from sciopt.arrays import as_float32
from sciopt.camera.spectra import as_wavelengths
from sciopt.errors import FileError
from sciopt.files import names
from sciopt.files.formats import files_of, open_file
from sciopt.files.images import VIDEOS
from sciopt.files.scenes import stored_wavelengths
from sciopt.files.variables import own_name
from sciopt.solving.result import Result


def load_result(
    path: str | Path, cube_name: str | None = None, *, scene: int | None = None
) -> Result:
    """Open what `Result.save` wrote, or another program's cube.

    `scene` picks one from a `pred` of (scenes, rows, columns, bands). Videos come back in 0..1.
    """
    path = Path(path)
    contents = open_file(path)
    header = contents.header
    name = contents.require("cube", names.ESTIMATE, cube_name, (*names.SNAPSHOT, *names.MASK))
    stored = contents.read(name)
    if own_name(name) == "pred":
        stored = stored if stored.ndim == 4 else stored[None]
        if scene not in range(len(stored)) and (scene is not None or len(stored) > 1):
            raise FileError(f"{path} holds {len(stored)} scenes. Pick one with scene=, from 0.")
        stored = stored[scene or 0]
    cube = np.atleast_3d(as_float32(stored, f"cube in {path}"))
    if cube.shape[2:-1] not in ((), (3,)):
        raise FileError(
            f"{name} in {path} is {cube.shape}. A cube is (rows, columns, planes), or (rows, "
            "columns, 3, frames)."
        )
    if "white" in header or path.suffix.lower() in VIDEOS:
        cube *= header.get("white", 1) / np.iinfo(stored.dtype).max
    wavelengths = header["wavelengths"] if "wavelengths" in header else stored_wavelengths(contents)
    described = {each.name: header[each.name] for each in fields(Result) if each.name in header}
    described.setdefault("kind", "video" if wavelengths is None else "spectral")
    described |= {
        "history": tuple(header.get("history", ())),
        "tiles": tuple(map(tuple, header.get("tiles", ()))),
        "wavelengths": None
        if wavelengths is None
        else as_wavelengths(wavelengths, header.get("planes") or cube.shape[-1]),
    }
    return Result(cube, **described, sources=files_of(path))
