"""Keeping a device supplied with training batches."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.utils.data import DataLoader, Dataset

from sciopt.threads import limit_threads
from sciopt_nets.models.base import Batch
from sciopt_nets.training.batches import Batches

# While workers lag, the latest `KEPT` batches are used again, up to `MOST_USES` times on average.
KEPT, MOST_USES = 64, 4


class Numbered(Dataset[Batch]):
    """Each step's batch follows from the run's seed, the step and the process."""

    def __init__(self, batches: Batches, seed: int, process: int) -> None:
        self.batches, self.seed, self.process = batches, seed, process

    def __getitem__(self, step: int) -> Batch:
        with limit_threads(torch.get_num_threads()):
            return self.batches.training(np.random.default_rng([self.seed, step, self.process]))


def feed(source: Numbered, first: int, device: torch.device, workers: int) -> Generator[Batch]:
    """A batch for each step from `first` on. With `workers`, they are made in other processes."""
    if not workers:
        yield from (source[step].to(device) for step in count(first))
    # Made here, so that the workers find their kernels compiled.
    kept = deque([source[first].to(device)], KEPT)
    loader = DataLoader(
        source,
        batch_size=None,
        sampler=count(first + 1),
        num_workers=workers,
        worker_init_fn=_single_threaded,
        pin_memory=device.type == "cuda",
    )
    fresh, random, spare_uses = iter(loader), np.random.default_rng(first), MOST_USES
    with ThreadPoolExecutor(1) as thread:
        upcoming = thread.submit(next, fresh)
        while True:
            if upcoming.done() or not spare_uses:
                kept.append(upcoming.result().to(device))
                upcoming = thread.submit(next, fresh)
                spare_uses = min(spare_uses + MOST_USES, KEPT)
                yield kept[-1]
            else:
                yield kept[random.integers(len(kept))]
            spare_uses -= 1


def _single_threaded(worker: int) -> None:
    threadpool_limits(1)
