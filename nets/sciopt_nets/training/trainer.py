"""`train`: the one trainer of all our networks."""

from __future__ import annotations

import inspect
import json
import logging
import zlib
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from numpy.typing import ArrayLike

from sciopt.arrays import Array, as_float32, planes_first
from sciopt.camera.geometry import whole_number
from sciopt.errors import FileError, InputError, MethodError
from sciopt.files.atomic import check_target
from sciopt.files.load import read_mask
from sciopt_nets.devices import find_device
from sciopt_nets.models import MODELS
from sciopt_nets.models.base import Decoder
from sciopt_nets.shipped import shipped_weights
from sciopt_nets.storage import load_model, new_model
from sciopt_nets.training.batches import Batches
from sciopt_nets.training.corpus import kind_of, read_corpus, scene_paths
from sciopt_nets.training.loop import Plan, Run, run_loop
from sciopt_nets.training.recipes import RECIPES, Recipe

log = logging.getLogger("sciopt")

# Weights that are already trained take this share of the recipe's learning rate.
FINE_TUNING = 0.1


def train(
    method: str,
    data: str | Path,
    *,
    output: str | Path | None = None,
    kind: str | None = None,
    mask: ArrayLike | str | Path | None = None,
    init: str | Path | None = None,
    planes: int | None = None,
    step: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    device: str | None = None,
    checkpoint_seconds: float = 120,
    progress: Callable[[Run], object] | None = None,
    **settings: Any,
) -> Run:
    """Train `method` on the scenes in the folder `data`, and write its weights to `output`.

    `mask`, `planes` and the dispersion `step` fix the camera; otherwise cameras are drawn at
    random. `init` starts from a weights file, or from "shipped". The run ends after the recipe's
    `steps` or after `minutes`, whichever is first; the same call resumes a run that was killed.
    `settings` are fields of the `Recipe` and arguments of the network.
    """
    data = Path(data)
    kind = _kind(method, kind, data)
    run = Run(Path(output or f"{method}-{kind}.safetensors"))
    codes = None if mask is None else _codes(mask, kind)
    if codes is not None and len(codes) > 1:
        planes = planes or len(codes)
        if planes > len(codes):
            raise InputError(f"planes is {planes}, but the mask has only {len(codes)}.")
    recipe, settings = _split(method, kind, settings, planes, step, fine_tuning=init is not None)
    if minutes is not None and not minutes > 0:
        raise InputError(f"minutes must be positive, not {minutes}.")
    start = (
        shipped_weights(method, kind, recipe.planes[0])
        if init == "shipped"
        else init and Path(init)
    )
    check_target(run.weights, [start] if start else [], [".safetensors"])
    target = find_device(device)

    identity = {**asdict(recipe), **settings, "seed": seed, "init": init and Path(init).name}
    identity |= {"steps": None, "data": [path.name for path in scene_paths(data)]}
    identity["mask"] = None if codes is None else zlib.crc32(codes.tobytes())
    plan = Plan(
        whole_number(seed, "seed", 0), minutes, checkpoint_seconds, json.loads(json.dumps(identity))
    )
    state: dict[str, torch.Tensor] = {}
    if run.checkpoint.exists():
        model, state, header = load_model(run.checkpoint, method, kind)
        stored = header["identity"]
        if changed := [
            key for key in stored | plan.identity if stored.get(key) != plan.identity.get(key)
        ]:
            raise FileError(
                f"{run.checkpoint} is from a run with another {', '.join(changed)}. Repeat that "
                "run's settings to resume it, or choose another output."
            )
        run = Run(
            run.weights, header["step"], header["seconds"], 0, list(map(tuple, header["scores"]))
        )
        log.info("Resuming at step %d.", run.step)
    elif run.weights.exists():
        raise FileError(
            f"{run.weights} exists, with no checkpoint to resume. Choose another output."
        )
    else:
        model = _first_model(method, kind, settings, start or None, seed)
    if model.planes not in (None, *recipe.planes):
        raise InputError(f"These weights take {model.planes} planes, not {recipe.planes[0]}.")
    batches = Batches(read_corpus(data, kind), kind, recipe, codes, model.prepare)
    return run_loop(model, state, batches, run, plan, target, progress)


def _kind(method: str, kind: str | None, data: Path) -> str:
    kinds = [each for name, each in MODELS if name == method]
    if kind not in (None, *kinds):
        raise MethodError(f"{method} is for {' or '.join(kinds)} data, not {kind}.")
    return kind or (kinds[0] if len(kinds) == 1 else kind_of(data))


def _codes(mask: ArrayLike | str | Path, kind: str) -> Array:
    values = as_float32(read_mask(Path(mask)) if isinstance(mask, str | Path) else mask, "mask")
    if values.ndim not in ((3,) if kind == "video" else (2, 3)) or values.max() <= 0:
        raise InputError(
            f"A mask of {values.shape} that peaks at {values.max():g} is no {kind} mask."
        )
    return (planes_first(values) if values.ndim == 3 else values[None]) / values.max()


def _split(
    method: str,
    kind: str,
    settings: dict[str, Any],
    planes: int | None,
    step: int | None,
    fine_tuning: bool,
) -> tuple[Recipe, dict[str, Any]]:
    """The recipe with the caller's changes, and the network's arguments."""
    recipe = RECIPES[method, kind]
    arguments = inspect.signature(MODELS[method, kind]).parameters
    valid = [*asdict(recipe), *arguments]
    if unknown := settings.keys() - set(valid):
        raise MethodError(
            f"{method} has no setting {', '.join(unknown)}. It has: {', '.join(valid)}."
        )
    changes = {key: value for key, value in settings.items() if key not in arguments}
    if fine_tuning:
        changes.setdefault("learning_rate", recipe.learning_rate * FINE_TUNING)
    if planes is not None:
        changes["planes"] = (whole_number(planes, "planes", 2),)
    if step is not None:
        if kind == "video":
            raise InputError(
                "step is the dispersion of a spectral camera. For a run's length, use steps."
            )
        changes["dispersions"] = (abs(whole_number(step, "step")),)
    recipe = replace(recipe, **changes)
    network = {key: value for key, value in settings.items() if key in arguments}
    return recipe, network | ({"planes": recipe.planes[0]} if "planes" in arguments else {})


def _first_model(
    method: str, kind: str, settings: dict[str, Any], start: Path | None, seed: int
) -> Decoder:
    if start is None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            return new_model(method, kind, settings)
    if fixed := settings.keys() - {"planes"}:
        raise MethodError(f"init fixes the network, so {', '.join(fixed)} cannot be set with it.")
    return load_model(start, method, kind)[0]
