import numpy as np
import pytest
import torch

import sciopt
from sciopt import Measurement, samples

Y, MASK = np.ones((16, 16)), np.ones((16, 16, 4))
WIDE, FLAT = np.ones((16, 22)), np.ones((16, 16))


@pytest.mark.parametrize(
    ("y", "mask", "camera", "message"),
    [
        (Y * np.nan, MASK, {}, "256 NaN or infinite"),
        (Y, MASK * np.inf, {}, "mask has 1024 NaN or infinite"),
        (Y, MASK * 0, {}, "all zero"),
        (Y, -MASK, {}, "transmission"),
        (np.ma.masked_array(Y, np.eye(16)), MASK, {}, "bad_pixels"),
        (Y[:0], MASK, {}, "empty"),
        (Y * 1j, MASK, {}, "real numbers"),
        ([[1, 2], [3]], MASK, {}, "ragged"),
        (Y[:8], MASK, {}, r"\(8, 16\).*\(16, 16, 4\)"),
        (Y, MASK, {"kind": "movie"}, "'video'.*'spectral'"),
        (Y, MASK, {"frames": 5}, "only 4 planes"),
        (Y, MASK, {"bayer": "RGBG"}, "RGGB"),
        (Y, MASK, {"truth": np.ones((16, 16, 3))}, "truth is"),
        (WIDE, FLAT, {}, "7 bands at step 1, 4 bands at step 2"),
        (WIDE, FLAT, {"bands": 5}, "do not fit 5 bands"),
        (WIDE, FLAT, {"step": 1.5}, "whole number"),
        (WIDE, FLAT, {"bands": 31, "wavelengths": np.arange(1, 29)}, "31 bands but 28"),
        (np.ones((24, 30)), FLAT, {"step": 2, "bands": 4}, r"\(24, 30\).*\(16, 16\).*\(24, 24\)"),
    ],
)
def test_bad_input_names_its_cause(y, mask, camera, message):
    with pytest.raises(sciopt.InputError, match=message):
        Measurement(y, mask, **camera)


@pytest.mark.parametrize("hint", [{"step": 2}, {"bands": 4}, {"wavelengths": [1, 2, 3, 4]}])
def test_any_one_hint_settles_the_geometry(hint):
    assert Measurement(WIDE, FLAT, **hint).operator.shifts == (0, 2, 4, 6)


def test_upward_dispersion(random):
    scene = random.random((10, 8, 4))
    m = sciopt.simulate(scene, "spectral", mask=np.ones((10, 8)), step=-1, axis=0)
    expected = sum(np.pad(scene[..., b], [(3 - b, b), (0, 0)]) for b in range(4))
    assert np.allclose(m.y, expected)
    assert sciopt.solve(m, "gap-tv").cube.shape == (10, 8, 4)


@pytest.mark.parametrize("method", ["gap-tv", "spectral-tv", "unfold-net"])
def test_every_direction_gives_the_same_picture(spectral, method):
    usual = sciopt.solve(spectral, method).cube
    turned = Measurement(spectral.y.T[::-1], spectral.mask.T[::-1], step=-2, axis=0)
    cube = sciopt.solve(turned, method).cube[::-1].swapaxes(0, 1)
    assert sciopt.score(cube, usual, peak=1).psnr > 40


@pytest.mark.parametrize("method", ["gap-tv", "spectral-tv", "tnn-admm", "desci", "unfold-net"])
def test_uneven_shifts_and_a_mask_per_band(method):
    scene = samples.spectral(256, 6).cube[100:133, 60:107]
    m = sciopt.simulate(scene, mask=sciopt.make_mask(scene.shape), shifts=[0, 1, 3, 4, 8, 9])
    assert m.y.shape == (33, 56)
    assert sciopt.score(sciopt.solve(m, method), m).psnr > 24


def test_a_shifted_mask_loses_its_empty_margins(spectral):
    stored = np.stack([np.pad(spectral.mask, [(0, 0), (2 * b, 54 - 2 * b)]) for b in range(28)], 2)
    operator = Measurement(spectral.y, stored, "spectral").operator
    assert operator.shifts == spectral.operator.shifts
    assert np.array_equal(operator.mask, spectral.operator.mask)


def test_a_shifted_mask_with_lit_margins_is_used_as_given(random, caplog):
    caplog.set_level("INFO")
    m = Measurement(np.ones((8, 14)), random.random((8, 14, 4)), "spectral")
    assert sciopt.solve(m, "gap-tv").cube.shape == (8, 14, 4)
    assert "(8, 14, 4)" in caplog.text


def test_a_swinging_mask_keeps_time_running_forward():
    scene = samples.video(64, 16).cube
    mask = sciopt.make_mask((64, 64, 8))
    y = np.stack([(mask * scene[..., :8]).sum(2), (mask[..., ::-1] * scene[..., 8:]).sum(2)], 2)
    assert np.allclose(sciopt.simulate(scene, mask=mask, swing=True).y, y, atol=1e-5)
    swung, plain = (
        sciopt.solve(Measurement(y, mask, swing=swing), "gap-tv").cube for swing in (True, False)
    )
    assert np.allclose(swung[..., 8:], plain[..., :7:-1], atol=1e-4)


def test_a_region_is_explained_by_its_own_truth(measurement):
    part = measurement.crop(slice(5, 40), slice(3, 62))
    usable = np.ones(part.y.shape, bool) if part.bad_pixels is None else ~part.bad_pixels
    assert part.cube_shape[:2] == (35, 59)
    assert usable.mean() > 0.03
    assert np.allclose(part.operator.forward(part.truth)[usable], part.y[usable], atol=1e-5)


def test_a_long_mask_serves_fewer_frames(video):
    assert np.array_equal(Measurement(video.y, video.mask, frames=5).mask, video.mask[..., :5])


@pytest.mark.parametrize(
    ("stored", "mask_gain"),
    [
        (lambda mask: mask.astype(bool), 1),
        (lambda mask: (mask * 255).astype(np.uint8), 255),
        (lambda mask: np.asfortranarray(mask, ">f8"), 1),
        (lambda mask: torch.tensor(mask, dtype=torch.bfloat16, requires_grad=True), 1),
    ],
)
@pytest.mark.parametrize("gain", [2 / 28, 255, 65535])
def test_units_and_types_do_not_change_the_picture(video, stored, mask_gain, gain):
    cube = sciopt.solve(Measurement(video.y * gain, stored(video.mask)), "gap-tv").cube
    assert np.allclose(cube * mask_gain / gain, sciopt.solve(video, "gap-tv").cube, atol=1e-3)


def test_inputs_are_copied():
    y = np.ones((16, 16), np.float32)
    m = Measurement(y, MASK)
    y[:] = 2
    assert m.y.max() == 1


def test_a_huge_request_is_refused_with_need_and_limit():
    with pytest.raises(sciopt.LimitError, match=r"needs .* GB .* has .* GB"):
        sciopt.make_mask((10**6, 10**6, 8))
    with pytest.raises(sciopt.LimitError, match="GB"):
        Measurement(WIDE, FLAT, step=2, bands=10**12)
