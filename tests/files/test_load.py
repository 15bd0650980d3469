from pathlib import Path

import av
import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat
from scipy.sparse import csc_array
from spectral.io import envi

import sciopt


def save_v73(path, arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file[name] = np.asarray(array).T
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.create_group("run").update(arrays)


WRITERS = {
    "v5.mat": savemat,
    "v73.mat": save_v73,
    "a.npz": lambda path, arrays: np.savez_compressed(path, **arrays),
    "a.h5": save_hdf5,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_archive_gives_the_same_arrays(video, name):
    m = video.crop(slice(40), slice(50))
    WRITERS[name](name, {"Meas": m.y, "MASK": m.mask, "orig": m.truth})
    loaded = sciopt.load(name)
    for part in ("y", "mask", "truth"):
        assert np.array_equal(getattr(loaded, part), getattr(m, part))


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_archive_is_refused(video, name):
    WRITERS[name](name, {"mask": video.mask, "meas": video.y})
    Path(name).write_bytes(Path(name).read_bytes()[:-900])
    with pytest.raises(sciopt.FileError, match="truncated"):
        sciopt.load(name)


def test_a_real_capture_with_its_mask_in_another_file(random):
    savemat("scene.mat", {"meas_real": random.random((16, 22))})
    savemat("mask.mat", {"mask": random.random((16, 16))})
    m = sciopt.load("scene.mat", mask="mask.mat", step=2)
    assert (m.kind, m.planes, m.truth) == ("spectral", 4, None)
    with pytest.raises(sciopt.InputError, match="4 bands at step 2"):
        sciopt.load("scene.mat", mask="mask.mat")
    with pytest.raises(sciopt.FileError, match="--mask"):
        sciopt.load("scene.mat")


def test_a_misfit_names_both_files_and_shapes():
    savemat("y.mat", {"meas": np.ones((24, 30))})
    savemat("m.mat", {"mask": np.ones((16, 16))})
    with pytest.raises(sciopt.InputError, match=r"y.mat.*m.mat.*24, 30.*16, 16.*24, 24"):
        sciopt.load("y.mat", mask="m.mat", step=2, bands=4)


def test_unusual_and_ambiguous_names_are_listed_and_can_be_named(video):
    savemat("odd.mat", {"shot": video.y, "code": video.mask})
    with pytest.raises(sciopt.FileError, match=r"shot \(64, 64\), code \(64, 64, 8\).*y_name"):
        sciopt.load("odd.mat")
    assert sciopt.load("odd.mat", y_name="shot", mask_name="code").planes == 8
    savemat("two.mat", {"meas": video.y, "meas_real": video.y, "mask": video.mask})
    with pytest.raises(sciopt.FileError, match="several candidates"):
        sciopt.load("two.mat")


def test_truth_on_another_scale_is_brought_to_the_snapshots(video, caplog):
    savemat("a.mat", {"meas": video.y, "mask": video.mask, "orig": video.truth * 255})
    m = sciopt.load("a.mat")
    assert np.allclose(m.truth, video.truth, atol=1e-5)
    assert m.peak == pytest.approx(1)
    assert "another scale" in caplog.text


def test_truth_may_cover_fewer_snapshots(video):
    y = np.dstack([video.y] * 3)
    savemat("a.mat", {"meas": y, "mask": video.mask, "orig": video.truth})
    m = sciopt.load("a.mat")
    result = sciopt.solve(m, "gap-tv")
    assert result.cube.shape[2] == 24
    assert sciopt.score(result, m.truth).psnr == sciopt.score(result.cube[..., :8], m).psnr


def test_the_truth_shows_how_much_of_a_long_mask_was_used(video):
    y = (video.mask * video.truth)[..., :5].sum(2)
    savemat("a.mat", {"meas": y, "mask": video.mask, "orig": video.truth[..., :5]})
    assert sciopt.load("a.mat").planes == 5


def test_another_programs_result_is_never_truth(video):
    savemat("a.mat", {"meas": video.y, "mask": video.mask, "recon": video.truth})
    assert sciopt.load("a.mat").truth is None
    savemat("b.mat", {"pred": np.stack([video.truth * 0, video.truth])})
    assert np.array_equal(sciopt.load_result("b.mat", scene=1).cube, video.truth)


def test_wavelengths_mark_a_sheared_file_as_spectral(video):
    savemat("a.mat", {"meas": video.y, "mask": video.mask, "wavelength": np.arange(8) + 500})
    assert sciopt.load("a.mat").kind == "spectral"


def test_a_bayer_capture_needs_its_pattern(video):
    savemat("a.mat", {"meas_bayer": video.y, "mask_bayer": video.mask})
    with pytest.raises(sciopt.FileError, match="RGGB"):
        sciopt.load("a.mat")
    assert sciopt.load("a.mat", bayer="bggr").cube_shape == (64, 64, 3, 8)


def test_planes_first_arrays_are_reordered(video):
    np.save("y.npy", np.stack([video.y] * 3))
    np.save("mask.npy", np.moveaxis(video.mask, 2, 0))
    m = sciopt.load("y.npy", "mask.npy")
    assert m.count == 3
    assert np.array_equal(m.mask, video.mask)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_pictures_keep_their_depth(video, suffix, dtype):
    y = (video.y / 8 * np.iinfo(dtype).max).astype(dtype)
    Image.fromarray(y).save(f"y.{suffix}")
    tifffile.imwrite("mask.tif", np.moveaxis(video.mask, 2, 0).astype(dtype))
    m = sciopt.load(f"y.{suffix}", "mask.tif")
    assert np.array_equal(m.y, y)
    assert np.array_equal(m.mask, video.mask)


@pytest.mark.parametrize("name", ["y.png", "y.tif"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P"])
def test_a_grey_picture_saved_in_another_mode_is_the_same(video, mode, name):
    y = (video.y * 30).astype(np.uint8)
    Image.fromarray(y).convert("RGB").convert(mode, palette=Image.Palette.ADAPTIVE).save(name)
    assert np.array_equal(sciopt.load(name, video.mask).y, y)


def save_with_pillow(planes, **options):
    first, *rest = map(Image.fromarray, planes)
    first.save("mask.tif", save_all=True, append_images=rest, **options)


def save_with_thumbnail(planes):
    with tifffile.TiffWriter("mask.tif") as file:
        for plane in planes:
            file.write(plane, metadata=None)
        file.write(planes[0, ::4, ::4], subfiletype=1, metadata=None)


TIFF_WRITERS = {
    "lzw": lambda planes: save_with_pillow(planes, compression="tiff_lzw"),
    "fax": lambda planes: save_with_pillow(planes > 0, compression="group4"),
    "white is zero": lambda planes: tifffile.imwrite(
        "mask.tif", 255 - planes, photometric="miniswhite", metadata=None
    ),
    "one bit, white is zero": lambda planes: tifffile.imwrite(
        "mask.tif", planes == 0, photometric="miniswhite", metadata=None
    ),
    "tifffile's booleans": lambda planes: tifffile.imwrite("mask.tif", planes > 0),
    "large ImageJ stack": lambda planes: tifffile.imwrite(
        "mask.tif", planes, imagej=True, truncate=True
    ),
    "a page a row": lambda planes: tifffile.imwrite("mask.tif", np.moveaxis(planes, 0, 2)),
    "thumbnail": save_with_thumbnail,
}


@pytest.mark.parametrize("form", TIFF_WRITERS)
def test_every_form_of_tiff_gives_the_same_mask(video, form):
    TIFF_WRITERS[form](np.moveaxis(255 * video.mask, 2, 0).astype(np.uint8))
    np.save("y.npy", video.y)
    mask = sciopt.load("y.npy", "mask.tif").mask
    assert np.array_equal(mask / mask.max(), video.mask)


@pytest.mark.parametrize("form", ["lzw", "large ImageJ stack", "tifffile's booleans"])
def test_half_a_stack_is_refused(video, form):
    TIFF_WRITERS[form](np.moveaxis(255 * video.mask, 2, 0).astype(np.uint8))
    whole = Path("mask.tif").read_bytes()
    Path("mask.tif").write_bytes(whole[: len(whole) // 2])
    np.save("y.npy", video.y)
    with pytest.raises(sciopt.FileError, match="truncated"):
        sciopt.load("y.npy", "mask.tif")


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [("a.mkv", "ffv1", "gray"), ("a.avi", "ffv1", "gray"), ("a.gif", "gif", "rgb8")],
)
def test_half_a_video_is_refused(name, codec, pixels):
    with av.open(name, "w") as file:
        stream = file.add_stream(codec, 12, width=32, height=32, pix_fmt=pixels)
        for frame in np.random.default_rng(0).integers(256, size=(24, 32, 32, 3), dtype=np.uint8):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        file.mux(stream.encode())
    assert sciopt.load_scene(name).cube.shape[-1] == 24
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(sciopt.FileError, match="truncated"):
        sciopt.load_scene(name)


def test_arrays_in_a_struct_are_found_after_those_at_the_top(video):
    settings = {"meas": video.y, "optics": {"mask": video.mask}, "note": "bench 2"}
    savemat("inside.mat", {"data": settings})
    savemat("both.mat", {"data": settings, "mask": 1 - video.mask})
    assert np.array_equal(sciopt.load("inside.mat").y, video.y)
    assert np.array_equal(sciopt.load("inside.mat").mask, video.mask)
    assert np.array_equal(sciopt.load("both.mat").mask, 1 - video.mask)


@pytest.mark.parametrize(("form", "advice"), [("cell", r"cat\(3, mask"), ("sparse", r"full\(mask")])
def test_a_mask_that_is_no_plain_array_is_named(video, form, advice):
    cell = np.array([np.eye(2), np.eye(3)], object)
    savemat("v5.mat", {"meas": video.y, "mask": cell if form == "cell" else csc_array(np.eye(4))})
    save_v73("v73.mat", {"meas": video.y})
    with h5py.File("v73.mat", "a") as file:
        if form == "cell":
            file.create_dataset("mask", (2, 1), h5py.ref_dtype)
            file["mask"].attrs["MATLAB_class"] = np.bytes_("cell")
        else:
            file["mask/data"] = np.ones(4)
            file["mask"].attrs["MATLAB_sparse"] = 4
    for name in ("v5.mat", "v73.mat"):
        with pytest.raises(sciopt.FileError, match=advice):
            sciopt.load(name)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "stored", [lambda a: a[:, :, None], lambda a: np.moveaxis(a, 2, 0)[None, :, None]]
)
def test_spare_axes_are_dropped(video, stored, streamed, monkeypatch):
    if streamed:
        monkeypatch.setattr("sciopt.files.load.BLOCK_PIXELS", 1)
    y = np.stack([video.y, 2 * video.y, 3 * video.y], 2)
    save_hdf5("a.h5", {"meas": stored(y), "mask": stored(video.mask)})
    m = sciopt.load("a.h5")
    assert np.array_equal(m.mask, video.mask)
    assert np.array_equal(m.snapshot(2).y, 3 * video.y)


def test_frames_are_read_in_numeric_order():
    Path("clip").mkdir()
    for number in range(1, 17):
        Image.new("L", (6, 4), number).save(f"clip/{number}.png")
    Path("clip/.DS_Store").touch()
    assert sciopt.load_scene("clip").cube[0, 0].tolist() == list(range(1, 17))


def test_band_files_give_their_wavelengths():
    Path("cube").mkdir()
    for nanometres in (1000, 450, 452.5):
        Image.new("L", (6, 4)).save(f"cube/{nanometres}nm.png")
    assert sciopt.load_scene("cube").wavelengths.tolist() == [450, 452.5, 1000]


def test_envi_in_micrometres(spectral):
    metadata = {"wavelength": list(spectral.wavelengths / 1000), "wavelength units": "Micrometers"}
    envi.save_image("a.hdr", spectral.truth, metadata=metadata, interleave="bil", byteorder=1)
    scene = sciopt.load_scene("a.hdr")
    assert np.array_equal(scene.cube, spectral.truth)
    assert np.allclose(scene.wavelengths, spectral.wavelengths)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
def test_nothing_is_unpickled(video, name):
    trap = np.full((64, 64), Trap())
    np.save("a.npy", trap)
    np.savez("a.npz", meas=trap)
    with pytest.raises(sciopt.FileError):
        sciopt.load(name, video.mask)
    assert not Path("sprung").exists()


def test_a_file_larger_than_memory_is_refused_unread():
    with h5py.File("a.h5", "w") as file:
        file["meas"] = np.ones((8, 8))
        file.create_dataset("mask", (10**5, 10**5, 100), "f4", chunks=(64, 64, 1))
    with pytest.raises(sciopt.LimitError, match=r"4,000.0 GB.*has"):
        sciopt.load("a.h5")


def test_a_newer_format_is_refused(video):
    np.savez("a.npz", meas=video.y, mask=video.mask, sciopt='{"format": 99}')
    with pytest.raises(sciopt.FileError, match="Upgrade"):
        sciopt.load("a.npz")
