import pytest

from sciopt.testing import check_solver


@pytest.mark.parametrize("name", ["gap-dct", "admm-median"])
def test_contract(name):
    check_solver(name)
