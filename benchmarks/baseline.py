"""The baseline: accelerated GAP-TV as a Python user writes it today. Its time is the unit T."""

import numpy as np
from skimage.restoration import denoise_tv_chambolle

SETTINGS = {"video": (0.3, 40), "spectral": (0.1, 100)}


def baseline(y, mask, shifts, kind):
    """The cube for one snapshot of a scene in 0..1. `mask` is (rows, columns, planes)."""
    weight, iterations = SETTINGS[kind]
    codes = np.ascontiguousarray(np.moveaxis(mask, -1, 0), np.float32)
    width = codes.shape[2]

    def forward(x):
        if not any(shifts):
            return (codes * x).sum(0)
        snapshot = np.zeros_like(y)
        for code, plane, shift in zip(codes, x, shifts, strict=True):
            snapshot[:, shift : shift + width] += code * plane
        return snapshot

    def adjoint(snapshot):
        if not any(shifts):
            return codes * snapshot
        return codes * np.stack([snapshot[:, shift : shift + width] for shift in shifts])

    gram = forward(codes)
    gram[gram == 0] = 1
    x, target = adjoint(y / gram), y.copy()
    for _ in range(iterations):
        predicted = forward(x)
        target += y - predicted
        x += adjoint((target - predicted) / gram)
        x = np.stack([denoise_tv_chambolle(plane, weight, max_num_iter=5) for plane in x])
    return np.moveaxis(x, 0, -1)


def baseline_cube(measurement):
    """The baseline on each snapshot of a measurement, in the measurement's units."""
    peak = np.float32(measurement.peak)
    cubes = [
        baseline(each.y / peak, each.operator.mask, each.operator.shifts, each.kind)
        for each in measurement.snapshots()
    ]
    return np.concatenate(cubes, 2) * peak
