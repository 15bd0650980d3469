"""From parsed flags to the library's arguments."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sciopt
from sciopt.errors import InputError, MethodError
from sciopt.solving.options import from_text

GEOMETRY = ("kind", "frames", "bayer", "swing", "step", "bands", "wavelengths", "shifts", "axis")
FILES = (
    "mask",
    "truth",
    "y_name",
    "mask_name",
    "truth_name",
    "saturation",
    "noise",
    "dark",
    "flat",
    "crop",
)


def given(parsed: Namespace, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(parsed, name)) is not None}


def measurement(parsed: Namespace) -> sciopt.Measurement:
    return sciopt.load(parsed.input, **given(parsed, GEOMETRY + FILES))


def inputs(parsed: Namespace) -> tuple[Path, ...]:
    """Every file that the command reads."""
    values = [value for name, value in vars(parsed).items() if name != "output"]
    flat = [each for value in values for each in (value if isinstance(value, list) else [value])]
    return tuple(each for each in flat if isinstance(each, Path))


def options(words: Sequence[str], method: str | None = None) -> dict[str, Any]:
    """`--name value`, `--name=value`, and `--name` or `--no-name` for a switch."""
    texts: dict[str, str] = {}
    name = None
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            name = name.replace("-", "_")
            texts[name] = value if equals else "True"
            name = None if equals else name
        elif name:
            texts[name], name = word, None
        else:
            raise InputError(
                f"Did not expect {word!r}. A method's options are given as --name value."
            )
    switched_off = {
        name[3:]: "False"
        for name, text in texts.items()
        if name.startswith("no_") and text == "True"
    }
    texts = {
        name: text
        for name, text in texts.items()
        if name[3:] not in switched_off or not name.startswith("no_")
    }
    return _typed(texts | switched_off, method)


def method_list(specs: Sequence[str]) -> list[tuple[str, dict[str, Any]]]:
    """`gap-tv desci:preset=best`. Names without options may also be joined by commas."""
    chosen = []
    for spec in specs:
        names, *settings = spec.split(":")
        *plain, name = names.split(",")
        if not all("=" in setting for setting in settings):
            raise MethodError(f"Cannot read {spec!r}. Give options as NAME:OPTION=VALUE.")
        texts = {
            key.replace("-", "_"): text
            for key, _, text in (each.partition("=") for each in settings)
        }
        chosen += [*((each, dict[str, Any]()) for each in plain), (name, _typed(texts, name))]
    return chosen


def _typed(texts: dict[str, str], method: str | None) -> dict[str, Any]:
    from sciopt.solving.registry import find_method

    try:
        known = find_method(method).options if method and texts else {}
    except MethodError:
        known = {}  # `auto`, or a name that the library will refuse in its turn.
    return {
        name: from_text(text, known[name].annotation if name in known else Any)
        for name, text in texts.items()
    }


@contextmanager
def cluster(address: str | None) -> Iterator[Any]:
    """A client of the Dask scheduler at `address`, or None without one."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client

        client = Client(address, timeout=10)
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask. Install it with `pip install distributed`."
        ) from error
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
        ) from error
    with client:
        yield client
