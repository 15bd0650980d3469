"""The iteration of `tv`, on the coefficients of a basis and with the exact data step."""

from __future__ import annotations

from sciopt.arrays import Array
from sciopt_solvers.kernels.data_step import DataStep
from sciopt_solvers.kernels.jit import aligned_zeros, in_parallel, kernel, spans
from sciopt_solvers.kernels.tv import dual_row


class JointTvIteration:
    """`stack` holds the coefficients, and is updated in place."""

    def __init__(self, data_step: DataStep, y: Array, stack: Array) -> None:
        self.data_step, self.y, self.stack = data_step, y, stack
        # As in `tv`. The stack takes the place of x, whose slot is never touched.
        self.state = aligned_zeros(len(stack) + 1, 4, *stack.shape[1:])

    def advance(self, step: Array) -> None:
        """One iteration with (τ, unused, β, σ, κ, γ)."""
        stack, state, columns = self.stack, self.state, self.data_step.columns
        bands = spans(len(stack))

        def ascend(span: tuple[int, int]) -> None:
            _ascend(stack, state, aligned_zeros(columns)[:columns], step, *span)

        in_parallel(lambda span: _descend(stack, state, columns, step, *span), bands)
        self.data_step.project_in_place(stack, self.y)
        for top, _ in bands:
            _extrapolate(stack[top], state[top + 1], columns)
        in_parallel(ascend, bands)


@kernel
def _descend(stack: Array, state: Array, columns: int, step: Array, top: int, bottom: int) -> None:
    tau, beta = step[0], step[2]
    for row in range(top, bottom):
        here, above = state[row + 1], state[row]
        for b in range(stack.shape[1]):
            a, u, across, down, down_above = (
                stack[row, b],
                here[1, b],
                here[2, b],
                here[3, b],
                above[3, b],
            )
            for j in range(columns):
                divergence, old = across[j + 1] - across[j] + down[j] - down_above[j], a[j]
                a[j], u[j] = old + tau * divergence, old + beta * divergence


@kernel
def _extrapolate(line: Array, here: Array, columns: int) -> None:
    for b in range(len(line)):
        a, u = line[b], here[1, b]
        for j in range(columns):
            u[j] = a[j] + (a[j] - u[j])
        u[columns] = u[columns - 1]


@kernel
def _ascend(stack: Array, state: Array, shared: Array, step: Array, top: int, bottom: int) -> None:
    """The first row of every band is already extrapolated, since the band above reads it."""
    for row in range(top, bottom):
        if row + 1 < bottom:
            _extrapolate(stack[row + 1], state[row + 2], len(shared))
        dual_row(state[row + 1], state[min(row + 2, len(stack))], shared, step)
