"""`train`: the trainer is found through an entry point, so the core never imports it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from sciopt.errors import MethodError

GROUP = "sciopt.trainers"


def train(method: str, data: str | Path, **settings: Any) -> Any:
    """Train `method` on the scenes in the folder `data`.

    For our networks, `sciopt_nets.training.trainer.train` describes the settings and the outcome.
    """
    from importlib.metadata import entry_points

    trainers = entry_points(group=GROUP)
    if method not in trainers.names:
        raise MethodError(
            f"{method!r} cannot be trained. Choose from {', '.join(sorted(trainers.names))}."
        )
    return trainers[method].load()(method, data, **settings)
