import time
from collections import Counter
from contextlib import closing
from itertools import islice

import torch

from sciopt_nets.models.base import Batch
from sciopt_nets.training.feed import MOST_USES, feed


class Slow:
    def __getitem__(self, step):
        time.sleep(0.02)
        return Batch((0,), {"step": torch.tensor(step)})


def steps_fed(workers, count):
    with closing(feed(Slow(), 5, torch.device("cpu"), workers)) as supply:
        return [int(batch.tensors["step"]) for batch in islice(supply, count)]


def test_without_workers_each_step_has_its_own_batch():
    assert steps_fed(0, 4) == [5, 6, 7, 8]


def test_batches_are_reused_within_a_limit_while_workers_lag():
    uses = Counter(steps_fed(2, 60))
    assert 60 / MOST_USES <= len(uses) < 60
    assert min(uses) >= 5
