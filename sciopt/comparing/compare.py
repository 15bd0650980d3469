"""`compare`: every method on every scene."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from sciopt.analysis.diagnosis import mask_complaint
from sciopt.camera.measurement import Measurement
from sciopt.comparing.subjects import Subjects, distinct, named_subjects
from sciopt.comparing.table import Comparison, Row
from sciopt.comparing.trials import Kept, Trial
from sciopt.errors import MaskWarning, MethodError, SciOptError
from sciopt.solving import registry
from sciopt.solving.parallel import in_order

Options = Mapping[str, Any]
Choice = tuple[str, Options]


def compare(
    subjects: Subjects,
    methods: str | Iterable[str | Choice] | Mapping[str, Options] | None = None,
    *,
    options: Mapping[str, Options] | None = None,
    executor: Any = None,
    progress: Callable[[float], object] | None = None,
    **camera: Any,
) -> Comparison:
    """Score and time `methods` on a measurement, a file, a folder, or several of these.

    A method is a name or a (name, options) pair; `options` also maps names to theirs. By default,
    all quick methods that apply are run. Files of snapshots are opened by `load`, and scenes are
    photographed by `simulate`; `camera` (`mask`, `step` and so on) goes to both. Snapshots without
    truth are passed over where others have it. A method or a file that fails is a row that says
    why. If the call is interrupted, repeating it carries on from the last finished row.
    """
    scenes = named_subjects(subjects, camera)
    chosen = None if methods is None else _choices(methods)
    if stray := (options or {}).keys() - (
        {name for name, _ in chosen} if chosen else registry.methods().keys()
    ):
        raise MethodError(
            f"There are options for {', '.join(stray)}, which is not compared. Check the name."
        )
    rows: list[Row | None] = []
    firsts: dict[str, Measurement] = {}
    sources: list[Path] = []
    kept: list[Kept] = []
    waiting: deque[tuple[int, Kept, float]] = deque()

    def unfinished() -> Iterator[Trial]:
        for index, (scene, opened) in enumerate(scenes.items()):
            try:
                measurement = _scorable(opened())
            except SciOptError as error:
                if len(scenes) == 1:
                    raise
                rows.append(Row(scene, "", error=str(error)))
                continue
            firsts[scene] = measurement.snapshot(0)
            sources.extend(measurement.sources)
            if complaint := mask_complaint(measurement):
                warnings.warn(f"{scene}: {complaint}", MaskWarning, stacklevel=1)
            trials = _trials(scene, measurement, chosen, options or {})
            for count, trial in enumerate(trials, 1):
                kept.append(Kept(trial))
                rows.append(kept[-1].load())
                if rows[-1] is None:
                    waiting.append(
                        (len(rows) - 1, kept[-1], (index + count / len(trials)) / len(scenes))
                    )
                    yield trial

    for row in in_order(Trial.run, unfinished(), executor):
        place, store, share = waiting.popleft()
        rows[place] = row
        store.save(row)
        if progress:
            progress(share)
    for store in kept:
        store.discard()
    return Comparison([row for row in rows if row], firsts, tuple(sources))


def _choices(methods: str | Iterable[str | Choice] | Mapping[str, Options]) -> list[Choice]:
    listed = (
        methods.items()
        if isinstance(methods, Mapping)
        else [methods]
        if isinstance(methods, str)
        else methods
    )
    choices = [(each, dict[str, Any]()) if isinstance(each, str) else each for each in listed]
    if not choices:
        raise MethodError(
            "The list of methods is empty. Name some, or leave it out for the quick ones."
        )
    return choices


def _trials(
    scene: str,
    measurement: Measurement,
    chosen: list[Choice] | None,
    options: Mapping[str, Options],
) -> list[Trial]:
    known = registry.methods()
    if chosen is None:
        chosen = [
            (name, {})
            for name, method in known.items()
            if method.solver
            and not method.slow
            and measurement.kind in method.kinds
            and not (method.refuses and method.refuses(measurement, options.get(name, {})))
        ]
    merged = [(name, {**options.get(name, {}), **own}) for name, own in chosen]
    labels = distinct(_label(name, settings) for name, settings in merged)
    return [
        Trial(
            scene,
            label,
            known[name] if name in known and known[name].solver else name,
            settings,
            measurement,
        )
        for label, (name, settings) in zip(labels, merged, strict=True)
    ]


def _label(name: str, options: Options) -> str:
    texts = {
        key: Path(value).name if key == "weights" and isinstance(value, str | Path) else str(value)
        for key, value in options.items()
    }
    settings = ", ".join(
        f"{key}={text if len(text) < 40 else '...'}" for key, text in texts.items()
    )
    return f"{name} ({settings})" if settings else name


def _scorable(measurement: Measurement) -> Measurement:
    """The snapshots that have truth, or all of them if none has."""
    if measurement.truth is None:
        return measurement.altered(y=measurement.y)
    count = measurement.truth.shape[-1] // measurement.planes
    return measurement.altered(
        y=measurement.y if count == measurement.count else measurement.y[..., :count]
    )
