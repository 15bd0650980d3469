import numpy as np
import pytest
import torch
from torch.nn import functional as F

import sciopt
from sciopt import samples
from sciopt_nets.models.admm_net import linear_projection
from sciopt_nets.models.attention import BLOCKS, Attention
from sciopt_nets.models.base import Batch
from sciopt_nets.models.motion import Motion
from sciopt_nets.models.s2_transformer import S2Transformer
from sciopt_nets.models.smooth_step import SmoothStep, dense_inverses
from sciopt_nets.models.unfold_spectral import UnfoldSpectral
from sciopt_nets.training.muon import orthogonalised
from sciopt_solvers.tnn_admm import tnn_admm

TINY = {"stages": 2, "blocks": 2, "channels": 8, "heads": 2}


def as_tensor(cube):
    return torch.tensor(np.moveaxis(cube, -1, 0)[None], dtype=torch.float32)


def test_admm_nets_projection_equals_tnn_admms(video, random):
    transforms = np.eye(8) + 0.2 * random.normal(size=(2, 8, 8))
    start = random.random(video.cube_shape).astype(np.float32)
    # With a vanishing threshold, one iteration is the projection of V_f = Λ_f x.
    options = {"transforms": list(transforms), "threshold": 1e-6, "rho": 0.3, "iterations": 1}
    (classical,) = tnn_admm(video.altered(init=start), **options)
    matrices = torch.tensor(transforms, dtype=torch.float32, requires_grad=True)
    targets = [as_tensor(start @ matrix.T) for matrix in transforms]
    learned = linear_projection(Batch.of([video]), matrices, torch.full((2,), 0.3), targets)
    assert torch.allclose(learned, as_tensor(classical), atol=2e-3)
    learned.sum().backward()
    assert matrices.grad.abs().sum() > 0


@pytest.mark.parametrize("spatial", [True, False])
@torch.no_grad()
def test_attention_equals_its_equation(spatial):
    torch.manual_seed(0)
    attention, tokens = Attention(spatial, 6, 2, 2), torch.randn(1, 4, 6)
    attention.bias.normal_()
    heads = []
    for head, (q, k, v) in enumerate(
        attention.qkv(attention.norm(tokens[0])).view(4, 3, 2, 3).permute(2, 1, 0, 3)
    ):
        beta, bias = attention.beta[head], attention.bias[head, attention.index]
        if spatial:
            heads.append(F.softmax(k @ q.T / beta + bias, 1) @ v)
        else:
            heads.append(v @ F.softmax(k.T @ q / beta + bias, 0))
    assert torch.allclose(attention(tokens, None)[0], attention.out(torch.cat(heads, 1)), atol=1e-5)


@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize(("mask_aware", "progress"), [("scalar", 0), ("scalar", 1), ("pixel", 1)])
def test_every_block_type_and_loss_trains_all_weights(spectral, block, mask_aware, progress):
    m, model = spectral.crop(slice(11)), S2Transformer(block=block, mask_aware=mask_aware, **TINY)
    model(Batch.of([m]), as_tensor(m.truth), progress).backward()
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in model.parameters())


@torch.no_grad()
def test_shifted_windows_do_not_join_opposite_edges(spectral):
    model, y = S2Transformer(block="spa", **TINY), spectral.y.copy()
    y[-1] += 5
    plain, changed = (model(Batch.of([m])) for m in (spectral, spectral.altered(y=y)))
    assert torch.equal(plain[:, :, :8], changed[:, :, :8])
    assert not torch.equal(plain[:, :, -8:], changed[:, :, -8:])


@pytest.mark.parametrize("step", [1, 3])
def test_dense_inverses_equal_the_banded_solves(step):
    m = sciopt.simulate(samples.spectral(32, 6).cube[:19, :21], "spectral", step=step)
    smooth = SmoothStep(Batch.of([m], UnfoldSpectral(stages=1).prepare))
    cube = torch.rand(1, 6, 24, 24, generator=torch.Generator().manual_seed(0))
    banded = smooth.pull(cube)
    smooth.dense, smooth.matrices = True, dense_inverses(smooth.matrices, step)
    assert (smooth.pull(cube) - banded).norm() < 1e-3 * banded.norm()


def test_motion_aligns_a_pan():
    picture = samples.video(128, 1).cube[..., 0]
    pan = as_tensor(np.dstack([picture[:96, left : left + 96] for left in (0, 2, 4)]))
    motion = Motion(pan)

    def misalignment():
        return sum((each - pan)[0, 1].abs().mean() for each in motion.aligned(pan, "bilinear"))

    before = misalignment()
    for _ in range(3):
        motion.update(pan)
    assert misalignment() < before / 3


def test_muon_brings_singular_values_near_one():
    values = torch.linalg.svdvals(orthogonalised(torch.randn(2, 48, 16) * 50).float())
    assert 0.6 < values.min() < values.max() < 1.25


@pytest.mark.parametrize(
    ("method", "kind", "message"),
    [
        ("admm-net", "video", "8, 14, 22 frames, not 5.*sciopt train admm-net .* --planes 5"),
        ("s2-transformer", "spectral", "28 bands, not 5.*sciopt train s2-transformer"),
    ],
)
def test_fixed_sizes_are_stated_with_the_command_that_trains_another(method, kind, message):
    m = sciopt.simulate(np.ones((16, 16, 5)), kind, mask=np.ones((16, 16, 5)))
    with pytest.raises(sciopt.MethodError, match=message):
        sciopt.solve(m, method)
