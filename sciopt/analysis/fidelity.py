"""Where a reconstruction goes wrong, and how true its spectra are. Any method's result will do."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sciopt.analysis.scores import paired
from sciopt.arrays import Array, as_float32
from sciopt.camera.measurement import Measurement
from sciopt.errors import InputError
from sciopt.solving.result import Result

Region = tuple[slice, slice]


@dataclass(frozen=True)
class MaskErrors:
    """The mean absolute error behind closed and behind open mask pixels, as shares of the peak."""

    masked: float
    unmasked: float


def difficulty_map(estimate: Result | ArrayLike, truth: Measurement | ArrayLike) -> Array:
    """Each pixel's mean absolute error over the planes, as a share of the peak."""
    cube, scene, peak = paired(estimate, truth)
    return np.asarray(np.abs(cube - scene).mean(tuple(range(2, cube.ndim))) / peak)


def mask_errors(estimate: Result | ArrayLike, measurement: Measurement) -> MaskErrors:
    """A voxel is masked where the mask passes less than half of its most."""
    cube, scene, peak = paired(estimate, measurement)
    errors = np.abs(cube - scene) / peak
    errors = errors.mean(2) if errors.ndim == 4 else errors
    snapshots = measurement.snapshots(0, errors.shape[2] // measurement.planes)
    closed = np.concatenate([each.operator.mask < each.operator.peak / 2 for each in snapshots], 2)
    return MaskErrors(
        *(float(errors[part].mean()) if part.any() else np.nan for part in (closed, ~closed))
    )


def spectral_correlation(cube: Result | ArrayLike) -> Array:
    """The bands × bands matrix of Pearson correlations between the bands' pictures."""
    values = as_float32(cube, "cube")
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.corrcoef(values.reshape(-1, values.shape[-1]), rowvar=False))


def mean_spectrum(cube: Result | ArrayLike, region: Region) -> Array:
    """The mean over a region, such as `np.s_[10:20, 30:40]`."""
    values = np.asarray(cube)
    patch = values[region]
    if values.ndim != 3 or patch.ndim != 3 or not patch.size:
        raise InputError(
            f"The region {region} selects no spectra of a {values.shape} cube. Give two slices "
            "inside it."
        )
    return np.asarray(patch.mean((0, 1), dtype=np.float64))


def spectral_density(cube: Result | ArrayLike, region: Region) -> Array:
    """A region's mean spectrum, scaled to peak at 1."""
    spectrum = mean_spectrum(cube, region)
    return np.asarray(spectrum / (spectrum.max() or 1))


def density_correlation(
    estimate: Result | ArrayLike, truth: Measurement | ArrayLike, region: Region
) -> float:
    """The Pearson correlation between the estimate's and the truth's spectral density."""
    cube, scene, _ = paired(estimate, truth)
    return float(np.corrcoef(spectral_density(cube, region), spectral_density(scene, region))[0, 1])
