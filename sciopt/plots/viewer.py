"""Putting a figure on the screen, or in a file."""

from __future__ import annotations

import io
from itertools import count
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from sciopt.camera.measurement import Measurement
from sciopt.files.atomic import check_target, written_whole
from sciopt.plots.figures import overview, sheet
from sciopt.solving.result import Result

SUFFIXES = (".png", ".pdf", ".svg")
DOTS_AN_INCH = 130


def show(subject: Measurement | Result, output: Path | None, stem: str) -> Path | None:
    """Open a window. Given `output`, or with no display, write a picture and return its path."""
    figure = overview(subject) if isinstance(subject, Measurement) else sheet(subject)
    if output is None and matplotlib.get_backend().lower() not in ("agg", "pdf", "svg", "ps"):
        from matplotlib import pyplot

        pyplot.figure(figure)
        pyplot.show()
        return None
    if output is None:
        names = (
            Path(f"{stem}-view{f'-{number}' if number > 1 else ''}.png") for number in count(1)
        )
        output = next(name for name in names if not name.exists())
    check_target(output, subject.sources, SUFFIXES)
    save_figure(figure, output)
    return output


def save_figure(figure: Figure, path: Path) -> None:
    with written_whole(path) as scratch:
        figure.savefig(scratch, dpi=DOTS_AN_INCH)


def as_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=DOTS_AN_INCH)
    return buffer.getvalue()
