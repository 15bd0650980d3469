"""What a snapshot shows of itself: brightness, noise, stray light and unusable pixels."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sciopt.arrays import Array, planes_first
from sciopt.camera.measurement import Measurement
from sciopt.camera.operator import Operator
from sciopt.camera.spectra import cosine_basis

# The brightest voxel over the brightest mean along the planes, in typical scenes.
PEAK_OVER_MEAN = {"video": 1.05, "spectral": 1.9}
# Noise is measured in up to BLOCKS × BLOCKS squares of SIDE × SIDE pixels.
BLOCKS, SIDE = 12, 8
LEAST_SAMPLES = 16


def mean_scene(y: Array, operator: Operator) -> Array:
    """The mean over the planes at each sensor pixel, and 0 where too little light lands to tell."""
    exposure = operator.exposure
    least = np.float32(0.3 * exposure.mean())
    return np.asarray(y / np.maximum(exposure, least) * (exposure > least))


def scene_peak(y: Array, operator: Operator, kind: str) -> float:
    """About the scene's brightest value. A few hot pixels do not move it, but small lights do."""
    mean = mean_scene(y, operator)
    sample = mean.ravel()[:: mean.size // 5000 | 1]
    rank = int(0.995 * (sample.size - 1))
    pairs = np.minimum(mean[:, 1:], mean[:, :-1])
    smallest_light = np.minimum(pairs[1:], pairs[:-1]).max(initial=0)
    peak = max(np.partition(sample, rank)[rank], smallest_light / 2) or np.abs(mean).max()
    return PEAK_OVER_MEAN[kind] * float(peak or np.abs(y).max() / operator.exposure.max())


def noise_level(y: Array, operator: Operator) -> float:
    """The deviation of the noise at the snapshot's mean brightness.

    In small squares, y is fitted as the snapshot of a scene that is flat in space and smooth along
    the planes. What is left in the plainest squares is noise, or an error in the mask. Shot noise
    grows with the light, so darker squares count as scaled up to the mean brightness.
    """
    if min(y.shape) < SIDE or y.mean() <= 0:
        return 0.0
    rows, columns, planes = operator.cube_shape
    spread = max(operator.shifts)
    inner = [range(0, rows - SIDE + 1), range(0, columns - SIDE + 1)]
    # Only sensor pixels that every plane reaches are used.
    inner[operator.axis] = inner[operator.axis][spread:]
    if not inner[operator.axis] or not inner[1 - operator.axis]:
        return 0.0
    down, across = (np.array(span[:: max(len(span) // BLOCKS + 1, SIDE // 2)]) for span in inner)
    shifts = np.outer(np.eye(2, dtype=int)[operator.axis], operator.shifts)[..., None, None]
    windows = sliding_window_view(planes_first(operator.mask), (SIDE, SIDE), (1, 2))
    codes = windows[np.arange(planes)[:, None, None], down[:, None] - shifts[0], across - shifts[1]]
    values = sliding_window_view(y, (SIDE, SIDE))[down[:, None], across].reshape(-1, SIDE**2)

    smooth = cosine_basis(planes)[:, : 6 if spread else 3]
    terms = (smooth.T @ codes.reshape(planes, -1)).reshape(-1, *values.shape)
    ramps = np.indices((SIDE, SIDE)).reshape(2, 1, -1) / SIDE - 0.5
    design = np.concatenate([terms, terms[0] * ramps], dtype=np.float64).transpose(1, 0, 2)
    normal = design @ design.transpose(0, 2, 1) + 1e-7 * np.eye(design.shape[1])
    lit = terms[0] > 0
    values = (values * lit).astype(np.float64)
    projected = design @ values[..., None]
    left = (values - (np.linalg.solve(normal, projected) * design).sum(1)).reshape(-1, SIDE, SIDE)
    freedom, light = lit.sum(1) - design.shape[1], values.mean(1)
    usable = (freedom > SIDE**2 / 3) & (light > 0.02 * y.mean())
    if not usable.any():
        return 0.0
    left, scale = left[usable], np.maximum(y.mean() / light[usable], 1) / freedom[usable]
    variance = np.einsum("nij,nij->n", left, left) * scale
    beside = np.einsum("nij,nij->n", left[:, :, 1:], left[:, :, :-1])
    below = np.einsum("nij,nij->n", left[:, 1:], left[:, :-1])
    order = np.argsort(variance)
    plain = order[: len(order) // 5 + 1]
    likeness = ((beside + below) * scale)[plain].sum() / (2 * variance[plain].sum() + 1e-30)
    # After the fit, neighbours correlate at −0.05 in white noise, and at about 0.25 in texture.
    white = np.clip(1 - (likeness + 0.05) / 0.3, 0.2, 1)
    # The lowest fortieth of such variances of pure noise lies near 0.72 of the true one.
    return float(np.sqrt(white * variance[order[len(order) // 40]] / 0.72))


def stray_light(y: Array, operator: Operator) -> float:
    """An even glow that the mask does not code, such as a black level that was left in.

    One band alone reaches each end of a dispersed snapshot. An end that is about as bright behind
    the closed mask as behind the open one shows the glow, which would become a bright stripe.
    """
    if not any(operator.shifts):
        return 0.0
    levels = []
    for end in (0, -1):
        light, exposure = y.take(end, operator.axis), operator.exposure.take(end, operator.axis)
        groups = light[exposure < 0.25 * operator.peak], light[exposure > 0.6 * operator.peak]
        if min(map(len, groups)) < LEAST_SAMPLES:
            return 0.0
        levels.append([float(np.median(group)) for group in groups])
    uncoded = any(shut > 0.7 * lit for shut, lit in levels)
    return max(min(shut for shut, _ in levels), 0.0) if uncoded else 0.0


def unusable_pixels(snapshot: Measurement) -> Array | None:
    """Sensor pixels that are marked bad, saturated or dead; None if there are none."""
    y, operator = snapshot.y, snapshot.operator
    clipped = _clipped(y, operator) if snapshot.saturation is None else y >= snapshot.saturation
    unusable = clipped | _dead(y, operator)
    if snapshot.bad_pixels is not None:
        unusable |= snapshot.bad_pixels
    return unusable if unusable.any() else None


def _clipped(y: Array, operator: Operator) -> Array:
    """Many pixels at the very top, although different amounts of light reach them."""
    top: Array = y == y.max()
    count = np.count_nonzero(top)
    if 4 <= count < y.size / 2:
        exposures = operator.exposure[top]
        runner_up = np.count_nonzero(y == y[~top].max())
        if exposures.min() < 0.9 * exposures.max() and count > 3 * runner_up:
            return top
    return np.zeros_like(top)


def _dead(y: Array, operator: Operator) -> Array:
    """Pixels that read nothing, although half the planes reach them and all around is bright."""
    exposure = operator.exposure
    dark: Array = (y <= 0) & (exposure > 0.6 * exposure.mean())
    if dark.any():
        mean = mean_scene(y, operator)
        bright = np.pad(
            (mean > 0.3 * mean.mean()) | (exposure <= 0.3 * exposure.mean()), 1, "reflect"
        )
        dark &= bright[:-2, 1:-1] & bright[2:, 1:-1] & bright[1:-1, :-2] & bright[1:-1, 2:]
    return dark
