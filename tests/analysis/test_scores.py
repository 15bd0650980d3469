import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import sciopt
from sciopt import samples
from sciopt.analysis import fidelity
from sciopt.analysis.niqe import fit_niqe, niqe


@given(st.integers(7, 300), st.integers(7, 90), st.floats(0.001, 0.3), st.sampled_from([1, 255]))
def test_equals_scikit_image(rows, columns, noise, peak):
    random = np.random.default_rng(0)
    truth = peak * gaussian_filter(random.random((rows, columns, 2)), 1)
    estimate = truth + random.normal(0, noise * peak, truth.shape)
    ours = sciopt.score(estimate, truth, peak=peak)
    for figure, theirs in (
        (ours.psnr, peak_signal_noise_ratio),
        (ours.ssim, structural_similarity),
    ):
        planes = [theirs(truth[..., b], estimate[..., b], data_range=peak) for b in range(2)]
        assert figure == pytest.approx(np.mean(planes), abs=1e-4)


@pytest.mark.parametrize(("truth", "estimate", "psnr"), [(0.4, 0.401, 60), (0.5, 0.45, 26.02)])
def test_nothing_is_fitted_or_rounded(truth, estimate, psnr):
    score = sciopt.score(np.full((8, 8, 2), estimate), np.full((8, 8, 2), truth))
    assert score.psnr == pytest.approx(psnr, abs=0.01)
    assert "peak 1" in str(score)


def test_eight_bit_rounding_is_an_option():
    score = sciopt.score(np.full((8, 8, 2), 0.401), np.full((8, 8, 2), 0.4), eight_bit=True)
    assert score.psnr == np.inf


def test_sam_is_the_angle_between_spectra():
    estimate, truth = np.tile([1, 0], (8, 8, 1)), np.ones((8, 8, 2))
    assert sciopt.score(estimate, truth, kind="spectral").sam == pytest.approx(45)
    assert sciopt.score(estimate, truth).sam is None


def test_errors_are_split_by_the_mask(spectral):
    estimate = spectral.truth + np.where(spectral.mask, 0.1, 0.3)[..., None]
    errors = fidelity.mask_errors(estimate, spectral)
    assert (errors.masked, errors.unmasked) == pytest.approx((0.3, 0.1), abs=1e-5)
    assert np.allclose(fidelity.difficulty_map(estimate, spectral), 0.3 - 0.2 * spectral.mask)


def test_spectral_correlation_and_density(random):
    cube = random.random((9, 9, 1)) * [1, 2, -1] + [0, 0, 1]
    assert np.allclose(fidelity.spectral_correlation(cube)[0], [1, 1, -1])
    ramp, region = np.tile([1.0, 2, 4], (9, 9, 1)), np.s_[2:5, 2:5]
    assert fidelity.spectral_density(ramp, region).tolist() == [0.25, 0.5, 1]
    assert fidelity.density_correlation(5 - ramp, ramp, region) == pytest.approx(-1)


def test_niqe_prefers_a_clean_picture(random):
    clean = samples.video(384, 1).cube
    noisy, blurred = clean + random.normal(0, 0.05, clean.shape), gaussian_filter(clean, 2)
    for model in (None, fit_niqe([clean[..., 0], clean[::-1, :, 0]])):
        assert niqe(clean, model) + 1 < min(niqe(noisy, model), niqe(blurred, model))


def test_hidden_pixels_rank_methods_as_psnr_does():
    m = sciopt.simulate(samples.video(128))
    errors = [sciopt.holdout_error(m, "gap-tv", iterations=count) for count in (2, 32)]
    assert errors[0] > errors[1] > sciopt.holdout_error(m, "unfold-net")
