"""What an export says of how its model was made, and what it must know of the training rows."""

from __future__ import annotations

import math
import warnings
from dataclasses import replace
from datetime import datetime, timezone
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.privacy import rounded_among
from autogluon_fastdad.columns.summary import Summary
from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.export.form.spec import Spec
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.record import Record

BINDING_LICENCES = ("TabPFN",)
"""Parts of model types' names. Their licences have terms for models that are distilled from them."""


def training_summary(host: Host, record: Record | None, data: pd.DataFrame | None) -> Summary:
    """From the stored rows. Without those, from the record, and failing that from the raw rows that were given."""
    recorded = None if record is None or record.summary is None else Summary(**record.summary)
    is_current = recorded is not None and recorded.common_labels is not None
    if (rows := stored_rows(host)) is not None:
        found = host.summary_of(rows)
        # A student may have learnt from other rows too, and from their missing values.
        typical = {name: value for name, value in found.typical.items() if recorded is None or name in recorded.typical}
        if recorded is not None and is_current:
            return replace(recorded, typical=typical, common=found.common, ranges=recorded.ranges or found.ranges)
        return replace(found, typical=typical)
    if recorded is not None and is_current:
        return recorded
    found = Summary({}, {}) if data is None else _summary_of_data(host, data)
    if recorded is None:
        # Only a column of integers is sure to have had no gaps in training.
        whole = found.typical.keys() & host.whole_numbers()
        return replace(found, typical={name: found.typical[name] for name in whole})
    recorded = _with_rounded_numbers(recorded)
    return replace(
        recorded,
        background=recorded.background or found.background,
        common_labels=found.common_labels,
        ranges=found.ranges,
    )


def stored_rows(host: Host) -> LabelledRows | None:
    stored = [rows for rows in host.rows.stored_if_any() if rows is not None]
    return LabelledRows.join(stored) if stored else None


def _summary_of_data(host: Host, data: pd.DataFrame) -> Summary:
    """Labels and ranges count only in as many rows as training had. In a small sample, every class is rare."""
    if host.predictor.label in data and len(data) >= host.n_training_rows:
        return host.summary_of(host.rows.labelled(data, "data", needs_weights=False)[0])
    features, weights = host.rows.unlabelled(data, "data")
    found = host.summary_of(LabelledRows(features, np.zeros(len(features)), weights))
    return replace(found, common_labels=None, ranges=found.ranges if len(data) >= host.n_training_rows else {})


def _with_rounded_numbers(summary: Summary) -> Summary:
    """A record of format 4 has numbers as single rows had them. One that its background repeats counts as common."""

    def shown(name: str, value: float) -> float:
        quantiles = summary.background.get(name, [])
        is_position = name in summary.common
        return value if is_position or quantiles.count(value) > 1 else rounded_among(value, quantiles)

    return replace(
        summary,
        typical={name: shown(name, value) for name, value in summary.typical.items()},
        background={name: [shown(name, value) for value in values] for name, values in summary.background.items()},
    )


def provenance_of(name: str, record: Record | None) -> dict[str, Any]:
    found: dict[str, Any] = {"exported_with": version("autogluon-fastdad")}
    if record is None:
        return found
    own = record.measurements.get(name) or list(record.measurements.values())[-1]  # a refit is a copy of its student
    given = {"value": own.score_val, "low": own.score_low, "high": own.score_high}
    score = {key: float(value) if math.isfinite(value) else None for key, value in given.items()}
    stated = {**score, "method": own.score_method, "verdict": own.verdict}
    found |= {"teacher": record.teacher, "blend": record.blend, "score": stated, "agreement": own.agreement}
    return found | record.provenance


def time_of(provenance: dict[str, Any]) -> datetime:
    """That of the distillation, or if none is recorded the present."""
    return datetime.fromisoformat(provenance["time"]) if "time" in provenance else datetime.now(timezone.utc)


def warn_of_ranges(spec: Spec) -> None:
    numbers = [column for column in spec.columns if column.kind in ("number", "datetime")]
    if numbers and not any(column.range for column in numbers):
        warnings.warn(
            "No ranges of this model's training rows are known, so its export calls only unseen levels unusual. "
            "Distill again, or pass all its training rows as data.",
            stacklevel=4,
        )


def warn_of_licences(provenance: dict[str, Any]) -> None:
    types = sorted(set(provenance.get("teacher_models", {}).values()))
    if bound := [name for name in types if any(part.lower() in name.lower() for part in BINDING_LICENCES)]:
        warnings.warn(
            f"This student learnt from {bound}, whose licence has terms for models that are distilled from it, and "
            "may forbid commercial use. Read it before you ship this export.",
            stacklevel=4,
        )
