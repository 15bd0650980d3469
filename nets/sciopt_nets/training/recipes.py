"""How each network is trained by default."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sciopt.errors import InputError


@dataclass(frozen=True)
class Recipe:
    """`crop` is (rows, columns). `planes` and `dispersions` are drawn from, a batch at a time.

    A batch of more planes than the first in `planes` has fewer crops, so that steps take equal
    time. `noisy` is the share of captures with noise. The learning rate warms up, holds, and falls
    to zero over the last `decay` of the run; `halvings` instead halves it that many times.
    """

    steps: int
    batch: int
    crop: tuple[int, int]
    planes: tuple[int, ...]
    dispersions: tuple[int, ...] = (0,)
    noisy: float = 0.2
    optimizer: str = "muon"
    learning_rate: float = 1.6e-3
    decay: float = 0.75
    halvings: int = 0

    def __post_init__(self) -> None:
        counts = (self.steps, self.batch, *np.ravel(self.crop).tolist(), *self.planes)
        if np.shape(self.crop) != (2,) or not all(
            isinstance(count, int) and count > 0 for count in counts
        ):
            raise InputError(
                "steps and batch must be positive whole numbers, and crop two of them: "
                "ROWS,COLUMNS."
            )
        if self.optimizer not in ("muon", "adam"):
            raise InputError(f"optimizer is 'muon' or 'adam', not {self.optimizer!r}.")
        shares = (self.learning_rate, self.decay, self.noisy or 1)
        if not all(isinstance(share, int | float) and 0 < share <= 1 for share in shares):
            raise InputError("learning_rate, decay and noisy must be numbers between 0 and 1.")

    def rate(self, step: int, progress: float) -> float:
        """The share of the learning rate in force."""
        warm = min(1.0, (step + 1) / 40)
        if self.halvings:
            return warm * 0.5 ** int(progress * (self.halvings + 1))
        return warm * min(1.0, (1 - progress) / self.decay)


RECIPES = {
    ("unfold-net", "video"): Recipe(
        steps=20_000,
        batch=3,
        crop=(48, 48),
        planes=(*[8] * 16, 4, 5, 6, 10, 12, 14, 14, 20, 24, 32),
        learning_rate=1.5e-3,
        decay=0.85,
    ),
    ("unfold-net", "spectral"): Recipe(
        steps=12_500,
        batch=2,
        crop=(32, 128),
        planes=(*[28] * 12, 4, 8, 12, 16, 20, 24, 31, 31, 32),
        dispersions=(2, 2, 2, 2, 2, 2, 1, 1, 3),
        learning_rate=1.2e-3,
    ),
    ("admm-net", "video"): Recipe(
        steps=8_000, batch=4, crop=(40, 40), planes=(8,), noisy=0.1, learning_rate=4e-3
    ),
    ("s2-transformer", "spectral"): Recipe(
        steps=3_200, batch=2, crop=(16, 128), planes=(28,), dispersions=(2,)
    ),
}
