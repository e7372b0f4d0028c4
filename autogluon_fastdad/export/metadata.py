"""What an export says of itself, for its loader and for programs in other languages."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from autogluon_fastdad.export import spec as form
from autogluon_fastdad.export.rows.values import MAX_TEXT_BYTES, Column

FORMAT_VERSION = 2
SETTINGS = {
    "numbers": ("matches_decimals",),
    "strings": ("missing_text", "non_text_levels"),
    "datetimes": ("unit", "zone", "unreadable_is_missing"),
}


def metadata_of(spec: form.Spec) -> dict[str, Any]:
    answers, levels = spec.answers, _levels(spec)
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
        "columns": [{**_described(column), **levels.get(column.name, {})} for column in spec.columns],
        "max_text_bytes": MAX_TEXT_BYTES,
        "outputs": described["classes"] or described["quantile_levels"] or [spec.label],
        **described,
    }


def _described(column: Column) -> dict[str, Any]:
    fields = asdict(column)
    return {name: fields[name] for name in ("name", "input", "kind", *SETTINGS[column.input])}


def _levels(spec: form.Spec) -> dict[str, dict[str, Any]]:
    """With these, a reader of files can tell a padded or misspelt level from a new one."""
    strings = [column for column in spec.columns if column.input == "strings"]
    return {
        strings[lookup.position].name: {"levels": list(lookup.table), "is_flag": features is spec.numbers}
        for features in (spec.numbers, spec.codes)
        for lookup in features
        if isinstance(lookup, form.Lookup) and lookup.input == "strings" and strings[lookup.position].kind == "category"
    }
