"""Scenes for the demo, examples and tests, made from scikit-image's public-domain pictures."""

from __future__ import annotations

import numpy as np

from sciopt.arrays import Array
from sciopt.files.scenes import Scene, to_grey


def video(size: int = 256, frames: int = 8, colour: bool = False) -> Scene:
    """An astronaut's portrait in a slow pan, with a cat rolling across it."""
    from scipy.ndimage import map_coordinates

    backdrop, cat = _picture("astronaut", size * 9 // 8), _picture("chelsea", size * 3 // 5)
    grid = np.indices((size, size)).astype(np.float32)
    speed = size / 256
    cube = np.empty((size, size, 3, frames), np.float32)
    for frame in range(frames):
        place = (grid[0] - 0.72 * size) + 1j * (grid[1] - 0.62 * size - 1.7 * speed * frame)
        place = place * np.exp(0.015j * frame)
        cover = (0.2 * size - np.abs(place) + 0.5).clip(0, 1)
        on_cat = np.stack([place.real, place.imag]) + len(cat) / 2
        on_backdrop = grid + np.reshape([0.2, 0.5], (2, 1, 1)) * speed * frame
        for channel in range(3):
            behind = map_coordinates(backdrop[..., channel], on_backdrop, mode="mirror")
            ahead = map_coordinates(cat[..., channel], on_cat, mode="mirror")
            cube[:, :, channel, frame] = behind + cover * (ahead - behind)
    cube = cube.clip(0, 1)
    return Scene(cube if colour else to_grey(cube).clip(0, 1), name="astronaut")


def spectral(size: int = 256, bands: int = 28) -> Scene:
    """A cup of coffee, with a smooth made-up spectrum for each of red, green and blue."""
    wavelengths = np.linspace(450, 650, bands)
    red, blue = (
        1 / (1 + np.exp((590 - wavelengths) / 12)),
        1 / (1 + np.exp((wavelengths - 490) / 12)),
    )
    cube = _picture("coffee", size) ** 1.8 @ np.stack([red, 1 - red - blue, blue])
    return Scene((cube / cube.max()).astype(np.float32), wavelengths.round(1), "coffee")


def _picture(name: str, side: int) -> Array:
    """The middle square of a sample, as RGB in 0..1."""
    from skimage import data, transform

    picture = getattr(data, name)()
    left = (picture.shape[1] - len(picture)) // 2
    return np.asarray(
        transform.resize(picture[:, left : left + len(picture)], (side, side), anti_aliasing=True)
    )
