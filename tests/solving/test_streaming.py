import shutil
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest

import sciopt
from sciopt import samples


@pytest.fixture(scope="module")
def recording():
    return sciopt.simulate(samples.video(32, 24), frames=4).altered(truth=None)


def interrupt(recording, path):
    def stop_half_way(share):
        if share > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sciopt.stream(recording, path, "gap-tv", progress=stop_half_way)


@pytest.mark.parametrize("name", ["out.npy", "out.h5"])
def test_an_interrupted_run_resumes(recording, name, caplog):
    interrupt(recording, name)
    assert not Path(name).exists()
    sciopt.stream(recording, name, "gap-tv")
    assert "after 3 of 6" in caplog.text
    assert np.array_equal(sciopt.load_result(name).cube, sciopt.solve(recording, "gap-tv").cube)
    assert [path.name for path in Path().iterdir()] == [name]


def test_unfinished_work_is_not_mixed_with_another_job(recording):
    interrupt(recording, "out.npy")
    with pytest.raises(sciopt.FileError, match="unfinished work"):
        sciopt.stream(recording, "out.npy", "gap-tv", iterations=3)
    with pytest.raises(sciopt.FileError, match="unfinished work"):
        sciopt.stream(recording.altered(y=recording.y * 2), "out.npy", "gap-tv")


def test_a_video_is_written_as_it_comes(recording):
    sciopt.stream(recording, "out.mp4", "gap-tv")
    cube = sciopt.solve(recording, "gap-tv").cube
    assert sciopt.score(sciopt.load_result("out.mp4"), cube.clip(0, 1)).psnr > 33


def test_a_long_recording_stays_on_disk():
    with h5py.File("long.h5", "w") as file:
        file.create_dataset("meas", (64, 64, 10**8), "f4", chunks=(64, 64, 1), fillvalue=3)
        file["mask"] = sciopt.make_mask((64, 64, 8))
    m = sciopt.load("long.h5")
    assert m.snapshot(10**8 - 1).y.mean() == 3
    with pytest.raises(sciopt.LimitError, match="stream"):
        sciopt.solve(m, "gap-tv", check=False)


def test_a_full_disk_is_a_clear_error(recording, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(sciopt.FileError, match="disk is full"):
        sciopt.stream(recording, "out.npy", "gap-tv")
    assert not list(Path().iterdir())
