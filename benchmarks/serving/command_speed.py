"""``fastdad predict`` with a wheel, beside ``pandas.read_csv`` alone. Give it one core, as with taskset."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from autogluon_fastdad import export_wheel
from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.records import Records
from benchmarks.serving.students import Served

BLOCK_ROWS = 10_000
N_ROWS = 1_000_000
STUDENTS = ("LightGBM", "MLP+ 128")
# Linux hands a parent's peak memory on through exec, so a small process starts the command.
TIMER = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
seconds, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps({"seconds": seconds, "megabytes": usage.ru_maxrss / 1e3}))
"""


def write_csv(served: Served, path: Path, n_rows: int) -> Path:
    rows = served.rows(min(n_rows, BLOCK_ROWS))
    block = rows.to_csv(index=False, header=False)
    with path.open("w", encoding="utf-8") as file:
        file.write(rows[:0].to_csv(index=False))
        file.writelines([block] * (n_rows // len(rows)))
    return path


def run_command(wheel: Path, rows: Path) -> dict[str, float]:
    command = [Path(sys.executable).with_name("fastdad"), "predict", wheel, rows, "--output", f"{rows}.out.csv"]
    return json.loads(subprocess.check_output([sys.executable, "-c", TIMER, *map(str, command)]))


def measure(served: Served, student: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        wheel = export_wheel(served.predictor, folder, served.names[student])
        one, many = (write_csv(served, Path(folder, f"{n_rows}.csv"), n_rows) for n_rows in (1, N_ROWS))
        found = {
            "start_seconds": min(run_command(wheel, one)["seconds"] for _ in range(3)),
            "seconds": min(run_command(wheel, many)["seconds"] for _ in range(2)),
            "read_csv_seconds": min(timeit.repeat(partial(pd.read_csv, many), number=1, repeat=2)),
        }
        if student == STUDENTS[0]:
            files = (many, write_csv(served, Path(folder, "more.csv"), 10 * N_ROWS))
            few, more = (run_command(wheel, rows)["megabytes"] for rows in files)
            found |= {"megabytes": few, "memory_ratio": more / few}
    return found


def main() -> None:
    arguments = benchmark_parser(__doc__, ("adult", "melbourne_housing", "protein")).parse_args()
    records = Records("command_speed", arguments)
    for name in arguments.tables:
        served = Served.cached(name, arguments)
        for student in STUDENTS:
            records.measure(partial(measure, served, student), table=name, student=student)
    show("A million rows", records.frame().eval("ratio = seconds / read_csv_seconds"))


if __name__ == "__main__":
    main()
