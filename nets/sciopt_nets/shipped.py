"""The weights inside the package. This module loads no torch."""

from __future__ import annotations

from pathlib import Path

from sciopt.errors import MethodError

FOLDER = Path(__file__).parent / "weights"


def shipped_weights(method: str, kind: str, planes: int) -> Path:
    """`METHOD-KIND.safetensors` takes any plane count, and `METHOD-KIND-8.safetensors` only 8."""
    for name in (f"{method}-{kind}", f"{method}-{kind}-{planes}"):
        if (path := FOLDER / f"{name}.safetensors").exists():
            return path
    counts = sorted(
        int(path.stem.rpartition("-")[2]) for path in FOLDER.glob(f"{method}-{kind}-*.safetensors")
    )
    noun = "frames" if kind == "video" else "bands"
    raise MethodError(
        f"{method} ships weights for {', '.join(map(str, counts)) or 'no'} {noun}, not {planes}. "
        "Train "
        f"some with `sciopt train {method} --data FOLDER --planes {planes}`, and pass them as "
        "weights=."
    )
