"""`sciopt demo`: both cameras, from scene to snapshot and back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

from sciopt import samples
from sciopt.analysis.scores import score
from sciopt.files.atomic import writing
from sciopt.plots import figures, viewer
from sciopt.simulation import simulate
from sciopt.solving.driver import solve


def run_demo(folder: Path, method: str, progress: Callable[[float], object]) -> Iterator[str]:
    """Save the pictures in `folder`, and yield a line on each reconstruction."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    scenes = {"video": samples.video(), "spectral": samples.spectral()}
    for index, (kind, scene) in enumerate(scenes.items()):
        measurement = simulate(scene, kind)
        result = solve(measurement, method)
        viewer.save_figure(figures.story(measurement, result), folder / f"{kind}.png")
        result.save(folder / f"{kind}.gif")
        progress((index + 1) / 2)
        yield (
            f"{kind}, {measurement.planes} planes from one snapshot, {result.method}: "
            f"{score(result, measurement)}"
        )
    yield f"Pictures are in {folder}"
