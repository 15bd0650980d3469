"""The optimizers of a run, and their state as plain tensors."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from sciopt_nets.training.muon import Muon


class Optimizer:
    """Adam, or Muon for the weight matrices with Adam for the rest."""

    def __init__(self, model: nn.Module, name: str, learning_rate: float) -> None:
        self.learning_rate = learning_rate
        matrices: list[Tensor] = []
        rest: list[Tensor] = []
        for weight in model.parameters():
            is_matrix = name == "muon" and weight.ndim in (2, 4) and len(weight) >= 16
            (matrices if is_matrix else rest).append(weight)
        adam = torch.optim.Adam(rest, fused=True, capturable=rest[0].is_cuda)
        self.parts: list[torch.optim.Optimizer] = [adam]
        # Muon's steps are a fifth of Adam's at one learning rate, so Adam beside it is slowed.
        self.shares = (0.25 if matrices else 1.0, 1.0)
        if matrices:
            self.parts.append(Muon(matrices))

    def step(self, rate: Tensor) -> None:
        """One update at `rate` times the learning rate."""
        for part, share in zip(self.parts, self.shares, strict=False):
            part.param_groups[0]["lr"] = rate * share * self.learning_rate
            part.step()

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{part_index}.{index}.{name}": value
            for part_index, part in enumerate(self.parts)
            for index, state in part.state_dict()["state"].items()
            for name, value in state.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        states = [part.state_dict() for part in self.parts]
        for key, value in tensors.items():
            part_index, index, name = key.split(".")
            weight = self.parts[int(part_index)].param_groups[0]["params"][int(index)]
            # Files hold contiguous tensors; fused updates need the weight's own memory layout.
            value = torch.empty_like(weight).copy_(value) if value.ndim else value
            states[int(part_index)]["state"].setdefault(int(index), {})[name] = value
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(state)
