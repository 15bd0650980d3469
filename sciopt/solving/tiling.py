"""Cutting a snapshot into tiles that fit a memory budget."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise, product

from sciopt.camera.operator import Operator
from sciopt.errors import LimitError

#: A solver's working memory in GB. It is fixed so that all machines give the same cube.
DEFAULT_MEMORY = 0.6

Region = tuple[slice, slice]


@dataclass(frozen=True)
class Tiling:
    """How a method may be tiled.

    Tiles overlap by `halo` pixels on each side, and start at multiples of `align`. The method's
    working memory is `bytes_per_voxel` times the tile's voxels. Where a method differs for spectra,
    `dispersed` is its tiling for those.
    """

    halo: int = 24
    align: int = 8
    bytes_per_voxel: float = 64
    dispersed: Tiling | None = None

    def suited_to(self, operator: Operator) -> Tiling:
        return self.dispersed if self.dispersed and any(operator.shifts) else self


@dataclass(frozen=True)
class Tile:
    """`solved` is the region of the scene that the solver sees, and `kept` the part used."""

    solved: Region
    kept: Region

    @property
    def kept_within(self) -> Region:
        rows, columns = (
            slice(kept.start - solved.start, kept.stop - solved.start)
            for solved, kept in zip(self.solved, self.kept, strict=True)
        )
        return rows, columns


def plan_tiles(operator: Operator, tiling: Tiling | None, memory: float) -> list[Tile]:
    """The tiles of least total area that fit in `memory` GB. The dispersion is never cut."""
    rows, columns, planes = operator.cube_shape
    tiling = tiling and tiling.suited_to(operator)
    if tiling is None or rows * columns * planes * tiling.bytes_per_voxel <= memory * 1e9:
        whole = (slice(0, rows), slice(0, columns))
        return [Tile(whole, whole)]
    pixels = memory * 1e9 / (planes * tiling.bytes_per_voxel)
    cuts = [
        _cuts(length, tiling, may_cut=not (any(operator.shifts) and axis == operator.axis))
        for axis, length in enumerate((rows, columns))
    ]
    fitting = [pair for pair in product(*cuts) if _longest(pair[0]) * _longest(pair[1]) <= pixels]
    if not fitting:
        least = math.prod(min(map(_longest, options)) for options in cuts) / pixels * memory
        raise LimitError(
            f"The smallest tile needs {least:.2g} GB, and the limit is {memory:g} GB. "
            "Raise it with memory= (--memory)."
        )
    down, across = min(fitting, key=lambda pair: _total(pair[0]) * _total(pair[1]))
    return [Tile((row[0], column[0]), (row[1], column[1])) for row, column in product(down, across)]


Cut = list[tuple[slice, slice]]


def _cuts(length: int, tiling: Tiling, may_cut: bool) -> list[Cut]:
    """Ways to cut one axis evenly, each a list of (solved, kept)."""
    align = tiling.align
    halo = -(-tiling.halo // align) * align
    cuts = []
    for count in range(1, max(length // max(halo, align, 8), 1) + 1) if may_cut else [1]:
        edges = [length * index // count // align * align for index in range(count)] + [length]
        cuts.append(
            [
                (slice(max(a - halo, 0), min(b + halo, length)), slice(a, b))
                for a, b in pairwise(edges)
            ]
        )
    return cuts


def _longest(cut: Cut) -> int:
    return max(int(solved.stop - solved.start) for solved, _ in cut)


def _total(cut: Cut) -> int:
    return sum(solved.stop - solved.start for solved, _ in cut)
