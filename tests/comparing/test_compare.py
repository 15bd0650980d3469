import csv
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import sciopt

HOSTILE = '=1+1 <b>|"a_b" & 50%'


def test_rows_and_means_are_the_scores(video):
    other = sciopt.simulate(video.truth, seed=3)
    table = sciopt.compare({"a": video, "b": other}, ["gap-tv", ("gap-tv", {"iterations": 2})])
    scores = [sciopt.score(sciopt.solve(m, "gap-tv"), m).psnr for m in (video, other)]
    assert [row.method for row in table.rows] == ["gap-tv", "gap-tv (iterations=2)"] * 2
    assert [row.psnr for row in table.rows[::2]] == scores
    assert table.means["gap-tv"].psnr == pytest.approx(np.mean(scores))
    assert f"{scores[0]:.2f}" in repr(table)
    assert f"{scores[0]:.2f}" in table._repr_html_()


def test_by_default_the_quick_methods_that_apply_run(video):
    names = [row.method for row in sciopt.compare(video).rows]
    assert names == ["admm-net", "gap-tv", "tnn-admm", "unfold-net"]


def test_a_failure_is_a_row_that_says_why(video):
    sciopt.register("crash")(lambda m: 1 / 0)
    crash, unsuited, fine = sciopt.compare(video, ["crash", "spectral-tv", "gap-tv"]).rows
    assert "ZeroDivisionError" in crash.error
    assert "does not take video" in unsuited.error
    assert fine.psnr > 20


def test_a_folder_of_scenes_a_mask_and_a_damaged_file(spectral):
    savemat("scene.mat", {"img": spectral.truth})
    savemat("mask.mat", {"mask": spectral.mask})
    Path("bad.mat").write_text("nonsense")
    bad, good = sciopt.compare(".", "gap-tv", mask="mask.mat", step=2).rows
    assert "Cannot read" in bad.error
    assert good.sam == pytest.approx(sciopt.score(sciopt.solve(spectral, "gap-tv"), spectral).sam)


def test_without_truth_there_is_a_residual_and_no_psnr(video):
    text = repr(sciopt.compare(video.altered(truth=None), "gap-tv"))
    assert "residual" in text
    assert "PSNR" not in text


def test_an_interrupted_comparison_resumes(video):
    calls = []

    @sciopt.register("counted")
    def counted(m):
        calls.append(1)
        return m.operator.adjoint(m.y)

    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sciopt.compare(video, ["counted", "gap-tv"], progress=interrupt)
    calls.clear()
    rows = sciopt.compare(video, ["counted", "gap-tv"]).rows
    assert not calls
    assert all(row.psnr and row.result for row in rows)
    sciopt.compare(video, "counted")
    assert calls


def test_names_stay_text_in_every_format(video):
    table = sciopt.compare({HOSTILE: video}, "gap-tv")
    texts = {}
    for suffix in ("csv", "md", "tex", "html"):
        table.save(f"table.{suffix}")
        texts[suffix] = Path(f"table.{suffix}").read_text()
    assert list(csv.reader(texts["csv"].splitlines()))[1][0] == f"'{HOSTILE}"
    assert r'=1+1 \<b\>\|"a\_b" \& 50%' in texts["md"]
    assert r'\textless{}b\textgreater{}\textbar{}"a\_b" \& 50\%' in texts["tex"]
    assert "<b>" not in texts["html"]
