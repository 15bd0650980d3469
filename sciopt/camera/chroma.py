"""A Bayer video's colour: what each channel adds to the grey picture (R + 2G + B) / 4."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from sciopt.arrays import Array, planes_first
from sciopt.camera.bayer import SITES
from sciopt.camera.spectra import cosine_basis

# The blurs, in Bayer cells, that split a picture into bands, and those that average their power.
BAND_BLURS, POWER_BLURS = (1.0, 3.0), (2.0, 3.5, 3.5)


def grey_of(rgb: Array) -> Array:
    return np.asarray((rgb[:, :, 0] + 2 * rgb[:, :, 1] + rgb[:, :, 2]) / 4)


class Chroma:
    """From a mosaic video whose four sites were reconstructed apart, each with its own error.

    Both green sites saw one scene, so their difference shows that error: where it is, and at which
    scale and speed. A Wiener filter takes as much out of the two colour differences.
    """

    def __init__(self, raw: Array, pattern: str) -> None:
        self.shape = raw.shape[:2]
        margins = [(0, 0), *((0, length % 2) for length in self.shape)]
        frames = np.pad(planes_first(raw), margins, "reflect")
        cosines = cosine_basis(len(frames))
        order = sorted(range(4), key=lambda index: "RGB".index(pattern[index]))
        spectra = np.empty((len(frames), 2, *frames[0][SITES[0]].shape), np.float32)
        for filtered, frame in zip(spectra, np.tensordot(cosines.T, frames, 1), strict=True):
            red, green, other, blue = (_at_centres(frame, SITES[index]) for index in order)
            # With equal errors at all sites, these three have equal errors too.
            differences = [red - blue, (red + blue - green - other) / 2**0.5, green - other]
            filtered[:] = _wiener(np.stack(differences))
        self.differences = np.tensordot(cosines, spectra, 1)

    def __iter__(self) -> Iterator[Array]:
        """(rows, columns, 3) for each frame."""
        for red_blue, magenta_green in self.differences:
            across, along = _doubled(red_blue / 2), _doubled(magenta_green / 8**0.5)
            channels = np.stack([along + across, -along, along - across], 2)
            yield channels[: self.shape[0], : self.shape[1]]


def _wiener(differences: Array) -> Array:
    """The first two pictures, less the noise that the third one shows."""
    from scipy.ndimage import gaussian_filter

    blurred = (gaussian_filter(differences, blur, axes=(1, 2)) for blur in BAND_BLURS)
    levels, kept = [differences, *blurred, 0 * differences], 0 * differences[:2]
    for fine, coarse, blur in zip(levels, levels[1:], POWER_BLURS, strict=False):
        band = fine - coarse
        power = gaussian_filter(band * band, blur, axes=(1, 2))
        kept += band[:2] * np.maximum(power[:2] - power[2], 0) / (power[:2] + np.float32(1e-30))
    return np.asarray(kept)


def _quarter_step(image: Array, axis: int, forwards: bool) -> Array:
    from scipy.ndimage import correlate1d

    weights = [0, 0.75, 0.25] if forwards else [0.25, 0.75, 0]
    return np.asarray(correlate1d(image, weights, axis, mode="nearest"))


def _at_centres(frame: Array, site: tuple[slice, slice]) -> Array:
    """One site's picture, moved to the centres of the Bayer cells."""
    picture = frame[site]
    for axis, span in enumerate(site):
        picture = _quarter_step(picture, axis, not span.start)
    return picture


def _doubled(image: Array) -> Array:
    """From the centres of the cells to every pixel."""
    for axis in (1, 0):
        pair = [_quarter_step(image, axis, forwards) for forwards in (False, True)]
        shape = np.multiply(image.shape, (2 - axis, 1 + axis))
        image = np.stack(pair, axis + 1).reshape(shape)
    return image
