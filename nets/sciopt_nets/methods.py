"""The networks as methods of `solve`. Torch is loaded only when one runs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import sciopt
from sciopt.arrays import Array
from sciopt.errors import MethodError
from sciopt.solving.options import Bounds
from sciopt.solving.registry import Objection
from sciopt_nets.shipped import shipped_weights
from sciopt_solvers.desci import polished
from sciopt_solvers.spectral_prior import spectral_prior

Weights = str | os.PathLike[str] | None

TRAINED_PLANES = range(4, 33)
TRAINED_NANOMETRES = (380, 780)


def _without_weights(method: str) -> Objection:
    def objection(measurement: sciopt.Measurement, options: Mapping[str, Any]) -> str | None:
        try:
            if options.get("weights") is None:
                shipped_weights(method, measurement.kind, measurement.planes)
        except MethodError as error:
            return str(error)
        return None

    return objection


def _outside_training(measurement: sciopt.Measurement, options: Mapping[str, Any]) -> str | None:
    if options.get("weights") is not None:
        return None
    if measurement.planes not in TRAINED_PLANES:
        return f"unfold-net was trained on 4 to 32 planes, and this has {measurement.planes}."
    if measurement.kind == "video":
        return None
    wavelengths = measurement.wavelengths
    if (
        wavelengths is not None
        and not TRAINED_NANOMETRES[0]
        <= wavelengths.min()
        <= wavelengths.max()
        <= TRAINED_NANOMETRES[1]
    ):
        return (
            f"unfold-net was trained on visible light, and these bands span {wavelengths.min():g} "
            f"to {wavelengths.max():g} nm."
        )
    if not any(measurement.operator.shifts):
        return "unfold-net was trained on dispersed bands, and these are not shifted."
    if spectral_prior(measurement.snapshot(0)).shape != "smooth":
        return "unfold-net was trained on smooth spectra, and this scene has narrow ones."
    return None


def _decode(
    method: str, measurement: sciopt.Measurement, weights: Weights, device: str | None
) -> Array:
    from sciopt_nets.inference import decode

    path = (
        shipped_weights(method, measurement.kind, measurement.planes)
        if weights is None
        else Path(weights)
    )
    return decode(method, path, measurement, device)


# The networks' `bytes_per_voxel` also keep each float32 tensor of a default tile under 32 MiB.
# Larger ones are mapped afresh at every layer, and the page faults take a third of the time.
@sciopt.register(
    "unfold-net",
    tiling=sciopt.Tiling(halo=16, align=8, bytes_per_voxel=575, dispersed=sciopt.Tiling(8, 8, 120)),
    refuses=_without_weights("unfold-net"),
    rank=3,
    unsuited=_outside_training,
)
def unfold_net(
    measurement: sciopt.Measurement,
    *,
    weights: Weights = None,
    device: str | None = None,
    polish: Annotated[int, Bounds(0, 1000)] | None = None,
) -> Iterator[Array]:
    """Our learned decoder, for any mask, size and plane count.

    The network's cube is finished by `polish` rounds of desci's patch filter, on the CPU: 3 for
    video and none for spectra. More are better and slower, and 0 gives the network alone. `weights`
    is a file from `sciopt train`. `device` is "cpu" or "cuda"; a GPU is used if present.
    """
    cube = _decode("unfold-net", measurement, weights, device)
    yield cube
    yield from polished(measurement, cube, polish)


@sciopt.register(
    "admm-net",
    kinds={"video"},
    tiling=sciopt.Tiling(halo=24, align=2, bytes_per_voxel=360),
    refuses=_without_weights("admm-net"),
)
def admm_net(
    measurement: sciopt.Measurement, *, weights: Weights = None, device: str | None = None
) -> Array:
    """Deep Tensor ADMM-Net (Ma et al., ICCV 2019), for 8, 14 or 22 frames.

    `weights` and `device` are as for unfold-net.
    """
    return _decode("admm-net", measurement, weights, device)


@sciopt.register(
    "s2-transformer",
    kinds={"spectral"},
    tiling=sciopt.Tiling(halo=8, align=8, bytes_per_voxel=160),
    refuses=_without_weights("s2-transformer"),
)
def s2_transformer(
    measurement: sciopt.Measurement, *, weights: Weights = None, device: str | None = None
) -> Array:
    """A small S²-Transformer, on top of spectral-tv; 28 bands.

    The shipped model is small, and corrects `spectral-tv`'s cube. Other weights need not.
    `weights` and `device` are as for unfold-net.
    """
    return _decode("s2-transformer", measurement, weights, device)
