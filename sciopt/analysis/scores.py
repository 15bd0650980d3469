"""PSNR, SSIM and SAM."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from sciopt.arrays import Array, as_float32, as_numeric, nominal_peak, planes_first
from sciopt.camera.bayer import mosaic
from sciopt.camera.measurement import Measurement
from sciopt.errors import InputError
from sciopt.solving.result import Result

WINDOW = 7
# Rows whose windows are summed at once, so that the work stays in cache.
STRIP_PIXELS = 22_000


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
        both, gap = np.atleast_3d(ours + true, ours - true)
        both *= np.float32(1 / peak)
        gap *= np.float32(1 / peak)
        errors.append(np.einsum("ijk,ijk->i", gap, gap).sum(dtype=np.float64) / gap.size)
        similarities += map(_ssim, planes_first(both), planes_first(gap))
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


def _ssim(both: Array, gap: Array) -> float:
    """From x + y and x − y, SSIM needs four window sums where the usual form has five."""
    side, width = min(WINDOW, (min(gap.shape) - 1) | 1), gap.shape[1]
    count, rows, columns = side * side, len(gap) - side + 1, width - side + 1
    strip = max(STRIP_PIXELS // width, 4 * side)
    total = 0.0
    for top in range(0, rows, strip):
        s, d = both[top : top + strip + side - 1], gap[top : top + strip + side - 1]
        # Variances in float32 lose their digits to a large mean, so the mean comes off first.
        offset = s[len(s) // 2].mean()
        s = s - offset
        level, shift = _window_sums(s, side), _window_sums(d, side) ** 2
        spread, noise = _window_sums(s * s, side), _window_sums(d * d, side)
        spread -= level * level * (1 / count) - 2 * 0.03**2 * max(count - 1, 1)
        noise -= shift * (1 / count)
        level += offset * count
        level *= level
        level += 2 * (0.01 * count) ** 2
        ratio = (level - shift) * (spread - noise)
        level += shift
        spread += noise
        ratio /= level * spread
        total += float(np.einsum("ij->", sliding_window_view(ratio, columns)[::width]))
    return total / (rows * columns)


def _window_sums(image: Array, side: int) -> Array:
    """On the flattened image, which is faster. Windows that wrap around a row are not used."""
    flat = image.ravel()
    for step in (image.shape[1], 1) if side > 1 else ():
        last, pairs = flat[(side - 1) * step :], flat[:-step] + flat[step:]
        flat = last + pairs[: len(last)]
        for start in range(2 * step, (side - 1) * step, 2 * step):
            flat += pairs[start : start + len(last)]
    return flat


def _sam(cube: Array, scene: Array, peak: float) -> float:
    """The mean angle between spectra, over the pixels that are not black in the truth."""
    pairs = ((cube, scene), (cube, cube), (scene, scene))
    inner, ours, true = (np.einsum("ijk,ijk->ij", a, b, dtype=np.float64) for a, b in pairs)
    lit = true > (1e-6 * peak) ** 2
    cosines = inner[lit] / np.maximum(np.sqrt(ours[lit] * true[lit]), 1e-300)
    return float(np.degrees(np.arccos(cosines.clip(-1, 1))).mean()) if lit.any() else 0.0
