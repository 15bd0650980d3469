import numpy as np
import pytest

import sciopt
from sciopt import samples
from sciopt.camera.levels import noise_level, stray_light


def psnr(m, truth, method="gap-tv"):
    return sciopt.score(sciopt.solve(m, method), truth, peak=1).psnr


def test_calibration_undoes_dark_level_gain_and_dead_pixels(video, random):
    dark, gain = random.uniform(90, 110, (64, 64)), random.uniform(700, 1300, (64, 64))
    gain[7, 9] = 0
    shots = dark[..., None] + gain[..., None] * video.mask
    calibration = sciopt.calibrate(shots, dark=np.dstack([dark - 1, dark + 1]), flat=dark + gain)
    assert np.argwhere(calibration.bad_pixels).tolist() == [[7, 9]]
    assert np.allclose(calibration.mask[gain > 0], video.mask[gain > 0], atol=1e-4)
    cube = sciopt.solve(calibration.measurement(dark + gain * video.y), "gap-tv").cube
    quality = sciopt.score(cube / np.median(gain), video.truth).psnr
    assert quality == pytest.approx(psnr(video, video.truth), abs=0.1)


def test_swapped_dark_and_flat_are_refused(video):
    with pytest.raises(sciopt.InputError, match="which is which"):
        sciopt.calibrate(video.mask, dark=np.ones((64, 64)), flat=np.zeros((64, 64)))


def test_saturated_pixels_are_found_and_left_out(video):
    level = float(np.quantile(video.y, 0.9))
    y = np.minimum(video.y, level)
    found, told, believed = (
        psnr(sciopt.Measurement(y, video.mask, saturation=each), video.truth)
        for each in (None, level, 2 * level)
    )
    assert found == told > believed + 0.2


def test_dead_pixels_are_found_and_left_out(video, random):
    y = video.y * (random.random((64, 64)) > 0.01)
    assert psnr(sciopt.Measurement(y, video.mask), video.truth) > psnr(video, video.truth) - 0.4


def test_bad_pixels_do_not_reach_the_picture(measurement, random):
    bad = random.random(measurement.y.shape) < 0.02
    cubes = [
        sciopt.solve(measurement.altered(y=np.where(bad, junk, measurement.y), bad_pixels=bad)).cube
        for junk in (0, 1000)
    ]
    assert np.array_equal(*cubes)


@pytest.mark.parametrize("kind", ["video", "spectral"])
def test_the_noise_is_estimated(kind, random):
    m = sciopt.simulate(getattr(samples, kind)(256), kind)
    deviation = 0.03 * m.y.mean()
    noisy = m.y + random.normal(0, deviation, m.y.shape)
    assert noise_level(noisy, m.operator) == pytest.approx(deviation, rel=0.35)
    assert noise_level(m.y, m.operator) < deviation / 2


@pytest.mark.parametrize("method", ["gap-tv", "desci", "unfold-net"])
def test_defaults_suit_a_noisy_rescaled_capture_through_a_grey_mask(method):
    m = sciopt.simulate(samples.video(96), mask="grey", photons=2048)
    gain = 0.8 / m.y.max()
    cube = sciopt.solve(sciopt.Measurement(m.y * gain, m.mask), method).cube / gain
    assert sciopt.score(cube, m).psnr > max(22, psnr(m.altered(noise=0.0), m.truth, method) - 0.1)


@pytest.mark.parametrize("axis", [0, 1])
def test_stray_light_leaves_no_stripes_along_the_edges(axis):
    scene = np.pad(samples.spectral(48, 12).cube, [(16, 16), (16, 16), (0, 0)])
    m = sciopt.simulate(scene, "spectral", step=2, axis=axis)
    cube = sciopt.solve(m.altered(y=m.y + 0.25), "spectral-tv").cube
    assert np.abs(cube.take([0, 1, -2, -1], axis)).mean() < 0.01


@pytest.mark.parametrize("mask", ["random", "grey"])
def test_a_bright_edge_is_not_taken_for_stray_light(mask):
    m = sciopt.simulate(samples.spectral(128, 12).cube + 0.3, "spectral", step=2, mask=mask)
    assert stray_light(m.y, m.operator) == 0
