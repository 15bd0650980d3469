"""Quality away from the benchmark camera: robustness.py DATA [SECTION ...]."""

import sys
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
from baseline import baseline, baseline_cube, demosaic
from harness import heading, methods_for, reporting_scenes, row, run_sections

import sciopt
from sciopt.camera.bayer import SITES

DATA = Path(sys.argv[1])
KINDS = ("video", "spectral")


def psnr(scenes, method, **options):
    cubes = (
        baseline_cube(m) if method == "baseline" else sciopt.solve(m, method, **options)
        for m in scenes
    )
    return np.mean([sciopt.score(cube, m).psnr for cube, m in zip(cubes, scenes, strict=True)])


def quick(kind):
    return [name for name in methods_for(kind) if not sciopt.methods()[name].slow]


def firsts(kind, mask=None):
    return [m.snapshot(0) for m in reporting_scenes(DATA, kind, mask)]


def masks():
    heading("unfold-net, first snapshots", "benchmark mask", "other_mask.mat", "new random mask")
    for kind, others in (("video", [DATA / "video/other_mask.mat"]), ("spectral", [])):
        scores = [
            f"{psnr(firsts(kind, mask), 'unfold-net'):.2f}" for mask in [None, *others, "random"]
        ]
        row(kind, *scores[:-1], *[""] * (not others), scores[-1])


def geometry():
    heading("125×203 crops", "baseline", "gap-tv", "unfold-net")
    region = np.s_[60:185, 30:233]
    clips = [m.truth[region] for m in reporting_scenes(DATA, "video")]
    cases = {
        f"{frames} frames": [
            sciopt.simulate(clip[..., :frames], frames=frames)
            for clip in clips
            if clip.shape[2] >= frames
        ]
        for frames in (5, 14, 24)
    }
    for bands, step in ((16, 2), (31, 2), (28, 1)):
        cases[f"{bands} bands, step {step}"] = [
            sciopt.simulate(sciopt.Scene(m.truth[region], m.wavelengths), bands=bands, step=step)
            for m in reporting_scenes(DATA, "spectral")
        ]
    for name, scenes in cases.items():
        row(name, *(f"{psnr(scenes, each):.2f}" for each in ("baseline", "gap-tv", "unfold-net")))


def colour():
    m = sciopt.simulate(DATA / "video/colour/motorbike", frames=8, bayer="RGGB")
    frames = []
    for each in m.snapshots():
        raw = np.empty(each.operator.cube_shape, np.float32)
        for site in SITES:
            raw[site] = baseline(each.y[site] / 255, each.mask[site], m.operator.shifts, "video")
        frames += [demosaic(255 * raw[..., frame], "RGGB") for frame in range(8)]
    rgb = np.stack(frames, -1)
    heading("motorbike, RGGB", "RGB PSNR")
    row("baseline per Bayer channel", f"{sciopt.score(rgb, m).psnr:.2f}")
    for method in ("gap-tv", "auto"):
        row(method, f"{psnr([m], method):.2f}")


def noise():
    """Hand-set levels are half, once and twice the true deviation."""
    heading("11-bit shot noise, two 48-row strips", "default", "best hand-set noise")
    for kind in KINDS:
        clean = [m.crop(slice(104, 152)) for m in firsts(kind)[2:4]]
        noisy = [sciopt.simulate(m.truth, kind, mask=m.mask, photons=2048) for m in clean]
        levels = [
            np.std(n.y - m.operator.forward(m.truth)) for n, m in zip(noisy, clean, strict=True)
        ]
        for method in methods_for(kind):
            by_hand = max(
                psnr([m.altered(noise=k * s) for m, s in zip(noisy, levels, strict=True)], method)
                for k in (0.5, 1, 2)
            )
            row(f"{method}, {kind}", f"{psnr(noisy, method):.2f}", f"{by_hand:.2f}")


def diagnosis():
    heading("masks", "right", "false alarms", "wrong", "caught", "mendable", "mended")
    random = np.random.default_rng(0)
    for kind in KINDS:
        counts = Counter()
        for m in [part for whole in firsts(kind) for part in (whole, _corner(whole, 128))]:
            counts.update(right=1, alarms=sciopt.diagnose(m).ok is False)
            shifts = [(k, random.integers(-k, k + 1)) for k in range(1, 9)]
            wrong = [m.mask[::-1], m.mask[:, ::-1], m.mask.swapaxes(0, 1)]
            wrong += [np.roll(m.mask, shift, (0, 1)) for shift in shifts]
            foreign = [sciopt.make_mask(m.mask.shape, seed=seed) for seed in (7, 8)]
            for index, mask in enumerate(wrong + foreign):
                found = sciopt.diagnose(
                    sciopt.Measurement(m.y, mask, kind, wavelengths=m.wavelengths)
                )
                mended = found.fixed is not None and np.array_equal(found.fixed.mask, m.mask)
                counts.update(wrong=1, caught=found.ok is False)
                counts.update(mendable=index < len(wrong), mended=mended)
        row(kind, *map(int, counts.values()))
    real = [sciopt.load(path) for path in sorted(DATA.glob("video/real/*.mat"))]
    real += [
        sciopt.load(path, path.with_name("mask.mat"), bands=28)
        for path in sorted(DATA.glob("spectral/real/scene*.mat"))
    ]
    row("real", len(real), sum(sciopt.diagnose(m).ok is False for m in real), *[""] * 4)


def _corner(m, side):
    return sciopt.simulate(
        sciopt.Scene(m.truth[64 : 64 + side, 64 : 64 + side], m.wavelengths),
        m.kind,
        mask=m.mask[:side, :side],
    )


def holdout():
    heading("pairs of quick methods", "ranked as by PSNR", "of those 1 dB or more apart")
    for kind in KINDS:
        pairs = []
        for m in firsts(kind):
            figures = [(psnr([m], name), sciopt.holdout_error(m, name)) for name in quick(kind)]
            pairs += [np.subtract(*pair) for pair in combinations(figures, 2)]
        gaps, errors = np.transpose(pairs)
        agreed, apart = gaps * errors < 0, abs(gaps) >= 1
        row(kind, f"{agreed.sum()} of {len(gaps)}", f"{agreed[apart].sum()} of {apart.sum()}")


def tiles():
    heading("first test scene", "tiles", "tiled minus whole (dB)")
    for kind in KINDS:
        m = firsts(kind)[0]
        for method in [*quick(kind), "desci"]:
            tiling = sciopt.methods()[method].tiling.suited_to(m.operator)
            need = m.truth.size * tiling.bytes_per_voxel / 1e9
            tiled = sciopt.solve(m, method, memory=0.65 * need)
            gap = sciopt.score(tiled, m).psnr - psnr([m], method)
            row(f"{method}, {kind}", len(tiled.tiles), f"{gap:+.2f}")


if __name__ == "__main__":
    run_sections(masks, geometry, colour, noise, diagnosis, holdout, tiles)
