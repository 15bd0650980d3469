import numpy as np
import pytest
from hypothesis import settings

import sciopt
from sciopt import samples
from sciopt.cli import main
from sciopt.solving import registry

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Each test has an empty working folder and cache, and the methods that it registers."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    installed = sciopt.methods()
    monkeypatch.setattr(
        registry, "_registered", {name: each for name, each in installed.items() if each.solver}
    )


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def video():
    return sciopt.simulate(samples.video(64), "video")


@pytest.fixture(scope="session")
def spectral():
    return sciopt.simulate(samples.spectral(64), "spectral")


@pytest.fixture(params=["video", "spectral"])
def measurement(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def command(capsys):
    """Runs a command line, checks its exit status, and gives all that it printed."""

    def run(line, status=0):
        code = main(line.split())
        printed = "".join(capsys.readouterr())
        assert code == status, printed
        return printed

    return run
