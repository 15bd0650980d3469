from functools import cache

import numpy as np
import pytest

import sciopt
from sciopt import samples

MISTAKES = {
    "flipped": lambda mask: mask[::-1],
    "mirrored": lambda mask: mask[:, ::-1],
    "transposed": lambda mask: mask.swapaxes(0, 1),
    "shifted by 1": lambda mask: np.roll(mask, 1, 0),
    "shifted by 3 and 8": lambda mask: np.roll(mask, (-3, 8), (0, 1)),
}


@cache
def capture(kind):
    return sciopt.simulate(getattr(samples, kind)(128), kind, photons=4096)


def with_mask(m, mask):
    return sciopt.Measurement(m.y, mask, m.kind, wavelengths=m.wavelengths)


@pytest.mark.parametrize("kind", ["video", "spectral"])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_misplaced_mask_is_caught_and_mended(kind, mistake):
    m = capture(kind)
    wrong = with_mask(m, MISTAKES[mistake](m.mask))
    diagnosis = sciopt.diagnose(wrong)
    assert diagnosis.ok is False
    assert np.array_equal(diagnosis.fixed.mask, m.mask)
    with pytest.warns(sciopt.MaskWarning, match="if you (flip|transpose|shift)"):
        sciopt.solve(wrong, "gap-tv", iterations=1)


@pytest.mark.parametrize("kind", ["video", "spectral"])
def test_another_mask_is_caught_and_the_right_one_passes(kind):
    m = capture(kind)
    diagnosis = sciopt.diagnose(with_mask(m, sciopt.make_mask(m.mask.shape, seed=5)))
    assert (diagnosis.ok, diagnosis.fixed) == (False, None)
    assert sciopt.diagnose(m).ok is True


def test_a_constant_sum_mask_cannot_be_told(random):
    mask = random.permuted(np.tile([0, 1] * 4, (128, 128, 1)), axis=2)
    assert sciopt.diagnose(sciopt.simulate(capture("video").truth, mask=mask)).ok is None


def test_a_colour_capture_raises_no_false_alarm():
    assert sciopt.diagnose(sciopt.simulate(samples.video(128, colour=True), bayer="RGGB")).ok
