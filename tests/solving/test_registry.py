import subprocess
import sys
from importlib.metadata import EntryPoint

import pytest
from scipy.ndimage import gaussian_filter

import sciopt
from sciopt.solving import registry
from sciopt.testing import check_solver


def install(monkeypatch, name, *targets):
    entries = {target: EntryPoint(name, target, registry.GROUP) for target in targets}
    monkeypatch.setitem(registry._entry_points(), name, entries)


def test_listing_methods_loads_nothing_heavy():
    code = "import sciopt, sciopt.cli, sys; sciopt.methods(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "sciopt_nets.methods" in loaded
    assert not loaded & {"torch", "numba", "matplotlib", "scipy"}


def test_a_method_is_described_by_its_function():
    @sciopt.register("mine", kinds={"video"})
    def mine(measurement, *, passes: int = 3):
        """One line.

        More.
        """

    method = sciopt.methods()["mine"]
    assert (method.description, method.kinds) == ("One line.", {"video"})
    assert method.options["passes"].default == 3


def test_a_broken_plugin_fails_only_when_asked_for(monkeypatch, video):
    install(monkeypatch, "broken", "no_such_module:solver")
    assert not sciopt.methods()["broken"].kinds
    assert sciopt.solve(video).method == "unfold-net"
    with pytest.raises(sciopt.MethodError, match="no_such_module"):
        sciopt.solve(video, "broken")


def test_a_name_clash_is_an_error(monkeypatch, video):
    with pytest.raises(sciopt.MethodError, match="belongs to sciopt_solvers"):
        sciopt.register("gap-tv")(lambda measurement: None)
    install(monkeypatch, "twin", "one:solver", "two:solver")
    with pytest.raises(sciopt.MethodError, match="one:solver, two:solver"):
        sciopt.solve(video, "twin")


@pytest.mark.parametrize("algorithm", ["gap", "admm"])
def test_a_denoiser_becomes_a_method(algorithm):
    def blur(cube, sigma):
        return gaussian_filter(cube, 0.5 + 6 * sigma, axes=(0, 1))

    sciopt.register_denoiser("blur", blur, algorithm=algorithm)
    check_solver("blur")


def test_the_contract_catches_a_poor_solver():
    sciopt.register("poor")(lambda m: m.operator.project(0 * m.operator.mask, m.y))
    with pytest.raises(AssertionError, match="beat back-projection"):
        check_solver("poor")
