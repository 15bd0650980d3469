"""Known scenes, for simulating and training."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sciopt.arrays import Array, as_numeric, planes_first, planes_last
from sciopt.camera.spectra import as_wavelengths
from sciopt.files import names
from sciopt.files.folders import frame_files
from sciopt.files.formats import READERS, files_of, open_file
from sciopt.files.images import PICTURES
from sciopt.files.variables import Contents

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True, eq=False)
class Scene:
    """`cube` is (rows, columns, planes) or (rows, columns, 3, frames), as the file stores it."""

    cube: Array
    wavelengths: Array | None = None
    name: str = ""
    sources: tuple[Path, ...] = ()


def load_scene(path: str | Path, scene_name: str | None = None) -> Scene:
    """Read a video, a folder of frames or bands, a TIFF stack, an ENVI cube or an array file."""
    path = Path(path)
    contents = open_file(path)
    taken = (*names.SNAPSHOT, *names.MASK, "pred", "res", "recon")
    cube = contents.read(contents.require("scene", names.SCENE, scene_name, taken))
    cube = as_numeric(cube, f"scene in {path}")
    wavelengths = stored_wavelengths(contents)
    if wavelengths is not None:
        wavelengths = as_wavelengths(wavelengths, cube.shape[-1])
    return Scene(cube, wavelengths, path.stem, files_of(path))


def stored_wavelengths(contents: Contents) -> Array | None:
    name = contents.find("wavelengths", names.WAVELENGTHS)
    return contents.read(name) if name else contents.header.get("wavelengths")


def entries(folder: Path) -> list[Path]:
    """The scenes or captures in a folder: its data files, and its folders of frames."""
    stacks = {*READERS} - {*PICTURES}
    return sorted(
        path
        for path in folder.iterdir()
        if not path.name.startswith(".")
        and (frame_files(path) if path.is_dir() else path.suffix.lower() in stacks)
    )


def to_grey(rgb: Array) -> Array:
    """(rows, columns, 3, frames) to (rows, columns, frames)."""
    return planes_last(planes_first(rgb) @ LUMA)
