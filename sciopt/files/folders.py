"""Reading folders of frames or bands."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np

from sciopt.arrays import Array, require_memory
from sciopt.errors import FileError
from sciopt.files.images import PICTURES, frames_of, stacked
from sciopt.files.tiffs import TIFFS, read_pages
from sciopt.files.variables import HEADER, Contents, Variable, parse_header

FOLDER_HEADER = f"{HEADER}.json"


def frame_files(folder: Path) -> list[Path]:
    """The pictures in a folder, in numeric order: 2.png comes before 10.png."""

    def order(path: Path) -> list[Any]:
        pieces = re.split(r"(\d+(?:\.\d+)?(?=nm)|\d+)", path.stem.lower())
        return [float(piece) if index % 2 else piece for index, piece in enumerate(pieces)]

    files = (file for file in folder.iterdir() if not file.name.startswith("."))
    return sorted((file for file in files if file.suffix.lower() in PICTURES + TIFFS), key=order)


def open_folder(folder: Path) -> Contents:
    """One picture a plane. Names such as `450nm.png` give the wavelengths."""
    files = frame_files(folder)
    if not files:
        raise FileError(
            f"{folder} holds no pictures. A folder needs one PNG or TIFF for each plane."
        )
    first = _picture(files[0])

    def read(index: tuple[slice, ...] = (slice(None),)) -> Array:
        pictures = []
        for file in files[index[-1]]:
            pictures.append(_picture(file))
            if (pictures[-1].shape[:2], pictures[-1].dtype) != (first.shape[:2], first.dtype):
                raise FileError(
                    f"{file} is {pictures[-1].shape} {pictures[-1].dtype}, but {files[0].name} is "
                    f"{first.shape} {first.dtype}. Keep only the planes of one capture in the "
                    "folder."
                )
        return stacked(pictures)

    if first.ndim == 2:
        variables = {"frames": Variable((*first.shape, len(files)), read, read)}
    else:
        require_memory((len(files), first.size), f"The folder {folder}")
        variables = {"frames": Variable.of(read())}
    bands = [re.search(r"(\d+(?:\.\d+)?)[ _]?nm", file.stem.lower()) for file in files]
    if all(bands):
        variables["wavelengths"] = Variable.of(np.array([float(band[1]) for band in bands if band]))
    note = folder / FOLDER_HEADER
    return Contents(
        folder, variables, parse_header(note.read_text() if note.exists() else None, folder)
    )


def _picture(path: Path) -> Array:
    return read_pages(path, [0])[0] if path.suffix.lower() in TIFFS else next(frames_of(path))
