"""`tnn-admm`: tensor nuclear norm minimization under several transforms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np

import sciopt
from sciopt.arrays import Array
from sciopt.errors import MethodError
from sciopt.solving.denoisers import first_guess
from sciopt.solving.options import Bounds, Count, Weight
from sciopt_solvers.start import warm_start
from sciopt_solvers.transforms import make_transform

TRANSFORMS = {"video": ("dct", "identity"), "spectral": ("smooth",)}
ITERATIONS = {"video": 36, "spectral": 80}
# The first and last threshold w/ρ, for blocks of 16. That of spectra is for each band.
THRESHOLDS = {"video": (3.0, 0.2), "spectral": (0.043, 0.007)}
# The data step's damping, ρ, is this times the noise's variance.
NOISE_DAMPING = {"video": 30.0, "spectral": 100.0}
STRIDE = 4


@sciopt.register("tnn-admm", tiling=sciopt.Tiling(halo=32, align=16, bytes_per_voxel=72))
def tnn_admm(
    measurement: sciopt.Measurement,
    *,
    transforms: Sequence[Any] | str | None = None,
    weights: Sequence[float] | None = None,
    iterations: Count | None = None,
    block: Annotated[int, Bounds(0, 4096)] = 16,
    threshold: Weight | None = None,
    rho: Weight | None = None,
    relief: Annotated[float, Bounds(0, 1)] | None = None,
) -> Iterator[Array]:
    """Tensor nuclear norm ADMM over several transforms along the planes.

    Minimises ½‖y − Φx‖² + Σ_f w_f Σ_b ‖(Λ_f x)_b‖_* (Ma et al., ICCV 2019, equation 8), with
    w_f = rho · threshold · weights[f]. `transforms` are "dft", "dct", "identity", "smooth" or
    invertible matrices. Slices are cut into squares of `block` on a grid that moves each iteration,
    and singular values that survive get back the share `relief` (0.9) of the threshold, which falls
    unless it is given. `block=0` is the paper's convex whole-frame form, with no relief.
    """
    from sciopt_solvers.kernels.data_step import DataStep
    from sciopt_solvers.kernels.stacks import mixed
    from sciopt_solvers.kernels.thresholding import threshold_slices

    kind, y, shape = measurement.kind, measurement.y, measurement.operator.cube_shape
    specs = TRANSFORMS[kind] if transforms is None else transforms
    specs = (
        specs.split(",")
        if isinstance(specs, str)
        else [specs]
        if getattr(specs, "ndim", 0) == 2
        else specs
    )
    chosen = [make_transform(spec, measurement) for spec in specs]
    shares = np.ones(len(chosen)) if weights is None else np.atleast_1d(np.asarray(weights, float))
    if not chosen or shares.shape != (len(chosen),) or not (shares > 0).all():
        raise MethodError(f"Give one positive weight for each transform: there are {len(chosen)}.")
    count = iterations or ITERATIONS[kind]
    side = block or np.sqrt(shape[0] * shape[1])
    scale = np.sqrt(side / 16) * (shape[2] if kind == "spectral" else 1)
    falling = np.geomspace(*THRESHOLDS[kind], count) * scale
    levels = np.full(count, threshold) if threshold else falling
    relief = (0.9 if block else 0.0) if relief is None else relief

    # With M = Σ Λ_fᵀΛ_f = (E Eᵀ)⁻¹ and x = E·a, the x-update is the data step in the basis E.
    basis = np.linalg.inv(np.linalg.cholesky(sum(each.matrix.T @ each.matrix for each in chosen))).T
    damping = rho or NOISE_DAMPING[kind] * (measurement.noise or 0) ** 2 / len(chosen) + 1e-5
    step = DataStep(measurement.operator, basis, damping)
    analyses = [each.matrix @ basis for each in chosen]
    # Low rank alone does not remove the streaks that dispersion leaves in a first guess.
    stack = step.coefficients((warm_start if kind == "spectral" else first_guess)(measurement))
    multipliers = [mixed(0 * analysis, stack) for analysis in analyses]
    random = np.random.default_rng(0)

    # Z_f ← SVT(Λ_f x + U_f, w_f/ρ)
    # U_f ← U_f + Λ_f x − Z_f
    # x   ← (ΦᵀΦ + ρ M)⁻¹ (Φᵀy + ρ Σ Λ_fᵀ (Z_f − U_f))
    for index, level in enumerate(levels, 1):
        pulls = []
        for transform, analysis, share, u in zip(
            chosen, analyses, shares, multipliers, strict=True
        ):
            z = mixed(analysis, stack)
            z += u
            u[:] = z
            offset = tuple(random.integers(block or 1, size=2).tolist())
            threshold_slices(
                z,
                shape[1],
                level * share * transform.gains,
                block,
                offset,
                transform.imaginary,
                relief,
            )
            u -= z
            z -= u
            pulls.append(mixed(analysis.T, z))
        stack = sum(pulls[1:], pulls[0])
        step.project_in_place(stack, y)
        if index % STRIDE == 0 or index == count:
            yield step.cube(stack)
