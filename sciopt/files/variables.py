"""Opening any file as named arrays, whose shapes are known before they are read."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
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


@dataclass(frozen=True)
class Contents:
    """A file's variables. `header` is what sciopt wrote about them, if it made the file."""

    path: Path
    variables: dict[str, Variable]
    header: dict[str, Any] = field(default_factory=dict)

    def find(self, role: str, known: Sequence[str], chosen: str | None = None) -> str | None:
        """The variable that plays `role`: the `chosen` one, or the only one of a known name."""
        wanted = {name.lower() for name in ([chosen] if chosen else known)}
        if chosen in self.variables:
            return chosen
        found = [name for name in self.variables if name.rpartition("/")[2].lower() in wanted]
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
        if len(pictures) == 1 and pictures[0].lower() not in taken:
            return pictures[0]
        if len(self.variables) == 1 and next(iter(self.variables)).lower() not in taken:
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
            f"Name the {role} with {option}_name= (--{option}-name)."
        )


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


def open_mat(path: Path) -> Contents:
    from scipy.io import matlab

    if matlab.matfile_version(str(path))[0] == 2:
        return open_hdf5(path)

    def read(name: str) -> Array:
        return np.asarray(matlab.loadmat(str(path), variable_names=[name])[name])

    listing = matlab.whosmat(str(path))
    variables = {
        name: Variable(shape, partial(read, name))
        for name, shape, matlab_class in listing
        if matlab_class not in ("char", "cell", "struct", "object", "function", "sparse")
    }
    ours = any(name == HEADER and matlab_class == "char" for name, _, matlab_class in listing)
    return Contents(path, variables, parse_header(read(HEADER).item() if ours else None, path))


def open_hdf5(path: Path) -> Contents:
    import h5py

    def read(name: str, index: Any = ()) -> Array:
        with reading(path), h5py.File(path, "r") as file:
            return np.asarray(file[name][index])

    def visit(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and node.dtype.kind in "biufc" and name[0] != "#":
            variable = Variable(node.shape, partial(read, name), partial(read, name))
            # MATLAB stores arrays with all axes reversed.
            flipped = "MATLAB_class" in node.attrs or path.suffix.lower() == ".mat"
            variables[name] = variable.transposed(range(node.ndim)[::-1]) if flipped else variable

    variables: dict[str, Variable] = {}
    with h5py.File(path, "r") as file:
        file.visititems(visit)
        return Contents(path, variables, parse_header(file.attrs.get(HEADER), path))


def open_npy(path: Path) -> Contents:
    def read(index: Any = ()) -> Array:
        return np.array(np.load(path, mmap_mode="r")[index])

    return Contents(path, {"array": Variable(np.load(path, mmap_mode="r").shape, read, read)})


def open_npz(path: Path) -> Contents:
    def read(name: str) -> Array:
        with np.load(path) as archive:
            return np.asarray(archive[name])

    variables = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as stream:
                old = np.lib.format.read_magic(stream) == (1, 0)
                parse = (
                    np.lib.format.read_array_header_1_0
                    if old
                    else np.lib.format.read_array_header_2_0
                )
                name = member.removesuffix(".npy")
                variables[name] = Variable(parse(stream)[0], partial(read, name))
    text = read(HEADER).item() if variables.pop(HEADER, None) else None
    return Contents(path, variables, parse_header(text, path))
