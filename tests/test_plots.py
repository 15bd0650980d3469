import numpy as np
import pytest

import sciopt
from sciopt import plots


@pytest.fixture(scope="module")
def result(spectral):
    return sciopt.solve(spectral, "gap-tv")


def test_a_sheet_has_every_band_tinted_by_its_wavelength(result):
    panels = [axes for axes in plots.sheet(result).axes if axes.images]
    first, last = (panel.images[0].get_array().mean((0, 1)) for panel in (panels[0], panels[-1]))
    assert (len(panels), panels[0].get_title()) == (28, "450 nm")
    assert (first.argmax(), last.argmax()) == (2, 0)


def test_crops_enlarge_the_region(result, spectral):
    figure = plots.crops({"truth": spectral.truth, r"$\bad{$": result}, np.s_[8:24, 10:40], 20)
    figure.savefig("crops.pdf")
    assert [axes.images[0].get_array().shape for axes in figure.axes[1:3]] == [(64, 64), (16, 30)]


def test_srgb_of_flat_and_narrow_spectra():
    wavelengths = np.arange(400, 701, 10)
    cube = np.stack([np.full(31, 0.2), *(wavelengths == line for line in (630, 530, 450))])[None]
    grey, *lines = plots.to_srgb(cube, wavelengths, white=1)[0]
    assert grey == pytest.approx([0.4845] * 3, abs=1e-3)
    assert np.argmax(lines, 1).tolist() == [0, 1, 2]


def test_curves_show_the_data(result):
    (spectrum,) = plots.spectra({"ours": result}, np.s_[:4, :4]).axes[0].lines
    assert np.allclose(spectrum.get_xdata(), result.wavelengths)
    assert np.allclose(spectrum.get_ydata(), result.cube[:4, :4].mean((0, 1)))
    assert np.allclose(plots.convergence(result).axes[0].lines[0].get_ydata(), result.history)


def test_a_result_displays_itself_in_a_notebook(video):
    assert sciopt.solve(video, "gap-tv")._repr_png_().startswith(b"\x89PNG")
