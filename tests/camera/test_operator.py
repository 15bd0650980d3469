import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import lsqr

import sciopt
from sciopt_nets.physics import TorchOperator


@st.composite
def problems(draw):
    """An operator of any geometry, a cube and a snapshot."""
    random = np.random.default_rng(draw(st.integers(0, 999)))
    rows, columns, planes = (draw(st.integers(1, 7)) for _ in range(3))
    shifts = random.integers(draw(st.sampled_from([1, 6])), size=planes)
    codes = random.random((draw(st.sampled_from([1, planes])), rows, columns))
    operator = sciopt.Operator(
        codes, tuple((shifts - shifts.min()).tolist()), draw(st.integers(0, 1))
    )
    return operator, random.random(operator.cube_shape), random.random(operator.sensor_shape)


def explicit(operator):
    matrix = sparse.lil_array((np.prod(operator.sensor_shape), np.prod(operator.cube_shape)))
    for voxel, (row, column, plane) in enumerate(np.ndindex(operator.cube_shape)):
        landed = [row, column]
        landed[operator.axis] += operator.shifts[plane]
        code = operator.codes[plane % len(operator.codes), row, column]
        matrix[landed[0] * operator.sensor_shape[1] + landed[1], voxel] = code
    return matrix.tocsr()


@given(problems())
def test_adjoint(problem):
    operator, cube, y = problem
    assert np.vdot(operator.forward(cube), y) == pytest.approx(np.vdot(cube, operator.adjoint(y)))


@given(problems())
def test_equals_an_explicit_matrix(problem):
    operator, cube, y = problem
    matrix = explicit(operator)
    assert np.allclose(operator.forward(cube).ravel(), matrix @ cube.ravel())
    assert np.allclose(operator.adjoint(y).ravel(), matrix.T @ y.ravel())
    assert np.allclose(np.diag(operator.gram.ravel()), (matrix @ matrix.T).toarray(), atol=1e-6)
    nearest = cube.ravel() + np.linalg.pinv(matrix.toarray()) @ (y.ravel() - matrix @ cube.ravel())
    assert np.allclose(operator.project(cube, y).ravel(), nearest, rtol=1e-4, atol=1e-4)


@given(problems())
def test_the_torch_module_agrees_and_has_the_adjoint_as_gradient(problem):
    operator, cube, y = problem
    x = torch.tensor(np.moveaxis(cube, -1, 0)[None], requires_grad=True)
    snapshot = TorchOperator.of(operator)(x)
    snapshot.backward(torch.tensor(y[None]))
    assert np.allclose(snapshot.detach()[0], operator.forward(cube))
    assert np.allclose(x.grad[0].permute(1, 2, 0), operator.adjoint(y))


def test_scipy_solves_with_it(spectral):
    flat = lsqr(spectral.operator.as_linear_operator(), spectral.y.ravel())[0]
    cube = flat.reshape(spectral.cube_shape)
    assert np.allclose(spectral.operator.forward(cube), spectral.y, atol=1e-3)


def test_one_projection_fits_every_open_pixel(random):
    mask = np.full((8, 8, 4), 0.5)
    mask[2, 3] = 0
    y = random.random((8, 8))
    operator = sciopt.Measurement(y, mask).operator
    cube = operator.project(np.zeros((8, 8, 4)), y)
    assert np.allclose(operator.forward(cube), y * mask.any(2))


def test_it_is_immutable(video):
    with pytest.raises(ValueError, match="read-only"):
        video.operator.codes[0] = 1
    with pytest.raises(AttributeError):
        video.operator.shifts = ()
