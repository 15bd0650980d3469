"""Turning what users pass into clean arrays, and moving between the two axis orders."""

from __future__ import annotations

import hashlib
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sciopt.errors import InputError, LimitError

Array = NDArray[Any]


def planes_first(cube: Array) -> Array:
    """A view with the last axis in front, as kernels and networks want it."""
    return cube.transpose(-1, *range(cube.ndim - 1))


def planes_last(stack: Array) -> Array:
    """A view with the first axis at the end: the public order."""
    return stack.transpose(*range(1, stack.ndim), 0)


def empty_cube(shape: Sequence[int]) -> Array:
    """An unfilled float32 cube in the public axis order, each of whose planes is contiguous."""
    return planes_last(np.empty((shape[-1], *shape[:-1]), np.float32))


def frozen(array: Array) -> Array:
    """A read-only view."""
    view = array.view()
    view.flags.writeable = False
    return view


def as_numeric(values: Any, role: str) -> Array:
    """A real, non-empty array from anything array-like, a torch tensor included. May not copy."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.itemsize < 4 else values
        values = values.numpy()
    if hasattr(values, "filled") and np.ma.is_masked(values):
        raise InputError(
            f"The {role} is a masked array with hidden values. Pass its .filled(0), and give a "
            "snapshot's hidden pixels as bad_pixels."
        )
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The {role} is ragged. Pass a rectangular array of numbers.") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"The {role} holds {array.dtype} values. Pass an array of real numbers.")
    if array.size == 0:
        raise InputError(f"The {role} is empty: its shape is {array.shape}. Pass some pixels.")
    return array


def as_float32(values: Any, role: str) -> Array:
    """A finite float32 copy. Each plane of a cube is contiguous, whatever the input's layout."""
    array = as_numeric(values, role)
    require_memory(array.shape, f"The {role}")
    with np.errstate(over="ignore"):
        if array.ndim > 2:
            copy = planes_last(np.array(planes_first(array), np.float32, order="C"))
        else:
            copy = np.array(array, np.float32, order="C")
    finite = np.isfinite(copy)
    if not finite.all():
        first = tuple(np.argwhere(~finite)[0].tolist())
        raise InputError(
            f"The {role} has {finite.size - np.count_nonzero(finite)} NaN or infinite values, the "
            f"first at {first}. Replace them; dead sensor pixels can be named with bad_pixels=."
        )
    return copy


def fingerprint(*values: Any) -> str:
    """A short hash of arrays, of files' contents and of plain values, nested in any way."""
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            digest.update(f"{value.shape}{value.dtype}".encode())
            digest.update(np.ascontiguousarray(value).data)
        elif isinstance(value, Mapping | list | tuple):
            items = sorted(value.items()) if isinstance(value, Mapping) else value
            digest.update(fingerprint(*items).encode())
        elif isinstance(value, str | Path) and os.path.isfile(value):
            digest.update(Path(value).read_bytes())
        else:
            digest.update(repr(value).encode())
    return digest.hexdigest()[:24]


def nominal_peak(scene: Array) -> float:
    """The full scale of a scene: 1, 255 or 65535 where it is on one of those, else its maximum."""
    top = float(scene.max())
    if top <= 1:
        return 1.0
    for scale in (255, 65535):
        if scene.dtype == np.uint8 or scale / 4 < top <= scale:
            return float(scale)
    return top


def memory_limit() -> int:
    """This machine's memory in bytes."""
    import psutil

    return int(psutil.virtual_memory().total)


def require_memory(shape: Sequence[int], what: str, cure: str = "Use a smaller input.") -> None:
    """Refuse a float32 array of this shape if the machine cannot hold it."""
    need = 4 * math.prod(int(length) for length in shape)
    if need > 2**28 and need > (limit := memory_limit()):
        raise LimitError(
            f"{what} needs {need / 1e9:,.1f} GB of memory, and this machine has "
            f"{limit / 1e9:,.1f} GB. {cure}"
        )
