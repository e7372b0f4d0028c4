"""Does ``distill`` keep to its time limit on a whole table, and in how much memory?"""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.machine import in_fresh_process, peak_gigabytes
from benchmarks.results import Results, benchmark_parser, show
from benchmarks.scoring import error_of
from benchmarks.tables import Table, split_table
from benchmarks.teachers import cached_teacher, working_copy


def run(table: Table, folder: Path, time_limit: float) -> dict[str, Any]:
    with working_copy(folder) as predictor:
        started = time.perf_counter()
        students = predictor.distill(augment_method="gibbs", time_limit=time_limit, num_cpus=1)
        seconds, peak = time.perf_counter() - started, peak_gigabytes()
        return {
            "rows": len(table.train),
            "synthetic_rows": predictor._trainer.load_model(students[0]).distillation["n_synthetic_rows"],
            "seconds": seconds,
            "peak_gigabytes": peak,
            "students": len(students),
            "teacher_error": error_of(predictor, predictor.model_best, table.test),
            "student_error": error_of(predictor, students[0], table.test),
        }


def main() -> None:
    parser = benchmark_parser(__doc__, ["adult"])
    parser.add_argument("--time-limit", type=float, default=120)
    arguments = parser.parse_args()
    results = Results(arguments.cache, "time_limit")
    for name in arguments.tables:
        table = split_table(arguments.data, name, max_train_rows=10**9)
        table = replace(table, train=pd.concat([table.train, table.dev]))
        work = partial(in_fresh_process, run, table, cached_teacher(table, arguments.cache), arguments.time_limit)
        results.measure(work, table=name, time_limit=arguments.time_limit)
    show("One call each, on one core", results.frame())


if __name__ == "__main__":
    main()
