"""What a student or a plain model keeps of the call that made it.

It is saved as plain data, and holds no rows. So it outlives ``save_space``, and leaks none into a deployment clone.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """One model's figures. docs/report.md describes them, as the columns of the report."""

    score_val: float
    score_low: float
    score_high: float
    score_method: str
    agreement: float | None
    flags_kept: float
    score_constant: float
    verdict: str | None
    latency_one_row: float
    latency_batch: float
    scoring_rows: int
    """A fingerprint. Scores compare only if it is the same."""


@dataclass(frozen=True, kw_only=True)
class Record:
    call: str
    """The same for every model of one call."""
    teacher: str | None
    undistilled: str | None
    """The call's plain model."""
    blend: dict[str, float]
    """The weights of the models that labelled the rows."""
    measurements: dict[str, Measurement]
    """Of the teacher, the plain model and this model, by name."""
    teacher_saw_validation: bool
    n_synthetic_rows: int
    stage_seconds: dict[str, float]
    profile: dict[str, Any] | None
    """Of the training rows, for the audit."""
    wild_distance: float | None
    """A label that lies further than this from every model's answer is unlike those of training."""
    rules: list[dict[str, Any]]
    classes: list[dict[str, Any]] | None
    """What ``calibrate_decision_threshold`` needs."""
    summary: dict[str, Any] | None
    """Of the training rows, for an export."""
    intervals: dict[str, Any] | None
    """As ``columns.intervals`` saves them."""
    provenance: dict[str, Any]

    def saved(self) -> dict[str, Any]:
        return {**vars(self), "measurements": {name: {**vars(one)} for name, one in self.measurements.items()}}


def upgrade(saved: dict[str, Any]) -> Record:
    """Read a record of any format."""
    since_format_2: dict[str, Any] = {"profile": None, "rules": [], "classes": None}
    measured_since_format_2 = {
        **dict.fromkeys(("score_low", "score_high", "flags_kept"), math.nan),
        **{"score_method": "validation rows", "verdict": None, "scoring_rows": 0},
    }
    since_format_4 = {
        "summary": None,
        "provenance": {},
        "call": repr(saved["stage_seconds"]),  # no two calls took the same times
        "blend": {} if saved["teacher"] is None else {saved["teacher"]: 1.0},
    }
    values = {**since_format_2, **since_format_4, "wild_distance": None, "intervals": None, **saved}
    values["measurements"] = {
        name: Measurement(**{**measured_since_format_2, "score_constant": math.nan, **one})
        for name, one in saved["measurements"].items()
    }
    return Record(**{name: values[name] for name in Record.__annotations__})


def record_of(model: Any) -> Record | None:
    saved = getattr(model, "distillation", None)
    return None if saved is None else upgrade(saved)
