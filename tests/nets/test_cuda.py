import pytest
import torch
from scipy.io import savemat

import sciopt
from sciopt import samples
from sciopt_nets.training import loop
from sciopt_nets.training.feed import feed
from sciopt_nets.training.graphs import directly

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

NETWORKS = [
    ("unfold-net", "video", {"stages": 2}),
    ("unfold-net", "spectral", {"stages": 2}),
    ("admm-net", "video", {"stages": 2}),
    ("s2-transformer", "spectral", {"stages": 1, "blocks": 2, "warm": True}),
]


@pytest.mark.parametrize(("method", "kind"), [each[:2] for each in NETWORKS])
def test_cuda_gives_the_cpus_picture(method, kind, request):
    m = request.getfixturevalue(kind)
    cuda, cpu = (sciopt.solve(m, method, device=device).cube for device in ("cuda", "cpu"))
    assert sciopt.score(cuda, m).psnr == pytest.approx(sciopt.score(cpu, m).psnr, abs=0.1)


@pytest.mark.parametrize(("method", "kind", "settings"), NETWORKS)
def test_recorded_steps_learn_as_direct_ones_do(method, kind, settings, tmp_path, monkeypatch):
    cube = (samples.video(64) if kind == "video" else samples.spectral(64, 31)).cube
    (data := tmp_path / "data").mkdir()
    savemat(data / "a.mat", {"img": cube})
    savemat(data / "b.mat", {"img": cube[::-1]})
    monkeypatch.setattr(loop, "feed", lambda *arguments: feed(*arguments[:3], workers=0))

    def score(name, steps):
        options = {"kind": kind, "output": f"{name}.safetensors", "steps": steps, "crop": (32, 64)}
        planes = 8 if kind == "video" else 28
        return sciopt.train(method, data, planes=planes, **options, **settings).scores[-1][1]

    first, recorded = score("first", 1), score("recorded", 60)
    monkeypatch.setattr(loop, "Recorder", lambda device: directly)
    direct = score("direct", 60)
    assert abs(recorded - direct) < 0.3 * abs(direct - first) + 0.01
