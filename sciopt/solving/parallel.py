"""Spreading work over an executor or a Dask cluster."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from sciopt.errors import InputError
from sciopt.threads import core_count, limit_threads

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_order(
    work: Callable[[Item], Outcome], items: Iterable[Item], executor: Any
) -> Iterator[Outcome]:
    """`map`, with a few items at a time in flight on the executor, if there is one."""
    if executor is None:
        yield from map(work, items)
        return
    if not hasattr(executor, "submit"):
        raise InputError(
            f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}."
        )
    dask = hasattr(executor, "nthreads")
    slots = (
        _slots_by_host(executor)
        if dask
        else {None: getattr(executor, "_max_workers", core_count())}
    )
    extras = {"pure": False} if dask else {}
    pending: deque[Any] = deque()
    try:
        for item in items:
            pending.append(executor.submit(_on_share_of_cores, work, item, slots, **extras))
            if len(pending) > 2 * sum(slots.values()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _slots_by_host(client: Any) -> dict[str | None, int]:
    slots: dict[str | None, int] = {}
    for worker in client.scheduler_info(n_workers=-1)["workers"].values():
        slots[worker["host"]] = slots.get(worker["host"], 0) + worker["nthreads"]
    return slots or {None: 1}


def _on_share_of_cores(
    work: Callable[[Item], Outcome], item: Item, slots: dict[str | None, int]
) -> Outcome:
    """Tasks that run on one machine at once divide its cores between them."""
    host = None
    if None not in slots:
        from distributed import get_worker

        host = get_worker().ip
    with limit_threads(max(1, core_count() // slots.get(host, max(slots.values())))):
        return work(item)
