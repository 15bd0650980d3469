"""The Muon optimizer (Jordan et al., 2024), scaled to match Adam's steps (Liu et al., 2025).

Torch's own always computes in bfloat16, which takes most of a step on a CPU that must emulate it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from sciopt_nets.devices import fast_precision

MOMENTUM, WEIGHT_DECAY = 0.95, 0.1
QUINTIC = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, with every singular value of a kernel's update brought near 1."""

    def __init__(self, weights: Iterable[Tensor]) -> None:
        super().__init__(weights, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        weights = [weight for weight in group["params"] if weight.grad is not None]
        for weight in weights:
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
        gradients = [weight.grad for weight in weights]
        momenta = [self.state[weight]["momentum"] for weight in weights]
        torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
        torch._foreach_mul_(weights, 1 - group["lr"] * WEIGHT_DECAY)
        directions = torch._foreach_lerp(gradients, momenta, MOMENTUM)
        alike: dict[torch.Size, list[tuple[Tensor, Tensor]]] = defaultdict(list)
        for weight, direction in zip(weights, directions, strict=True):
            alike[weight.shape].append((weight, direction))
        for shape, pairs in alike.items():
            updates = orthogonalised(
                torch.cat([each for _, each in pairs]).reshape(len(pairs), shape[0], -1)
            )
            updates = updates.float() * (group["lr"] * 0.2 * max(updates.shape[1:]) ** 0.5)
            for (weight, _), update in zip(pairs, updates.reshape(-1, *shape), strict=True):
                weight.sub_(update)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Five Newton–Schulz iterations on a stack of matrices."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    a, b, c = QUINTIC
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    with fast_precision(x.device):
        for _ in range(5):
            gram = x @ x.mT
            x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
