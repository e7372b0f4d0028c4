"""What an export says of how its model was made, and what it must know of the training rows."""

from __future__ import annotations

import math
import warnings
from dataclasses import replace
from datetime import datetime, timezone
from importlib.metadata import version
from typing import Any

import pandas as pd

from autogluon_fastdad.columns.summary import Summary
from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.record import Record

BINDING_LICENCES = ("TabPFN",)
"""Parts of model types' names. Their licences have terms for models that are distilled from them."""


def training_summary(host: Host, record: Record | None, data: pd.DataFrame | None) -> Summary:
    """From the stored rows. Without those, from the record, and failing that from the raw rows that were given."""
    recorded = None if record is None or record.summary is None else Summary(**record.summary)
    if stored := [rows for rows in host.rows.stored_if_any() if rows is not None]:
        found = host.summary_of(LabelledRows.join(stored))
        # A student may have learnt from other rows too, and from their missing values.
        typical = {name: value for name, value in found.typical.items() if recorded is None or name in recorded.typical}
        return Summary(typical, found.common, (recorded and recorded.background) or found.background)
    if data is None or (recorded and recorded.background):
        return recorded or Summary({}, {})
    features = host.rows.unlabelled(data, "data")[0]
    found = host.summary_of(LabelledRows(features, pd.Series(0, features.index).to_numpy()))
    if recorded is not None:
        return replace(recorded, background=found.background)
    # Only a column of integers is sure to have had no gaps in training.
    return replace(found, typical={name: found.typical[name] for name in found.typical.keys() & host.whole_numbers()})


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


def warn_of_licences(provenance: dict[str, Any]) -> None:
    types = sorted(set(provenance.get("teacher_models", {}).values()))
    if bound := [name for name in types if any(part.lower() in name.lower() for part in BINDING_LICENCES)]:
        warnings.warn(
            f"This student learnt from {bound}, whose licence has terms for models that are distilled from it, and "
            "may forbid commercial use. Read it before you ship this export.",
            stacklevel=4,
        )
