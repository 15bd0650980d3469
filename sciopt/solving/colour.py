"""Bayer video, with any method for grey video."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable

import numpy as np

from sciopt.arrays import Array, empty_cube, planes_first
from sciopt.camera.bayer import SITES, mosaic
from sciopt.camera.chroma import Chroma, grey_of
from sciopt.camera.measurement import Measurement
from sciopt.camera.operator import Operator
from sciopt.solving.steps import Solved

#: Solves a grey problem that is the given share of the work.
GreySolver = Callable[[Measurement, float], Solved]


def solve_bayer(snapshot: Measurement, solve_grey: GreySolver) -> Solved:
    """Colour changes slowly, and detail is shared by the channels. So there are two passes.

    The first solves each of the four Bayer sites alone, which gives the colour. With that colour
    taken out, the snapshot is one of a grey scene, which the second pass solves at full resolution.
    A starting cube takes the place of the first pass.
    """
    assert snapshot.bayer is not None
    pattern, operator = snapshot.bayer, snapshot.operator
    grey = snapshot.altered(bayer=None, init=None)
    colours: Iterable[Array]
    if snapshot.init is None:
        colours = Chroma(_sites_apart(grey, solve_grey), pattern)
    else:
        grey = grey.altered(init=grey_of(snapshot.init))
        colours = planes_first(snapshot.init - grey_of(snapshot.init)[:, :, None])

    y = grey.y.copy()
    for code, colour in zip(operator.codes, colours, strict=True):
        y -= code * mosaic(colour[..., None], pattern)[..., 0]
    solved = solve_grey(grey.altered(y=y), 1 / 2)
    # As separate frames, the grey video fits in memory that the solver has just let go of.
    frames, history = deque(map(np.copy, planes_first(solved.cube))), solved.history
    del solved
    rgb = empty_cube(snapshot.cube_shape)
    for index, colour in enumerate(colours):
        np.add(frames.popleft()[..., None], colour, out=rgb[..., index])
    return Solved(rgb, history)


def _sites_apart(snapshot: Measurement, solve_grey: GreySolver) -> Array:
    operator = snapshot.operator
    raw = empty_cube(operator.cube_shape)
    for site in SITES:
        camera = Operator(operator.codes[:, site[0], site[1]], operator.shifts)
        raw[site] = solve_grey(snapshot.altered(y=snapshot.y[site], operator=camera), 1 / 8).cube
    return raw
