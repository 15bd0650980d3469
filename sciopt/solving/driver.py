"""`solve`: the one driver behind every method."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import ArrayLike

from sciopt.analysis.diagnosis import mask_complaint
from sciopt.arrays import Array, as_float32, empty_cube, memory_limit, require_memory
from sciopt.camera.measurement import Measurement
from sciopt.errors import InputError, LimitError, MaskWarning
from sciopt.solving.auto import choose
from sciopt.solving.parallel import in_order
from sciopt.solving.registry import AUTO, Method
from sciopt.solving.result import Result
from sciopt.solving.snapshot import Job
from sciopt.solving.steps import Solved, pooled
from sciopt.solving.tiling import DEFAULT_MEMORY, plan_tiles

#: Is told the share of the work that is done, 0..1, after every step.
Progress = Callable[[float], object]


@dataclass(frozen=True)
class Step:
    """What a callback sees. `cube` is in the caller's units, and covers the tile in hand."""

    snapshot: int
    iteration: int
    cube: Array
    residual: float


def solve(
    measurement: Measurement,
    method: str | Method = AUTO,
    *,
    init: Result | ArrayLike | None = None,
    memory: float = DEFAULT_MEMORY,
    executor: Any = None,
    callback: Callable[[Step], object] | None = None,
    progress: Progress | None = None,
    check: bool = True,
    **options: Any,
) -> Result:
    """Reconstruct every snapshot with `method`, whose own `options` follow as keywords.

    `init` is a cube to start from. Snapshots are tiled so that the solver works within `memory` GB.
    `executor` is a `concurrent.futures` executor or a Dask client, and takes the snapshots, or the
    tiles of a single one. `callback` sees each step, off the clock. `check` warns if the mask does
    not seem to belong to the snapshots.

    >>> import sciopt
    >>> measurement = sciopt.Measurement([[1.0] * 8] * 8, sciopt.make_mask((8, 8, 4)))
    >>> solve(measurement, method="gap-tv", iterations=20).cube.shape
    (8, 8, 4)
    """
    run = Run(measurement, method, options, memory, executor, callback, progress, check)
    shape, planes = measurement.cube_shape, measurement.planes
    require_memory(
        shape, f"A cube of {shape}", "Write it to a file as it comes, with sciopt.stream."
    )
    start = None if init is None else as_float32(init, "starting cube")
    if start is not None and start.shape != shape:
        raise InputError(
            f"init is {start.shape}, but this measurement's cube is {shape}. Give a cube of that "
            "shape."
        )
    if measurement.count == 1:
        return run.result(*run.cubes(init=start))
    cube = empty_cube(shape)
    for index, part in enumerate(run.cubes(init=start)):
        cube[..., index * planes : (index + 1) * planes] = part
    return run.result(cube)


class Run:
    """One pass over a measurement's snapshots, with its clock, progress and history."""

    def __init__(
        self,
        measurement: Measurement,
        method: str | Method,
        options: dict[str, Any],
        memory: float,
        executor: Any,
        callback: Callable[[Step], object] | None,
        progress: Progress | None,
        check: bool,
    ) -> None:
        self.began = time.perf_counter()
        if not isinstance(measurement, Measurement):
            raise InputError(
                f"Expected a Measurement, not a {type(measurement).__name__}. Make one with "
                "sciopt.load or sciopt.Measurement."
            )
        if callback and executor is not None:
            raise InputError("A callback cannot watch work on an executor. Give only one of them.")
        _check_budget(memory)
        chosen, options, self.note = choose(method, measurement, options)
        self.job = Job(chosen, options, memory)
        self.tiles = plan_tiles(measurement.operator, chosen.tiling, memory)
        self.measurement, self.executor = measurement, executor
        self.callback, self.progress = callback, progress
        self.histories: list[list[float]] = []
        self.done, self.snapshot, self.iteration = 0.0, 0, 0
        if check and (complaint := mask_complaint(measurement)):
            warnings.warn(complaint, MaskWarning, stacklevel=3)

    def cubes(self, start: int = 0, init: Array | None = None) -> Iterator[Array]:
        """The cube of each snapshot from `start` on, in order."""
        measurement, planes = self.measurement, self.measurement.planes
        snapshots = (
            each
            if init is None
            else each.altered(init=init[..., index * planes : (index + 1) * planes])
            for index, each in enumerate(measurement.snapshots(start), start)
        )
        outcomes: Iterator[Solved]
        if self.executor is not None and measurement.count > 1:
            outcomes = in_order(self.job, snapshots, self.executor)
        else:
            watch = self._watch if self.executor is None else None
            job = replace(self.job, executor=self.executor, watch=watch, tile_done=self._advance)
            outcomes = map(job, snapshots)
        self.done = self.snapshot = start
        for solved in outcomes:
            self.histories.append(solved.history)
            self.done = self.snapshot = self.snapshot + 1
            self._advance(0)
            yield solved.cube

    def result(self, cube: Array) -> Result:
        measurement = self.measurement
        return Result(
            cube,
            kind=measurement.kind,
            method=self.job.method.name,
            options=self.job.options,
            seconds=time.perf_counter() - self.began,
            history=tuple(pooled(self.histories)) if self.histories else (),
            wavelengths=measurement.wavelengths,
            planes=measurement.planes,
            bayer=measurement.bayer,
            peak=measurement.peak,
            tiles=tuple(
                (t.kept[0].start, t.kept[0].stop, t.kept[1].start, t.kept[1].stop)
                for t in self.tiles
            ),
            note=self.note,
            sources=measurement.sources,
        )

    def _watch(self, scale: float, cube: Array, residual: float) -> None:
        self.iteration += 1
        if self.callback:
            paused = time.perf_counter()
            self.callback(Step(self.snapshot, self.iteration, cube * scale, residual))
            self.began += time.perf_counter() - paused
        self._report()

    def _advance(self, share: float) -> None:
        self.done += share
        self.iteration = 0
        self._report()

    def _report(self) -> None:
        if self.progress:
            self.progress(min(self.done / self.measurement.count, 1.0))


def _check_budget(memory: float) -> None:
    if not memory > 0:
        raise InputError(f"memory is a solver's budget in GB, such as 0.6, not {memory}.")
    if memory > DEFAULT_MEMORY and memory * 1e9 > memory_limit():
        raise LimitError(
            f"memory asks for {memory:g} GB, and this machine has {memory_limit() / 1e9:.1f} GB. "
            "Ask for less."
        )
