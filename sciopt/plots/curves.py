"""Line and point charts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from sciopt.analysis.fidelity import mean_spectrum
from sciopt.solving.result import Result

if TYPE_CHECKING:
    from sciopt.comparing.table import Comparison


def spectra(
    cubes: Mapping[str, Result | ArrayLike],
    region: tuple[slice, slice],
    wavelengths: ArrayLike | None = None,
) -> Figure:
    """The mean spectrum of a region, such as `np.s_[10:20, 30:40]`, in each named cube."""
    known = [wavelengths, *(getattr(cube, "wavelengths", None) for cube in cubes.values())]
    bands = next((each for each in known if each is not None), None)
    figure, axes = _chart("band" if bands is None else "wavelength (nm)", "mean intensity")
    for cube in cubes.values():
        spectrum = mean_spectrum(cube, region)
        axes.plot(np.arange(1, len(spectrum) + 1) if bands is None else bands, spectrum, marker=".")
    _legend(axes, list(cubes))
    return figure


def convergence(*results: Result) -> Figure:
    """Each result's residual after each of its steps."""
    figure, axes = _chart("step", "residual  ‖y − Φx‖ / ‖y‖")
    for result in results:
        axes.semilogy(
            np.arange(1, len(result.history) + 1), np.maximum(result.history, 1e-9), marker="."
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _legend(axes, [result.method for result in results])
    return figure


def quality_against_time(table: Comparison) -> Figure:
    """Each method's mean PSNR against its warm seconds for a snapshot."""
    figure, axes = _chart("seconds a snapshot", "PSNR (dB)")
    scored = [row for row in table.means.values() if row.psnr is not None and row.seconds]
    for row in scored:
        axes.semilogx([row.seconds], [row.psnr], "o", markersize=8)
    axes.margins(0.15)
    _legend(axes, [row.method for row in scored])
    return figure


def _chart(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure((5.6, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    return figure, axes


def _legend(axes: Axes, names: list[str]) -> None:
    if names:
        for text in axes.legend(axes.lines, names).get_texts():
            text.set_parse_math(False)
