"""NIQE, the no-reference quality score of Mittal, Soundararajan and Bovik (2013)."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sciopt.arrays import Array, as_float32, planes_first
from sciopt.errors import InputError
from sciopt.files.pictures import white_level
from sciopt.files.scenes import to_grey
from sciopt.solving.result import Result

PATCH = 96
# Natural statistics are fitted on patches at least this sharp, beside their picture's sharpest.
SHARP = 0.75
OUR_MODEL = Path(__file__).with_name("niqe.json")


@dataclass(frozen=True, eq=False)
class NiqeModel:
    """The mean and covariance of 36 features over natural patches."""

    mean: Array
    covariance: Array


def niqe(cube: Result | ArrayLike, model: NiqeModel | None = None) -> float:
    """The planes' mean distance from natural statistics; lower is better.

    The default model is fitted on sciopt's training images, not on the authors' set. So compare
    these scores with each other, and not with published ones.
    """
    model = model or NiqeModel(
        **{name: np.array(value) for name, value in json.loads(OUR_MODEL.read_text()).items()}
    )
    values = np.atleast_3d(as_float32(cube, "cube"))
    values = to_grey(values) if values.ndim == 4 else values
    distances = []
    for plane in planes_first((values / white_level(values)).clip(0, 1)):
        features = _features(plane)[0]
        gap = features.mean(0) - model.mean
        spread = (np.cov(features, rowvar=False) + model.covariance) / 2
        distances.append(np.sqrt(gap @ np.linalg.pinv(spread, hermitian=True) @ gap))
    return float(np.mean(distances))


def fit_niqe(pictures: Iterable[ArrayLike]) -> NiqeModel:
    """A model of clean grey pictures in 0..1."""
    described = (_features(as_float32(picture, "picture")) for picture in pictures)
    features = np.concatenate(
        [rows[sharpness >= SHARP * sharpness.max()] for rows, sharpness in described]
    )
    return NiqeModel(features.mean(0), np.cov(features, rowvar=False))


def _features(picture: Array) -> tuple[Array, Array]:
    """Each patch's 18 features at each of two scales, and its sharpness."""
    from scipy.ndimage import gaussian_filter

    down, across = (length // PATCH for length in picture.shape)
    if down * across < 2:
        raise InputError(
            f"NIQE needs at least two patches of {PATCH}×{PATCH} pixels, and a plane is "
            f"{picture.shape}."
        )
    full = picture[: down * PATCH, : across * PATCH].astype(np.float64) * 255
    half = full.reshape(len(full) // 2, 2, -1, 2).mean((1, 3))
    columns, sharpness = [], []
    for image, side in ((full, PATCH), (half, PATCH // 2)):
        mean, square = (
            gaussian_filter(each, 7 / 6, radius=3, mode="nearest") for each in (image, image**2)
        )
        deviation = np.sqrt(np.abs(square - mean**2))
        patches, local = (
            each.reshape(down, side, across, side).swapaxes(1, 2).reshape(-1, side, side)
            for each in ((image - mean) / (deviation + 1), deviation)
        )
        sharpness.append(local.mean((1, 2)))
        shape, _, left, right = _asymmetric_gaussian(patches)
        columns += [shape, (left + right) / 2]
        for neighbour in ((0, 1), (1, 0), (1, 1), (1, -1)):
            columns += _asymmetric_gaussian(patches * np.roll(patches, neighbour, (1, 2)))
    return np.stack(columns, 1), sharpness[0]


def _asymmetric_gaussian(patches: Array) -> list[Array]:
    """The shape, mean and two scales of an asymmetric generalised Gaussian, from its moments."""
    from scipy.special import gamma

    values = patches.reshape(len(patches), -1)
    squares = values**2
    left, right = (
        np.sqrt((squares * side).sum(1) / np.maximum(side.sum(1), 1)) + 1e-9
        for side in (values < 0, values > 0)
    )
    skew = left / right
    ratio = (
        np.abs(values).mean(1) ** 2
        / (squares.mean(1) + 1e-18)
        * (skew**3 + 1)
        * (skew + 1)
        / (skew**2 + 1) ** 2
    )
    shapes = np.geomspace(0.2, 10, 400)
    shape = np.interp(
        ratio, gamma(2 / shapes) ** 2 / (gamma(1 / shapes) * gamma(3 / shapes)), shapes
    )
    left, right = (side * np.sqrt(gamma(1 / shape) / gamma(3 / shape)) for side in (left, right))
    return [shape, (right - left) * gamma(2 / shape) / gamma(1 / shape), left, right]
