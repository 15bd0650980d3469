"""Running a trained network on one snapshot."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

import torch

import sciopt
from sciopt.arrays import Array, planes_last
from sciopt.errors import MethodError
from sciopt.threads import thread_count
from sciopt_nets.devices import fast_precision, find_device
from sciopt_nets.models.base import Batch, Decoder
from sciopt_nets.storage import load_model


def decode(
    method: str, weights: Path, measurement: sciopt.Measurement, device: str | None
) -> Array:
    target = find_device(device)
    version = weights.stat().st_mtime_ns if weights.is_file() else 0
    model = _model(weights.absolute(), version, method, measurement.kind, target)
    if model.planes not in (None, measurement.planes):
        raise MethodError(
            f"{weights} takes {model.planes} planes, not {measurement.planes}. Train weights with "
            f"`sciopt train {method} --data FOLDER --planes {measurement.planes}`."
        )
    batch = Batch.of([measurement], model.prepare).to(target)
    threads = torch.get_num_threads()
    torch.set_num_threads(min(threads, thread_count()))
    try:
        with torch.inference_mode(), fast_precision(target):
            return planes_last(model(batch)[0].float().cpu().numpy())
    finally:
        torch.set_num_threads(threads)


@lru_cache(maxsize=6)
def _model(weights: Path, version: int, method: str, kind: str, device: torch.device) -> Decoder:
    """`version` makes a file that was written again load again."""
    return load_model(weights, method, kind)[0].to(device).eval()
