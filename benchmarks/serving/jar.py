"""A jar beside its predictor and its C export. It needs a JDK."""

from __future__ import annotations

import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad import export_c, export_jar
from autogluon_fastdad.export.c.compiler import compile_c, required_compiler
from autogluon_fastdad.export.jar.jdk import required_jdk
from autogluon_fastdad.export.opening import opened_export
from autogluon_fastdad.export.texts import as_rows, row_texts
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.rows.tables import Table
from benchmarks.harness.command import benchmark_parser
from benchmarks.harness.records import Records
from benchmarks.harness.tables import LABEL, split_table

TABLES = ("adult", "credit-g", "vehicle", "protein", "bike_sharing", "melbourne_housing")
N_TREES, DEPTH = 200, 5
STUDENTS = {
    "LightGBM_DSTL": {"GBM": {"num_boost_round": N_TREES, "num_leaves": 2**DEPTH, "early_stopping_round": 0}},
    "MLPPlus_DSTL": {"MLPPLUS": {"d_layers": [128, 128, 64], "max_epochs": 3}},
}
TIMERS = Path(__file__).parent / "timers"
N_TIMED_ROWS = 500
STRESSED = ("protein", "MLPPlus_DSTL")
N_STRESS_CALLS = 10_000_000
STEADY_HEAP = ("-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch")
"""The heap then never grows, so any growth of the process is a leak of native memory."""


def write_rows(source: Source, rows: pd.DataFrame, path: Path) -> None:
    columns = source.spec.columns
    cells = as_rows(row_texts(Table(rows[:N_TIMED_ROWS], columns), columns), len(columns))
    lines = [[column.name for column in columns], [column.input for column in columns]]
    lines += [[(cell or "").replace("True", "1").replace("False", "0") for cell in row] for row in cells]
    path.write_text("".join("\t".join(line) + "\n" for line in lines), encoding="utf-8")


def figures_in(printed: bytes) -> dict[str, float]:
    return {name: float(value) for name, value in map(str.split, printed.decode().splitlines())}


def measure(data: Path, name: str, student: str) -> dict[str, Any]:
    table, jdk = split_table(data, name, max_train_rows=3000), required_jdk("This benchmark")
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch), table.test[:2000].drop(columns=LABEL)
        predictor = TabularPredictor(LABEL, table.problem_type, path=str(folder / "predictor"), verbosity=0)
        predictor.fit(table.train, hyperparameters={"GBM": {"num_boost_round": 30}}, num_cpus=1)
        predictor.distill(augmentation="cutmix", hyperparameters=STUDENTS[student], augment_args={"size_factor": 1})
        source, jar = Source.read(Host(predictor), student, None), export_jar(predictor, folder, student)
        with opened_export(jar) as opened:
            difference = source.differences(opened.answer(rows)[0], source.expected(rows))
        write_rows(source, rows, timed := folder / "rows.tsv")
        export_c(predictor, folder / "c", student)
        arguments = ["-O2", "-I.", str(TIMERS / "timer.c"), "student.c", "-o", "timer", "-lm"]
        compile_c(required_compiler("This benchmark"), arguments, folder / "c")
        found = figures_in(subprocess.run([folder / "c" / "timer", timed], capture_output=True, check=True).stdout)
        n_calls = N_STRESS_CALLS if (name, student) == STRESSED else 0
        found |= figures_in(
            jdk.run("java", *STEADY_HEAP, "-cp", jar, TIMERS / "Timer.java", timed, str(n_calls)).stdout
        )
        return {
            **found,
            "n_calls": n_calls,
            "largest_difference": float(np.max(difference)),
            "bytes": jar.stat().st_size,
        }


def main() -> None:
    parser = benchmark_parser(__doc__, TABLES)
    arguments = parser.parse_args()
    records = Records("jar", arguments)
    for name in arguments.tables:
        for student in STUDENTS:
            records.measure(partial(measure, arguments.data, name, student), table=name, student=student)


if __name__ == "__main__":
    main()
