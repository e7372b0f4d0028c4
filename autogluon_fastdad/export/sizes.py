"""The bytes that a model's exports really take."""

from __future__ import annotations

from contextlib import suppress
from importlib.util import find_spec

from autogluon_fastdad.export import cost
from autogluon_fastdad.export.form.spec import Spec
from autogluon_fastdad.export.wheel.archive import package_of, wheel_of
from autogluon_fastdad.export.wheel.targets import this_target

SPARE_BYTES = 600
"""For what is settled only later: the stated score, the blend and the version."""
SPARE_WHEEL_BYTES = 1500
"""Also for the longest name, which each file's entries repeat."""

SMALLEST_WHEEL_LIMIT = 100_000
"""A wheel's own code takes much of a smaller ``size_limit``, so that counts the ONNX file alone."""


def measured_bytes(spec: Spec, *, counts_wheel: bool) -> float:
    """The larger export's. One that cannot be made on this machine is estimated."""
    onnx, wheel = cost.onnx_bytes(spec), counts_wheel * cost.wheel_bytes(spec)
    if find_spec("onnx"):
        from autogluon_fastdad.export.onnx.assembly import assemble

        onnx = len(assemble(spec)) + SPARE_BYTES
    target = None
    with suppress(ImportError, RuntimeError):
        target = this_target() if counts_wheel else None
    if target is not None:
        wheel = (
            len(wheel_of(package_of(spec, target), "student", "0", target.platform_tag)[1])
            + SPARE_BYTES
            + SPARE_WHEEL_BYTES
        )
    return max(onnx, wheel)
