"""Reading pictures, video files and ENVI cubes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sciopt.arrays import Array, planes_last, require_memory
from sciopt.files.variables import HEADER, Contents, Variable, parse_header, reading

PICTURES = (".png", ".bmp", ".jpg", ".jpeg", ".pgm")
VIDEOS = (".mp4", ".mkv", ".avi", ".mov", ".webm", ".gif")


def frames_of(path: Path) -> Iterator[Array]:
    """Each frame of a video or picture, as (rows, columns) or RGB, at its own bit depth."""
    import av

    with reading(path), path.open("rb") as stream, av.open(stream, "r") as container:
        video, reached = container.streams.video[0], 0.0
        for packet in container.demux():
            if (start := packet.dts if packet.pts is None else packet.pts) is not None:
                end = (start + (packet.duration or 0)) * packet.time_base
                reached = max(reached, float(end))
            if packet.stream is video:
                yield from map(_pixels, packet.decode())
        # FFmpeg stops without an error where a file was cut short.
        missing = (container.duration or 0) / av.time_base - reached
        if path.suffix.lower() in VIDEOS and missing * (video.average_rate or 1) > 1.5:
            raise ValueError(f"its last {missing:.2g} seconds are missing")
        if path.suffix.lower() == ".gif" and not path.read_bytes().rstrip(b"\0").endswith(b";"):
            raise ValueError("its end mark is missing")


def _pixels(frame: Any) -> Array:
    parts = frame.format.components
    grey, deep = len(parts) < 3 and not frame.format.has_palette, parts[0].bits > 8
    layout = (("rgb24", "rgb48le"), ("gray", "gray16le"))[grey][deep]
    return np.asarray(frame.to_ndarray(format=layout))


def open_video(path: Path) -> Contents:
    """A video or a single picture."""
    frames: list[Array] = []
    for frame in frames_of(path):
        frames.append(frame)
        require_memory((len(frames), frame.size), f"The video {path}", "Cut it shorter.")
    return Contents(path, {"frames": Variable.of(stacked(frames))})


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


def stacked(frames: Sequence[Array]) -> Array:
    """Frames along the last axis. Grey pictures that were saved as RGB become grey again."""
    if all(frame.ndim == 2 or (frame == frame[..., :1]).all() for frame in frames):
        frames = [frame if frame.ndim == 2 else frame[..., 0] for frame in frames]
    if len(frames) == 1 and frames[0].shape[2:] != (3,):
        return frames[0]
    return planes_last(np.stack(frames))
