"""How far other targets' answers are from the predictor's, and one row's time in Node beside C.

Each --python is a target and the command that starts its interpreter, such as
"linux-aarch64=qemu-aarch64 -L ROOT ROOT/usr/bin/python3.11".
"""

from __future__ import annotations

import ctypes
import json
import shlex
import subprocess
import tarfile
import tempfile
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from autogluon_fastdad import export_js, export_wheel
from autogluon_fastdad.export.c.compiler import SHARED_LIBRARY, ZIG, compile_c
from autogluon_fastdad.export.c.library import _String
from autogluon_fastdad.export.c.source import c_files
from autogluon_fastdad.export.js.node import OUTPUTS, evaluate
from autogluon_fastdad.export.texts import row_texts
from autogluon_fastdad.export.verify import Source, disagreements
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.rows.tables import Table
from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.machine import cpu_seconds
from benchmarks.harness.records import Records
from benchmarks.serving.students import BOTH_KINDS, TABLES, Served

N_ROWS = 500
IN_PYTHON = """
import json, sys, student
rows = json.load(sys.stdin)
answers = [list(one.values()) for one in student.predict_proba(rows)] if student.classes else student.predict(rows)
json.dump([answers, student.explain(rows[0]).values], sys.stdout)
"""
NODE_MICROSECONDS = """Math.min(...Array.from({ length: 100 }, () => {
    const start = performance.now();
    for (const row of rows) model.predict(row);
    return (1e3 * (performance.now() - start)) / rows.length;
}))"""
IN_C = """#include "student.c"
static student_workspace workspace;
static float outputs[STUDENT_N_OUTPUTS];
void from_text(size_t n, const student_string *cells) {
    student_init(&workspace);
    for (size_t row = 0; row < n; row++) student_predict_text(&workspace, cells + row * STUDENT_N_COLUMNS, outputs);
}
"""


def c_microseconds(source: Source, table: Table, scratch: Path) -> float:
    for name, text in {**c_files(source.spec, "student"), "timed.c": IN_C}.items():
        (scratch / name).write_text(text, encoding="utf-8")
    compile_c(ZIG, [*SHARED_LIBRARY, "-fno-sanitize=undefined", "timed.c", "-o", "timed.so", "-lm"], scratch)
    texts = [None if text is None else text.encode() for text in row_texts(table, source.spec.columns).to_pylist()]
    cells = (_String * len(texts))(*(_String(text, len(text or b"")) for text in texts))
    call = partial(ctypes.CDLL(str(scratch / "timed.so")).from_text, ctypes.c_size_t(table.n_rows), cells)
    return 1e6 * cpu_seconds(call, repeats=100) / table.n_rows


def measure(served: Served, student: str, pythons: dict[str, str]) -> dict[str, Any]:
    predictor, name, rows = served.predictor, served.names[student], served.rows(N_ROWS)
    source = Source.read(Host(predictor), name, None)
    records = json.loads(rows.to_json(orient="records", date_format="iso", double_precision=15))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        with tarfile.open(export_js(predictor, scratch, name)) as archive:
            archive.extractall(scratch, filter="data")
        expression = f"[{OUTPUTS}, model.explain(rows[0]).values, {NODE_MICROSECONDS}]"
        *in_node, node_us = evaluate("node", scratch / "package", expression, records)
        found = {"node_us": node_us, "c_us": c_microseconds(source, Table(rows, source.spec.columns), scratch)}
        answers = {"node": in_node}
        for target, command in pythons.items():
            with zipfile.ZipFile(export_wheel(predictor, scratch, name, target=target)) as wheel:
                wheel.extractall(scratch / target)
            run = [*shlex.split(command), "-W", "ignore", "-c", IN_PYTHON]
            printed = subprocess.check_output(run, input=json.dumps(records), text=True, cwd=scratch / target)
            answers[target] = json.loads(printed)
    reasons = np.array([[values[key] for key in in_node[1]] for _, values in answers.values()])
    found["reasons_spread"] = np.ptp(reasons, axis=0).max() / np.abs(reasons).max()
    expected = source.expected(rows)
    return found | {target: disagreements(predictor, own, expected).max() for target, (own, _) in answers.items()}


def main() -> None:
    parser = benchmark_parser(__doc__, TABLES[:6])
    parser.add_argument("--python", action="append", default=[], metavar="TARGET=COMMAND")
    arguments = parser.parse_args()
    records, pythons = Records("portability", arguments), dict(one.split("=", 1) for one in arguments.python)
    for name in arguments.tables:
        served = Served.cached(name, arguments)
        for student in BOTH_KINDS:
            records.measure(
                partial(measure, served, student, pythons), table=name, student=student, targets=sorted(pythons)
            )
    show("Largest differences, and microseconds for one row", records.frame().eval("ratio = node_us / c_us"))


if __name__ == "__main__":
    main()
