import numpy as np
import pytest

from sciopt.camera.bayer import PATTERNS, mosaic
from sciopt.camera.chroma import Chroma, grey_of


def colour_error(rgb, pattern, noise=0):
    found = np.stack(list(Chroma(np.float32(mosaic(rgb, pattern) + noise), pattern)), -1)
    return (found - rgb + grey_of(rgb)[:, :, None])[4:-4, 4:-4]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_colour_ramps_come_back_in_place(pattern, random):
    rows, columns = np.mgrid[:31, :24] / 30
    slopes = random.normal(size=(2, 3, 5))
    rgb = rows[..., None, None] * slopes[0] + columns[..., None, None] * slopes[1]
    assert np.abs(colour_error(rgb, pattern)).max() < 4e-3


def test_errors_of_the_sites_leave_little_colour(random):
    rgb = np.broadcast_to(np.array([0.8, 0.4, 0.1])[:, None], (64, 64, 3, 8))
    assert colour_error(rgb, "RGGB", random.normal(0, 0.1, (64, 64, 8))).std() < 0.02
