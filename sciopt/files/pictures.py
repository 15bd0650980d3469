"""Writing a cube to look at: a video, a sheet or a folder of frames."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from sciopt.arrays import Array, planes_first
from sciopt.files.variables import HEADER

FRAMES_A_SECOND = 12
CAPTION_HEIGHT, GAP = 16, 4


def white_level(cube: Array, peak: float | None = None) -> float:
    """The value shown as white: the scene's full scale if known, else near the cube's brightest."""
    if peak:
        return peak
    stride = max(1, math.isqrt(cube.size // 10**6))
    sample = cube[::stride, ::stride]
    return float(max(np.quantile(sample, 0.999), sample.max() / 4, 0)) or 1.0


def as_pixels(cube: Array, white: float, dtype: type = np.uint8) -> Iterator[Array]:
    """Each plane as integers, all on one scale."""
    top = np.iinfo(dtype).max
    for plane in planes_first(cube):
        yield np.ascontiguousarray((plane * np.float32(top / white) + 0.5).clip(0, top), dtype)


def captions(count: int, kind: str, wavelengths: Array | None) -> list[str]:
    if wavelengths is not None:
        return [f"{wavelengths[index % len(wavelengths)]:g} nm" for index in range(count)]
    return [f"{'band' if kind == 'spectral' else 'frame'} {index + 1}" for index in range(count)]


def grid_columns(count: int) -> int:
    """A little wider than square, with a full last row where that is near."""
    least = math.ceil(math.sqrt(count))
    return next((columns for columns in range(least, 2 * least + 1) if count % columns == 0), least)


def sheet_corners(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """The (top, left) of each plane on the sheet."""
    cells = (divmod(index, grid_columns(shape[-1])) for index in range(shape[-1]))
    return [
        (row * (shape[0] + CAPTION_HEIGHT) + CAPTION_HEIGHT, column * (shape[1] + GAP))
        for row, column in cells
    ]


def write_sheet(
    path: Path, planes: Iterable[Array], shape: tuple[int, ...], labels: list[str], header: str
) -> None:
    """Every plane at full size, each under its caption."""
    from PIL import Image, ImageDraw, PngImagePlugin

    corners = sheet_corners(shape)
    height, width = np.max(corners, 0) + shape[:2]
    sheet = Image.new("RGB" if len(shape) == 4 else "L", (int(width), int(height)), "white")
    pen = ImageDraw.Draw(sheet)
    for plane, label, (top, left) in zip(planes, labels, corners, strict=True):
        if pen.textlength(label) < shape[1]:
            pen.text((left + 1, top - CAPTION_HEIGHT + 3), label, fill="black")
        sheet.paste(Image.fromarray(plane), (left, top))
    notes = PngImagePlugin.PngInfo()
    notes.add_text(HEADER, header)
    sheet.save(path, pnginfo=notes, compress_level=1)


def write_video(path: Path, planes: Iterable[Array]) -> None:
    """H.264 or GIF, a frame at a time. H.264 needs even sides, so an odd one repeats its edge."""
    import av
    from PIL import Image

    planes = iter(planes)
    first = next(planes)
    gif = path.suffix.lower() == ".gif"
    padding = [(0, 0 if gif else length % 2) for length in first.shape[:2]] + [(0, 0)] * (
        first.ndim - 2
    )
    with av.open(str(path), "w") as container:
        options = {} if gif else {"crf": "14", "preset": "veryfast"}
        stream = container.add_stream("gif" if gif else "h264", FRAMES_A_SECOND, options)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.height, codec.width = np.pad(first, padding).shape[:2]
        codec.pix_fmt = "pal8" if gif else "yuv420p"
        for plane in chain([first], planes):
            image = Image.fromarray(np.pad(plane, padding, "edge"))
            if gif:
                frame = av.VideoFrame.from_ndarray(_paletted(image), "pal8")
            else:
                layout = "rgb24" if plane.ndim == 3 else "gray"
                frame = av.VideoFrame.from_ndarray(np.asarray(image), layout)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _paletted(image: Any) -> Any:
    """The picture's indices into its own 256 colours, and those colours as ARGB."""
    indexed = image.convert("P") if image.mode == "L" else image.quantize()
    colours = np.resize(np.array(indexed.getpalette(), np.uint8), (256, 3))
    return np.asarray(indexed), np.insert(colours, 0, 255, axis=1)


def write_frames(folder: Path, planes: Iterable[Array], count: int) -> None:
    from PIL import Image

    folder.mkdir()
    for index, plane in enumerate(planes, 1):
        Image.fromarray(plane).save(folder / f"{index:0{len(str(count))}}.png", compress_level=1)
