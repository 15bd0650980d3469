"""The training loop: steps, validation and checkpoints, on one process or several."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import broadcast

from sciopt.errors import DivergenceError
from sciopt_nets.devices import fast_precision
from sciopt_nets.models.base import Decoder
from sciopt_nets.storage import save_model
from sciopt_nets.training.batches import Batches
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
    optimizer_state: dict[str, torch.Tensor],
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
    validation = batches.validation(device)

    def progress() -> float:
        share = max(run.step / recipe.steps, run.seconds / 60 / (plan.minutes or np.inf))
        # Processes have their own clocks, and must agree on when to stop.
        return min(float(broadcast(torch.tensor(share, dtype=torch.float64, device=device))), 1.0)

    def keep() -> None:
        with torch.no_grad(), fast_precision(device):
            errors = [(model(batch) - truth).square().mean((2, 3)) for batch, truth in validation]
        score = float(-10 * torch.cat(errors).clamp(1e-10).log10().mean())
        best = all(score > earlier for _, earlier in run.scores) and np.isfinite(score)
        run.scores.append((run.step, round(score, 4)))
        state = {**asdict(run), "weights": None, "identity": plan.identity}
        if best or not run.weights.exists():
            save_model(run.weights, model, step=run.step, seconds=run.seconds, validation=score)
        save_model(run.checkpoint, model, optimizer.tensors(), **state)

    kept_at, skipped = run.seconds, 0
    run.progress = progress()
    while run.progress < 1:
        began = time.perf_counter()
        random = np.random.default_rng([plan.seed, run.step, accelerator.process_index])
        batch, truth = batches.training(random, device)
        with fast_precision(device):
            loss = shared(batch, truth, run.progress)
        model.zero_grad()
        accelerator.backward(loss)
        if torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True).isfinite():
            optimizer.step(recipe.rate(run.step, run.progress))
            skipped = 0
        elif (skipped := skipped + 1) > PATIENCE:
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
