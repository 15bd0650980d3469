"""Reading TIFF pictures and stacks."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sciopt.arrays import Array, require_memory
from sciopt.files.images import stacked
from sciopt.files.variables import HEADER, Contents, Variable, parse_header, reading

TIFFS = (".tif", ".tiff")


def open_tiff(path: Path) -> Contents:
    import tifffile

    with tifffile.TiffFile(path) as file:
        # Reduced pages are thumbnails.
        numbers = [number for number, page in enumerate(file.pages) if not page.aspage().is_reduced]
        shape = file.pages[numbers[0]].shape
        header = parse_header((file.shaped_metadata or [{}])[0].get(HEADER), path)
        # ImageJ lists only the first page of a stack over 4 GB. The others follow it unpacked.
        packed = len(numbers) == 1 and file.series[0].is_truncated
        count = file.series[0].size // file.pages.first.size if packed else len(numbers)
        if _is_cut_short(file, count, shape):
            raise ValueError("some of its pages are missing")

    def read(index: tuple[slice, ...] = (slice(None),)) -> Array:
        if not packed:
            return stacked(read_pages(path, numbers[index[-1]]))
        with reading(path):
            return stacked(list(tifffile.memmap(path, mode="r").reshape(-1, *shape)[index[-1]]))

    if count == 1 or len(shape) > 2:
        require_memory((count, *shape), f"The stack {path}")
        return Contents(path, {"frames": Variable.of(read())}, header)
    return Contents(path, {"frames": Variable((*shape, count), read, read)}, header)


def _is_cut_short(file: Any, count: int, shape: tuple[int, ...]) -> bool:
    """Whether a page or the metadata point to more. tifffile only logs that, and reads the rest."""
    file.filehandle.seek(file.pages.next_page_offset)
    return bool(
        any(file.filehandle.read(file.tiff.offsetsize))
        or (file.imagej_metadata or {}).get("images", 0) > count * np.prod(shape[2:])
        or file.series[0].size > count * np.prod(shape)
    )


def read_pages(path: Path, numbers: Sequence[int]) -> list[Array]:
    import tifffile

    with reading(path), tifffile.TiffFile(path) as file:
        # These two programs store the user's own numbers, whatever colours they ask to be shown in.
        as_stored = file.is_imagej or file.is_shaped
        return [_pixels(file.pages[number], as_stored) for number in numbers]


def _pixels(page: Any, as_stored: bool) -> Array:
    """A page with its samples last. Alpha is dropped."""
    pixels: Array = page.asarray()
    if pixels.ndim > 2:
        pixels = np.moveaxis(pixels, page.axes.index("S"), -1)
        alphas = sum(sample in (1, 2) for sample in page.extrasamples)
        pixels = pixels[..., : pixels.shape[-1] - alphas]
    if as_stored:
        return pixels
    if page.photometric.name == "PALETTE":
        return np.asarray(page.colormap.T[pixels.astype(int)] >> 8, np.uint8)
    if page.photometric.name == "MINISWHITE" and pixels.dtype.kind in "bu":
        return np.asarray(pixels ^ pixels.dtype.type(2**page.bitspersample - 1))
    return pixels
