import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sciopt
from sciopt import samples


def test_the_result_describes_its_run(spectral):
    result = sciopt.solve(spectral, "gap-tv", iterations=40)
    assert (result.method, result.kind) == ("gap-tv", "spectral")
    assert result.options == {"iterations": 40, "weight": 1.0, "coupling": None}
    assert result.cube.dtype == np.float32
    assert result.seconds > 0
    assert np.array_equal(result.wavelengths, spectral.wavelengths)
    misfit = spectral.operator.forward(result.cube) - spectral.y
    assert result.residual == pytest.approx(
        np.linalg.norm(misfit) / np.linalg.norm(spectral.y), 0.02
    )


def test_a_solver_gets_one_normalised_snapshot(video):
    seen = []

    @sciopt.register("spy")
    def spy(measurement):
        seen.append(measurement)
        return measurement.init

    y = np.dstack([video.y * 113 * 500] * 2)
    start = np.tile(video.truth * 500, 2)
    result = sciopt.solve(sciopt.Measurement(y, video.mask * 113, truth=start), "spy", init=start)
    assert np.allclose(result.cube, start, rtol=1e-5)
    assert len(seen) == 2
    assert (seen[0].y.shape, seen[0].mask.max(), seen[0].truth) == ((64, 64), 1, None)
    assert 0.8 < seen[0].init.max() < 1.3


def test_a_steady_scene_does_not_flicker():
    scene = np.repeat(samples.video(64, 1).cube, 16, 2) / 4
    scene[:6, :6, 8:] = 1
    cube = sciopt.solve(sciopt.simulate(scene), "gap-tv").cube[16:]
    assert cube[..., :8].mean() == pytest.approx(cube[..., 8:].mean(), rel=0.002)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "gaptv"}, "Unknown method.*gap-tv"),
        ({"method": "gap-tv", "its": 3}, "no option its.*iterations"),
        ({"method": "gap-tv", "iterations": 0}, "whole number from 1"),
        ({"method": "desci", "preset": "good"}, "'fast' or 'best'"),
        ({"method": "spectral-tv"}, "does not take video"),
        ({"init": np.ones((3, 3, 3))}, r"\(64, 64, 8\)"),
        ({"memory": 1e6}, "asks for .* GB.*has .* GB"),
        ({"memory": 1e-6}, "smallest tile needs"),
        ({"method": "unfold-net", "device": "abacus"}, "not available"),
    ],
)
def test_a_bad_call_names_cause_and_cure(video, arguments, message):
    with pytest.raises(sciopt.SciOptError, match=message):
        sciopt.solve(video, **arguments)


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (lambda cube: cube * np.nan, "diverged"),
        (lambda cube: cube * 1e9, "diverged"),
        (lambda cube: cube.T, "must be"),
        (lambda cube: None, "NoneType"),
        (lambda cube: iter(()), "no cube"),
    ],
)
def test_a_faulty_solver_is_an_error_and_never_a_result(video, outcome, message):
    sciopt.register("faulty")(lambda m: outcome(m.operator.adjoint(m.y)))
    with pytest.raises(sciopt.MethodError, match=message):
        sciopt.solve(video, "faulty")


def test_a_black_snapshot_gives_a_black_cube(measurement):
    assert not sciopt.solve(measurement.altered(y=measurement.y * 0)).cube.any()


def test_callbacks_and_progress(video):
    steps, shares = [], []
    result = sciopt.solve(video, "gap-tv", callback=steps.append, progress=shares.append)
    assert [step.residual for step in steps] == pytest.approx(result.history)
    assert np.allclose(steps[-1].cube, result.cube)
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize("method", ["gap-tv", "tnn-admm", "unfold-net"])
def test_several_threads_may_solve_at_once(measurement, method):
    alone = sciopt.solve(measurement, method).cube
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(sciopt.solve, [measurement] * 6, [method] * 6):
            assert np.allclose(result.cube, alone, atol=1e-4)


def test_ctrl_c_stops_a_long_run(video):
    shares = []
    # A shell starts its background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    interrupt = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))

    def watch(share):
        if not shares:
            interrupt.start()
        shares.append(share)

    with pytest.raises(KeyboardInterrupt):
        sciopt.solve(video, "gap-tv", iterations=10**6, progress=watch)
    assert shares[-1] < 1


def test_auto_takes_the_network_where_it_was_trained(measurement):
    result = sciopt.solve(measurement)
    assert (result.method, result.note) == ("unfold-net", "")


def test_auto_says_why_it_takes_a_classical_method(spectral):
    long = sciopt.solve(sciopt.simulate(samples.video(32, 40), frames=40))
    infrared = sciopt.solve(spectral.altered(wavelengths=spectral.wavelengths + 600))
    assert (long.method, infrared.method) == ("gap-tv", "spectral-tv")
    assert "4 to 32 planes" in long.note
    assert "visible light" in infrared.note
