from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import sciopt
from sciopt import samples


@pytest.fixture
def capture(video):
    savemat("in.mat", {"meas": video.y, "mask": video.mask, "orig": video.truth})


def test_demo(command):
    assert command("demo --method gap-tv").count("PSNR") == 2
    assert {path.name for path in Path("sciopt-demo").glob("*.png")} == {
        "video.png",
        "spectral.png",
    }


def test_solve_takes_the_methods_options(command, capture, video):
    printed = command("solve in.mat --method tnn-admm --iterations 5 --transforms=dft -o out.npz")
    expected = sciopt.solve(video, "tnn-admm", iterations=5, transforms=["dft"])
    assert np.array_equal(sciopt.load_result("out.npz").cube, expected.cube)
    assert str(sciopt.score(expected, video)) in printed


def test_a_real_capture_has_a_residual_and_no_psnr(command, spectral):
    savemat("scene.mat", {"meas_real": spectral.y})
    savemat("mask.mat", {"mask": spectral.mask})
    printed = command("solve scene.mat --mask mask.mat --bands 28 -o out.png")
    assert "28 bands of 64×64" in printed
    assert "residual" in printed
    assert "PSNR" not in printed


def test_simulate_solve_and_show(command, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    sciopt.Result(samples.video(32, 8, colour=True).cube).save("clip")
    command("simulate clip --frames 4 --bayer rggb --photons 5000 -o m.h5")
    assert "8 colour frames of 32×32" in command("solve m.h5 --method gap-tv -o out.tif")
    assert "Wrote out-view.png" in command("show out.tif")
    assert "Wrote m.svg" in command("show m.h5 -o m.svg")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve none.mat", "no file none.mat"),
        ("solve in.mat -o in.mat", "is an input"),
        ("solve in.mat -o out.xyz", ".npy"),
        ("solve in.mat -o none/out.npy", "no folder"),
        ("solve in.mat --method nope", "gap-tv"),
        ("solve in.mat --method gap-tv --steps 3", "iterations"),
        ("solve in.mat --method gap-tv --iterations many", "whole number"),
        ("solve in.mat --crop 0:999,0:9", "within 0:64"),
        ("train gap-tv --data .", "unfold-net"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(command, capture, line, message):
    (printed,) = command(line, status=1).splitlines()
    assert message in printed
    assert [path.name for path in Path().iterdir()] == ["in.mat"]


def test_diagnose_writes_the_mended_measurement(command):
    m = sciopt.simulate(samples.video(128))
    savemat("in.mat", {"meas": m.y, "mask": m.mask[::-1]})
    assert "top to bottom" in command("diagnose in.mat -o fixed.npz", status=1)
    assert "fits" in command("diagnose fixed.npz")


def test_compare(command, capture):
    command("compare in.mat --methods gap-tv tnn-admm:iterations=3 -o table.csv")
    lines = Path("table.csv").read_text().splitlines()
    assert [line.split(",")[1] for line in lines] == ["method", "gap-tv", "tnn-admm (iterations=3)"]


def test_methods(command):
    printed = command("methods")
    assert all(name in printed for name in sciopt.methods())
    assert "--preset fast" in command("methods desci")
