"""What is compared on: measurements, captures on disk, and scenes that are photographed first."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from sciopt.camera.measurement import Measurement
from sciopt.errors import FileError, InputError
from sciopt.files import names
from sciopt.files.formats import open_file
from sciopt.files.load import holds_snapshots, load
from sciopt.files.scenes import entries, load_scene
from sciopt.simulation import simulate

Subject = Measurement | str | Path
Subjects = Subject | Iterable[Subject] | Mapping[str, Subject]

# These make sense only for a capture, and `simulate` does not take them.
CAPTURE_ONLY = ("truth", "y_name", "mask_name", "dark", "flat", "saturation", "noise")


def named_subjects(
    subjects: Subjects, camera: Mapping[str, Any]
) -> dict[str, Callable[[], Measurement]]:
    """For each scene, a unique name and a function that opens it."""
    if isinstance(subjects, Mapping):
        return {str(name): partial(_opened, subject, camera) for name, subject in subjects.items()}
    listed: list[Subject] = []
    for subject in [subjects] if isinstance(subjects, Measurement | str | Path) else subjects:
        if not isinstance(subject, Measurement | str | Path):
            raise InputError(
                f"Cannot compare on a {type(subject).__name__}. Give measurements, files or "
                "folders."
            )
        if not isinstance(subject, Measurement) and not Path(subject).exists():
            raise FileError(f"There is no file {subject}. Check the path.")
        folder = not isinstance(subject, Measurement) and Path(subject).is_dir()
        listed += (
            [path for path in entries(Path(str(subject))) if not _is_mask(path)] or [subject]
            if folder
            else [subject]
        )
    if not listed:
        raise InputError("There is nothing to compare on. Give a measurement, a file or a folder.")
    titles = [
        each.name or "scene" if isinstance(each, Measurement) else Path(each).stem
        for each in listed
    ]
    return {
        title: partial(_opened, each, camera)
        for title, each in zip(distinct(titles), listed, strict=True)
    }


def distinct(titles: Iterable[str]) -> list[str]:
    """The titles, with a number after each repeat."""
    seen: list[str] = []
    for title in titles:
        candidates = (title, *(f"{title} ({number})" for number in range(2, len(seen) + 2)))
        seen.append(next(each for each in candidates if each not in seen))
    return seen


def _is_mask(path: Path) -> bool:
    try:
        return {name.lower() for name in open_file(path).variables} <= set(
            names.MASK
        ) or path.stem.lower() == "mask"
    except FileError:
        return False  # It gets a row that says what is wrong with it.


def _opened(subject: Subject, camera: Mapping[str, Any]) -> Measurement:
    if isinstance(subject, Measurement):
        return subject
    if camera.keys() & set(CAPTURE_ONLY) or holds_snapshots(Path(subject)):
        return load(subject, **camera)
    settings = dict(camera)
    crop, scene = settings.pop("crop", None), load_scene(subject, settings.pop("truth_name", None))
    measurement = simulate(scene, **settings)
    return measurement.crop(*crop) if crop else measurement
