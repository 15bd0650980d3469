"""What `solve` gives back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sciopt.arrays import Array


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A reconstruction, and how it came about.

    `cube` is float32 in the measurement's units: (H, W, N·B), or (H, W, 3, N·B) for colour, where B
    is `planes`. `history` is ‖y − Φx‖ / ‖y‖ after each step, pooled over snapshots and tiles.
    `tiles` holds the (top, bottom, left, right) that each tile gave. `peak` is the truth's full
    scale, if known, and `note` says why `auto` passed over a better method.
    """

    cube: Array
    kind: str = "video"
    method: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    history: tuple[float, ...] = ()
    wavelengths: Array | None = None
    planes: int | None = None
    bayer: str | None = None
    peak: float | None = None
    tiles: tuple[tuple[int, ...], ...] = ()
    note: str = ""
    sources: tuple[Path, ...] = ()

    @property
    def residual(self) -> float | None:
        """The last residual."""
        return self.history[-1] if self.history else None

    def save(self, path: str | Path) -> None:
        """Write the cube whole or not at all, in the format that the suffix names.

        Exact: `.npy`, `.npz`, `.mat`, `.h5`, `.tif` and `.hdr` (ENVI). To look at: `.mp4`, `.gif`,
        a `.png` sheet, or without a suffix a folder of frames.
        """
        from sciopt.files.save import save_result

        save_result(self, Path(path))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.cube, dtype, copy=copy)

    def __repr__(self) -> str:
        return (
            f"<Result: {self.kind} {self.cube.shape}, {self.method or 'unknown method'}, "
            f"{self.seconds:.3g} s>"
        )

    def _repr_png_(self) -> bytes:
        from sciopt.plots.figures import sheet
        from sciopt.plots.viewer import as_png

        return as_png(sheet(self))
