"""Reading a folder of training scenes, and setting some aside for validation."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from PIL import Image

from sciopt.arrays import Array, as_float32, nominal_peak, planes_first, require_memory
from sciopt.errors import InputError
from sciopt.files.images import VIDEOS, frames_of
from sciopt.files.scenes import LUMA, entries, load_scene

# The shorter side, in pixels, at which scenes are kept. Shrinking hides compression artefacts.
SIDES = {"video": (128, 200, 300), "spectral": (170, 200, 256, 300, 360)}
LONGEST_CLIP = 160
HELD_OUT = 8


@dataclass(frozen=True)
class Corpus:
    """Scenes with planes first, each at several sizes. One scene in eight is for validation."""

    training: list[list[Array]]
    validation: list[list[Array]]


def scene_paths(folder: Path) -> list[Path]:
    paths = entries(folder) if folder.is_dir() else []
    if len(paths) < 2:
        raise InputError(
            f"{folder} holds {len(paths)} scenes. Training needs a folder of at least two, as one "
            "is held out: video files, folders of frames or bands, or cubes."
        )
    return paths


def kind_of(folder: Path) -> str:
    """Video files and colour frames are video, and scenes with wavelengths are spectra."""
    path = scene_paths(folder)[0]
    if path.suffix.lower() in VIDEOS:
        return "video"
    scene = load_scene(path)
    if scene.wavelengths is None and scene.cube.ndim != 4:
        raise InputError(f"{path} could hold frames or bands. Say which, with kind= (--kind).")
    return "video" if scene.wavelengths is None else "spectral"


def read_corpus(folder: Path, kind: str) -> Corpus:
    scenes: list[list[Array]] = []
    for path in scene_paths(folder):
        scenes.append(_at_sizes(_planes(path, kind), kind))
        held = sum(size.nbytes for scene in scenes for size in scene)
        require_memory((held // 4,), f"The data in {folder}", "Train on fewer scenes.")
    chosen = set(range(min(HELD_OUT // 2, len(scenes) - 1), len(scenes), HELD_OUT))
    return Corpus(
        [scene for index, scene in enumerate(scenes) if index not in chosen],
        [scenes[index] for index in sorted(chosen)],
    )


def _planes(path: Path, kind: str) -> Iterable[Array]:
    """Each plane, grey and in 0..1."""
    planes: Iterable[Array]
    if path.suffix.lower() in VIDEOS:
        planes = (frame / np.float32(np.iinfo(frame.dtype).max) for frame in frames_of(path))
    else:
        stored = load_scene(path).cube
        if stored.ndim < 3:
            raise InputError(f"{path} is a single picture. A training scene needs several planes.")
        cube = as_float32(stored, f"scene in {path}")
        planes = planes_first(
            cube / (nominal_peak(stored) if kind == "video" else max(cube.max(), 1e-30))
        )
    grey = (plane @ LUMA if plane.ndim == 3 else plane for plane in planes)
    return islice(grey, LONGEST_CLIP if kind == "video" else None)


def _at_sizes(planes: Iterable[Array], kind: str) -> list[Array]:
    planes = iter(planes)
    first = next(planes)
    scales = [min(side / min(first.shape), 1) for side in SIDES[kind]]
    stacks: dict[float, list[Array]] = {scale: [] for scale in scales}
    for plane in chain([first], planes):
        image = Image.fromarray(np.asarray(plane, np.float32))
        for scale, stack in stacks.items():
            size = (round(image.width * scale), round(image.height * scale))
            small = np.asarray(image.resize(size, Image.Resampling.BICUBIC)).clip(0, 1)
            stack.append(np.round(small * 255).astype(np.uint8) if kind == "video" else small)
    sizes = {scale: np.stack(stack) for scale, stack in stacks.items()}
    return [sizes[scale] for scale in scales]
