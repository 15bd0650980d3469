"""Start-up, kernels, scaling and memory, on generated inputs: speed.py [SECTION ...]."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import heading, in_fresh_process, methods_for, row, run_sections, timed
from wide import capture

import sciopt
from sciopt import samples
from sciopt.threads import limit_threads


def startup():
    heading("whole process", "seconds")
    with TemporaryDirectory() as folder:
        sciopt.simulate(samples.video()).save(f"{folder}/in.mat")
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        solve = ["-m", "sciopt", "solve", "in.mat", "--method", "gap-tv", "-o", "out.npy"]
        for name, arguments, repeats in (
            ("`import sciopt`", ["-c", "import sciopt"], 5),
            ("`sciopt --help`", ["-m", "sciopt", "--help"], 5),
            ("`sciopt methods`", ["-m", "sciopt", "methods"], 5),
            ("`sciopt solve --method gap-tv`, compiling", solve, 1),
            ("the same, once compiled", solve, 5),
        ):

            def run(arguments=arguments):
                subprocess.check_output([sys.executable, *arguments], cwd=folder, env=environment)

            row(name, f"{timed(run, repeats)[1]:.2f}")


def kernels():
    from skimage.metrics import structural_similarity

    from sciopt.analysis.diagnosis import mask_complaint
    from sciopt_solvers.kernels.data_step import DataStep
    from sciopt_solvers.kernels.stacks import as_stack
    from sciopt_solvers.kernels.thresholding import threshold_slices

    m = sciopt.simulate(samples.video())
    cube, basis = sciopt.solve(m, "gap-tv").cube, np.eye(8) + 0.1
    step, stack = DataStep(m.operator, basis, 0.1), as_stack(cube)
    matrices = np.float32(m.mask[..., None] * m.mask[..., None, :] + 0.1 * basis)
    slices = np.moveaxis(cube, 2, 0)
    blocks = slices.reshape(8, 16, 16, 16, 16).swapaxes(2, 3)

    def by_svd(stacked):
        u, s, vh = np.linalg.svd(stacked, full_matrices=False)
        return u * np.maximum(s - 0.5, 0)[..., None, :] @ vh

    def ssim():
        for b in range(8):
            structural_similarity(cube[..., b], m.truth[..., b], data_range=1)

    def threshold(block):
        threshold_slices(as_stack(cube), 256, np.full(8, 0.5), block)

    heading("256×256×8", "ours (ms)", "against", "theirs (ms)", "ratio")
    for name, ours, other, theirs in (
        (
            "per-pixel step",
            lambda: step.project_in_place(stack, m.y),
            "`numpy.linalg.solve`",
            lambda: np.linalg.solve(matrices, cube[..., None]),
        ),
        ("thresholding, whole", lambda: threshold(0), "`numpy.linalg.svd`", lambda: by_svd(slices)),
        (
            "thresholding, blocks",
            lambda: threshold(16),
            "`numpy.linalg.svd`",
            lambda: by_svd(blocks),
        ),
        ("`score`", lambda: sciopt.score(cube, m), "scikit-image's SSIM", ssim),
        ("mask check", lambda: mask_complaint(m), "`gap-tv`", lambda: sciopt.solve(m, "gap-tv")),
    ):
        fast, slow = (1000 * timed(work, 7)[1] for work in (ours, theirs))
        row(name, f"{fast:.3g}", other, f"{slow:.3g}", f"{slow / fast:.1f}")


def shapes():
    heading("`gap-tv` on", "time a voxel, over the usual")
    for kind, usual in (("video", 8), ("spectral", 28)):
        make = getattr(samples, kind)
        dark = make(256, usual).cube * (np.arange(256) < 20)[:, None, None]
        scenes = {"usual": make(256, usual).cube, "a dark scene": dark}
        scenes |= {f"251×197×{n}": make(256, n).cube[:251, :197] for n in (5, 17, 32)}
        costs = {}
        for name, scene in scenes.items():
            m = sciopt.simulate(
                scene, kind, **({"frames": scene.shape[2]} if kind == "video" else {})
            )
            costs[name] = timed(lambda m=m: sciopt.solve(m, "gap-tv"), 7)[1] / scene.size
        row(kind, ", ".join(f"{name} {cost / costs['usual']:.2f}" for name, cost in costs.items()))


def scaling():
    """The smaller snapshot is the benchmark's."""
    heading("ten times the pixels", "times as long")
    for kind, planes in (("video", 8), ("spectral", 28)):
        small, large = (capture(kind, side, side, planes)[0] for side in (256, 810))
        for name in methods_for(kind):
            solve = partial(sciopt.solve, method=name)
            solve(small.crop(slice(32)), check=False)
            before = timed(partial(solve, small), 1 if sciopt.methods()[name].slow else 3)[1]
            after = timed(partial(solve, large), 3 if before < 0.25 else 1)[1]
            row(f"{name}, {kind}", f"{after / before:.1f}")


def threads():
    m = sciopt.simulate(samples.video())
    heading("threads", "`desci` (s)")
    sciopt.solve(m, "desci", iterations=1)
    for count in (1, 2):
        with limit_threads(count):
            row(count, f"{timed(lambda: sciopt.solve(m, 'desci'))[1]:.2f}")


def _stream(folder):
    m = sciopt.load(folder / "long.h5")
    first = m.snapshot(0)
    sciopt.solve(first, "gap-tv")
    alone = sum(sciopt.solve(first, "gap-tv", check=False).seconds for _ in range(m.count))
    whole = timed(
        lambda: sciopt.stream(sciopt.load(folder / "long.h5"), folder / "out.npy", "gap-tv")
    )
    return whole[1], alone


def streaming():
    import h5py

    m = sciopt.simulate(samples.video())
    heading("snapshots, HDF5 to `.npy`", "seconds", "solver alone", "GB")
    for count in (100, 1000):
        with TemporaryDirectory() as folder:
            with h5py.File(Path(folder, "long.h5"), "w") as file:
                file["mask"], file["meas"] = m.mask, np.broadcast_to(m.y, (count, 256, 256))
            seconds, peak = in_fresh_process(_stream, Path(folder))
        row(count, *(f"{each:.1f}" for each in seconds), f"{peak:.2f}")


def _paper_size():
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from sciopt_nets.devices import fast_precision
    from sciopt_nets.models.base import Batch
    from sciopt_nets.storage import new_model

    model, cpu = new_model("s2-transformer", "spectral", {}), torch.device("cpu")
    m = sciopt.simulate(samples.spectral())
    strip = Batch.of([m.crop(slice(8))])
    with (
        FlopCounterMode(display=False) as counter,
        torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH),
    ):
        model.requires_grad_(False)(strip)
    with torch.inference_mode(), fast_precision(cpu):
        model(strip)
        seconds = timed(lambda: model(Batch.of([m])))[1]
    return sum(map(torch.numel, model.parameters())), counter.get_total_flops() * 32 / 2, seconds


def transformer():
    from baseline import baseline_cube

    m = sciopt.simulate(samples.spectral())
    (parameters, products, seconds), peak = in_fresh_process(_paper_size)
    unit = timed(lambda: baseline_cube(m))[1]
    heading("S²-Transformer, paper's size", "parameters", "multiply-adds", "seconds", "T", "GB")
    figures = (f"{each:.2f}" for each in (seconds, seconds / unit, peak))
    row("256×256×28", f"{parameters / 1e6:.2f} M", f"{products / 1e9:.0f} G", *figures)


if __name__ == "__main__":
    run_sections(startup, kernels, shapes, scaling, threads, streaming, transformer)
