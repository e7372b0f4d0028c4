"""How a call's students were made, as plain data that their exports carry. It holds no row and no path."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime, timezone
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.copies import row_hashes, with_labels
from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.run import Run

PACKAGES = (
    "autogluon-fastdad",
    "autogluon.tabular",
    "torch",
    "lightgbm",
    "catboost",
    "scikit-learn",
    "pandas",
    "numpy",
)
UNRECORDED = ("recipe", "is_of_a_command")
"""The version of the package names the recipe."""
DATA_ARGUMENTS = ("train_data", "tuning_data", "augmentation_data")


def provenance_of_call(run: Run, rows: LabelledRows) -> dict[str, Any]:
    arguments = {
        name: ("a table" if isinstance(value, pd.DataFrame) else "a file") if name in DATA_ARGUMENTS else _plain(value)
        for name, value in vars(run.options).items()
        if value is not None and name not in UNRECORDED
    }
    hashes = np.sort(row_hashes(with_labels(rows)))
    has_teacher = run.teacher_name is not None and run.options.uses_teacher
    return {
        "time": datetime.now(timezone.utc).isoformat(timespec="milliseconds"),
        "teacher_models": run.host.models.types_within(str(run.teacher_name)) if has_teacher else {},
        "arguments": arguments,
        "metric": run.host.metric.name,
        "versions": {package: version(package) for package in PACKAGES},
        "training_rows": {"count": len(rows), "fingerprint": hashlib.sha256(hashes.tobytes()).hexdigest()[:16]},
    }


def _plain(value: Any) -> Any:
    if is_dataclass(value) and type(value).__module__.startswith(__package__ or ""):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return {getattr(key, "__name__", str(key)): _plain(one) for key, one in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(one) for one in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    return value if value is None or isinstance(value, (str, int, float)) else type(value).__name__
