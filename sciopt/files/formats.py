"""Choosing the reader for a path."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sciopt.errors import FileError
from sciopt.files import array_files, folders, images, tiffs
from sciopt.files.variables import Contents, reading

HDF5 = (".h5", ".hdf5")
READERS: dict[str, Callable[[Path], Contents]] = {
    ".mat": array_files.open_mat,
    ".npy": array_files.open_npy,
    ".npz": array_files.open_npz,
    **dict.fromkeys(HDF5, array_files.open_hdf5),
    **dict.fromkeys(images.PICTURES + images.VIDEOS, images.open_video),
    **dict.fromkeys(tiffs.TIFFS, tiffs.open_tiff),
    ".png": images.open_png,
    ".hdr": images.open_envi,
}


def open_file(path: Path) -> Contents:
    if not path.exists():
        raise FileError(f"There is no file {path}. Check the path.")
    reader = folders.open_folder if path.is_dir() else READERS.get(path.suffix.lower())
    if reader is None:
        raise FileError(f"Cannot read {path}: its suffix is unknown. Use {', '.join(READERS)}.")
    with reading(path):
        contents = reader(path)
    if contents.header:
        return contents
    squeezed = {name: each.squeezed() for name, each in contents.variables.items()}
    return replace(contents, variables=squeezed)


def files_of(path: Path) -> tuple[Path, ...]:
    """A path, and for an ENVI header also its data, which has the same stem."""
    envi = path.suffix.lower() == ".hdr"
    return (path.absolute(), *([path.with_suffix(".img").absolute()] if envi else []))
