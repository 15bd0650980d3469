"""The S²-Transformer's attention blocks. Equation numbers are the paper's.

Tokens are (windows, pixels of a window, channels).
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

#: The attentions of each block type, in order. "parall-ss" runs its two side by side.
BLOCKS = {
    "spa": ("spa",),
    "spe": ("spe",),
    "spaspa": ("spa", "spa"),
    "spespe": ("spe", "spe"),
    "sequn-ss": ("spe", "spa"),
    "parall-ss": ("spe", "spa"),
}


class Attention(nn.Module):
    """Layer norm, then attention between a window's pixels (8) or a head's channels (9)."""

    index: Tensor

    def __init__(self, spatial: bool, channels: int, heads: int, window: int) -> None:
        super().__init__()
        self.spatial, self.heads = spatial, heads
        self.norm = nn.LayerNorm(channels)
        self.qkv = nn.Linear(channels, 3 * channels)
        self.out = nn.Linear(channels, channels)
        self.beta = nn.Parameter(torch.full((heads, 1, 1), (channels // heads) ** 0.5))
        # The bias B has one entry for each relative position.
        if spatial:
            places = (
                torch.arange(window).unsqueeze(1) * (2 * window - 1) + torch.arange(window)
            ).flatten()
        else:
            places = torch.arange(channels // heads)
        self.register_buffer("index", places.unsqueeze(1) - places + places[-1], persistent=False)
        self.bias = nn.Parameter(torch.zeros(heads, 2 * int(places[-1]) + 1))

    def forward(self, tokens: Tensor, barriers: Tensor | None) -> Tensor:
        """`barriers` is −∞ between pixels that only the cyclic shift has put in one window."""
        # Dividing the keys' weights by β costs less than dividing the keys.
        channels = tokens.shape[2]
        beta = self.beta.flatten().repeat_interleave(channels // self.heads)
        divisor = F.pad(beta, (channels, channels), value=1)
        qkv = F.linear(
            self.norm(tokens), self.qkv.weight / divisor[:, None], self.qkv.bias / divisor
        )
        q, k, v = qkv.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        bias = self.bias.index_select(1, self.index.flatten()).to(q.dtype)
        bias = bias.view(1, self.heads, *self.index.shape)
        if self.spatial:
            bias = bias if barriers is None else bias + barriers.to(q.dtype)
            mixed = F.scaled_dot_product_attention(k, q, v, bias, scale=1)
        else:
            mixed = v @ (k.mT @ q + bias).softmax(-2)
        return self.out(mixed.transpose(1, 2).flatten(2))


class AttentionBlock(nn.Module):
    """Equations 6, 10 and 11."""

    def __init__(self, block: str, channels: int, heads: int, window: int, expansion: int) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(
            Attention(name == "spa", channels, heads, window) for name in BLOCKS[block]
        )
        self.join = nn.Linear(2 * channels, channels) if block == "parall-ss" else None
        hidden = expansion * channels
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, hidden),
            nn.GELU(),
            nn.Linear(hidden, channels),
            nn.GELU(),
        )

    def forward(self, tokens: Tensor, barriers: Tensor | None) -> Tensor:
        if self.join:
            tokens = tokens + self.join(
                torch.cat([attend(tokens, barriers) for attend in self.attentions], 2)
            )
        else:
            for attend in self.attentions:
                tokens = tokens + attend(tokens, barriers)
        return tokens + self.feed_forward(tokens)
