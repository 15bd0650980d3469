"""The one operator for both cameras: y = Σ_b shift_b(mask_b ⊙ x_b)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sciopt.arrays import Array, frozen, planes_first, planes_last
from sciopt.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator


@dataclass(frozen=True, eq=False)
class Operator:
    """Φ, which maps a (rows, columns, planes) cube to a snapshot.

    `codes` is the mask with planes first and contiguous, as kernels want it: (planes, rows,
    columns), or (1, rows, columns) where all planes share one mask. Plane b lands `shifts[b]`
    pixels further along `axis` on the sensor.
    """

    codes: Array
    shifts: tuple[int, ...]
    axis: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "codes", frozen(np.ascontiguousarray(self.codes, np.float32)))

    def __reduce__(self) -> tuple[type, tuple[Array, tuple[int, ...], int]]:
        """Another process gets read-only arrays too, and so runs the same compiled kernels."""
        return Operator, (self.codes, self.shifts, self.axis)

    @property
    def planes(self) -> int:
        return len(self.shifts)

    @property
    def cube_shape(self) -> tuple[int, int, int]:
        return (self.codes.shape[1], self.codes.shape[2], self.planes)

    @property
    def sensor_shape(self) -> tuple[int, int]:
        rows, columns, _ = self.cube_shape
        spread = max(self.shifts)
        return (rows + spread, columns) if self.axis == 0 else (rows, columns + spread)

    @property
    def mask(self) -> Array:
        """The mask of every plane, (rows, columns, planes)."""
        return np.broadcast_to(planes_last(self.codes), self.cube_shape)

    @cached_property
    def peak(self) -> float:
        """The mask's highest value."""
        return float(self.codes.max())

    @cached_property
    def gram(self) -> Array:
        """The diagonal of ΦΦᵀ, as a sensor image: the sum of the squared masks."""
        return frozen(self.forward(self.mask))

    @cached_property
    def exposure(self) -> Array:
        """Φ·1, the snapshot of a white scene: the sum of the masks."""
        total = np.zeros(self.sensor_shape, np.float32)
        for plane, code in enumerate(planes_first(self.mask)):
            total[self.footprint(plane)] += code
        return frozen(total)

    def footprint(self, plane: int) -> tuple[slice, slice]:
        """The part of the sensor that a plane lands on."""
        start = self.shifts[plane]
        span = slice(start, start + self.cube_shape[self.axis])
        return (span, slice(None)) if self.axis == 0 else (slice(None), span)

    def forward(self, cube: ArrayLike) -> Array:
        """Φx: the snapshot that a cube gives."""
        cube = _checked(cube, self.cube_shape, "cube")
        if not any(self.shifts):
            return np.asarray(np.einsum("ijb,ijb->ij", self.mask, cube))
        snapshot = np.zeros(self.sensor_shape, cube.dtype)
        for plane, code in enumerate(planes_first(self.mask)):
            snapshot[self.footprint(plane)] += code * cube[..., plane]
        return snapshot

    def adjoint(self, snapshot: ArrayLike) -> Array:
        """Φᵀy: the snapshot spread back over the planes."""
        cube = self.unshear(snapshot)
        cube *= self.mask
        return cube

    def unshear(self, snapshot: ArrayLike) -> Array:
        """For each voxel, the value of the sensor pixel that it lands on."""
        snapshot = _checked(snapshot, self.sensor_shape, "snapshot")
        return planes_last(np.stack([snapshot[self.footprint(b)] for b in range(self.planes)]))

    def project(self, cube: ArrayLike, snapshot: ArrayLike, damping: float = 0.0) -> Array:
        """x + Φᵀ((y − Φx) / (ΦΦᵀ + damping)): without damping, the nearest cube that gives y.

        Sensor pixels that no plane reaches are left out.
        """
        misfit = _checked(snapshot, self.sensor_shape, "snapshot") - self.forward(cube)
        step = self.adjoint(misfit * self.inverse_gram(damping))
        step += cube
        return step

    def inverse_gram(self, damping: float = 0.0) -> Array:
        """1 / (ΦΦᵀ + damping), and 0 at sensor pixels that no plane reaches."""
        reached = self.gram > 0
        return reached / (self.gram + np.float32(damping) + ~reached)

    def without(self, sensor_pixels: Array) -> Operator:
        """This operator, blind at the sensor pixels that are True."""
        blind = planes_first(self.unshear(sensor_pixels))
        return Operator(self.codes * (1 - blind), self.shifts, self.axis)

    def as_linear_operator(self) -> LinearOperator:
        """Φ for SciPy's solvers, on cubes and snapshots flattened in C order."""
        from scipy.sparse.linalg import LinearOperator

        return LinearOperator(
            (int(np.prod(self.sensor_shape)), int(np.prod(self.cube_shape))),
            matvec=lambda x: self.forward(x.reshape(self.cube_shape)).ravel(),
            rmatvec=lambda y: self.adjoint(y.reshape(self.sensor_shape)).ravel(),
            dtype=np.float32,
        )


def _checked(values: ArrayLike, shape: tuple[int, ...], role: str) -> Array:
    array = np.asarray(values)
    if array.shape != shape:
        raise InputError(f"This operator takes a {role} of shape {shape}, not {array.shape}.")
    return array if array.dtype == np.float64 else array.astype(np.float32, copy=False)
