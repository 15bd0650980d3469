import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sciopt
from sciopt import samples
from sciopt.solving.tiling import plan_tiles


@given(st.integers(1, 700), st.integers(1, 700), st.sampled_from([0, 2]), st.integers(0, 1))
def test_tiles_cover_the_scene_once_within_the_budget(rows, columns, step, axis):
    operator = sciopt.Operator(np.ones((1, rows, columns)), (0, step), axis)
    covered = np.zeros((rows, columns))
    for tile in plan_tiles(operator, sciopt.Tiling(12, 4, 100), 0.01):
        covered[tile.kept] += 1
        assert covered[tile.solved].size * 2 * 100 <= 1e7
        assert tile.solved[0].start % 4 == tile.solved[1].start % 4 == 0
        assert not step or covered[tile.solved].shape[axis] == covered.shape[axis]
    assert (covered == 1).all()


@pytest.mark.parametrize(
    ("method", "kind"),
    [
        ("gap-tv", "video"),
        ("gap-tv", "spectral"),
        ("spectral-tv", "spectral"),
        ("tnn-admm", "video"),
        ("unfold-net", "video"),
        ("unfold-net", "spectral"),
        ("admm-net", "video"),
    ],
)
def test_tiled_is_as_good_as_whole(method, kind):
    m = sciopt.simulate(getattr(samples, kind)(192).cube[:, 40:136], kind)
    need = (
        m.truth.size * sciopt.methods()[method].tiling.suited_to(m.operator).bytes_per_voxel / 1e9
    )
    whole, tiled = (sciopt.solve(m, method, memory=memory) for memory in (1, 0.75 * need))
    assert len(whole.tiles) == 1 < len(tiled.tiles)
    assert sciopt.score(tiled, m).psnr == pytest.approx(sciopt.score(whole, m).psnr, abs=0.1)
    seam = slice(tiled.tiles[0][1] - 2, tiled.tiles[0][1] + 2)
    errors = [np.std(each.cube[seam] - m.truth[seam]) for each in (tiled, whole)]
    assert errors[0] < 1.1 * errors[1]


def test_strips_of_a_spectral_snapshot_ignore_the_masks_scale():
    m = sciopt.simulate(samples.spectral(96).cube[:, :40], "spectral")
    bright = sciopt.Measurement(255 * m.y, 255 * m.mask, step=2)
    one, other = (sciopt.solve(each, "spectral-tv", memory=0.003) for each in (m, bright))
    assert len(one.tiles) > 1
    assert np.allclose(one.cube, other.cube, atol=1e-3)


@pytest.mark.parametrize("step", [0, 2])
def test_every_method_can_cut_1080p_with_little_overlap(step):
    operator = sciopt.Operator(np.ones((1, 1080, 1920), np.float32), tuple(step * np.arange(24)))
    for method in sciopt.methods().values():
        if ("spectral" if step else "video") in method.kinds:
            tiles = plan_tiles(operator, method.tiling, 0.6)
            assert sum(operator.codes[0][tile.solved].size for tile in tiles) < 1.8 * 1080 * 1920


def test_a_method_may_decline_tiles(video):
    sciopt.register("whole", tiling=None)(lambda m: m.operator.adjoint(m.y))
    assert sciopt.solve(video, "whole", memory=1e-6).tiles == ((0, 64, 0, 64),)
