"""Reading MATLAB, HDF5 and NumPy files."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sciopt.arrays import Array
from sciopt.files.variables import HEADER, Contents, Variable, parse_header, reading

NUMERIC = "biufc"
# What to tell the user about MATLAB's classes that hold pictures, but are no plain arrays.
UNREAD = {
    "cell": "{0} is a cell array: save cat(3, {0}{{:}}) instead.",
    "sparse": "{0} is sparse: save full({0}) instead.",
}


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
        if matlab_class not in ("char", "struct", "object", "function", *UNREAD)
    }
    for name, _, matlab_class in listing:
        if matlab_class == "struct":
            variables.update(_fields(name, read(name)))
    ours = any(name == HEADER and matlab_class == "char" for name, _, matlab_class in listing)
    header = parse_header(read(HEADER).item() if ours else None, path)
    hints = [UNREAD[each].format(name) for name, _, each in listing if each in UNREAD]
    return Contents(path, variables, header, hints)


def _fields(name: str, value: Array) -> Iterator[tuple[str, Variable]]:
    """A struct's arrays, named as in a v7.3 file: `data.mask` is data/mask."""
    if value.dtype.kind in NUMERIC:
        yield name, Variable.of(value)
    elif value.dtype.names and value.size == 1:
        for key, field in zip(value.dtype.names, value.item(), strict=True):
            yield from _fields(f"{name}/{key}", np.asarray(field))


def open_hdf5(path: Path) -> Contents:
    import h5py

    def read(name: str, index: Any = ()) -> Array:
        with reading(path), h5py.File(path, "r") as file:
            return np.asarray(file[name][index])

    def visit(name: str, node: Any) -> None:
        if name[0] == "#" or name.rpartition("/")[0] in unread:
            return
        if "MATLAB_sparse" in node.attrs:
            unread[name] = "sparse"
        elif node.attrs.get("MATLAB_class") == b"cell":
            unread[name] = "cell"
        elif isinstance(node, h5py.Dataset) and node.dtype.kind in NUMERIC:
            variable = Variable(node.shape, partial(read, name), partial(read, name))
            # MATLAB stores arrays with all axes reversed.
            flipped = "MATLAB_class" in node.attrs or path.suffix.lower() == ".mat"
            variables[name] = variable.transposed(range(node.ndim)[::-1]) if flipped else variable

    variables: dict[str, Variable] = {}
    unread: dict[str, str] = {}
    with h5py.File(path, "r") as file:
        file.visititems(visit)
        hints = [UNREAD[each].format(name) for name, each in unread.items()]
        return Contents(path, variables, parse_header(file.attrs.get(HEADER), path), hints)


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
