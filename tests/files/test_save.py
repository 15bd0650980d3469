import errno
from pathlib import Path

import numpy as np
import pytest

import sciopt
from sciopt import samples

RELEASED = Path(__file__).with_name("format-1")


@pytest.fixture(params=["video", "spectral", "colour"])
def result(request, video, spectral):
    colour = sciopt.simulate(samples.video(48, colour=True), bayer="GRBG")
    m = {"video": video, "spectral": spectral, "colour": colour}[request.param]
    return sciopt.solve(m.crop(slice(33)), "gap-tv", iterations=20)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".mat", ".h5", ".tif", ".hdr", ".NPZ"])
def test_exact_formats_round_trip(result, suffix):
    if suffix == ".hdr" and result.bayer:
        with pytest.raises(sciopt.FileError, match="colour"):
            result.save("out.hdr")
        return
    result.save(f"out{suffix}")
    back = sciopt.load_result(f"out{suffix}")
    assert np.array_equal(back.cube, result.cube)
    if suffix != ".npy":
        for field in ("kind", "method", "options", "history", "tiles", "bayer", "peak", "seconds"):
            assert getattr(back, field) == getattr(result, field)
        assert np.array_equal(back.wavelengths, result.wavelengths)


@pytest.mark.parametrize("suffix", [".png", ".mp4", ".gif", ""])
def test_pictures_open_again(result, suffix):
    result.save(f"out{suffix}")
    cube = sciopt.load_result(f"out{suffix}").cube
    lossy = suffix == ".mp4" or (suffix == ".gif" and result.bayer)
    floor = (26 if result.bayer else 35) if lossy else 55
    # H.264 has even sides.
    assert sciopt.score(cube[:33], result.cube.clip(0, 1)).psnr > floor


@pytest.mark.parametrize("suffix", [".npz", ".mat", ".h5"])
def test_measurements_round_trip(suffix):
    bad = np.eye(41, 32, dtype=bool)
    spectral = sciopt.simulate(samples.spectral(32, 5), shifts=[9, 6, 4, 1, 0], axis=0)
    colour = sciopt.simulate(samples.video(32, 8, True), frames=4, bayer="BGGR", swing=True)
    for m in (spectral.altered(bad_pixels=bad, noise=0.1, saturation=9.0), colour):
        m.save(f"m{suffix}")
        back = sciopt.load(f"m{suffix}")
        assert back.camera_stamp() == m.camera_stamp()
        assert (back.kind, back.peak, back.name) == (m.kind, m.peak, m.name)
        assert np.array_equal(back.y, m.y)
        assert np.array_equal(back.truth, m.truth)


def test_files_of_format_1_still_open():
    m = sciopt.load(RELEASED / "measurement.npz")
    result = sciopt.load_result(RELEASED / "result.npz")
    assert (m.operator.shifts, m.wavelengths.tolist()) == ((0, 2, 4), [450, 550, 650])
    assert (result.method, result.options["iterations"]) == ("gap-tv", 5)
    assert np.allclose(m.operator.forward(result.cube), m.y, atol=1e-3)


def test_an_input_is_never_written_over(video):
    video.save("in.npz")
    Path("link.npz").symlink_to("in.npz")
    before = Path("in.npz").read_bytes()
    result = sciopt.solve(sciopt.load("in.npz"), "gap-tv")
    for name in ("in.npz", "link.npz"):
        with pytest.raises(sciopt.FileError, match="is an input"):
            result.save(name)
    assert Path("in.npz").read_bytes() == before


def test_a_users_folder_is_not_replaced(video):
    Path("photos").mkdir()
    Path("photos/1.png").touch()
    with pytest.raises(sciopt.FileError, match="not a folder of frames from sciopt"):
        sciopt.Result(video.truth).save("photos")


def test_a_full_disk_keeps_the_old_file(video, monkeypatch):
    def fill(stream, _):
        stream.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("out.npy").write_text("old")
    monkeypatch.setattr(np, "save", fill)
    with pytest.raises(sciopt.FileError, match="disk is full"):
        sciopt.Result(video.truth).save("out.npy")
    assert [path.read_text() for path in Path().iterdir()] == ["old"]
