"""Does this mask belong to this snapshot?

Any mask can be fitted, so the residual cannot tell. But a scene changes little from one pixel to
the next, so the snapshot's finest detail is mostly that of the summed mask. Their correlation is
measured for the mask as given, and for each way of turning and moving it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sciopt.arrays import Array
from sciopt.camera.measurement import Measurement
from sciopt.camera.operator import Operator

#: Each acts on the last two axes, and is named by the NumPy call that does it to a user's mask.
TURNS: dict[str, Callable[[Array], Array]] = {
    "": lambda a: a,
    "flip it top to bottom (mask[::-1])": lambda a: a[..., ::-1, :],
    "flip it left to right (mask[:, ::-1])": lambda a: a[..., ::-1],
    "flip it both ways (mask[::-1, ::-1])": lambda a: a[..., ::-1, ::-1],
    "transpose it (mask.swapaxes(0, 1))": lambda a: a.swapaxes(-1, -2),
    "turn it left (np.rot90(mask))": lambda a: np.rot90(a, 1, (-2, -1)),
    "turn it right (np.rot90(mask, -1))": lambda a: np.rot90(a, -1, (-2, -1)),
    "transpose it and flip it both ways (mask.swapaxes(0, 1)[::-1, ::-1])": lambda a: a.swapaxes(
        -1, -2
    )[..., ::-1, ::-1],
}
FARTHEST = 16
LARGEST_WINDOW = 384
# In deviations of the correlation that an unrelated mask gives.
SIGNIFICANT = 5.5
# Real optics keep at least this share of the correlation that an ideal camera would give.
FAINTEST = 0.12
# Another placement must match this many times better to be preferred.
CLEARLY_BETTER = 1.15


@dataclass(frozen=True)
class Diagnosis:
    """`ok` is None where the snapshot cannot tell. `fixed` has the corrected mask, if one fits."""

    ok: bool | None
    findings: tuple[str, ...]
    fixed: Measurement | None = None

    def __str__(self) -> str:
        return " ".join(self.findings)


def diagnose(measurement: Measurement) -> Diagnosis:
    """Check the mask against the snapshots, and find any flip, transpose or shift that mends it."""
    y, operator, reach = _mean_snapshot(measurement, 8), measurement.operator, _reach(measurement)
    if min(y.shape) < 24 or y.max() <= 0:
        return Diagnosis(
            None, ("The snapshot is too small or too dark to check the mask against.",)
        )
    window = _brightest(y, LARGEST_WINDOW, LARGEST_WINDOW)
    seen, weight = _detail(y[window], reach)
    expected = _detail(operator.exposure[window], reach)[0]
    # The correlation that the right mask would give. The scene's own detail dilutes it.
    if_right = min(_norm(weight * expected) / max(_norm(seen), 1e-20), 1.0)
    if np.median(np.abs(expected)) + np.abs(expected).mean() < 1e-3 or not seen.any():
        return Diagnosis(
            None, ("The masks add up to a constant, so they leave no trace to check.",)
        )

    square = operator.cube_shape[0] == operator.cube_shape[1]
    turns = list(TURNS)[: None if square else 4]
    maps = np.stack(
        [
            _correlations(seen, weight, _detail(_exposure(operator, turn)[window], reach)[0])
            for turn in turns
        ]
    )
    chance = 1.4826 * float(np.median(np.abs(maps))) + 1e-9
    far = maps.shape[1] // 2
    given = float(maps[0, far, far])
    turn, down, right = (int(index) for index in np.unravel_index(maps.argmax(), maps.shape))
    best = float(maps.max())

    if best > max(
        SIGNIFICANT * chance, FAINTEST * if_right, CLEARLY_BETTER * given, given + 2 * chance
    ):
        return _mended(measurement, turns[turn], (down - far, right - far), given, best)
    if given > max(3.5 * chance, FAINTEST * if_right):
        return Diagnosis(
            True, (f"The mask fits the snapshot: their fine detail correlates at {given:.2f}.",)
        )
    if if_right - given > 4 * chance and given < FAINTEST * if_right + chance:
        finding = (
            "The mask does not belong to this snapshot: their fine detail correlates at "
            f"{given:.2f}, "
            f"where about {if_right:.2f} is due. No flip, transpose or shift of up to {far} pixels "
            "mends it. Use the mask that was calibrated with this capture."
        )
        return Diagnosis(False, (finding,))
    return Diagnosis(None, ("The mask leaves too faint a trace in this snapshot to be checked.",))


def mask_complaint(measurement: Measurement) -> str | None:
    """The findings, if the mask is wrong. A glance at one strip clears most right masks."""
    y, reach = _mean_snapshot(measurement, 1), _reach(measurement)
    rows = max(40, y.shape[0] * measurement.planes // 80)
    window = _brightest(
        y, *((rows, y.shape[1]) if measurement.operator.axis else (y.shape[0], rows))
    )
    if min(y[window].shape) < 24:
        return None
    seen = _detail(y[window], reach)[0][1:-1, 1:-1]
    expected = _detail(measurement.operator.exposure[window], reach)[0]
    placed = (
        expected[1:-1, 1:-1],
        expected[:-2, 1:-1],
        expected[2:, 1:-1],
        expected[1:-1, :-2],
        expected[1:-1, 2:],
    )
    matches = [float(np.einsum("ij,ij", seen, each)) for each in placed]
    # Along the dispersion, one mask pixel shows in every band, so there are fewer independent ones.
    chance = (3 * len(set(measurement.operator.shifts)) / seen.size) ** 0.5
    if matches[0] == max(matches) > min(SIGNIFICANT * chance, 0.4) * _norm(seen) * _norm(placed[0]):
        return None
    diagnosis = diagnose(measurement)
    return str(diagnosis) if diagnosis.ok is False else None


def _mended(
    measurement: Measurement, turn: str, shift: tuple[int, int], given: float, best: float
) -> Diagnosis:
    operator = measurement.operator
    cures = [turn] if turn else []
    if any(shift):
        cures.append(
            f"shift it by {shift[0]} rows and {shift[1]} columns (np.roll(mask, {shift}, (0, 1)))"
        )
    findings = [
        "The mask does not line up with the snapshot: their fine detail correlates at "
        f"{given:.2f}.",
        f"That rises to {best:.2f} if you {', then '.join(cures)}.",
        "diagnose(measurement).fixed, or `sciopt diagnose -o FILE`, gives the corrected "
        "measurement.",
    ]
    if any(shift):
        findings.append("The shift wraps around, so crop the edge that it brings in.")
    codes = np.roll(TURNS[turn](operator.codes), shift, (1, 2))
    fixed = measurement.altered(operator=Operator(codes, operator.shifts, operator.axis))
    return Diagnosis(False, tuple(findings), fixed)


def _reach(measurement: Measurement) -> int:
    """The distance to the nearest pixel of the same colour."""
    return 2 if measurement.bayer else 1


def _mean_snapshot(measurement: Measurement, count: int) -> Array:
    snapshots = [each.y for each in measurement.snapshots(0, count)]
    y = np.maximum(snapshots[0] if len(snapshots) == 1 else np.mean(snapshots, 0), 0)
    return np.asarray(
        y if measurement.bad_pixels is None else np.where(measurement.bad_pixels, np.median(y), y)
    )


def _brightest(y: Array, rows: int, columns: int) -> tuple[slice, slice]:
    """The window of at most that size with the most light."""
    spans = []
    for axis, length in enumerate((rows, columns)):
        start = 0
        if length < y.shape[axis]:
            light = np.cumsum(y.sum(1 - axis))
            start = int(np.argmax(light[length:] - light[:-length]))
        spans.append(slice(start, start + length))
    return spans[0], spans[1]


def _detail(image: Array, reach: int) -> tuple[Array, Array]:
    """Each pixel's contrast with its four neighbours, and a weight that fades in the dark."""
    inner, before, after = slice(reach, -reach), slice(None, -2 * reach), slice(2 * reach, None)
    centre = image[inner, inner]
    around = (
        image[before, inner] + image[after, inner] + image[inner, before] + image[inner, after]
    ) / 4
    level = centre + around
    damped = level + np.float32(0.3 * level.mean() + 1e-30)
    return (centre - around) / damped, level / damped


def _exposure(operator: Operator, turn: str) -> Array:
    if not any(operator.shifts):
        return TURNS[turn](operator.exposure)
    return Operator(TURNS[turn](operator.codes), operator.shifts, operator.axis).exposure


def _correlations(seen: Array, weight: Array, expected: Array) -> Array:
    """The correlation for each shift of `expected`, with no shift in the middle."""
    far = min(FARTHEST, min(seen.shape) // 3)
    # Padded to a multiple of 32: prime lengths make the transform slow.
    size = tuple(-(-(length + far) // 32) * 32 for length in seen.shape)
    spectrum = np.fft.rfft2(seen * weight, size) * np.fft.rfft2(expected, size).conj()
    products = np.roll(np.fft.irfft2(spectrum, size), (far, far), (0, 1))[
        : 2 * far + 1, : 2 * far + 1
    ]
    return np.asarray(products / max(_norm(seen) * _norm(weight * expected), 1e-20))


def _norm(image: Array) -> float:
    return float(np.sqrt(np.einsum("ij,ij", image, image)))
