"""Everything that makes an export of an older format look like a current one.

- Format 1 had only ONNX, whose description listed no ``columns``.
- In format 2, the C took only packed rows and gave no explanations, and a wheel had a reader of its own.
- Format 3 had a function for each kind of answer, in place of named outputs. Its npm package had no ``metadata.json``.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Any

from autogluon_fastdad.export.form.outputs import named_outputs
from autogluon_fastdad.export.frames import outputs_from_frames
from autogluon_fastdad.files.expected import Expected

KINDS_IN_FORMAT_1 = {"numbers": "number", "strings": "text", "datetimes": "datetime"}
N_NAMED_OUTPUTS = {1: 2, 2: 2, 3: 3}
"""Each format could give this many of the first named outputs."""

PACKED_C = """
static int {name}_answer({name}_workspace *workspace, size_t n_rows, const double *numbers,
                         const {name}_string *strings, const int64_t *datetimes, void *const *into) {{
    float *values = into[0] ? into[0] : malloc((n_rows + 1) * {upper}_N_OUTPUTS * sizeof *values);
    const int status = {name}_predict_batch(workspace, n_rows, numbers, strings, datetimes, values);
    for (size_t row = 0; !status && into[1] && row < n_rows; row++)
        ((int32_t *)into[1])[row] = {name}_class_index(values + row * {upper}_N_OUTPUTS);
    if (!into[0]) free(values);
    return status;
}}
"""
TEXT_C = """
static int {name}_answer_text({name}_workspace *workspace, const {name}_string *cells, void *const *into) {{
    float spare[{upper}_N_OUTPUTS], *values = into[0] ? into[0] : spare;
    double *explanation = into[2];
    int status = {name}_predict_text(workspace, cells, values);
    if (!status && into[1]) *(int32_t *)into[1] = {name}_class_index(values);
    if (!status && explanation) status = {name}_explain_text(workspace, cells, explanation, explanation + 1);
    return status;
}}
"""


def description(metadata: dict[str, Any]) -> dict[str, Any]:
    """Add the current format's ``columns`` and ``named_outputs``."""
    version = metadata["format_version"]
    if version >= 4:
        return metadata
    columns = metadata.get("columns") or [
        {"name": name, "input": to, "kind": KINDS_IN_FORMAT_1[to]}
        for to, names in metadata["inputs"].items()
        for name in names
    ]
    n_values = len(metadata["classes"] or metadata["quantile_levels"] or [metadata["label"]])
    return {
        **metadata,
        "columns": columns if version == 3 else list(map(_column, columns)),
        "named_outputs": list(map(asdict, named_outputs(n_values, len(columns))[: N_NAMED_OUTPUTS[version]])),
    }


def _column(column: dict[str, Any]) -> dict[str, Any]:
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


def description_in_package(files: dict[str, bytes]) -> dict[str, Any]:
    """Of an npm package that has no ``metadata.json``. The first line of its model assigns the description."""
    return json.loads(files["model.js"].partition(b"\n")[0].partition(b" = ")[2].rstrip(b";"))


def c_reads_text(metadata: dict[str, Any]) -> bool:
    return metadata["format_version"] > 2


def c_source(source: str, name: str, metadata: dict[str, Any]) -> str:
    """Append the functions that give named outputs."""
    added = {2: PACKED_C, 3: PACKED_C + TEXT_C}.get(metadata["format_version"], "")
    return source + added.format(name=name, upper=name.upper())


def wheel_model(module: Any) -> Any:
    """What a current wheel has as ``_model``, as far as ``named_outputs``."""
    older = {2: _WheelOfFormat2, 3: _WheelOfFormat3}.get(module.metadata["format_version"])
    return module._model if older is None else older(module)  # noqa: SLF001


@dataclass(frozen=True)
class _WheelOfFormat2:
    module: Any

    def named_outputs(self, rows: Any, names: Sequence[str], n_threads: int, coverage: float) -> list[bytes]:
        return [found.tobytes() for found in outputs_from_frames(self.module, rows, names)]


@dataclass(frozen=True)
class _WheelOfFormat3:
    module: Any

    def named_outputs(self, rows: Any, names: Sequence[str], n_threads: int, coverage: float) -> list[bytes]:
        model, found = self.module._model, {}  # noqa: SLF001
        if "values" in names or "class" in names:
            found["values"], found["class"] = model.outputs_and_classes(rows, n_threads)
        if "explanation" in names:
            found["explanation"] = model.explained(rows, n_threads)[0]
        return [found[name] for name in names]


def wheel_columns(columns: list[Expected], metadata: dict[str, Any]) -> list[Expected]:
    """The reader of format 2 tells a level that was text from one that was not, so a file's cells need their types."""
    if metadata["format_version"] > 2:
        return columns
    return [
        replace(
            column,
            levels=[_NotText(text) if text in own["non_text_levels"] else text for text in own.get("levels", ())],
            takes_text=False,
            is_flag=own.get("is_flag", False),
        )
        for column, own in zip(columns, metadata["columns"], strict=True)
    ]


@dataclass(frozen=True)
class _NotText:
    text: str

    def __str__(self) -> str:
        return self.text
