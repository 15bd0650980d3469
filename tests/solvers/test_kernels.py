"""Each kernel against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import sciopt
from sciopt.threads import limit_threads
from sciopt_solvers.gap_tv import primal_dual_steps
from sciopt_solvers.kernels.data_step import DataStep
from sciopt_solvers.kernels.low_rank import GroupFilters, find_groups, reference_grid
from sciopt_solvers.kernels.stacks import as_cube, as_stack
from sciopt_solvers.kernels.thresholding import threshold_slices
from sciopt_solvers.kernels.tv import TvIteration

generators = st.integers(0, 999).map(np.random.default_rng)
geometries = st.sampled_from([(0, 0, 0), (0, 2, 4), (0, 1, 5)])


@given(generators, st.integers(1, 60), st.integers(1, 20), geometries)
def test_tv_iteration(random, rows, columns, shifts):
    operator = sciopt.Operator(random.random((3, rows, columns)), shifts)
    x = random.random(operator.cube_shape)
    y = operator.forward(random.random(operator.cube_shape)).astype(np.float32)
    steps = primal_dual_steps(np.geomspace(0.1, 0.02, 6), 0.01, 0.03, 0.005, 0.6)
    iteration = TvIteration(operator, y, x)
    with limit_threads(3):
        iteration.advance(steps)

    p = np.zeros((2, *x.shape))
    for tau, delta, beta, sigma, kappa, gamma in steps:
        divergence = sum(np.diff(p[axis], axis=axis, prepend=0) for axis in (0, 1))
        new = operator.project(np.maximum(x + tau * divergence, 0), y, delta)
        u = 2 * new - x - beta * divergence
        gradient = [np.diff(u, axis=axis, append=u.take([-1], axis)) for axis in (0, 1)]
        q = kappa * (p + sigma * np.array(gradient))
        size = (q**2).sum(0)
        p = q / np.sqrt(np.maximum(1, (1 - gamma) * size + gamma * size.mean(2, keepdims=True)))
        x = new
    assert np.allclose(iteration.cube, x, atol=1e-4)


@given(generators, st.integers(1, 70), st.integers(1, 9), geometries)
def test_data_step(random, rows, columns, shifts):
    codes = random.random((3, rows, columns)) * (random.random((3, rows, columns)) < 0.7)
    operator = sciopt.Operator(codes, shifts)
    basis = np.eye(3) + 0.3 * random.random((3, 3))
    cube, y = random.random(operator.cube_shape), random.random(operator.sensor_shape, np.float32)
    step = DataStep(operator, basis, 0.05)
    ours = step.cube(step.project(step.coefficients(cube), y))

    prior = 0.05 * np.kron(np.eye(columns), np.linalg.inv(basis @ basis.T))
    for row in range(rows):
        phi = np.zeros((y.shape[1], columns * 3))
        for column, plane in np.ndindex(columns, 3):
            phi[column + shifts[plane], column * 3 + plane] = codes[plane, row, column]
        dense = np.linalg.solve(phi.T @ phi + prior, phi.T @ y[row] + prior @ cube[row].ravel())
        assert np.allclose(ours[row].ravel(), dense, atol=1e-3)


def shrunk(matrix, level, relief=0.0):
    u, s, vh = np.linalg.svd(matrix, full_matrices=False)
    return u * np.where(s > level, s - (1 - relief) * level, 0) @ vh


@given(generators, st.integers(1, 40), st.integers(1, 40), st.floats(0.05, 8))
@pytest.mark.parametrize("block", [0, 40])
def test_thresholding_real_and_complex_slices(block, random, rows, columns, level):
    cube = random.normal(size=(rows, columns, 3))
    stack = as_stack(cube)
    threshold_slices(stack, columns, np.full(3, level), block, imaginary=np.array([0, 2, -1]))
    ours = as_cube(stack, columns)
    assert np.allclose(ours[..., 0], shrunk(cube[..., 0], level), atol=0.01 * level + 1e-3)
    complex_slice = shrunk(cube[..., 1] + 1j * cube[..., 2], level)
    assert np.allclose(ours[..., 1] + 1j * ours[..., 2], complex_slice, atol=0.01 * level + 1e-3)


def test_thresholding_blocks_with_relief(random):
    def block(*shape):
        """Relief jumps at the threshold, so no singular value lies there."""
        u, s, vh = np.linalg.svd(random.normal(size=shape), full_matrices=False)
        return u * (s + 0.3 * (s > 1.8)) @ vh

    blocks = [[block(rows, columns) for columns in (3, 8, 8)] for rows in (5, 8, 8)]
    stack = as_stack(np.block(blocks)[..., None])
    threshold_slices(stack, 19, np.array([2.0]), block=8, offset=(3, 5), relief=0.5)
    expected = np.block([[shrunk(each, 2, 0.5) for each in line] for line in blocks])
    assert np.allclose(as_cube(stack, 19)[..., 0], expected, atol=0.01)


def test_matching_finds_the_nearest_patches(random):
    picture = random.random((40, 40))
    stack = as_stack(picture[..., None])
    (group,) = find_groups(stack, 40, np.array([[16, 0, 14]]), 10, 1, 1, 16)
    patches = sliding_window_view(picture, (8, 8))
    distances = np.square(patches - patches[16, 14]).sum((2, 3))
    found = np.sort(distances[np.divmod(group, stack.shape[2])])
    assert found == pytest.approx(np.sort(distances[8:24, 6:22], None)[:10], rel=0.01)


def test_group_filters(random):
    picture = random.random((48, 32))
    stack = as_stack(picture[..., None])
    references = reference_grid(random, 48, 32, 1)
    groups = find_groups(stack, 32, references, 12, 1, 1, 16)
    filters = GroupFilters(stack.shape, references[:, 0], groups, np.zeros((1, 1), np.int64))
    filters.fit(stack, 4.0)
    filters.apply(stack)

    sums, weights = np.zeros((2, 48, 32))
    for group in groups:
        places = [np.s_[r : r + 8, c : c + 8] for r, c in np.c_[np.divmod(group, stack.shape[2])]]
        u, s, vh = np.linalg.svd([picture[place].ravel() for place in places], False)
        kept = s**2 / (s**2 + 4)
        for _ in range(2):
            kept = kept**2 * (3 - 2 * kept)
        for place, patch in zip(places, u * (kept * s) @ vh, strict=True):
            sums[place] += patch.reshape(8, 8) / (1 + kept.sum())
            weights[place] += 1 / (1 + kept.sum())
    assert np.allclose(as_cube(stack, 32)[..., 0], sums / weights, atol=2e-3)
