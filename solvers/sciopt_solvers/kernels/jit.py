"""How our kernels are compiled and spread over the cores."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from sciopt.arrays import Array
from sciopt.threads import thread_count

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")

# Added to values that decay to zero: denormal floats are many times slower than normal ones.
TINY = np.float32(1e-12)
#: A number that kernels must get as float32, or they would compute in float64.
Single = Any
ZERO, ONE = np.float32(0), np.float32(1)
# Floats in a cache line, and in the widest vector register.
LANES = 16


def kernel(function: Function) -> Function:
    """Compile to vectorised machine code that is cached on disk and releases the GIL.

    A kernel cannot allocate, so its caller passes scratch space. In return, taking a row of an
    array costs no atomic reference count.
    """
    options: dict[str, Any] = {
        "nogil": True,
        "fastmath": True,
        "error_model": "numpy",
        "_nrt": False,
        # Otherwise a call reaches another copy of its kernel once cached, which rounds otherwise.
        "forceinline": True,
    }
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return cast(Function, numba.njit(**options)(function))


def inlined(function: Function) -> Function:
    """Paste into the kernels that call it. Unlike a kernel, it may return a view."""
    return cast(Function, numba.njit(inline="always")(function))


def aligned_zeros(*shape: int, clear: bool = True) -> Array:
    """Float32 zeros whose rows start on cache lines: the last length is rounded up to suit."""
    padded = (*shape[:-1], -(-shape[-1] // LANES) * LANES)
    size = math.prod(padded)
    memory = (np.zeros if clear else np.empty)(size + LANES, np.float32)
    skip = -(memory.ctypes.data // 4) % LANES
    return memory[skip : skip + size].reshape(padded)


def in_parallel(work: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Call `work` on every item, on as many threads as this thread may use.

    Numba's own `prange` is not used: by platform, it aborts the process when two threads call it
    at once, or after a fork.
    """
    queue = list(items)
    remaining = iter(queue)

    def drain() -> None:
        for item in remaining:
            work(item)

    helpers = [_pool().submit(drain) for _ in range(min(thread_count(), len(queue)) - 1)]
    try:
        drain()
    finally:
        queue.clear()
        running = [helper for helper in helpers if not helper.cancel()]
        wait(running)
    for helper in running:
        helper.result()


def spans(length: int, smallest: int = 1) -> list[tuple[int, int]]:
    """0..length cut into one span a thread, none shorter than `smallest`."""
    count = max(1, min(thread_count(), length // smallest))
    return list(pairwise(length * index // count for index in range(count + 1)))


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "sciopt")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


class _CompileNotice(event.Listener):
    told = False

    def on_start(self, happening: event.Event) -> None:
        module = happening.data["dispatcher"].py_func.__module__
        if not self.told and module.startswith("sciopt_solvers"):
            self.told = True
            logging.getLogger("sciopt").warning("Compiling kernels. Later runs skip this wait.")

    def on_end(self, happening: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
