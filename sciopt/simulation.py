"""Photographing a known scene with a simulated camera."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sciopt.arrays import Array, as_float32, as_numeric, nominal_peak, require_memory
from sciopt.camera import geometry
from sciopt.camera.masks import make_mask
from sciopt.camera.measurement import Measurement
from sciopt.camera.sensor import expose
from sciopt.camera.spectra import as_wavelengths, resample
from sciopt.errors import InputError
from sciopt.files.load import read_mask
from sciopt.files.scenes import Scene, load_scene, to_grey

log = logging.getLogger("sciopt")


def simulate(
    scene: ArrayLike | Scene | str | Path,
    kind: str | None = None,
    *,
    mask: ArrayLike | str | Path = "random",
    seed: int = 0,
    frames: int | None = None,
    bayer: str | None = None,
    swing: bool = False,
    step: int | None = None,
    bands: int | None = None,
    shifts: Sequence[int] | None = None,
    axis: int = 1,
    wavelengths: ArrayLike | None = None,
    photons: float | None = None,
    read_noise: float = 0.0,
    bits: int | None = None,
) -> Measurement:
    """The measurement that a coded camera takes of `scene`, with the scene as its truth.

    `scene` is (rows, columns, planes), RGB video (rows, columns, 3, frames), or a file of either.
    `mask` is an array, a file, or a pattern of `make_mask`. Video is cut into snapshots of `frames`
    (8, or the mask's count). Spectra are dispersed by `step` (2) or `shifts`; a scene that knows
    its own wavelengths is resampled to `wavelengths` or `bands`. `photons` (the count at full
    scale), `read_noise` (a share of full scale) and `bits` add the sensor's noise. `seed` fixes the
    mask and the noise.

    >>> simulate(np.ones((32, 32, 16)), kind="video", frames=8).y.shape
    (32, 32, 2)
    """
    scene = load_scene(scene) if isinstance(scene, str | Path) else scene
    if not isinstance(scene, Scene):
        scene = Scene(as_numeric(scene, "scene"))
    cube = as_float32(scene.cube, "scene")
    hints = (step, bands, shifts, wavelengths, scene.wavelengths)
    kind = kind or ("spectral" if any(hint is not None for hint in hints) else "video")
    geometry.check_kind(kind)
    colour = cube.ndim == 4 and cube.shape[2] == 3 and kind == "video"
    if not colour and (cube.ndim != 3 or bayer):
        expected = "(rows, columns, 3, frames)" if bayer else "(rows, columns, planes)"
        raise InputError(f"The scene must be {expected}, not {cube.shape}.")
    random = np.random.default_rng(geometry.whole_number(seed, "seed", 0))
    sources = scene.sources
    if isinstance(mask, str | Path) and (Path(mask).suffix or Path(mask).exists()):
        sources, mask = (*sources, Path(mask)), read_mask(Path(mask))

    sensor = list(cube.shape[:2])
    if kind == "video":
        cube = to_grey(cube) if colour and not bayer else cube
        if isinstance(mask, str):
            frames = geometry.whole_number(8 if frames is None else frames, "frames", 1)
            _snapshot_count(cube, frames)
            mask = make_mask((*sensor, frames), mask, seed=random)
    else:
        geometry.check_axis(axis)
        if (
            wavelengths is None
            and bands
            and scene.wavelengths is not None
            and bands != cube.shape[2]
        ):
            wavelengths = np.linspace(
                scene.wavelengths[0],
                scene.wavelengths[-1],
                geometry.whole_number(bands, "bands", 1),
            )
        if wavelengths is None:
            wavelengths = scene.wavelengths
        elif scene.wavelengths is not None:
            cube = resample(cube, scene.wavelengths, wavelengths)
        if wavelengths is not None:
            wavelengths = as_wavelengths(wavelengths, cube.shape[2])
        if shifts is None:
            shifts = geometry.even_shifts(2 if step is None else step, cube.shape[2])
        if isinstance(mask, str):
            mask = make_mask(cube.shape[:2], mask, seed=random)
        sensor[axis] += max(geometry.anchored(shifts))
        require_memory(sensor, f"A snapshot of {tuple(sensor)}", "Use a smaller step.")

    blank = Measurement(
        np.zeros(sensor, np.float32),
        as_numeric(mask, "mask"),
        kind,
        frames=frames,
        bayer=bayer,
        swing=swing,
        step=step,
        bands=bands,
        shifts=shifts,
        axis=axis,
        wavelengths=wavelengths,
        peak=nominal_peak(scene.cube),
        name=scene.name,
    )
    count = _snapshot_count(cube, blank.planes)
    if left := cube.shape[-1] % blank.planes:
        log.warning("The last %d planes do not fill a snapshot, and are left out.", left)
    truth = cube[..., : count * blank.planes]
    y = expose(blank.predict(truth), random, photons=photons, read_noise=read_noise, bits=bits)
    truth.flags.writeable = False
    return blank.altered(y=y[..., 0] if count == 1 else y, truth=truth, sources=sources)


def _snapshot_count(cube: Array, planes: int) -> int:
    if cube.shape[-1] < planes:
        raise InputError(
            f"The scene has {cube.shape[-1]} planes, and one snapshot takes {planes}. "
            "Use a longer scene or fewer frames."
        )
    return int(cube.shape[-1] // planes)
