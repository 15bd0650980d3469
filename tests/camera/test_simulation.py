import numpy as np
import pytest

import sciopt
from sciopt import samples


def test_masks_are_seeded():
    one, same, other = (sciopt.make_mask((32, 32, 5), seed=seed) for seed in (0, 0, 1))
    assert np.array_equal(one, same)
    assert 0.4 < (one != other).mean() < 0.6
    assert 0.4 < (one[..., 0] != one[..., 1]).mean() < 0.6


def test_a_sliding_mask_moves_a_pixel_a_frame():
    mask = sciopt.make_mask((32, 32, 5), "sliding")
    assert np.array_equal(mask[1:, :, 1:], mask[:-1, :, :-1])


def test_shot_and_read_noise_have_their_variance():
    scene, mask = np.ones((200, 200, 2)), np.ones((200, 200, 2))
    scene[:100] = 0.25
    shot = sciopt.simulate(scene, mask=mask, photons=400).y / 2
    read = sciopt.simulate(scene, mask=mask, read_noise=0.01).y / 2
    assert [shot[:100].std(), shot[100:].std()] == pytest.approx([0.025, 0.05], rel=0.03)
    assert read[:100].std() == pytest.approx(0.01, rel=0.03)


def test_quantisation_leaves_that_many_levels(video):
    assert len(np.unique(sciopt.simulate(video.truth, bits=3).y)) == 8


def test_resampling_a_linear_spectrum_is_exact(random):
    source, target = np.arange(400, 701, 10), np.sort(random.uniform(450, 650, 28))
    slope = random.random((4, 5, 1))
    assert np.allclose(sciopt.resample(slope * source, source, target), slope * target)
    with pytest.raises(sciopt.InputError, match="400 to 700"):
        sciopt.resample(slope * source, source, [390])


def test_a_scene_is_resampled_to_the_bands_asked_for():
    m = sciopt.simulate(samples.spectral(32, 31), bands=16, step=1)
    assert (m.y.shape, len(m.wavelengths)) == ((32, 47), 16)


@pytest.mark.parametrize("pattern", ["RGGB", "BGGR", "GRBG", "GBRG"])
def test_red_stays_red(pattern):
    scene = np.zeros((32, 32, 3, 8))
    scene[:, :, 0] = 0.8
    m = sciopt.simulate(scene, bayer=pattern)
    row, column = divmod(pattern.index("R"), 2)
    assert m.y[row::2, column::2].sum() == pytest.approx(m.y.sum())
    for part in (m, m.crop(slice(1, None), slice(3, None))):
        colour = sciopt.solve(part, "gap-tv").cube.mean((0, 1, 3))
        assert colour == pytest.approx([0.8, 0, 0], abs=0.02)


@pytest.mark.parametrize("method", ["gap-tv", "tnn-admm", "desci", "unfold-net", "admm-net"])
def test_colour_at_22_frames(method):
    m = sciopt.simulate(samples.video(192, 22, True).cube[20:68, 60:108], frames=22, bayer="RGGB")
    result = sciopt.solve(m, method)
    assert result.cube.shape == (48, 48, 3, 22)
    assert sciopt.score(result, m).psnr > 18
