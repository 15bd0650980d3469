"""Weights and checkpoints on disk: safetensors, with the network's settings in the header."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from sciopt.errors import FileError
from sciopt.files.atomic import written_whole
from sciopt.files.variables import HEADER, header_text, parse_header, reading
from sciopt_nets.models import MODELS
from sciopt_nets.models.base import Decoder

# A checkpoint is a weights file with further tensors under this prefix.
OPTIMIZER = "optimizer."


def save_model(
    path: Path, model: Decoder, optimizer: dict[str, Tensor] | None = None, **training: Any
) -> None:
    """Weights alone are stored in float16. With the optimizer's state, nothing is rounded."""
    tensors = {
        name: value if optimizer else value.half() for name, value in model.state_dict().items()
    }
    tensors |= {OPTIMIZER + name: value for name, value in (optimizer or {}).items()}
    header = header_text(
        "weights", method=model.method, kind=model.kind, settings=model.settings, **training
    )
    with written_whole(path) as scratch:
        packed = {name: value.cpu().contiguous() for name, value in tensors.items()}
        scratch.write_bytes(save(packed, {HEADER: header}))


def load_model(
    path: Path, method: str, kind: str
) -> tuple[Decoder, dict[str, Tensor], dict[str, Any]]:
    """The network, the optimizer's state if the file is a checkpoint, and the header."""
    if not path.is_file():
        raise FileError(f"There are no weights at {path}. Give a file made by `sciopt train`.")
    with reading(path), safe_open(path, "pt") as file:
        header = parse_header((file.metadata() or {}).get(HEADER), path)
        if not header.get("step"):
            raise FileError(
                f"{path} holds no trained sciopt network. Make one with `sciopt train`."
            )
        if (header["method"], header["kind"]) != (method, kind):
            raise FileError(
                f"{path} is {header['method']} for {header['kind']} data, not {method} for {kind} "
                "data. Use that method, or other weights."
            )
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        state = {
            name.removeprefix(OPTIMIZER): tensors.pop(name)
            for name in list(tensors)
            if name.startswith(OPTIMIZER)
        }
        with torch.random.fork_rng(devices=[]):
            model = new_model(method, kind, header["settings"])
        model.load_state_dict(tensors)
    return model, state, header


def new_model(method: str, kind: str, settings: dict[str, Any]) -> Decoder:
    model = MODELS[method, kind](**settings)
    for weight in model.parameters():
        if weight.ndim == 4:
            weight.data = weight.data.contiguous(memory_format=torch.channels_last)
    return model
