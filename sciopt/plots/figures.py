"""Pictures of cubes and measurements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from sciopt.arrays import Array, as_float32
from sciopt.camera.measurement import Measurement
from sciopt.errors import InputError
from sciopt.files.pictures import captions, grid_columns, white_level
from sciopt.plots.colour import has_colour, tint, to_srgb
from sciopt.solving.result import Result

MOST_PLANES = 32
PANEL_INCHES = 2.2


def sheet(
    result: Result | ArrayLike, planes: Sequence[int] | None = None, *, tinted: bool = True
) -> Figure:
    """The frames or bands in a grid, on one scale: up to 32, or those in `planes`.

    Bands whose wavelengths are known are `tinted` by them.
    """
    result = as_result(result)
    count = result.cube.shape[-1]
    if count == 0:
        raise InputError("This result was streamed to a file. Open that with load_result.")
    chosen = _spread(count, MOST_PLANES) if planes is None else planes
    columns = grid_columns(len(chosen))
    figure, axes = _grid(-(-len(chosen) // columns), columns, result.cube.shape)
    white, labels = (
        white_level(result.cube, result.peak),
        captions(count, result.kind, result.wavelengths),
    )
    for panel, index in zip(axes.flat, chosen, strict=False):
        _show(panel, plane_picture(result, index, white, tinted), labels[index])
    return figure


def crops(
    results: Mapping[str, Result | ArrayLike], region: tuple[slice, slice], plane: int = 0
) -> Figure:
    """One plane of each cube, with a region such as `np.s_[40:90, 100:150]` enlarged below it."""
    named = {name: as_result(each) for name, each in results.items()}
    first = next(iter(named.values()))
    (top, bottom, _), (left, right, _) = (
        span.indices(length) for span, length in zip(region, first.cube.shape, strict=False)
    )
    if top >= bottom or left >= right:
        raise InputError(f"The region {region} lies outside a picture of {first.cube.shape[:2]}.")
    figure, axes = _grid(2, len(named), first.cube.shape)
    white = white_level(first.cube, first.peak)
    for (whole, enlarged), (name, result) in zip(axes.T, named.items(), strict=True):
        picture = plane_picture(result, plane, white)
        _show(whole, picture, name)
        whole.add_patch(
            Rectangle((left - 0.5, top - 0.5), right - left, bottom - top, fill=False, color="red")
        )
        _show(enlarged, picture[region], "")
    return figure


def overview(measurement: Measurement) -> Figure:
    """The first snapshot, its mask, a corner of the mask enlarged, and the truth if known."""
    first = measurement.snapshot(0)
    code = first.operator.codes[0] / first.operator.peak
    panels = {
        "snapshot": first.y / white_level(first.y),
        "mask": code,
        "mask, enlarged": code[:32, :32],
    }
    if first.truth is not None:
        panels["truth"] = plane_picture(
            Result(first.truth), 0, white_level(first.truth, first.peak)
        )
    figure, axes = _grid(1, len(panels), code.shape, inches=3.2)
    for panel, (title, picture) in zip(axes.flat, panels.items(), strict=True):
        _show(panel, picture, title)
    return figure


def story(measurement: Measurement, result: Result, count: int = 4) -> Figure:
    """The first snapshot, then `count` pictures of what came out of it."""
    snapshot, cube = measurement.snapshot(0).y, result.cube[..., : measurement.planes]
    white, labels = (
        white_level(cube, result.peak),
        captions(measurement.planes, result.kind, result.wavelengths),
    )
    panels = {"snapshot": snapshot / white_level(snapshot)}
    if has_colour(result.wavelengths):
        panels["in colour"] = to_srgb(cube, result.wavelengths)
    for index in _spread(measurement.planes, count + 1 - len(panels)):
        panels[labels[index]] = plane_picture(result, index, white)
    figure, axes = _grid(
        1,
        len(panels),
        cube.shape,
        width_ratios=[each.shape[1] / len(each) for each in panels.values()],
    )
    for panel, (title, picture) in zip(axes.flat, panels.items(), strict=True):
        _show(panel, picture, title)
    return figure


def plane_picture(result: Result, index: int, white: float, tinted: bool = False) -> Array:
    """One plane in 0..1, grey or RGB."""
    count = result.cube.shape[-1]
    if not -count <= index < count:
        raise InputError(f"There is no plane {index}: they run from 0 to {count - 1}.")
    picture = (result.cube[..., index] / white).clip(0, 1)
    if tinted and result.wavelengths is not None:
        picture = picture[..., None] * tint(result.wavelengths[index % len(result.wavelengths)])
    return np.asarray(picture)


def as_result(cube: Result | ArrayLike) -> Result:
    return cube if isinstance(cube, Result) else Result(np.atleast_3d(as_float32(cube, "cube")))


def _spread(count: int, most: int) -> list[int]:
    return list(np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist())


def _grid(
    rows: int, columns: int, shape: tuple[int, ...], inches: float = PANEL_INCHES, **layout: Any
) -> tuple[Figure, Array]:
    height = inches * float(np.clip(shape[0] / shape[1], 0.2, 3)) + 0.3
    figure = Figure((inches * columns, height * rows), layout="compressed")
    axes = figure.subplots(rows, columns, squeeze=False, **layout)
    for panel in axes.flat:
        panel.set_axis_off()
    return figure, axes


def _show(panel: Any, picture: Array, title: str) -> None:
    panel.imshow(picture.clip(0, 1), cmap="gray", vmin=0, vmax=1)
    panel.set_title(title, fontsize=10, parse_math=False)
