"""A package's files, run under Node."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autogluon_fastdad.columns.intervals import USUAL_COVERAGE
from autogluon_fastdad.export.form.outputs import Output
from autogluon_fastdad.export.texts import as_rows, row_texts
from autogluon_fastdad.rows.tables import Table
from autogluon_fastdad.values.reader import Column

OLDEST_NODE = 18
OUTPUTS = (
    "(model.classes ? model.predictProba(rows) : model.predict(rows))"
    ".map((one) => model.metadata.outputs.map((key) => one[key] ?? one))"
)
EXPRESSIONS = {
    "values": OUTPUTS,
    "class": "model.predict(rows).map((one) => model.classes?.indexOf(one) ?? -1)",
    "explanation": (
        "rows.map((row) => model.explain(row))"
        ".map((one) => [one.base, ...model.columns.map((name) => one.values[name])])"
    ),
    "interval": "rows.map((row) => model.predictInterval(row, coverage))",
    "unusual": "model.unusual(rows).map((found) => model.columns.map((name) => Number(found.includes(name))))",
}
"""Each named output, through the package's public functions."""


def find_node() -> str | None:
    node = shutil.which("node")
    version = node and re.match(r"v(\d+)", subprocess.run([node, "--version"], capture_output=True, text=True).stdout)
    return node if version and int(version[1]) >= OLDEST_NODE else None


def evaluate(node: str, package: Path, expression: str, rows: Any) -> Any:
    """The expression may use ``model`` and ``rows``."""
    script = (
        f"import * as model from {json.dumps((package / 'index.js').resolve().as_uri())};"
        'import { text } from "node:stream/consumers"; const rows = JSON.parse(await text(process.stdin));'
        f"const found = {expression};"
        'const big = (_, value) => (typeof value === "bigint" ? String(value) : value);'
        "process.stdout.write(JSON.stringify(found, big));"
    )
    command = [node, "--input-type=module", "--eval", script]
    result = subprocess.run(command, input=json.dumps(rows), capture_output=True, text=True, encoding="utf-8")
    if result.returncode:
        raise RuntimeError(f"Node could not run the export:\n{result.stderr[-2000:]}")
    return json.loads(result.stdout)


def outputs_in_node(
    node: str,
    package: Path,
    columns: list[Column],
    rows: Any,
    outputs: Sequence[Output],
    coverage: float = USUAL_COVERAGE,
) -> list[np.ndarray]:
    names, texts = [column.name for column in columns], row_texts(Table(rows, columns), columns)
    objects = [dict(zip(names, row, strict=True)) for row in as_rows(texts, len(names))]
    asked = ", ".join(EXPRESSIONS[output.name] for output in outputs)
    found = evaluate(node, package, f"((coverage) => [{asked}])({json.dumps(float(coverage))})", objects)
    return [np.array(cells, one.type).reshape(-1, one.width) for one, cells in zip(outputs, found, strict=True)]
