"""The training loop: steps, validation and checkpoints, on one process or several."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import broadcast
from torch import Tensor

from sciopt.errors import DivergenceError
from sciopt.threads import thread_count
from sciopt_nets.devices import fast_precision
from sciopt_nets.models.base import Batch, Decoder
from sciopt_nets.storage import save_model
from sciopt_nets.training.batches import Batches
from sciopt_nets.training.feed import Numbered, feed
from sciopt_nets.training.graphs import Recorder, directly
from sciopt_nets.training.optimizer import Optimizer

# Steps in a row whose gradient may be skipped for not being finite.
PATIENCE = 20


@dataclass
class Run:
    """Where a run stands. `scores` has (step, validation PSNR in dB); the best is in `weights`."""

    weights: Path
    step: int = 0
    seconds: float = 0.0
    progress: float = 0.0
    scores: list[tuple[int, float]] = field(default_factory=list)

    @property
    def checkpoint(self) -> Path:
        return self.weights.with_suffix(".checkpoint.safetensors")


@dataclass(frozen=True)
class Plan:
    """What a run is asked to do. `identity` is what a run that resumes it must share."""

    seed: int
    minutes: float | None
    checkpoint_seconds: float
    identity: dict[str, Any]


def run_loop(
    model: Decoder,
    optimizer_state: dict[str, Tensor],
    batches: Batches,
    run: Run,
    plan: Plan,
    device: torch.device,
    report: Callable[[Run], object] | None,
) -> Run:
    accelerator = Accelerator(
        cpu=device.type == "cpu",
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
    device = accelerator.device if accelerator.num_processes > 1 else device
    recipe = batches.recipe
    shared = accelerator.prepare_model(model.to(device), device_placement=False)
    optimizer = Optimizer(model, recipe.optimizer, recipe.learning_rate)
    optimizer.restore(optimizer_state)
    validation = [batch.to(device) for batch in batches.validation()]
    on_gpu, processes = device.type == "cuda", accelerator.num_processes
    call = Recorder(device) if on_gpu and processes == 1 else directly
    workers = max(thread_count() // processes - 1, 1) if on_gpu else 0
    source = Numbered(batches, plan.seed, accelerator.process_index)

    def progress() -> float:
        share = max(run.step / recipe.steps, run.seconds / 60 / (plan.minutes or np.inf))
        if processes > 1:  # They have their own clocks, and must agree on when to stop.
            share = float(broadcast(torch.tensor(share, dtype=torch.float64, device=device)))
        return min(share, 1.0)

    def backward(shifts: tuple[int, ...], stage: Tensor, **tensors: Tensor) -> Tensor:
        """Whether the gradient is finite."""
        with fast_precision(device):
            loss = shared(Batch(shifts, tensors), tensors["truth"], stage)
        model.zero_grad(set_to_none=False)
        accelerator.backward(loss)
        return torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True).isfinite()

    def step(batch: Batch) -> bool:
        """Whether the weights were updated."""
        stage = torch.full((), run.progress, device=device)
        if not call(batch.shifts, partial(backward, batch.shifts), stage=stage, **batch.tensors):
            return False
        rate = torch.full((), recipe.rate(run.step, run.progress), device=device)
        call("update", optimizer.step, rate=rate)
        return True

    def keep() -> None:
        with torch.no_grad(), fast_precision(device):
            errors = [(model(batch) - batch.tensors["truth"]).square() for batch in validation]
        planes = torch.cat([error.mean((2, 3)) for error in errors])
        score = float(-10 * planes.clamp(1e-10).log10().mean())
        best = all(score > earlier for _, earlier in run.scores) and np.isfinite(score)
        run.scores.append((run.step, round(score, 4)))
        state = {**asdict(run), "weights": None, "identity": plan.identity}
        if best or not run.weights.exists():
            save_model(run.weights, model, step=run.step, seconds=run.seconds, validation=score)
        save_model(run.checkpoint, model, optimizer.tensors(), **state)

    kept_at, skipped = run.seconds, 0
    run.progress = progress()
    with closing(feed(source, run.step, device, workers)) as supply:
        while run.progress < 1:
            began = time.perf_counter()
            skipped = 0 if step(next(supply)) else skipped + 1
            if skipped > PATIENCE:
                raise DivergenceError("Training diverged. Start again with a lower learning_rate.")
            run.step += 1
            run.seconds += time.perf_counter() - began
            run.progress = progress()
            if accelerator.is_main_process:
                if run.progress >= 1 or run.seconds - kept_at >= plan.checkpoint_seconds:
                    keep()
                    kept_at = run.seconds
                if report:
                    report(run)
    accelerator.wait_for_everyone()
    return run
