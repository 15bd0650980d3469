"""Matplotlib figures for papers. Each function returns a `Figure`, and none touches pyplot."""

from sciopt.plots.colour import to_srgb
from sciopt.plots.curves import convergence, quality_against_time, spectra
from sciopt.plots.figures import crops, overview, sheet, story

__all__ = [
    "convergence",
    "crops",
    "overview",
    "quality_against_time",
    "sheet",
    "spectra",
    "story",
    "to_srgb",
]
