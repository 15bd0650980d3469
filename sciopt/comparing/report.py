"""A comparison as HTML: a bare table for notebooks, and the one-file report."""

from __future__ import annotations

import base64
import io
from typing import Any

import numpy as np

from sciopt.arrays import Array
from sciopt.camera.measurement import Measurement
from sciopt.comparing.table import Comparison, Row
from sciopt.files import pictures

# Of a larger scene the report holds the middle, so that it stays a few megabytes a method.
LONGEST_SIDE = 512
# An error of this share of the peak is the top of the error maps' scale.
ERROR_SCALE = 0.2


def as_html_table(table: Comparison) -> str:
    return _render("table.html", table)


def as_report(table: Comparison) -> str:
    from sciopt.plots.viewer import as_png

    scenes = [
        _scene(name, measurement, [row for row in table.rows if row.scene == name])
        for name, measurement in table.scenes.items()
    ]
    scored = any(row.psnr is not None for row in table.means.values())
    chart = _data_address(as_png(table.plot())) if scored else None
    return _render(
        "report.html",
        table,
        scenes=[each for each in scenes if each["panels"]],
        chart=chart,
        error_scale=ERROR_SCALE,
    )


def _render(template: str, table: Comparison, **values: Any) -> str:
    from jinja2 import Environment, PackageLoader

    headings, body, numeric = table.cells()
    environment = Environment(loader=PackageLoader("sciopt.comparing"), autoescape=True)
    return environment.get_template(template).render(
        headings=headings, body=body, numeric=numeric, **values
    )


def _scene(name: str, measurement: Measurement, rows: list[Row]) -> dict[str, Any]:
    shape = measurement.cube_shape
    middle = tuple(
        slice(max(length - LONGEST_SIDE, 0) // 2, (length + LONGEST_SIDE) // 2)
        for length in shape[:2]
    )
    truth = (
        measurement.truth
        if measurement.truth is not None and measurement.truth.shape == shape
        else None
    )
    cubes = [] if truth is None else [("truth", "", truth)]
    for row in rows:
        if row.result:
            quality = "" if row.psnr is None else f"{row.psnr:.2f} dB, "
            cubes.append((row.method, f"{quality}{row.seconds:.3g} s", row.result.cube))
    white = pictures.white_level(cubes[0][2], measurement.peak) if cubes else 1.0
    return {
        "name": name,
        "rows": min(shape[0], LONGEST_SIDE),
        "columns": min(shape[1], LONGEST_SIDE),
        "cropped": max(shape[:2]) > LONGEST_SIDE,
        "captions": pictures.captions(shape[-1], measurement.kind, measurement.wavelengths),
        "curve": "Spectrum" if measurement.kind == "spectral" else "Brightness over time",
        "white": white,
        "hasTruth": truth is not None,
        "panels": [
            {"name": label, "detail": detail, "strip": _strip(cube[middle], white)}
            for label, detail, cube in cubes
        ],
    }


def _strip(cube: Array, white: float) -> str:
    """All planes in one tall PNG."""
    from PIL import Image

    buffer = io.BytesIO()
    Image.fromarray(np.concatenate(list(pictures.as_pixels(cube, white)))).save(
        buffer, "png", compress_level=3
    )
    return _data_address(buffer.getvalue())


def _data_address(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
