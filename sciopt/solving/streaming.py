"""`stream`: solving a long recording straight into a file."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from sciopt.arrays import Array, fingerprint
from sciopt.camera.levels import scene_peak
from sciopt.camera.measurement import Measurement
from sciopt.files import pictures
from sciopt.files.atomic import check_target, written_whole
from sciopt.files.save import result_header
from sciopt.files.streams import ARRAY_STREAMS, VIDEO_STREAMS, ArrayStream
from sciopt.solving.driver import Progress, Run
from sciopt.solving.registry import AUTO
from sciopt.solving.result import Result
from sciopt.solving.tiling import DEFAULT_MEMORY

log = logging.getLogger("sciopt")

# Snapshots, spread over the recording, whose brightness sets a video's white.
WHITE_SAMPLES = 16


def stream(
    measurement: Measurement,
    path: str | Path,
    method: str = AUTO,
    *,
    memory: float = DEFAULT_MEMORY,
    executor: Any = None,
    progress: Progress | None = None,
    check: bool = True,
    **options: Any,
) -> Result:
    """As `solve`, but each snapshot's cube goes to `path` as it is made, and none is kept.

    `path` is `.npy`, `.h5`, `.mp4` or `.gif`, and appears once it is whole. After an interruption,
    the same call into an array file carries on from the last finished snapshot. The result's cube
    has no planes: open the file for those.
    """
    path = Path(path)
    run = Run(measurement, method, options, memory, executor, None, progress, check)
    check_target(path, measurement.sources, ARRAY_STREAMS + VIDEO_STREAMS)
    nothing = np.empty((*measurement.cube_shape[:-1], 0), np.float32)
    if path.suffix.lower() in VIDEO_STREAMS:
        white = measurement.peak or _white(measurement)
        with written_whole(path) as scratch:
            pictures.write_video(
                scratch,
                chain.from_iterable(pictures.as_pixels(cube, white) for cube in run.cubes()),
            )
        return run.result(nothing)

    job = fingerprint(
        run.job.method.name,
        run.job.options,
        memory,
        measurement.cube_shape,
        measurement.camera_stamp(),
    )
    file = ArrayStream(path, measurement.cube_shape, measurement.planes, job)
    start = len(file.finished)
    if start:
        if file.finished != [fingerprint(each.y) for each in measurement.snapshots(0, start)]:
            raise file.foreign()
        log.warning("Resuming after %d of %d snapshots.", start, measurement.count)
    _write_behind(file, run.cubes(start), measurement.snapshots(start))
    result = run.result(nothing)
    file.finish(result_header(result), measurement.wavelengths)
    return result


def _write_behind(
    file: ArrayStream, cubes: Iterator[Array], snapshots: Iterable[Measurement]
) -> None:
    """Each cube is written while the next is solved."""
    with ThreadPoolExecutor(1) as writer:
        pending = writer.submit(lambda: None)
        for cube, snapshot in zip(cubes, snapshots, strict=True):
            pending.result()
            pending = writer.submit(file.append, cube, fingerprint(snapshot.y))
        pending.result()


def _white(measurement: Measurement) -> float:
    indices = np.unique(np.linspace(0, measurement.count - 1, WHITE_SAMPLES).astype(int))
    samples = (measurement.snapshot(index) for index in indices)
    return max(scene_peak(each.y, each.operator, each.kind) for each in samples) or 1.0
