"""Reading pictures, stacks, folders of frames, video files and ENVI cubes."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sciopt.arrays import Array, planes_last, require_memory
from sciopt.errors import FileError
from sciopt.files.variables import HEADER, Contents, Variable, parse_header, reading

TIFFS = (".tif", ".tiff")
PICTURES = (".png", ".bmp", ".jpg", ".jpeg", ".pgm", *TIFFS)
VIDEOS = (".mp4", ".mkv", ".avi", ".mov", ".webm", ".gif")
FOLDER_HEADER = f"{HEADER}.json"


def frames_of(path: Path) -> Iterator[Array]:
    """Each frame of a video or picture, as (rows, columns) or RGB, at its own bit depth."""
    import av

    with reading(path), path.open("rb") as stream, av.open(stream, "r") as container:
        for frame in container.decode(video=0):
            parts = frame.format.components
            grey = len(parts) < 3 and not frame.format.has_palette
            deep = parts[0].bits > 8
            layout = (("rgb24", "rgb48le"), ("gray", "gray16le"))[grey][deep]
            yield frame.to_ndarray(format=layout)


def frame_files(folder: Path) -> list[Path]:
    """The pictures in a folder, in numeric order: 2.png comes before 10.png."""

    def order(path: Path) -> list[Any]:
        pieces = re.split(r"(\d+(?:\.\d+)?(?=nm)|\d+)", path.stem.lower())
        return [float(piece) if index % 2 else piece for index, piece in enumerate(pieces)]

    files = (file for file in folder.iterdir() if not file.name.startswith("."))
    return sorted((file for file in files if file.suffix.lower() in PICTURES), key=order)


def open_video(path: Path) -> Contents:
    """A video or a single picture."""
    frames: list[Array] = []
    for frame in frames_of(path):
        frames.append(frame)
        require_memory((len(frames), frame.size), f"The video {path}", "Cut it shorter.")
    return Contents(path, {"frames": Variable.of(_stacked(frames))})


def open_png(path: Path) -> Contents:
    """A picture, or one of our own sheets cut back into its planes."""
    from PIL import Image

    with Image.open(path) as image:
        header = parse_header(image.info.get(HEADER), path)
        if not header:
            image.verify()
            return open_video(path)
        sheet = np.asarray(image)
    rows, columns = header["plane_shape"]
    cells = [sheet[top : top + rows, left : left + columns] for top, left in header["corners"]]
    return Contents(path, {"cube": Variable.of(planes_last(np.stack(cells)))}, header)


def open_tiff(path: Path) -> Contents:
    import tifffile

    def read(index: tuple[slice, ...] = (slice(None),)) -> Array:
        with reading(path), tifffile.TiffFile(path) as file:
            return _stacked([_page(page) for page in file.pages[index[-1]]])

    with tifffile.TiffFile(path) as file:
        count, first = len(file.pages), file.pages.first
        metadata = (file.shaped_metadata or [{}])[0]
        if math.prod(file.series[0].shape) > count * math.prod(first.shape):
            raise ValueError("some of its pages are missing")
    header = parse_header(metadata.get(HEADER), path)
    if count == 1 or first.ndim > 2:
        require_memory((count, *first.shape), f"The stack {path}")
        return Contents(path, {"frames": Variable.of(read())}, header)
    return Contents(path, {"frames": Variable((*first.shape, count), read, read)}, header)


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
        return _stacked(pictures)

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


def open_envi(path: Path) -> Contents:
    from spectral.io import envi

    image = envi.open(str(path))
    variables = {
        "cube": Variable(image.shape, lambda: np.array(image.open_memmap(interleave="bip")))
    }
    if image.bands.centers:
        microns = str(image.bands.band_unit).lower() in ("micrometers", "microns", "um")
        variables["wavelengths"] = Variable.of(
            np.array(image.bands.centers) * (1000 if microns else 1)
        )
    text = bytes.fromhex(image.metadata.get(HEADER, "")).decode()
    return Contents(path, variables, parse_header(text, path))


def _picture(path: Path) -> Array:
    if path.suffix.lower() not in TIFFS:
        return next(frames_of(path))
    import tifffile

    with reading(path), tifffile.TiffFile(path) as file:
        return _page(file.pages.first)


def _page(page: Any) -> Array:
    """A TIFF page with its samples last. Alpha is dropped."""
    pixels: Array = page.asarray()
    if pixels.ndim == 2:
        return pixels
    pixels = np.moveaxis(pixels, page.axes.index("S"), -1)
    alphas = sum(sample in (1, 2) for sample in page.extrasamples)
    return pixels[..., : pixels.shape[-1] - alphas]


def _stacked(frames: Sequence[Array]) -> Array:
    """Frames along the last axis. Grey pictures that were saved as RGB become grey again."""
    if all(frame.ndim == 2 or (frame == frame[..., :1]).all() for frame in frames):
        frames = [frame if frame.ndim == 2 else frame[..., 0] for frame in frames]
    if len(frames) == 1 and frames[0].shape[2:] != (3,):
        return frames[0]
    return planes_last(np.stack(frames))
