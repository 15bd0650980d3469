"""Plug-and-play: a denoiser becomes a method, with GAP or ADMM around it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial, update_wrapper
from typing import Any, Literal, Protocol

import numpy as np

from sciopt.arrays import Array, as_numeric
from sciopt.camera.geometry import KINDS
from sciopt.camera.measurement import Measurement
from sciopt.errors import MethodError
from sciopt.solving.options import Count, Weight
from sciopt.solving.registry import register

#: Takes a (rows, columns, planes) cube in about 0..1, and the deviation of its noise.
Denoiser = Callable[[Array, float], Any]
Algorithm = Literal["gap", "admm"]


class Space(Protocol):
    """Cubes written in another basis along the planes, with their own Φ and data step."""

    def forward(self, coefficients: Array) -> Array: ...

    def project(self, coefficients: Array, y: Array) -> Array: ...


def first_guess(measurement: Measurement) -> Array:
    """The caller's starting cube, else the scene whose planes are all alike."""
    if measurement.init is not None:
        return measurement.init
    operator, y = measurement.operator, measurement.y
    level = np.float32(0.01 * y.mean() / max(operator.exposure.mean(), 1e-6))
    mean = (y + level) / (operator.exposure + np.float32(0.01))
    return (
        operator.unshear(mean)
        if any(operator.shifts)
        else np.broadcast_to(mean[..., None], operator.cube_shape)
    )


def plug_and_play(
    measurement: Measurement,
    denoise: Denoiser,
    sigmas: Iterable[float],
    start: Array,
    algorithm: Algorithm = "admm",
    momentum: float = 0.0,
    space: Space | None = None,
) -> Iterator[Array]:
    """Yield the denoised cube v at each noise level σ. P is the data step, damped by (noise/σ)².

    GAP:   x ← P(v, y),      v ← D(x, σ)
    ADMM:  x ← P(v, y + e),  v ← D(x, σ),  e ← Φ(x − v)

    ADMM's multiplier acts only through Φ, so it is kept on the sensor, as e. Without noise this is
    accelerated GAP. `momentum` carries v on by that share of its last change. With a `space`, v and
    x are its coefficients.
    """
    operator, y = measurement.operator, measurement.y
    cube, change, target = start, None, y
    for sigma in sigmas:
        ahead = cube if change is None else cube + change
        if space:
            noisy = space.project(ahead, target)
        else:
            noisy = operator.project(ahead, target, ((measurement.noise or 0) / sigma) ** 2)
        seen = (space or operator).forward(noisy)
        clean = as_numeric(denoise(noisy, float(sigma)), "denoised cube").astype(
            np.float32, copy=False
        )
        if clean.shape != noisy.shape:
            raise MethodError(
                f"The denoiser turned a cube of {noisy.shape} into {clean.shape}. It must keep the "
                "shape."
            )
        if algorithm == "admm":
            target = y + seen - (space or operator).forward(clean)
        if momentum:
            change = clean - cube
            change *= momentum
        cube = clean
        yield cube


def register_denoiser(
    name: str,
    denoise: Denoiser,
    *,
    kinds: Iterable[str] = KINDS,
    algorithm: Algorithm = "admm",
    iterations: int = 40,
    first_sigma: float = 0.2,
    last_sigma: float = 0.02,
    **traits: Any,
) -> Callable[..., Iterator[Array]]:
    """Register `denoise(cube, sigma)` as a method, and return its solver, for an entry point.

    The noise level falls geometrically. The other arguments become the defaults of the method's
    options, and `traits` go to `register`.
    """
    solver = partial(
        _solve_with,
        denoise,
        algorithm=algorithm,
        iterations=iterations,
        first_sigma=first_sigma,
        last_sigma=last_sigma,
    )
    # A partial, unlike a closure, can be sent to another process.
    update_wrapper(solver, denoise, ("__module__", "__qualname__"), ())
    del solver.__dict__["__wrapped__"]
    solver.__doc__ = denoise.__doc__ or f"Plug-and-play with the denoiser {name}."
    return register(name, kinds=kinds, **traits)(solver)


def _solve_with(
    denoise: Denoiser,
    measurement: Measurement,
    *,
    algorithm: Algorithm,
    iterations: Count,
    first_sigma: Weight,
    last_sigma: Weight,
) -> Iterator[Array]:
    sigmas = np.geomspace(first_sigma, last_sigma, iterations)
    return plug_and_play(measurement, denoise, sigmas, first_guess(measurement), algorithm)
