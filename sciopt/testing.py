"""The contract that every method must keep. Plugin authors can run it in their own tests."""

from __future__ import annotations

from typing import Any

import numpy as np

from sciopt import samples
from sciopt.analysis.scores import score
from sciopt.camera.measurement import Measurement
from sciopt.simulation import simulate
from sciopt.solving.driver import solve
from sciopt.solving.registry import find_method


def check_solver(name: str, *, frames: int = 8, bands: int = 28, **options: Any) -> None:
    """Raise `AssertionError` unless the method `name` keeps the contract for each of its kinds.

    On a small scene of odd size, it must give a finite cube that explains the snapshot and is
    closer to the scene than plain back-projection; give it again when asked again, whatever the
    units; take a starting cube; and cope with a dark corner and sensor pixels that see nothing.
    """
    for kind in sorted(find_method(name).kinds):
        scene = (
            (samples.video(64, frames) if kind == "video" else samples.spectral(64, bands))
            .cube[:45, :59]
            .copy()
        )
        scene[:8, :8] = 0
        camera = simulate(scene, kind)
        y, mask = camera.y, camera.mask
        blind = np.zeros(y.shape, bool)
        blind[20, 20:23] = True
        geometry: dict[str, Any] = {"bad_pixels": blind} | (
            {"step": 2} if kind == "spectral" else {}
        )
        measurement = Measurement(y, mask, kind, **geometry)

        def require(holds: object, duty: str, kind: str = kind) -> None:
            if not holds:
                raise AssertionError(f"On {kind} data, {name} must {duty}.")

        result = solve(measurement, name, check=False, **options)
        require(
            np.linalg.norm(camera.operator.forward(result.cube) - y) < 0.2 * np.linalg.norm(y),
            "give a cube that explains the snapshot",
        )
        plain = camera.operator.project(np.zeros_like(scene), y)
        require(
            score(result, scene).psnr > score(plain, scene).psnr + 1, "beat back-projection by 1 dB"
        )
        rescaled = solve(
            Measurement(y * 1024, mask * 64, kind, **geometry), name, check=False, **options
        )
        require(
            np.allclose(rescaled.cube / 16, result.cube, atol=1e-4),
            "give the same picture each time, in any units",
        )
        warm = solve(measurement, name, init=result, check=False, **options)
        require(
            score(warm, scene).psnr > score(result, scene).psnr - 1.5,
            "not spoil a good starting cube",
        )
