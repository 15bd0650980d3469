"""PSNR, SSIM and SAM."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sciopt.arrays import Array, as_float32, as_numeric, nominal_peak, planes_first
from sciopt.camera.bayer import mosaic
from sciopt.camera.measurement import Measurement
from sciopt.errors import InputError
from sciopt.solving.result import Result

WINDOW = 7
# Rows whose windows are summed at once, so that the work stays in cache.
STRIP_PIXELS = 2**14


@dataclass(frozen=True)
class Score:
    """PSNR in dB and SSIM, both means over the planes; SAM in degrees, for spectra only."""

    psnr: float
    ssim: float
    sam: float | None
    peak: float

    def __str__(self) -> str:
        sam = "" if self.sam is None else f", SAM {self.sam:.2f}°"
        return f"PSNR {self.psnr:.2f} dB, SSIM {self.ssim:.4f}{sam} (peak {self.peak:.6g})"


def score(
    estimate: Result | ArrayLike,
    truth: Measurement | ArrayLike | None,
    *,
    peak: float | None = None,
    kind: str | None = None,
    eight_bit: bool = False,
) -> Score:
    """How close `estimate` is to `truth`. Nothing is fitted or clipped.

    `peak` is the full scale: by default the one recorded with the measurement, else the truth's
    usual one (1, 255 or 65535). SSIM is scikit-image's default, with a 7×7 box. `kind="spectral"`
    adds SAM for a plain array. `eight_bit` first rounds both to 256 levels, as CASSI papers do.

    >>> round(score(np.full((8, 8, 2), 0.45), np.full((8, 8, 2), 0.5)).psnr, 1)
    26.0
    """
    cube, scene, peak = paired(estimate, truth, peak)
    if eight_bit:
        cube, scene = (
            np.round((each / peak).clip(0, 1) * 255) * (peak / 255) for each in (cube, scene)
        )
    errors, similarities = list[float](), list[float]()
    for ours, true in zip(planes_first(cube), planes_first(scene), strict=True):
        ours, true = (np.atleast_3d(each / np.float32(peak)) for each in (ours, true))
        errors.append(np.square(ours - true).mean(dtype=np.float64))
        similarities += map(_ssim, planes_first(ours), planes_first(true))
    # One exact plane, such as a black frame, must not make the mean infinite.
    psnr = float(np.mean(-10 * np.log10(np.maximum(errors, 1e-10)))) if any(errors) else np.inf
    spectral = (
        kind or getattr(estimate, "kind", None) or getattr(truth, "kind", None)
    ) == "spectral"
    return Score(
        psnr, float(np.mean(similarities)), _sam(cube, scene, peak) if spectral else None, peak
    )


def paired(
    estimate: Result | ArrayLike, truth: Measurement | ArrayLike | None, peak: float | None = None
) -> tuple[Array, Array, float]:
    """The part of the estimate that has truth, that truth, and the peak."""
    if isinstance(truth, Measurement):
        peak = truth.peak if peak is None else peak
        truth = truth.truth
    if truth is None:
        raise InputError(
            "There is no truth to score against. For real captures, see holdout_error."
        )
    stored = as_numeric(truth, "truth")
    cube, scene = (
        as_float32(each, role) for each, role in ((estimate, "estimate"), (stored, "truth"))
    )
    if isinstance(estimate, Result):
        peak = estimate.peak if peak is None else peak
        if estimate.bayer and scene.ndim == 3:
            cube = mosaic(cube, estimate.bayer)
        if estimate.planes and scene.ndim > 2 and scene.shape[-1] % estimate.planes == 0:
            cube = cube[..., : scene.shape[-1]]
    if cube.shape != scene.shape or not 2 <= cube.ndim <= 4:
        raise InputError(
            f"The estimate is {cube.shape} and the truth is {scene.shape}. Give both as the same "
            "(rows, columns, planes)."
        )
    peak = nominal_peak(stored) if peak is None else peak
    if not 0 < peak < np.inf:
        raise InputError(f"peak must be a positive number, not {peak}.")
    return np.atleast_3d(cube), np.atleast_3d(scene), float(peak)


def _ssim(ours: Array, true: Array) -> float:
    """With s = x + y and d = x − y, SSIM needs four window sums where the usual form has five."""
    side = min(WINDOW, (min(true.shape) - 1) | 1)
    count, rows = side * side, true.shape[0] - side + 1
    # Variances in float32 lose their digits to a large mean, so the mean comes off first.
    offset = np.float32(ours.mean() + true.mean())
    strip = max(STRIP_PIXELS // true.shape[1], 4 * side)
    total = 0.0
    for top in range(0, rows, strip):
        x, y = ours[top : top + strip + side - 1], true[top : top + strip + side - 1]
        both, gap = x + y - offset, x - y
        both_sum, gap_sum = _window_sums(both, side), _window_sums(gap, side)
        gap_square = gap_sum * gap_sum
        spread = _window_sums(both * both, side) * count - both_sum * both_sum
        gap_spread = _window_sums(gap * gap, side) * count - gap_square
        level = np.square(both_sum + offset * count) + 2 * 0.01**2 * count**2
        spread += 2 * 0.03**2 * count * max(count - 1, 1)
        ratio = (
            (level - gap_square)
            * (spread - gap_spread)
            / ((level + gap_square) * (spread + gap_spread))
        )
        total += float(ratio.sum())
    return total / (rows * (true.shape[1] - side + 1))


def _window_sums(image: Array, side: int) -> Array:
    for _ in range(2):
        length = len(image) - side + 1
        sums = image[side - 1 :].copy(order="K")
        pairs = image[:-1] + image[1:]
        for start in range(0, side - 1, 2):
            sums += pairs[start : start + length]
        image = sums.T
    return image


def _sam(cube: Array, scene: Array, peak: float) -> float:
    """The mean angle between spectra, over the pixels that are not black in the truth."""
    pairs = ((cube, scene), (cube, cube), (scene, scene))
    inner, ours, true = (np.einsum("ijk,ijk->ij", a, b, dtype=np.float64) for a, b in pairs)
    lit = true > (1e-6 * peak) ** 2
    cosines = inner[lit] / np.maximum(np.sqrt(ours[lit] * true[lit]), 1e-300)
    return float(np.degrees(np.arccos(cosines.clip(-1, 1))).mean()) if lit.any() else 0.0
