"""A method's options: its keyword-only parameters, checked against their annotations."""

from __future__ import annotations

import ast
import inspect
import math
import os
import types
import typing
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Any, Literal

from sciopt.errors import MethodError

REQUIRED = inspect.Parameter.empty


@dataclass(frozen=True)
class Bounds:
    """Annotates a number with its limits, both included: `Annotated[float, Bounds(0, 1)]`."""

    least: float
    most: float = math.inf


Count = Annotated[int, Bounds(1, 10**6)]
Weight = Annotated[float, Bounds(1e-6, 1e6)]


@dataclass(frozen=True)
class Option:
    name: str
    default: Any
    annotation: Any = Any

    def checked(self, value: Any) -> Any:
        if not _fits(value, self.annotation):
            raise MethodError(f"{self.name} must be {_describe(self.annotation)}, not {value!r}.")
        return value


def options_of(function: Callable[..., Any]) -> dict[str, Option]:
    hints: dict[str, Any] = {}
    with suppress(NameError, TypeError):  # Hints that only a type checker can resolve.
        hints = typing.get_type_hints(getattr(function, "func", function), include_extras=True)
    return {
        name: Option(name, parameter.default, hints.get(name, Any))
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    }


def from_text(text: str, annotation: Any = Any) -> Any:
    """A value typed on the command line: a Python literal, true or false, or plain text."""
    try:
        value = ast.literal_eval(text.capitalize() if text in ("true", "false", "none") else text)
    except (ValueError, SyntaxError):
        return text
    return value if _fits(value, annotation) or not _fits(text, annotation) else text


def _fits(value: Any, annotation: Any) -> bool:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        bounds = [each for each in arguments if isinstance(each, Bounds)]
        return _fits(value, arguments[0]) and all(b.least <= value <= b.most for b in bounds)
    if origin is Literal:
        return isinstance(value, str | int) and value in arguments
    if origin in (typing.Union, types.UnionType):
        return any(_fits(value, each) for each in arguments)
    if annotation in (int, float):
        return isinstance(value, Integral if annotation is int else Real) and not isinstance(
            value, bool
        )
    if (origin or annotation) in (bool, str, type(None), os.PathLike):
        return isinstance(value, origin or annotation)
    return True


def _describe(annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        limits = (f" from {b.least:g} to {b.most:g}" for b in arguments if isinstance(b, Bounds))
        return _describe(arguments[0]) + "".join(limits)
    if origin is Literal:
        return " or ".join(map(repr, arguments))
    if origin in (typing.Union, types.UnionType):
        return " or ".join(map(_describe, arguments))
    words = {
        int: "a whole number",
        float: "a number",
        bool: "True or False",
        str: "text",
        type(None): "None",
    }
    return words.get(annotation, "a path")
