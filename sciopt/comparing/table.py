"""The outcome of a comparison."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from sciopt.camera.measurement import Measurement
from sciopt.solving.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEAN = "mean"
#: Each figure's field, heading and format.
COLUMNS = {
    "psnr": ("PSNR (dB)", ".2f"),
    "ssim": ("SSIM", ".4f"),
    "sam": ("SAM (deg)", ".2f"),
    "residual": ("residual", ".2g"),
    "seconds": ("seconds", ".3g"),
}


@dataclass(frozen=True)
class Row:
    """One method on one scene. `seconds` is warm and for one snapshot, as is `result`'s cube."""

    scene: str
    method: str
    psnr: float | None = None
    ssim: float | None = None
    sam: float | None = None
    residual: float | None = None
    seconds: float | None = None
    error: str = ""
    result: Result | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, repr=False)
class Comparison:
    """`rows` has each method on each scene, and `scenes` each scene's first snapshot."""

    rows: Sequence[Row]
    scenes: dict[str, Measurement] = field(default_factory=dict)
    sources: tuple[Path, ...] = ()

    @property
    def means(self) -> dict[str, Row]:
        """Each method's mean over the scenes. One that failed on any has none, and says so."""
        readable = [row for row in self.rows if row.scene in self.scenes]
        means = {}
        for method in dict.fromkeys(row.method for row in readable):
            rows = [row for row in readable if row.method == method]
            if failed := sum(bool(row.error) for row in rows):
                means[method] = Row(
                    MEAN, method, error=f"No result on {failed} of {len(rows)} scenes."
                )
                continue
            values = {
                name: [v for row in rows if (v := getattr(row, name)) is not None]
                for name in COLUMNS
            }
            figures: dict[str, Any] = {name: fmean(each) for name, each in values.items() if each}
            means[method] = Row(MEAN, method, **figures)
        return means

    def cells(self) -> tuple[list[str], list[list[str]], list[bool]]:
        """The headings, the rows as text with the means last, and which columns hold numbers."""
        rows = [*self.rows, *(self.means.values() if len(self.scenes) > 1 else ())]
        shown = [name for name in COLUMNS if any(getattr(row, name) is not None for row in rows)]
        if "residual" in shown and all(row.psnr is not None or row.error for row in rows):
            shown.remove("residual")
        notes = ["note"] if any(row.error for row in rows) else []
        body = [
            [
                row.scene,
                row.method,
                *(
                    ""
                    if getattr(row, name) is None
                    else format(getattr(row, name), COLUMNS[name][1])
                    for name in shown
                ),
                *(row.error for _ in notes),
            ]
            for row in rows
        ]
        headings = ["scene", "method", *(COLUMNS[name][0] for name in shown), *notes]
        return headings, body, [2 <= index < 2 + len(shown) for index in range(len(headings))]

    def save(self, path: str | Path) -> None:
        """Write `.csv`, `.md`, `.tex`, or `.html`: a report that works offline."""
        from sciopt.comparing.export import save_table

        save_table(self, Path(path))

    def plot(self) -> Figure:
        """Quality against time."""
        from sciopt.plots.curves import quality_against_time

        return quality_against_time(self)

    def __repr__(self) -> str:
        from sciopt.comparing.export import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from sciopt.comparing.report import as_html_table

        return as_html_table(self)
