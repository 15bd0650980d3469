"""The command line's grammar."""

from __future__ import annotations

from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sciopt.camera.bayer import PATTERNS
from sciopt.camera.geometry import KINDS
from sciopt.cli import commands
from sciopt.solving.tiling import DEFAULT_MEMORY


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="sciopt", description="Video and spectral cubes from coded snapshots."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        run: Callable[[Namespace], int | None], takes_options: bool = False
    ) -> ArgumentParser:
        text = run.__doc__ or ""
        sub = subparsers.add_parser(
            run.__name__, help=text.partition("\n")[0], description=text, allow_abbrev=False
        )
        sub.set_defaults(run=run, takes_options=takes_options)
        return sub

    sub = command(commands.demo)
    sub.add_argument(
        "-o", "--output", type=Path, default=Path("sciopt-demo"), help="the folder for the pictures"
    )
    sub.add_argument("--method", default="auto")

    sub = command(commands.solve, takes_options=True)
    _capture(sub)
    sub.add_argument(
        "-o", "--output", type=Path, help=".npy .npz .mat .h5 .tif .hdr .mp4 .gif .png, or a folder"
    )
    sub.add_argument("--method", default="auto", help="see `sciopt methods` (default: auto)")
    sub.add_argument("--init", type=Path, help="a result to start from")
    sub.add_argument(
        "--memory",
        type=float,
        default=DEFAULT_MEMORY,
        metavar="GB",
        help="the solver's budget, which sets the tiles",
    )
    sub.add_argument("--no-check", action="store_true", help="do not check the mask")
    _cluster(sub)

    sub = command(commands.simulate)
    sub.add_argument("input", type=Path, help="a video, a folder of frames or bands, or a cube")
    sub.add_argument("-o", "--output", type=Path, required=True, help=".npz, .mat or .h5")
    sub.add_argument("--scene-name", help="the scene's variable")
    sub.add_argument("--mask", default="random", help="a file, or random, sliding or grey")
    sub.add_argument("--seed", type=int, default=0)
    sub.add_argument("--photons", type=float, help="shot noise: the count at full scale")
    sub.add_argument("--read-noise", type=float, default=0.0, help="a share of full scale")
    sub.add_argument("--bits", type=int, help="the converter's depth")
    _geometry(sub)

    sub = command(commands.compare)
    _capture(sub, "+")
    sub.add_argument(
        "--methods", nargs="+", metavar="NAME[:OPTION=VALUE...]", help="default: all the quick ones"
    )
    sub.add_argument(
        "-o",
        "--output",
        type=Path,
        action="append",
        default=[],
        help=".csv .md .tex or .html; may be repeated",
    )
    _cluster(sub)

    sub = command(commands.show)
    _capture(sub)
    sub.add_argument("-o", "--output", type=Path, help="write the figure: .png, .pdf or .svg")
    sub.add_argument("--cube-name", help="the result's variable")

    sub = command(commands.diagnose)
    _capture(sub)
    sub.add_argument("-o", "--output", type=Path, help="write the corrected measurement")

    sub = command(commands.methods)
    sub.add_argument("name", nargs="?", help="describe this method in full")

    sub = command(commands.train, takes_options=True)
    sub.add_argument("method")
    sub.add_argument("--data", type=Path, required=True, help="a folder of scenes")
    sub.add_argument("-o", "--output", type=Path, help="default: METHOD-KIND.safetensors")
    sub.add_argument("--kind", choices=KINDS)
    sub.add_argument("--mask", type=Path, help="train for this mask only")
    sub.add_argument("--init", help="a weights file to start from, or 'shipped'")
    sub.add_argument("--planes", "--frames", "--bands", type=int, help="train for this count only")
    sub.add_argument("--step", type=int, help="train for this dispersion only")
    sub.add_argument("--minutes", type=float, help="the time budget")
    sub.add_argument("--seed", type=int, default=0)
    sub.add_argument("--device", help="default: cuda if present, else cpu")
    sub.add_argument("--checkpoint-seconds", type=float, default=120)
    return parser


def _capture(parser: ArgumentParser, count: Any = None) -> None:
    parser.add_argument("input", type=Path, nargs=count, help="a file, or a folder")
    group = parser.add_argument_group("files")
    group.add_argument("--mask", type=Path, help="the mask, if it has its own file")
    group.add_argument("--truth", type=Path, help="the truth, if it has its own file")
    for name, role in (("y", "snapshots"), ("mask", "mask"), ("truth", "truth")):
        group.add_argument(f"--{name}-name", metavar="NAME", help=f"the variable of the {role}")
    group = parser.add_argument_group("sensor")
    group.add_argument(
        "--dark", type=Path, help="shots with the lens capped; --mask is then raw shots of the mask"
    )
    group.add_argument("--flat", type=Path, help="shots of even light with no mask")
    group.add_argument("--saturation", type=float, help="leave out pixels that read this or more")
    group.add_argument("--noise", type=float, help="the noise's deviation (default: estimated)")
    group.add_argument(
        "--crop",
        type=_region,
        metavar="TOP:BOTTOM,LEFT:RIGHT",
        help="use only this region of the scene",
    )
    _geometry(parser)


def _geometry(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("camera")
    group.add_argument("--kind", choices=KINDS)
    group.add_argument("--frames", type=int, help="video: frames in a snapshot")
    group.add_argument(
        "--bayer", type=str.upper, choices=PATTERNS, help="video: the colour pattern"
    )
    group.add_argument(
        "--swing", action="store_true", default=None, help="video: the mask runs back and forth"
    )
    group.add_argument("--step", type=int, help="spectral: pixels of shift a band; may be negative")
    group.add_argument("--bands", type=int, help="spectral: the number of bands")
    group.add_argument("--wavelengths", type=_numbers, metavar="NM,NM,...")
    group.add_argument("--shifts", type=_numbers, metavar="N,N,...", help="spectral: uneven shifts")
    group.add_argument("--axis", type=int, choices=(0, 1), help="spectral: 0 disperses along rows")


def _cluster(parser: ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def _numbers(text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"give numbers with commas between, not {text!r}") from None


def _region(text: str) -> tuple[slice, slice]:
    try:
        (top, bottom), (left, right) = (
            [int(end) if end else None for end in span.split(":")] for span in text.split(",")
        )
    except ValueError:
        raise ArgumentTypeError(f"give a region such as 0:128,64:192, not {text!r}") from None
    return slice(top, bottom), slice(left, right)


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"sciopt {version('sciopt')}")
        parser.exit()
