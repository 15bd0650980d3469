"""The subcommands. Each one's docstring is its help."""

from __future__ import annotations

import inspect
import math
from argparse import Namespace
from pathlib import Path
from typing import Any

import sciopt
from sciopt.cli import arguments
from sciopt.cli.progress import progress_bar
from sciopt.errors import InputError
from sciopt.files.atomic import check_target
from sciopt.files.load import holds_snapshots
from sciopt.files.save import ARCHIVES, RESULT_SUFFIXES, check_result_target
from sciopt.files.streams import ARRAY_STREAMS, VIDEO_STREAMS
from sciopt.solving.options import REQUIRED
from sciopt.solving.registry import AUTO, find_method

# A cube of more voxels than this goes to its file as it is made, where the format allows.
STREAM_FROM = 2**24


def demo(parsed: Namespace) -> None:
    """Simulate a video and a spectral snapshot, reconstruct both and save pictures."""
    from sciopt.demo import run_demo

    with progress_bar("Demo") as update:
        lines = list(run_demo(parsed.output, parsed.method, update))
    print("\n".join(lines))


def solve(parsed: Namespace) -> None:
    """Reconstruct a capture.

    The method's own options follow as flags, such as --iterations 60 or --device cpu.
    """
    output: Path | None = parsed.output
    if output:
        check_target(output, arguments.inputs(parsed), RESULT_SUFFIXES)
    settings = arguments.options(parsed.extras, parsed.method)
    if taken := settings.keys() & {
        "executor",
        "callback",
        "progress",
        "check",
        "measurement",
        "path",
    }:
        raise InputError(f"--{taken.pop()} is not an option. See `sciopt solve --help`.")
    measurement = arguments.measurement(parsed)
    streamed = False
    if output:
        check_result_target(output, measurement.sources, measurement.cube_shape)
        suffix = output.suffix.lower()
        large = (
            math.prod(measurement.cube_shape) > STREAM_FROM
            and suffix in ARRAY_STREAMS + VIDEO_STREAMS
        )
        resumable = suffix in ARRAY_STREAMS and measurement.truth is None
        streamed = measurement.count > 1 and not parsed.init and (large or resumable)

    with arguments.cluster(parsed.scheduler) as executor, progress_bar("Solving") as update:
        settings |= {
            "memory": parsed.memory,
            "executor": executor,
            "progress": update,
            "check": not parsed.no_check,
        }
        if output and streamed:
            result = sciopt.stream(measurement, output, parsed.method, **settings)
        else:
            init = parsed.init and sciopt.load_result(parsed.init)
            result = sciopt.solve(measurement, parsed.method, init=init, **settings)
    if output and not streamed:
        result.save(output)
    rows, columns, *colour, planes = measurement.cube_shape
    noun = "bands" if measurement.kind == "spectral" else "colour frames" if colour else "frames"
    residual = "" if result.residual is None else f", residual {result.residual:.2g}"
    print(
        f"{result.method}: {planes} {noun} of {rows}×{columns} in {result.seconds:.2f} s{residual}"
    )
    if measurement.truth is not None and not streamed:
        print(sciopt.score(result, measurement))
    print(f"Wrote {output}" if output else "Nothing was saved: give -o FILE to keep the cube.")


def simulate(parsed: Namespace) -> None:
    """Make a measurement from a known scene."""
    check_target(parsed.output, [parsed.input, Path(parsed.mask)], ARCHIVES)
    names = (*arguments.GEOMETRY, "mask", "seed", "photons", "read_noise", "bits")
    measurement = sciopt.simulate(
        sciopt.load_scene(parsed.input, parsed.scene_name), **arguments.given(parsed, names)
    )
    measurement.save(parsed.output)
    print(
        f"Wrote {parsed.output}: {measurement.kind}, snapshots of {measurement.y.shape}, "
        f"{measurement.planes} planes each"
    )


def compare(parsed: Namespace) -> int:
    """Score and time methods on captures, scenes or folders of them.

    Scenes are photographed through --mask, or a random mask. An interrupted run resumes.
    """
    from sciopt.comparing.export import WRITERS

    for output in parsed.output:
        check_target(
            output, [path for path in arguments.inputs(parsed) if not path.is_dir()], list(WRITERS)
        )
    chosen = parsed.methods and arguments.method_list(parsed.methods)
    camera = arguments.given(parsed, arguments.GEOMETRY + arguments.FILES)
    with arguments.cluster(parsed.scheduler) as executor, progress_bar("Comparing") as update:
        table = sciopt.compare(parsed.input, chosen, executor=executor, progress=update, **camera)
    print(table)
    for output in parsed.output:
        table.save(output)
        print(f"Wrote {output}")
    return int(all(row.error for row in table.rows))


def show(parsed: Namespace) -> None:
    """Look at a measurement or a result. Without a display, write a picture."""
    from sciopt.plots import viewer

    if parsed.output:
        check_target(parsed.output, arguments.inputs(parsed), viewer.SUFFIXES)
    subject: sciopt.Measurement | sciopt.Result
    if not parsed.cube_name and (parsed.mask or parsed.y_name or holds_snapshots(parsed.input)):
        subject = arguments.measurement(parsed)
    else:
        subject = sciopt.load_result(parsed.input, parsed.cube_name)
        if parsed.truth:
            print(sciopt.score(subject, sciopt.load_scene(parsed.truth, parsed.truth_name).cube))
    print(subject)
    if written := viewer.show(subject, parsed.output, parsed.input.stem):
        print(f"Wrote {written}")


def diagnose(parsed: Namespace) -> int:
    """Check that the mask belongs to the snapshots. Exits with 1 if it does not."""
    if parsed.output:
        check_target(parsed.output, arguments.inputs(parsed), ARCHIVES)
    diagnosis = sciopt.diagnose(arguments.measurement(parsed))
    print("\n".join(diagnosis.findings))
    if parsed.output and diagnosis.fixed:
        diagnosis.fixed.save(parsed.output)
        print(f"Wrote {parsed.output}")
    return int(diagnosis.ok is False)


def methods(parsed: Namespace) -> None:
    """List the installed methods and their options."""
    one = parsed.name not in (None, AUTO)
    listed = {parsed.name: find_method(parsed.name)} if one else sciopt.methods()
    width = max(map(len, listed))
    for name, method in listed.items():
        kinds = ", ".join(sorted(method.kinds, reverse=True)) or "broken"
        print(f"{name:{width}}  {kinds:15}  {method.description}")
        flags = [
            f"--{option.name.replace('_', '-')}"
            + ("" if option.default is None or option.default is REQUIRED else f" {option.default}")
            for option in method.options.values()
        ]
        if flags:
            print(f"{'':{width + 19}}{'  '.join(flags)}")
        if one:
            print((inspect.getdoc(method.solver) or "").partition("\n")[2])


def train(parsed: Namespace) -> None:
    """Train or fine-tune a network. The same command resumes a run that was killed.

    Settings of the recipe and the network follow as flags, such as --steps 2000.
    """
    names = (
        "output",
        "kind",
        "mask",
        "init",
        "planes",
        "step",
        "minutes",
        "seed",
        "device",
        "checkpoint_seconds",
    )
    settings = arguments.given(parsed, names) | arguments.options(parsed.extras)
    with progress_bar("Training") as update:

        def report(run: Any) -> None:
            update(
                run.progress,
                f"step {run.step}" + (f", {run.scores[-1][1]:.2f} dB" if run.scores else ""),
            )

        run = sciopt.train(parsed.method, parsed.data, progress=report, **settings)
    if run.scores:
        best = max(psnr for _, psnr in run.scores)
        print(
            f"Wrote {run.weights}: {run.step} steps in {run.seconds / 60:.1f} min, validation "
            f"{best:.2f} dB"
        )
