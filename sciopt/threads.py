"""How many cores a solver may use."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_limit: ContextVar[int | None] = ContextVar("sciopt_threads", default=None)


def core_count() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_count() -> int:
    """The limit in force here, else OMP_NUM_THREADS, else every core."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    return _limit.get() or (int(setting) if setting.isdigit() else 0) or core_count()


@contextmanager
def limit_threads(count: int | None) -> Iterator[None]:
    """Solvers that this thread starts use at most `count` threads. None changes nothing."""
    token = _limit.set(count or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)
