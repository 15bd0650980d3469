"""One method on one scene: timed warm, scored, and kept on disk until the comparison ends."""

from __future__ import annotations

import inspect
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sciopt.analysis.scores import score
from sciopt.arrays import fingerprint
from sciopt.camera.measurement import Measurement
from sciopt.comparing.table import COLUMNS, Row
from sciopt.errors import SciOptError
from sciopt.files.atomic import written_whole
from sciopt.files.results import load_result
from sciopt.solving.driver import solve
from sciopt.solving.registry import Method

# Quick methods warm up on a whole snapshot, and slow ones on this many rows of it.
CORNER = 32

_warm: set[tuple[str, str]] = set()


@dataclass(frozen=True)
class Trial:
    scene: str
    label: str
    method: Method | str
    options: Mapping[str, Any]
    measurement: Measurement

    def run(self) -> Row:
        try:
            return self._scored()
        except Exception as error:  # Whatever a method raises, the other rows survive.
            return Row(
                self.scene,
                self.label,
                error=str(error) if isinstance(error, SciOptError) else repr(error),
            )

    def _scored(self) -> Row:
        measurement, slow = self.measurement, getattr(self.method, "slow", False)
        cold = (
            self.label,
            fingerprint(measurement.kind, measurement.operator.cube_shape, self.options),
        )
        if cold not in _warm:
            first = measurement.snapshot(0)
            corner = first.crop(
                *(
                    slice(CORNER if axis != first.operator.axis and length > CORNER else None)
                    for axis, length in enumerate(first.cube_shape[:2])
                )
            )
            solve(corner if slow else first, self.method, check=False, **self.options)
            _warm.add(cold)
        result = solve(measurement, self.method, check=False, **self.options)
        row = Row(
            self.scene,
            self.label,
            residual=result.residual,
            seconds=result.seconds / measurement.count,
            result=replace(result, cube=result.cube[..., : measurement.planes].copy(order="K")),
        )
        if measurement.truth is None:
            return row
        scores = score(result, measurement)
        return replace(row, psnr=scores.psnr, ssim=scores.ssim, sam=scores.sam)


class Kept:
    """A trial's place in the user's cache folder. Editing the solver's file moves it."""

    def __init__(self, trial: Trial) -> None:
        self.scene, self.label, measurement = trial.scene, trial.label, trial.measurement
        solver = getattr(trial.method, "solver", None)
        code = getattr(inspect.unwrap(getattr(solver, "args", [solver])[0]), "__code__", None)
        source = code and (code.co_filename, code.co_code, code.co_names)
        stamp = fingerprint(
            trial.label,
            trial.options,
            source,
            measurement.camera_stamp(),
            measurement.y,
            measurement.truth,
            measurement.peak,
        )
        folder = Path(
            os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sciopt", "compare"
        )
        self.figures, self.cube = folder / f"{stamp}.json", folder / f"{stamp}.npz"

    def load(self) -> Row | None:
        with suppress(OSError, ValueError):
            return Row(
                self.scene,
                self.label,
                **json.loads(self.figures.read_text()),
                result=load_result(self.cube),
            )
        return None

    def save(self, row: Row) -> None:
        # Without a writable cache, a comparison still runs; it only cannot resume.
        with suppress(OSError, SciOptError):
            if row.result:
                self.cube.parent.mkdir(0o700, parents=True, exist_ok=True)
                row.result.save(self.cube)
                with written_whole(self.figures) as scratch:
                    scratch.write_text(json.dumps({name: getattr(row, name) for name in COLUMNS}))

    def discard(self) -> None:
        for path in (self.figures, self.cube):
            with suppress(OSError):
                path.unlink()
