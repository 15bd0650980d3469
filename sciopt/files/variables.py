"""Opening any file as named arrays, whose shapes are known before they are read."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sciopt.arrays import Array, require_memory
from sciopt.errors import FileError, SciOptError

#: Our own files hold their description as JSON under this name.
HEADER = "sciopt"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Variable:
    """An array on disk. `part(index)` reads some of it, where the format allows."""

    shape: tuple[int, ...]
    whole: Callable[[], Array]
    part: Callable[[tuple[slice, ...]], Array] | None = None

    @classmethod
    def of(cls, array: Array) -> Variable:
        return cls(array.shape, lambda: array)

    def transposed(self, order: Sequence[int]) -> Variable:
        part, back = self.part, np.argsort(order)
        return Variable(
            tuple(self.shape[axis] for axis in order),
            lambda: self.whole().transpose(order),
            part and (lambda index: part(tuple(index[axis] for axis in back)).transpose(order)),
        )

    def squeezed(self) -> Variable:
        """Without spare axes, such as MATLAB's one colour channel or PyTorch's batch of one."""
        spare = [axis for axis, length in enumerate(self.shape[:-1]) if length == 1]
        if len(self.shape) <= 3 or not spare:
            return self
        part, axis = self.part, spare[0]
        return Variable(
            self.shape[:axis] + self.shape[axis + 1 :],
            lambda: self.whole().squeeze(axis),
            part
            and (lambda index: part((*index[:axis], slice(None), *index[axis:])).squeeze(axis)),
        ).squeezed()


@dataclass(frozen=True)
class Contents:
    """A file's variables. `header` is what sciopt wrote about them, if it made the file.

    `hints` are sentences on what else the file holds, for when a variable is not found.
    """

    path: Path
    variables: dict[str, Variable]
    header: dict[str, Any] = field(default_factory=dict)
    hints: Sequence[str] = ()

    def find(self, role: str, known: Sequence[str], chosen: str | None = None) -> str | None:
        """The variable that plays `role`: the `chosen` one, or the only one of a known name."""
        wanted = {name.lower() for name in ([chosen] if chosen else known)}
        if chosen in self.variables:
            return chosen
        found = [name for name in self.variables if own_name(name) in wanted]
        # Scripts save their settings too: `mask` goes before `para/mask`.
        found = [name for name in found if "/" not in name] or found
        if len(found) > 1:
            raise self.unclear(role, f"has several candidates for the {role}: {', '.join(found)}")
        if chosen and not found:
            raise self.unclear(role, f"has no variable {chosen!r}")
        return found[0] if found else None

    def require(
        self, role: str, known: Sequence[str], chosen: str | None, taken: Sequence[str] = ()
    ) -> str:
        """As `find`, but a file's only picture also serves, unless it has a name in `taken`."""
        pictures = [
            name for name, each in self.variables.items() if sum(n > 1 for n in each.shape) > 1
        ]
        if name := self.find(role, known, chosen):
            return name
        if len(pictures) == 1 and own_name(pictures[0]) not in taken:
            return pictures[0]
        if len(self.variables) == 1 and own_name(next(iter(self.variables))) not in taken:
            return next(iter(self.variables))
        raise self.unclear(role, f"has no {role} under a known name ({', '.join(known)})")

    def read(self, name: str) -> Array:
        require_memory(self.variables[name].shape, f"{name} in {self.path}")
        with reading(self.path):
            return self.variables[name].whole()

    def unclear(self, role: str, problem: str) -> FileError:
        listed = ", ".join(f"{name} {each.shape}" for name, each in self.variables.items())
        option = {"snapshot": "y"}.get(role, role)
        return FileError(
            f"{self.path} {problem}. It holds: {listed or 'no arrays'}. "
            + " ".join([*self.hints, f"Name the {role} with {option}_name= (--{option}-name)."])
        )


def own_name(name: str) -> str:
    """In lower case, without the struct or group that holds the variable."""
    return name.rpartition("/")[2].lower()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report whatever a format's library raises as a `FileError`."""
    try:
        yield
    except SciOptError:
        raise
    except Exception as error:
        raise FileError(
            f"Cannot read {path}: it is truncated, damaged or not what its suffix says "
            f"({error}). Copy or export it again."
        ) from error


def header_text(content: str, **fields: Any) -> str:
    return json.dumps({"format": FORMAT_VERSION, "content": content, **fields}, default=_plain)


def _plain(value: Any) -> Any:
    """What JSON stores for an option that it has no type for. A path keeps only its file's name."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value.name if isinstance(value, Path) else str(value)


def parse_header(text: str | None, path: Path) -> dict[str, Any]:
    header: dict[str, Any] = json.loads(text or "{}")
    if header.get("format", 0) > FORMAT_VERSION:
        raise FileError(
            f"{path} has format {header['format']}, from a newer sciopt. Upgrade sciopt."
        )
    return header
