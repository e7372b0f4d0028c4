"""What the search of residuals finds on generated tables, and what that gains. Give it one core."""

from __future__ import annotations

import argparse
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any
from unittest import mock

from autogluon.tabular import TabularPredictor
from threadpoolctl import threadpool_limits

from autogluon_fastdad import recipe
from autogluon_fastdad.distill import pipeline
from benchmarks.distillation.from_tables import with_no_teacher
from benchmarks.harness.planted_tables import HANDED, planted_table
from benchmarks.harness.records import Records, add_record_arguments
from benchmarks.harness.tables import LABEL, Table

N_NUMBERS = 12
STUDENTS = {("ratio", "binary", 5000), ("cross", "regression", 5000), ("days", "regression", 20_000)}
SEARCHES = {
    "nothing": list(product(("binary", "regression"), (1000, 10_000), [N_NUMBERS])),
    "ratio": [("binary", 5000, n_numbers) for n_numbers in (10, 100, 1000)],
}
"""For each kind of table, the problem types, the rows and the numbers on which only the search is run."""


def without_the_answer(table: Table) -> Table:
    return replace(table, train=table.train.drop(columns=HANDED, errors="ignore"))


def students(table: Table, time_limit: float) -> dict[str, Any]:
    """The control has no search. Where a column was planted, a further student has no search but is handed it."""
    found = {"searching": with_no_teacher(without_the_answer(table), table.seed, time_limit)}
    with mock.patch.object(recipe, "DEFAULT", replace(recipe.DEFAULT, most_derived_columns=0, fine_bins=255)):
        found["control"] = with_no_teacher(without_the_answer(table), table.seed, time_limit)
        if HANDED in table.train:
            found["handed"] = with_no_teacher(table, table.seed, time_limit)
    return found


def search_alone(table: Table) -> dict[str, Any]:
    search, found = pipeline.search_residuals, dict[str, Any]()

    def and_stop(*arguments: Any) -> None:
        started, findings = time.process_time(), search(*arguments)
        found.update(cpu_seconds=time.process_time() - started, needs_fine_bins=findings.needs_fine_bins)
        found["derived_columns"] = [column.name for column in findings.derived]
        raise InterruptedError

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(pipeline, "search_residuals", and_stop):
        predictor = TabularPredictor(LABEL, table.problem_type, path=folder, verbosity=0)
        predictor.fit(without_the_answer(table).train, hyperparameters={"DUMMY": {}}, fit_weighted_ensemble=False)
        with suppress(InterruptedError):
            predictor.distill(augment_method="gibbs", num_cpus=1)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("students", "searches"))
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--time-limit", type=float, default=12, help="for students")
    add_record_arguments(parser)
    arguments = parser.parse_args()
    records = Records(f"planted_{arguments.part}", arguments)
    with threadpool_limits(1):
        for seed in arguments.seeds:
            for planted, problem_type, n_rows in sorted(STUDENTS) if arguments.part == "students" else ():
                run = partial(
                    students, planted_table(planted, problem_type, n_rows, N_NUMBERS, seed), arguments.time_limit
                )
                records.measure(run, planted=planted, n_rows=n_rows, time_limit=arguments.time_limit, seed=seed)
            for planted, shapes in SEARCHES.items() if arguments.part == "searches" else ():
                for problem_type, n_rows, n_numbers in shapes:
                    run = partial(search_alone, planted_table(planted, problem_type, n_rows, n_numbers, seed))
                    key = {"planted": planted, "problem_type": problem_type, "n_rows": n_rows, "n_numbers": n_numbers}
                    records.measure(run, **key, seed=seed)


if __name__ == "__main__":
    main()
