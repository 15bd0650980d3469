"""GAP with total variation, fused into one pass over the rows.

One iteration is a primal-dual step for min Σ huber(|∇x|) subject to Φx = y:

    v  = max(x + τ div p, 0)
    x⁺ = v + Φᵀ((y − Φv) / (ΦΦᵀ + δ))
    u  = 2x⁺ − x − β div p
    q  = κ (p + σ ∇u)
    p⁺ = q / √max(1, (1 − γ) |q|² + γ mean_b |q|²)

γ lets the planes share their edges, and β also penalises curvature a little.

Each half reads only the next row of the other. So several iterations run as one wavefront, which
stays in cache, and threads work in place on trapezoids that never touch. The outcome is that of
plain iterations, for any number of threads. Arrays are (rows, planes, columns).
"""

from __future__ import annotations

import numpy as np

from sciopt.arrays import Array
from sciopt.camera.operator import Operator
from sciopt_solvers.kernels.jit import ONE, TINY, ZERO, aligned_zeros, in_parallel, kernel, spans


class TvIteration:
    """The state of the iteration for one snapshot."""

    def __init__(self, operator: Operator, y: Array, start: Array) -> None:
        rows, columns, planes = operator.cube_shape
        # One allocation, with a spare row and column of zeros on every side of the duals.
        self.state = aligned_zeros(rows + 1, 4, planes, columns + 1)
        self.cube = self.state[1:, 0, :, :columns].transpose(0, 2, 1)
        self.cube[:] = start
        self.problem = (operator.codes, np.array(operator.shifts, np.int64), y, operator.gram)

    def advance(self, steps: Array) -> None:
        """Run one iteration for each row (τ, δ, β, σ, κ, γ) of `steps`."""
        rows, columns, _ = self.cube.shape

        def sweep(region: tuple[int, int, int, int]) -> None:
            misfit, shared = aligned_zeros(2, self.problem[2].shape[1])
            _sweep(self.state, *self.problem, steps, misfit, shared[:columns], *region)

        bands = spans(rows, 2 * len(steps) + 2)
        trapezoids = [(top, bottom, int(top > 0), -int(bottom < rows)) for top, bottom in bands]
        gaps = [(top, top, -1, 1) for top, _ in bands[1:]]
        for regions in (trapezoids, gaps):
            in_parallel(sweep, regions)


@kernel
def _sweep(
    state: Array,
    codes: Array,
    shifts: Array,
    y: Array,
    gram: Array,
    steps: Array,
    misfit: Array,
    shared: Array,
    top: int,
    bottom: int,
    top_slope: int,
    bottom_slope: int,
) -> None:
    """Rows top..bottom, whose limits move by their slopes with each iteration."""
    count = len(steps)
    for front in range(top - 1, bottom + 2 * count):
        for t in range(count):
            row = front - t
            first, last = top + top_slope * t, bottom + bottom_slope * t
            if first <= row < last:
                _primal_row(
                    state[row + 1], state[row], codes, shifts, y, gram, row, misfit, steps[t]
                )
            if first - (top_slope < 0) <= row - 1 < last - (bottom_slope < 0):
                here, below = state[row], state[min(row + 1, len(state) - 1)]
                dual_row(here[1], below[1], here[2:], shared, steps[t])


@kernel
def _primal_row(
    here: Array,
    above: Array,
    codes: Array,
    shifts: Array,
    y: Array,
    gram: Array,
    row: int,
    misfit: Array,
    step: Array,
) -> None:
    tau, damping, beta = step[0], step[1], step[2]
    columns = codes.shape[2]
    for j in range(y.shape[1]):
        misfit[j] = y[row, j]
    for b in range(len(shifts)):
        x, u, across, down, down_above = here[0, b], here[1, b], here[2, b], here[3, b], above[3, b]
        code, landed = codes[min(b, len(codes) - 1), row], misfit[shifts[b] :]
        for j in range(columns):
            divergence, old = across[j + 1] - across[j] + down[j] - down_above[j], x[j]
            u[j], x[j] = max(old + tau * divergence, ZERO), old + beta * divergence
        for j in range(columns):
            landed[j] -= code[j] * u[j]
    for j in range(y.shape[1]):
        misfit[j] /= gram[row, j] + damping
    for b in range(len(shifts)):
        x, u = here[0, b], here[1, b]
        code, landed = codes[min(b, len(codes) - 1), row], misfit[shifts[b] :]
        for j in range(columns):
            projected = u[j] + code[j] * landed[j]
            x[j], u[j] = projected, projected + (projected - x[j])
        u[columns] = u[columns - 1]


@kernel
def dual_row(here: Array, below: Array, duals: Array, shared: Array, step: Array) -> None:
    """One row's p⁺, from u in that row and the next."""
    sigma, keep, own, planes = step[3], step[4], ONE - step[5], len(here)
    share = step[5] / np.float32(planes)
    shared[:] = 0
    for b in range(planes):
        u, u_below, across, down = here[b], below[b], duals[0, b], duals[1, b]
        for j in range(len(shared)):
            qx = keep * (across[j + 1] + sigma * (u[j + 1] - u[j])) + TINY
            qy = keep * (down[j] + sigma * (u_below[j] - u[j])) + TINY
            across[j + 1], down[j] = qx, qy
            shared[j] += share * (qx * qx + qy * qy)
    for b in range(planes):
        across, down = duals[0, b], duals[1, b]
        for j in range(len(shared)):
            qx, qy = across[j + 1], down[j]
            shrink = ONE / np.sqrt(max(own * (qx * qx + qy * qy) + shared[j], ONE))
            across[j + 1], down[j] = qx * shrink, qy * shrink
