"""CUDA graphs. A step is thousands of small kernels, which take longer to launch than to run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor

# Ordinary calls before recording, in which cuDNN picks its kernels and optimizers make their state.
WARM_UPS = 2


class Recorder:
    """Records each function once for each `key`, and replays it from then on."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.stream = device, torch.cuda.Stream(device)
        self.memory = torch.cuda.graph_pool_handle()
        self.calls: Counter[Hashable] = Counter()
        self.recordings: dict[Hashable, tuple[torch.cuda.CUDAGraph, dict[str, Tensor], Any]] = {}

    def __call__(self, key: Hashable, function: Callable[..., Any], **inputs: Tensor) -> Any:
        """`function(**inputs)`, valid until the next call. Calls of one key must match in shape."""
        self.calls[key] += 1
        with torch.cuda.device(self.device):
            if self.calls[key] <= WARM_UPS:
                torch.cuda.synchronize()
                with torch.cuda.stream(self.stream), torch.backends.cudnn.flags(True, True):
                    output = function(**inputs)
                torch.cuda.synchronize()
                return output
            if key not in self.recordings:
                graph = torch.cuda.CUDAGraph()
                slots = {name: each.clone() for name, each in inputs.items()}
                recording = torch.cuda.graph(graph, self.memory, self.stream, "thread_local")
                with recording, torch.backends.cudnn.flags(True, True):
                    self.recordings[key] = graph, slots, function(**slots)
            graph, slots, output = self.recordings[key]
            for name, each in inputs.items():
                slots[name].copy_(each)
            graph.replay()
            return output


def directly(key: Hashable, function: Callable[..., Any], **inputs: Tensor) -> Any:
    """In place of a `Recorder`, where there are no graphs."""
    return function(**inputs)
