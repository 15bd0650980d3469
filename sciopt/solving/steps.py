"""Running a solver on one tile: its steps, their residuals and the divergence check."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sciopt.arrays import Array, as_numeric
from sciopt.camera.measurement import Measurement
from sciopt.camera.operator import Operator
from sciopt.errors import DivergenceError, InputError, MethodError
from sciopt.solving.registry import Method

# The scene lies in about 0..1, so a residual or a voxel beyond these has run away.
WORST_RESIDUAL, WORST_VOXEL = 1e3, 1e6

#: Is shown each cube and its residual.
Watcher = Callable[[Array, float], object]


@dataclass(frozen=True)
class Solved:
    """A cube, and ‖y − Φx‖ / ‖y‖ after each step towards it."""

    cube: Array
    history: list[float]


def run_solver(
    method: Method, options: Mapping[str, Any], tile: Measurement, watch: Watcher | None = None
) -> Solved:
    """Solvers always see a dispersion to the right, so other geometries are turned and back."""
    if not tile.y.any():
        return Solved(np.zeros(tile.operator.cube_shape, np.float32), [0.0])
    turned, turn_back = _dispersing_right(tile)
    assert method.solver is not None
    outcome = method.solver(turned, **options)
    y, operator = turned.y, turned.operator
    size = max(_norm(y), 1e-3 * y.size**0.5)
    cube, history = None, []
    for step in outcome if isinstance(outcome, Iterator) else [outcome]:
        cube = _checked(step, method.name, operator)
        with np.errstate(all="ignore"):
            history.append(_norm(operator.forward(cube) - y) / size)
        if not history[-1] < WORST_RESIDUAL:
            break
        if watch:
            watch(turn_back(cube), history[-1])
    if cube is None:
        raise MethodError(f"{method.name} gave no cube. A solver must return or yield one.")
    if not history[-1] < WORST_RESIDUAL or max(cube.max(), -cube.min()) > WORST_VOXEL:
        raise DivergenceError(
            f"{method.name} diverged at step {len(history)}, with a residual of {history[-1]:.3g}. "
            "Check its options, or use another method."
        )
    return Solved(turn_back(cube), history)


def pooled(histories: list[list[float]]) -> list[float]:
    """The root mean square of several histories. A shorter one stays at its last value."""
    length = max(map(len, histories))
    table = np.array([each + each[-1:] * (length - len(each)) for each in histories])
    return list(np.sqrt(np.square(table).mean(0)).tolist())


def _norm(image: Array) -> float:
    return float(np.sqrt(np.square(image).sum()))


def _checked(step: Any, name: str, operator: Operator) -> Array:
    try:
        cube = as_numeric(step, "cube")
    except InputError as error:
        raise MethodError(
            f"{name} gave a {type(step).__name__}, not a cube of real numbers."
        ) from error
    if cube.shape != operator.cube_shape:
        raise MethodError(
            f"{name} gave a cube of {cube.shape}. It must be {operator.cube_shape}: (rows, "
            "columns, planes)."
        )
    return cube


def _dispersing_right(tile: Measurement) -> tuple[Measurement, Callable[[Array], Array]]:
    operator = tile.operator
    transposed, mirrored = operator.axis == 0, operator.shifts[0] > operator.shifts[-1]
    if not (transposed or mirrored):
        return tile, lambda cube: cube
    direction = -1 if mirrored else 1

    def turn(image: Array) -> Array:
        return (image.swapaxes(0, 1) if transposed else image)[:, ::direction]

    def turn_back(image: Array) -> Array:
        return image[:, ::direction].swapaxes(0, 1) if transposed else image[:, ::direction]

    shifts = tuple(max(operator.shifts) - shift if mirrored else shift for shift in operator.shifts)
    turned = tile.altered(
        y=np.ascontiguousarray(turn(tile.y)),
        operator=Operator(np.stack([turn(code) for code in operator.codes]), shifts),
        init=None if tile.init is None else turn(tile.init),
    )
    return turned, turn_back
