"""Choosing the reader for a path."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from sciopt.errors import FileError
from sciopt.files import images, variables
from sciopt.files.variables import Contents, reading

HDF5 = (".h5", ".hdf5")
READERS: dict[str, Callable[[Path], Contents]] = {
    ".mat": variables.open_mat,
    ".npy": variables.open_npy,
    ".npz": variables.open_npz,
    **dict.fromkeys(HDF5, variables.open_hdf5),
    **dict.fromkeys(images.PICTURES + images.VIDEOS, images.open_video),
    **dict.fromkeys(images.TIFFS, images.open_tiff),
    ".png": images.open_png,
    ".hdr": images.open_envi,
}


def open_file(path: Path) -> Contents:
    if not path.exists():
        raise FileError(f"There is no file {path}. Check the path.")
    reader = images.open_folder if path.is_dir() else READERS.get(path.suffix.lower())
    if reader is None:
        raise FileError(f"Cannot read {path}: its suffix is unknown. Use {', '.join(READERS)}.")
    with reading(path):
        return reader(path)


def files_of(path: Path) -> tuple[Path, ...]:
    """A path, and for an ENVI header also its data, which has the same stem."""
    envi = path.suffix.lower() == ".hdr"
    return (path.absolute(), *([path.with_suffix(".img").absolute()] if envi else []))
