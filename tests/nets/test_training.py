import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from scipy.io import savemat

import sciopt
from sciopt import samples

TINY = {"stages": 1, "widths": (16,), "depths": (1,), "batch": 2, "crop": (32, 32), "planes": 8}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, cube = tmp_path_factory.mktemp("clips"), samples.video(96, 12).cube
    for name, part in (("a.mp4", cube), ("b", cube[::-1]), ("c.mat", cube[16:80, 16:80])):
        sciopt.Result(part, peak=1).save(folder / name)
    return folder


@pytest.fixture(scope="module")
def cubes(tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("cubes"), samples.spectral(64, 31)
    for name, cube in (("a.mat", scene.cube), ("b.mat", scene.cube[::-1])):
        savemat(folder / name, {"img": cube, "wavelengths": scene.wavelengths})
    return folder


def test_a_tiny_model_learns(clips, video):
    gains = []
    for steps in (1, 150):
        run = sciopt.train(
            "unfold-net",
            clips,
            output=f"{steps}.safetensors",
            steps=steps,
            learning_rate=0.01,
            **TINY,
        )
        gains.append(sciopt.score(sciopt.solve(video, weights=run.weights, polish=0), video).psnr)
    assert gains[1] > gains[0] + 0.2


@pytest.mark.parametrize(
    ("method", "data", "settings"),
    [
        ("unfold-net", "cubes", {"stages": 1, "widths": (16,), "depths": (1,)}),
        ("admm-net", "clips", {"stages": 2, "depth": 3, "planes": 5}),
        ("s2-transformer", "cubes", {"stages": 1, "blocks": 1, "channels": 18, "heads": 2}),
    ],
)
def test_every_network_improves_its_validation_score(method, data, settings, request):
    folder = request.getfixturevalue(data)
    first, last = (
        sciopt.train(method, folder, output=f"{n}.safetensors", steps=n, crop=(16, 64), **settings)
        for n in (1, 60)
    )
    assert last.scores[-1][1] > first.scores[-1][1]


def test_a_killed_run_resumes_to_the_same_weights(clips):
    def kill(run):
        if run.step == 3:
            raise KeyboardInterrupt

    settings = {"steps": 6, "checkpoint_seconds": 0, **TINY}
    whole = sciopt.train("unfold-net", clips, output="whole.safetensors", **settings)
    with pytest.raises(KeyboardInterrupt):
        sciopt.train("unfold-net", clips, progress=kill, **settings)
    with pytest.raises(sciopt.FileError, match="another seed"):
        sciopt.train("unfold-net", clips, seed=1, **settings)
    steps = []
    resumed = sciopt.train("unfold-net", clips, progress=lambda r: steps.append(r.step), **settings)
    assert steps == [4, 5, 6]
    torch.testing.assert_close(load_file(resumed.checkpoint), load_file(whole.checkpoint))


def test_a_time_budget_ends_the_run(clips):
    run = sciopt.train("unfold-net", clips, minutes=1e-6, **TINY)
    assert (run.step, run.progress, run.weights.exists()) == (1, 1, True)


def test_fine_tuning_for_a_mask_from_the_command_line(clips, video, command):
    np.save("mask.npy", video.mask)
    video.save("in.npz")
    command(f"train unfold-net --data {clips} --mask mask.npy --init shipped --steps 2")
    command("solve in.npz --weights unfold-net-video.safetensors -o out.npy")
    difference = np.abs(np.load("out.npy") - sciopt.solve(video).cube).mean()
    assert 0 < difference < 0.002


def test_two_processes_share_their_gradients(clips):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = [f"--{name}={value}" for name, value in TINY.items()]
    line = [sys.executable, "-m", "sciopt", "train", "unfold-net", "--data", clips, "--steps=3"]
    world = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    world |= {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"}
    processes = [
        subprocess.Popen(
            [*line, *flags, "--device=cpu", "-o", "two.safetensors"],
            env=os.environ | world | {"RANK": rank, "LOCAL_RANK": rank},
        )
        for rank in "01"
    ]
    assert [process.wait(180) for process in processes] == [0, 0]
    alone = sciopt.train("unfold-net", clips, steps=3, **TINY)
    one, two = load_file(alone.checkpoint), load_file("two.checkpoint.safetensors")
    name = "stages.0.tail.weight"
    assert 1e-6 < (one[name] - two[name]).abs().max() < 1e-2


def test_existing_weights_are_not_written_over(clips):
    Path("unfold-net-video.safetensors").write_text("precious")
    with pytest.raises(sciopt.FileError, match="exists"):
        sciopt.train("unfold-net", clips, **TINY)
