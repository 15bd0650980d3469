"""The iterations against a convex solver, on tiny problems."""

from collections import deque

import cvxpy as cp
import numpy as np
import pytest

import sciopt
from sciopt_solvers.gap_tv import primal_dual_steps
from sciopt_solvers.kernels.tv import TvIteration
from sciopt_solvers.tnn_admm import tnn_admm


def tiny(kind, random):
    """A measurement, the unknown planes, and the snapshot that they give."""
    m = sciopt.simulate(1 + random.random((5, 6, 3)), kind, mask=random.uniform(0.2, 1, (5, 6, 3)))
    planes = [cp.Variable((5, 6)) for _ in range(3)]
    predicted = sum(
        cp.multiply(m.operator.mask[..., b], plane) @ np.eye(6, m.y.shape[1], shift)
        for b, (plane, shift) in enumerate(zip(planes, m.operator.shifts, strict=True))
    )
    return m, planes, predicted


def test_gap_tv_reaches_the_least_total_variation(random):
    m, planes, predicted = tiny("video", random)
    down, across = (np.eye(n, k=1) - np.diag([1] * (n - 1) + [0]) for n in (5, 6))
    variation = sum(
        cp.sum(cp.norm(cp.vstack([cp.vec(down @ x, "C"), cp.vec(x @ across.T, "C")]), 2, 0))
        for x in planes
    )
    least = cp.Problem(cp.Minimize(variation), [predicted == m.y]).solve()
    iteration = TvIteration(m.operator, m.y, np.zeros(m.cube_shape))
    iteration.advance(primal_dual_steps(np.full(3000, 0.01), 0, 0, 0, 0))
    for b, plane in enumerate(planes):
        plane.value = iteration.cube[..., b]
    assert np.allclose(predicted.value, m.y, atol=1e-5)
    assert variation.value == pytest.approx(least, rel=2e-3)


@pytest.mark.parametrize("kind", ["video", "spectral"])
def test_tnn_admm_minimises_equation_8(kind, random):
    m, planes, predicted = tiny(kind, random)
    own = np.eye(3) + 0.3 * random.random((3, 3))
    weighted = [(np.fft.fft(np.eye(3), norm="ortho"), 0.1), (own, 0.05)]
    norms = sum(
        weight * cp.normNuc(sum(entry * plane for entry, plane in zip(row, planes, strict=True)))
        for matrix, weight in weighted
        for row in matrix
    )
    cp.Problem(cp.Minimize(cp.sum_squares(predicted - m.y) / 2 + norms)).solve(cp.CLARABEL)
    cubes = tnn_admm(
        m,
        transforms=["dft", own],
        weights=[1, 0.5],
        block=0,
        threshold=0.2,
        rho=0.5,
        iterations=600,
    )
    assert np.allclose(deque(cubes, 1)[0], np.dstack([plane.value for plane in planes]), atol=5e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transforms": ["wavelet"]}, "dft, dct"),
        ({"transforms": [np.ones((8, 8))]}, "invertible"),
        ({"transforms": ["dct"], "weights": [1, 2]}, "one positive weight"),
    ],
)
def test_bad_transforms_are_refused(video, options, message):
    with pytest.raises(sciopt.MethodError, match=message):
        sciopt.solve(video, "tnn-admm", **options)
