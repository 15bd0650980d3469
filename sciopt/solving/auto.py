"""`method="auto"`: the best quick method that suits a measurement."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

from sciopt.camera.measurement import Measurement
from sciopt.errors import MethodError
from sciopt.solving.registry import AUTO, Method, find_method, methods

log = logging.getLogger("sciopt")


def choose(
    name: str | Method, measurement: Measurement, given: Mapping[str, Any]
) -> tuple[Method, dict[str, Any], str]:
    """The method to run, its options, and why `auto` passed over any better one."""
    if name != AUTO:
        method = name if isinstance(name, Method) else find_method(name)
        return method, method.settle(measurement, _applicable(method, given, strict=True)), ""
    ranked = [
        each
        for each in methods().values()
        if each.rank is not None and measurement.kind in each.kinds
    ]
    reasons = []
    for method in sorted(ranked, key=lambda each: -(each.rank or 0)):
        objections = (
            objection(measurement, given)
            for objection in (method.refuses, method.unsuited)
            if objection
        )
        if reason := next(filter(None, objections), None):
            reasons.append(reason)
            continue
        note = " ".join([*reasons, f"So auto chose {method.name}."]) if reasons else ""
        if note:
            log.warning("%s", note)
        return method, method.settle(measurement, _applicable(method, given, strict=False)), note
    raise MethodError(" ".join([*reasons, "No installed method suits this measurement. Name one."]))


def _applicable(method: Method, given: Mapping[str, Any], strict: bool) -> Mapping[str, Any]:
    """A method without a `device` option runs on the CPU, so it can be asked to."""
    if "device" in method.options or (strict and given.get("device") not in (None, "cpu")):
        return given
    return {name: value for name, value in given.items() if name != "device"}
