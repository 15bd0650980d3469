"""Every method and stage at every size, through the library and the command line."""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import heading, in_fresh_process, methods_for, row, timed

import sciopt
from sciopt import samples

# Rows, columns, frames and bands.
SIZES = [(64, 64, 32, 8), (256, 256, 8, 28), (660, 660, 14, 28), (1080, 1920, 24, 24)]
FIXED_PLANES = {"admm-net": (8, 14, 22), "s2-transformer": (28,)}


def capture(camera, rows, columns, planes):
    """A sample scene, mirrored out to the size."""
    if camera == "spectral":
        cube, settings = samples.spectral(256, planes).cube, {"step": 2}
    else:
        cube = samples.video(256, planes, camera == "colour").cube
        settings = {"frames": planes, "bayer": "RGGB" if camera == "colour" else None}
    margins = [(0, max(rows - 256, 0)), (0, max(columns - 256, 0)), *[(0, 0)] * (cube.ndim - 2)]
    scene = np.pad(cube, margins, "symmetric")[:rows, :columns]
    return timed(lambda: sciopt.simulate(scene, **settings))


def warm_seconds(path, method, options):
    m = sciopt.load(path)
    sciopt.solve(m.crop(slice(16)), method, check=False, **options)
    return timed(lambda: sciopt.solve(m, method, **options))[1]


def capture_file(folder, camera, rows, columns, planes):
    path = folder / f"{camera}-{rows}-{planes}.npz"
    if not path.exists():
        capture(camera, rows, columns, planes)[0].altered(truth=None).save(path)
    return path


def method_cells(camera, method, folder, limit, command_limit):
    """A size is passed over if the one before it shows that it would take over `limit` seconds."""
    rate = 0
    for rows, columns, frames, bands in SIZES:
        wanted = bands if camera == "spectral" else frames
        planes = min(FIXED_PLANES.get(method, [wanted]), key=lambda count: abs(count - wanted))
        voxels = rows * columns * planes
        if rate * voxels > limit:
            yield "not run"
            continue
        path = capture_file(folder, camera, rows, columns, planes)
        seconds, peak = in_fresh_process(warm_seconds, path, method, {})
        rate, cell = seconds / voxels, f"{seconds:.3g} s"
        if seconds < command_limit and rows > 64:
            cell += f" ({command_seconds(path, method):.2g})"
        yield f"{cell}, {peak:.2f} GB"


def command_seconds(path, method):
    line = [sys.executable, "-m", "sciopt", "solve", path, "--method", method, "-o", "out.npy"]
    return timed(lambda: subprocess.check_output(line, cwd=path.parent))[1]


def slow_peaks(folder):
    """The slow methods' memory at the largest size. It does not grow with the iterations."""
    heading("1080×1920×24 video, one iteration", "GB")
    path = capture_file(folder, "video", *SIZES[-1][:3])
    for method in methods_for("video"):
        if sciopt.methods()[method].slow:
            row(method, f"{in_fresh_process(warm_seconds, path, method, {'iterations': 1})[1]:.2f}")


def stage_seconds(size, folder):
    m, simulating = capture("video", *size[:3])
    result = sciopt.solve(m, "gap-tv", iterations=1)
    table = sciopt.compare(m, [("gap-tv", {"iterations": 1})])
    stages = {
        "save measurement": lambda: m.save(folder / "m.mat"),
        "load": lambda: sciopt.load(folder / "m.mat"),
        "diagnose": lambda: sciopt.diagnose(m),
        "score": lambda: sciopt.score(result, m),
        "report": lambda: table.save(folder / "report.html"),
    }
    for suffix in (".npy", ".mp4", ".png"):
        stages[f"save `{suffix}`"] = lambda suffix=suffix: result.save(folder / f"out{suffix}")
    return {"simulate": simulating} | {name: timed(work)[1] for name, work in stages.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=float, default=120, help="seconds for one solve")
    parser.add_argument("--command-limit", type=float, default=5, help="the same, for commands")
    parser.add_argument("--only", nargs="+", help="methods, `peaks` or `stages`")
    arguments = parser.parse_args()
    sizes = [f"{rows}×{columns}" for rows, columns, *_ in SIZES]
    limits = (arguments.limit, arguments.command_limit)
    with TemporaryDirectory() as folder:
        heading("method", *sizes)
        for camera in ("video", "colour", "spectral"):
            for method in methods_for(camera.replace("colour", "video")):
                if method in (arguments.only or [method]):
                    row(f"{method}, {camera}", *method_cells(camera, method, Path(folder), *limits))
        if "peaks" in (arguments.only or ["peaks"]):
            slow_peaks(Path(folder))
        if "stages" in (arguments.only or ["stages"]):
            heading("video, seconds", *sizes)
            columns = [stage_seconds(size, Path(folder)) for size in (SIZES[0], *SIZES)][1:]
            for stage in columns[0]:
                row(stage, *(f"{column[stage]:.2g}" for column in columns))


if __name__ == "__main__":
    main()
