"""What an export says of itself, for its loader and for programs in other languages."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

from autogluon_fastdad.export import older
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.form.outputs import Output
from autogluon_fastdad.values.reader import MAX_TEXT_BYTES, Column

FORMAT_VERSION = 4
GENERATOR = "autogluon-fastdad"
SETTINGS = {
    "numbers": (),
    "strings": ("missing_text",),
    "datetimes": ("unit", "zone", "takes_zones", "unreadable_is_missing", "earliest_year"),
}
OF_CATEGORIES = ("levels", "rare_levels", "is_flag", "lists_all_levels")


def metadata_of(spec: form.Spec) -> dict[str, Any]:
    answers = spec.answers
    described: dict[str, Any] = {"classes": None, "decision_threshold": None, "quantile_levels": None}
    if isinstance(answers, form.ClassAnswers):
        described.update(classes=answers.classes.tolist(), decision_threshold=answers.threshold)
    else:
        described.update(quantile_levels=list(answers.quantile_levels) or None)
    return {
        "format_version": FORMAT_VERSION,
        "model": spec.name,
        "problem_type": spec.problem_type,
        "label": spec.label,
        "inputs": {name: columns for name, columns in spec.inputs.items() if columns},
        "columns": [_described(column) for column in spec.columns],
        "unread_columns": sorted(set(spec.raw_names) - {column.name for column in spec.columns}),
        "precision": spec.precision,
        "max_text_bytes": MAX_TEXT_BYTES,
        "outputs": described["classes"] or described["quantile_levels"] or [spec.label],
        "named_outputs": list(map(asdict, spec.outputs)),
        **described,
        "n_rows_behind_intervals": None if isinstance(spec.intervals, str) else spec.intervals.n_rows,
        "why_no_intervals": spec.intervals if isinstance(spec.intervals, str) else None,
        "provenance": spec.provenance,
    }


def as_json(metadata: dict[str, Any]) -> bytes:
    return (json.dumps(metadata, ensure_ascii=False, indent=2) + "\n").encode(errors="backslashreplace")


def columns_of(metadata: dict[str, Any]) -> list[Column]:
    """From a description of any format."""
    return [Column.from_description(column) for column in _current(metadata)["columns"]]


def outputs_of(metadata: dict[str, Any]) -> list[Output]:
    """From a description of any format."""
    return [Output(**output) for output in _current(metadata)["named_outputs"]]


def _current(metadata: dict[str, Any]) -> dict[str, Any]:
    if metadata["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"This export has format version {metadata['format_version']}, and this release of "
            f"autogluon-fastdad reads up to version {FORMAT_VERSION}. Upgrade autogluon-fastdad."
        )
    return older.description(metadata)


def _described(column: Column) -> dict[str, Any]:
    has_levels = column.kind == "category" or column.levels or column.rare_levels
    names = ("name", "input", "kind", *SETTINGS[column.input], *(OF_CATEGORIES if has_levels else ()), "typical")
    names += ("range", "margins") if column.kind in ("number", "datetime") else ()
    return {name: list(value) if isinstance(value := vars(column)[name], tuple) else value for name in names}
