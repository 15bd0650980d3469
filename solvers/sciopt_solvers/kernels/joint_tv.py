"""The iteration of `tv`, on the coefficients of a basis and with the exact data step.

The state outgrows the cache, so a block of rows goes through a whole iteration at once.
"""

from __future__ import annotations

import numpy as np

from sciopt.arrays import Array
from sciopt_solvers.kernels.banded import BLOCK
from sciopt_solvers.kernels.data_step import DataStep, Scratch, Tables, project_block
from sciopt_solvers.kernels.jit import aligned_zeros, in_parallel, kernel
from sciopt_solvers.kernels.tv import dual_row

# Rows of u that a thread keeps: a block's, and the last one of the block before.
RING = BLOCK + 1


class JointTvIteration:
    """`stack` holds the coefficients, and is updated in place."""

    def __init__(self, data_step: DataStep, y: Array, stack: Array) -> None:
        rows, *line = stack.shape
        # The duals have a spare row of zeros on top.
        self.state = (stack, aligned_zeros(rows + 1, 2, *line), np.array(y, np.float32, order="C"))
        self.data_step, self.bands = data_step, data_step.bands()
        # One more slot keeps the band's first row, for the band above.
        self.rings = aligned_zeros(len(self.bands), RING + 1, *line)

    def advance(self, step: Array) -> None:
        """One iteration with (τ, unused, β, σ, κ, γ)."""
        data_step, rings, columns = self.data_step, self.rings, self.data_step.columns

        def sweep(band: int, top: int, bottom: int, seam: bool) -> None:
            scratch = (data_step.scratch(), rings[band], aligned_zeros(columns)[:columns])
            _sweep(*self.state, data_step.tables, *scratch, step, top, bottom, seam)

        in_parallel(lambda band: sweep(band, *self.bands[band], False), range(len(rings)))
        for band, (_, bottom) in enumerate(self.bands):
            below = (band + 1, RING) if band + 1 < len(rings) else (band, (bottom - 1) % RING)
            rings[band, bottom % RING] = rings[below]
            sweep(band, bottom, bottom + 1, True)


@kernel
def _sweep(
    stack: Array,
    duals: Array,
    y: Array,
    tables: Tables,
    scratch: Scratch,
    ring: Array,
    shared: Array,
    step: Array,
    top: int,
    bottom: int,
    seam: bool,
) -> None:
    """All but the dual step of the band's last row, which needs the band below.

    That step is a `seam`. It runs through this same code, or rounding would vary with the threads.
    """
    columns = len(shared)
    for start in range(top, bottom, BLOCK):
        rows = range(start, min(start + BLOCK, bottom))
        if not seam:
            for row in rows:
                _descend(stack[row], ring[row % RING], duals[row + 1], duals[row], columns, step)
            project_block(stack, y, tables, scratch, start)
            for row in rows:
                _extrapolate(stack[row], ring[row % RING], columns)
        for row in rows:
            u = ring[row % RING]
            if seam or row > top:
                dual_row(ring[(row - 1) % RING], u, duals[row], shared, step)
            else:
                for b in range(len(u)):
                    for j in range(columns):
                        ring[RING, b, j] = u[b, j]


@kernel
def _descend(
    line: Array, anchors: Array, here: Array, above: Array, columns: int, step: Array
) -> None:
    tau, beta = step[0], step[2]
    for b in range(len(line)):
        a, u, across, down, down_above = line[b], anchors[b], here[0, b], here[1, b], above[1, b]
        for j in range(columns):
            divergence, old = across[j + 1] - across[j] + down[j] - down_above[j], a[j]
            a[j], u[j] = old + tau * divergence, old + beta * divergence


@kernel
def _extrapolate(line: Array, anchors: Array, columns: int) -> None:
    for b in range(len(line)):
        a, u = line[b], anchors[b]
        for j in range(columns):
            u[j] = a[j] + (a[j] - u[j])
        u[columns] = u[columns - 1]
