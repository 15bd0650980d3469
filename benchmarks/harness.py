"""What the benchmarks share: the test scenes, clocks, fresh processes and tables."""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import sciopt


def reporting_scenes(data, kind, mask=None):
    """Every snapshot that has truth. With a `mask`, videos are photographed again through it."""
    paths = sorted(Path(data, kind, "test").glob("*.mat"))
    if kind == "spectral":
        mask = Path(data, "spectral/mask.mat") if mask is None else mask
        return [sciopt.simulate(path, kind, mask=mask, step=2) for path in paths]
    scenes = [sciopt.load(path) for path in paths]
    if mask is not None:
        return [sciopt.simulate(m.truth, kind, mask=mask).altered(name=m.name) for m in scenes]
    return [m.altered(y=m.y[..., : m.truth.shape[2] // m.planes]) for m in scenes]


def methods_for(kind):
    return [name for name, each in sciopt.methods().items() if each.solver and kind in each.kinds]


def timed(work, repeats=1):
    """The outcome, and the median seconds."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        outcome = work()
        seconds.append(time.perf_counter() - began)
    return outcome, sorted(seconds)[len(seconds) // 2]


def in_fresh_process(function, *arguments):
    """The outcome, and the process's peak memory in GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function, *arguments):
    outcome = function(*arguments)
    # Linux only. Unlike getrusage, this does not count the parent's memory.
    status = Path("/proc/self/status").read_text()
    return outcome, int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


def row(*cells):
    """One line of a Markdown table."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def run_sections(*sections):
    """Run those named on the command line, or all."""
    for section in [each for each in sections if each.__name__ in sys.argv] or sections:
        section()
