import numpy as np
import pytest

import sciopt
from sciopt import samples
from sciopt.testing import check_solver
from sciopt.threads import limit_threads
from sciopt_solvers import pnp_bm3d

INSTALLED = [name for name, method in sciopt.methods().items() if method.solver]
CLASSICAL = [
    ("gap-tv", "video", 32),
    ("gap-tv", "spectral", 128),
    ("spectral-tv", "spectral", 56),
    ("tnn-admm", "video", 36),
    ("tnn-admm", "spectral", 80),
    ("desci", "video", 216),
    ("desci", "spectral", 48),
]


def psnr(m, method, **options):
    return sciopt.score(sciopt.solve(m, method, **options), m).psnr


def three_lines(width):
    picture = samples.video(128, 1, colour=True).cube[32:96, ..., 0] ** 2
    lines = np.exp(-0.5 * ((np.arange(28) - np.array([[22], [13], [4]])) / width) ** 2)
    return sciopt.simulate(picture @ lines, "spectral")


@pytest.mark.parametrize("name", INSTALLED)
def test_contract(name):
    check_solver(name)


@pytest.mark.parametrize(
    ("method", "kind", "gain"),
    [
        ("desci", "video", 1),
        ("pnp-bm3d", "video", 0.5),
        ("spectral-tv", "spectral", 3),
        ("desci", "spectral", 4),
        ("tnn-admm", "spectral", 1),
        ("pnp-bm3d", "spectral", 3),
    ],
)
def test_gain_over_gap_tv(method, kind, gain):
    m = sciopt.simulate(getattr(samples, kind)().cube[140:204, 100:196], kind)
    assert psnr(m, method) > psnr(m, "gap-tv") + gain


@pytest.mark.parametrize(("method", "kind", "usual"), CLASSICAL)
def test_ten_times_the_iterations_lose_under_1_db(method, kind, usual):
    m = sciopt.simulate(getattr(samples, kind)(128).cube[60:92, 40:104], kind)
    assert psnr(m, method, iterations=10 * usual) > psnr(m, method) - 1


@pytest.mark.parametrize("method", ["gap-tv", "tnn-admm"])
def test_a_hundred_times_the_iterations_do_not_collapse(video, method):
    m = video.crop(slice(32), slice(32))
    assert psnr(m, method, iterations=3600) > psnr(m, method) - 1.5


@pytest.mark.parametrize(("method", "kind", "usual"), CLASSICAL)
def test_threads_do_not_change_the_result(method, kind, usual):
    m = sciopt.simulate(getattr(samples, kind)(128).cube[:, :40], kind)
    cubes = []
    for threads in (1, 3):
        with limit_threads(threads):
            cubes.append(sciopt.solve(m, method, iterations=min(usual, 40)).cube)
    assert np.array_equal(*cubes)


@pytest.mark.parametrize("shape", [(1, 1, 2), (3, 17, 1), (9, 2, 5)])
@pytest.mark.parametrize(("method", "kind", "usual"), CLASSICAL)
def test_tiny_cubes(method, kind, usual, shape, random):
    mask = random.uniform(0.5, 1, shape)
    m = sciopt.simulate(np.full(shape, 0.5), kind, mask=mask)
    assert sciopt.solve(m, method, iterations=10).residual < 0.05


@pytest.mark.parametrize(("method", "kind", "usual"), [*CLASSICAL, ("pnp-bm3d", "video", 10)])
def test_a_single_iteration(method, kind, usual, request):
    assert sciopt.solve(request.getfixturevalue(kind), method, iterations=1).residual < 0.1


@pytest.mark.parametrize("width", [0.3, 0.8, 1.1, 1.5, 2.5, 4])
def test_spiky_spectra_are_no_worse_than_with_gap_tv(width):
    m = three_lines(width)
    assert min(psnr(m, "spectral-tv"), psnr(m, "auto")) >= psnr(m, "gap-tv")


def test_one_weak_line_does_not_cost_a_smooth_scene_its_prior():
    cube = samples.spectral(128).cube.copy()
    cube[..., 13] += 1.5 * cube[::-1, :, 20]
    m = sciopt.simulate(cube, step=2)
    assert psnr(m, "spectral-tv") > psnr(m, "gap-tv") + 2


def test_the_users_covariance_helps():
    spectral = three_lines(0.8)
    spectra = spectral.truth.reshape(-1, 28)
    known = psnr(spectral, "spectral-tv", covariance=spectra.T @ spectra)
    assert known > psnr(spectral, "spectral-tv") + 1
    with pytest.raises(sciopt.MethodError, match="28×28"):
        sciopt.solve(spectral, "spectral-tv", covariance=np.eye(5))


def test_without_bm3d_the_method_says_how_to_get_it(video, monkeypatch):
    monkeypatch.setattr(pnp_bm3d, "find_spec", lambda _: None)
    with pytest.raises(sciopt.MethodError, match="pip install bm3d"):
        sciopt.solve(video, "pnp-bm3d")
