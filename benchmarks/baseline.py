"""The baseline: accelerated GAP-TV as a Python user writes it today. Its time is the unit T."""

import numpy as np
from skimage.restoration import denoise_tv_chambolle

from sciopt.camera.bayer import SITES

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


def demosaic(raw, pattern):
    """One frame from (rows, columns) to (rows, columns, 3), by Malvar, He and Cutler's filters."""
    padded = np.pad(raw, 2, mode="reflect")
    rows, columns = raw.shape

    def pair(down, right):
        one, other = padded[2 + down :, 2 + right :], padded[2 - down :, 2 - right :]
        return one[:rows, :columns] + other[:rows, :columns]

    corners, far_across, far_down = pair(1, 1) + pair(1, -1), pair(0, 2), pair(2, 0)
    green = (4 * raw + 2 * (pair(0, 1) + pair(1, 0)) - far_across - far_down) / 8
    # The colour of the site beside (index ^ 1), below (^ 2) and diagonally across (^ 3).
    beside = (5 * raw + 4 * pair(0, 1) - corners - far_across + far_down / 2) / 8
    below = (5 * raw + 4 * pair(1, 0) - corners - far_down + far_across / 2) / 8
    diagonal = (6 * raw + 2 * corners - 1.5 * (far_across + far_down)) / 8
    rgb = np.empty((rows, columns, 3), raw.dtype)
    for index, site in enumerate(SITES):
        sources = (
            {0: raw, 1: beside, 2: below}
            if pattern[index] == "G"
            else {0: raw, 1: green, 3: diagonal}
        )
        for offset, source in sources.items():
            rgb[(*site, "RGB".index(pattern[index ^ offset]))] = source[site]
    return rgb
