"""Reconstructing one snapshot: bad pixels, units, colour and tiles."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sciopt.arrays import Array, empty_cube, frozen
from sciopt.camera.levels import noise_level, scene_peak, stray_light, unusable_pixels
from sciopt.camera.measurement import Measurement
from sciopt.camera.operator import Operator
from sciopt.errors import InputError
from sciopt.solving.colour import solve_bayer
from sciopt.solving.parallel import in_order
from sciopt.solving.registry import Method
from sciopt.solving.steps import Solved, pooled, run_solver
from sciopt.solving.tiling import plan_tiles


@dataclass(frozen=True)
class Job:
    """What is done to each snapshot. It can be sent to another process.

    `watch` is shown each step's cube and residual, with the factor that gives the caller's units.
    """

    method: Method
    options: Mapping[str, Any]
    memory: float
    executor: Any = None
    watch: Callable[[float, Array, float], object] | None = None
    tile_done: Callable[[float], object] | None = None

    def __call__(self, snapshot: Measurement) -> Solved:
        unusable = unusable_pixels(snapshot)
        if unusable is not None:
            snapshot = snapshot.altered(
                y=snapshot.y * ~unusable, operator=snapshot.operator.without(unusable)
            )
            if not snapshot.operator.gram.any():
                raise InputError(
                    "Every pixel is saturated or bad. Check saturation and bad_pixels."
                )
        if glow := stray_light(snapshot.y, snapshot.operator):
            snapshot = snapshot.altered(y=snapshot.y - np.float32(glow))
        snapshot = snapshot.altered(
            bad_pixels=None, saturation=None, truth=None, peak=None, sources=()
        )
        return solve_bayer(snapshot, self._grey) if snapshot.bayer else self._grey(snapshot)

    def _grey(self, snapshot: Measurement, share: float = 1.0) -> Solved:
        """`share` is this problem's part of the work on the snapshot."""
        operator = snapshot.operator
        y = snapshot.y * (operator.exposure > 0)
        mask_peak = operator.peak or 1.0
        scale = (scene_peak(y, operator, snapshot.kind) if y.any() else 0) or 1.0
        y = y / np.float32(scale * mask_peak)
        noise = (
            noise_level(y, operator)
            if snapshot.noise is None
            else snapshot.noise / (scale * mask_peak)
        )

        def normalised(part: Measurement) -> Measurement:
            if mask_peak != 1:
                codes = part.operator.codes / np.float32(mask_peak)
                part = part.altered(operator=Operator(codes, operator.shifts, operator.axis))
            init = None if part.init is None else frozen(part.init / np.float32(scale))
            return part.altered(y=np.ascontiguousarray(part.y), init=init)

        tiles = plan_tiles(operator, self.method.tiling, self.memory)
        snapshot = snapshot.altered(y=y, noise=noise)
        if len(tiles) > 1 and snapshot.kind == "spectral":
            snapshot = snapshot.altered(whole=normalised(snapshot.altered(init=None)))
        parts = (
            normalised(snapshot.crop(*tile.solved) if len(tiles) > 1 else snapshot)
            for tile in tiles
        )
        work = partial(
            run_solver, self.method, self.options, watch=self.watch and partial(self.watch, scale)
        )
        cube, histories = empty_cube(operator.cube_shape), []
        for tile, solved in zip(tiles, in_order(work, parts, self.executor), strict=True):
            np.multiply(solved.cube[tile.kept_within], scale, out=cube[tile.kept], casting="unsafe")
            histories.append(solved.history)
            if self.tile_done:
                self.tile_done(share / len(tiles))
        return Solved(cube, pooled(histories))
