import pytest
import torch

import sciopt
from sciopt import samples
from sciopt_nets import devices
from sciopt_nets.shipped import FOLDER
from sciopt_nets.storage import new_model, save_model


def psnr(m, method, **options):
    return sciopt.score(sciopt.solve(m, method, **options), m).psnr


@pytest.mark.parametrize(
    ("method", "frames", "mask", "gain"),
    [
        ("unfold-net", 8, "random", 3),
        ("unfold-net", 5, "grey", 3),
        ("unfold-net", 24, "sliding", 2),
        ("admm-net", 8, "random", 1),
        ("admm-net", 14, "sliding", 0),
        ("admm-net", 22, "random", 0),
    ],
)
def test_video_gain_over_gap_tv(method, frames, mask, gain):
    m = sciopt.simulate(samples.video(256, frames).cube[120:215, 110:221], frames=frames, mask=mask)
    assert psnr(m, method) > psnr(m, "gap-tv") + gain


@pytest.mark.parametrize(
    ("method", "bands", "step", "gain"),
    [
        ("unfold-net", 28, 2, 5),
        ("unfold-net", 16, 2, 5),
        ("unfold-net", 31, 1, 5),
        ("s2-transformer", 28, 2, 1),
    ],
)
def test_spectral_gain_over_gap_tv(method, bands, step, gain):
    m = sciopt.simulate(samples.spectral(256, bands).cube[90:155, 20:231], step=step)
    assert psnr(m, method) > psnr(m, "gap-tv") + gain


def test_both_precisions_give_the_same_picture(measurement, monkeypatch):
    scores = []
    for bfloat16 in (False, True):
        monkeypatch.setattr(devices, "has_bfloat16", lambda _, answer=bfloat16: answer)
        scores.append(psnr(measurement, "unfold-net"))
    assert 0 < abs(scores[0] - scores[1]) < 0.1


def test_every_file_is_small_and_has_a_card():
    cards = "".join(path.read_text() for path in FOLDER.glob("*.md"))
    files = list(FOLDER.glob("*.safetensors"))
    assert len(files) == 6
    assert all(path.stat().st_size <= 5e6 and path.name in cards for path in files)


def test_pickled_untrained_and_foreign_weights_are_refused(video, tmp_path):
    model = new_model("unfold-net", "video", {"stages": 1})
    torch.save(model.state_dict(), "model.pt")
    save_model(tmp_path / "new.safetensors", model, step=0)
    for weights, message in (
        ("model.pt", "Cannot read"),
        ("new.safetensors", "no trained"),
        (FOLDER / "unfold-net-spectral.safetensors", "for spectral data"),
    ):
        with pytest.raises(sciopt.FileError, match=message):
            sciopt.solve(video, "unfold-net", weights=weights)
