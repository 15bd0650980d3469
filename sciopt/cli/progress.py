"""Progress on long work: a bar in a terminal, and a line now and then elsewhere."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Gives `update(share, detail="")`."""
    if not sys.stderr.isatty():
        yield _lines(title)
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)

        def update(share: float, detail: str = "") -> None:
            bar.update(
                task, completed=share, total=1 if share else None, description=f"{title} {detail}"
            )

        yield update


def _lines(title: str) -> Callable[..., None]:
    began = told = time.monotonic()

    def update(share: float, detail: str = "") -> None:
        nonlocal told
        if time.monotonic() - told >= SECONDS_BETWEEN_LINES:
            told = time.monotonic()
            print(
                f"{title}: {share:.0%} after {told - began:.0f} s {detail}".rstrip(),
                file=sys.stderr,
            )

    return update
