"""This checkout beside another, case by case. The two run one after the other on one core, in fresh processes."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness.command import benchmark_parser
from benchmarks.harness.records import PACKAGE, Records
from benchmarks.harness.tables import TABARENA_TUNING_TABLES, tabarena_table
from benchmarks.harness.teachers import cached_light_teacher

CASES = Path(__file__).with_name("cases.py")
STUDENT_EPOCHS = (6, 8, 10, 12, 16)


def run_case(checkout: Path, *arguments: object) -> dict[str, Any]:
    environment = {**os.environ, "PYTHONPATH": str(checkout), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, str(CASES), *map(str, arguments)]
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(printed.splitlines()[-1])


def both(other: Path, case: str, *arguments: object) -> dict[str, Any]:
    """Today's default call gets half the other's time. Today's networks also train for less, and run in int8."""
    commit = subprocess.run(
        ["git", "rev-parse", "--short", "HEAD"], cwd=other, capture_output=True, text=True, check=True
    )
    earlier = {"narrow": ["float32"], "student": [str(STUDENT_EPOCHS[-1])]}
    before = run_case(other, case, *arguments, *earlier.get(case, []))
    further = {
        "narrow": ["float32,int8"],
        "student": [",".join(map(str, STUDENT_EPOCHS))],
        "default_call": [str(before.get("seconds", 0) / 2)],
    }.get(case, [])
    return {
        "against": commit.stdout.strip(),
        "before": before,
        "now": run_case(PACKAGE.parent, case, *arguments, *further),
    }


def main() -> None:
    parser = benchmark_parser(__doc__, TABARENA_TUNING_TABLES)
    parser.add_argument("case", choices=("student", "members", "labelling", "default_call", "narrow", "columns"))
    parser.add_argument("--against", type=Path, required=True, help="the other checkout")
    parser.add_argument("--columns", type=int, nargs="*", default=[10, 30, 100, 1000], help="for columns")
    parser.add_argument("--teacher", type=Path, help="for labelling, a predictor's folder in place of the light bags")
    arguments = parser.parse_args()
    records, compare = Records("speed", arguments), partial(both, arguments.against.resolve(), arguments.case)
    if arguments.case == "columns":
        for n_columns in arguments.columns:
            records.measure(partial(compare, n_columns), case="columns", n_columns=n_columns)
    elif arguments.teacher:
        name = f"{arguments.teacher.parent.name} {arguments.teacher.name}"
        records.measure(partial(compare, "", arguments.teacher, 10_000), case=arguments.case, table=name)
    else:
        for name in arguments.tables:
            given = [arguments.data / f"{name}.parquet"]
            if arguments.case != "narrow":
                given.append(cached_light_teacher(tabarena_table(arguments.data, name), arguments.cache))
            records.measure(partial(compare, *given), case=arguments.case, table=name)


if __name__ == "__main__":
    main()
