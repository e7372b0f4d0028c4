"""What an export says of itself, for its loader and for programs in other languages."""

from __future__ import annotations

import json
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Any

from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.form.reader import MAX_TEXT_BYTES, Column

FORMAT_VERSION = 3
GENERATOR = "autogluon-fastdad"
SETTINGS = {
    "numbers": (),
    "strings": ("missing_text",),
    "datetimes": ("unit", "zone", "takes_zones", "unreadable_is_missing", "earliest_year"),
}
OF_CATEGORIES = ("levels", "rare_levels", "is_flag", "lists_all_levels")
KINDS_IN_FORMAT_1 = {"numbers": "number", "strings": "text", "datetimes": "datetime"}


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
        **described,
        "provenance": spec.provenance,
    }


def as_json(metadata: dict[str, Any]) -> bytes:
    return (json.dumps(metadata, ensure_ascii=False, indent=2) + "\n").encode(errors="backslashreplace")


def columns_of(metadata: dict[str, Any]) -> list[Column]:
    """From a description of any format."""
    if metadata["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"This export has format version {metadata['format_version']}, and this release of "
            f"autogluon-fastdad reads up to version {FORMAT_VERSION}. Upgrade autogluon-fastdad."
        )
    described = metadata.get("columns") or [
        {"name": name, "input": to, "kind": KINDS_IN_FORMAT_1[to]}
        for to, names in metadata["inputs"].items()
        for name in names
    ]
    return [Column.from_description(one if metadata["format_version"] > 2 else _upgraded(one)) for one in described]


def _upgraded(column: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 read every date as pandas does, and wrote a level that was a float with all its digits."""
    renamed = {"True": "1", "False": "0"}
    for text in column.get("non_text_levels", ()):
        try:
            renamed[repr(float(Decimal(text)))] = text
        except (InvalidOperation, ValueError):
            continue
    levels = column.get("levels", ())
    return {
        **column,
        "earliest_year": date.today().year - 50,
        "renamed": {spelt: text for spelt, text in renamed.items() if text in column.get("non_text_levels", ())},
        "lists_all_levels": bool(levels) and not column.get("is_flag"),
    }


def _described(column: Column) -> dict[str, Any]:
    has_levels = column.kind == "category" or column.levels or column.rare_levels
    names = ("name", "input", "kind", *SETTINGS[column.input], *(OF_CATEGORIES if has_levels else ()), "typical")
    return {name: list(value) if isinstance(value := vars(column)[name], tuple) else value for name in names}
