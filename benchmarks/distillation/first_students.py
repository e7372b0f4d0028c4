"""The first student of the default call, on TabArena's tuning tables and on tables whose labels are mostly noise."""

from __future__ import annotations

import os
import shutil
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

from autogluon_fastdad import distill_report
from autogluon_fastdad.distill import pipeline  # noqa: F401  # so that no call's time includes the imports
from autogluon_fastdad.host.predictor import Host
from benchmarks.harness.command import benchmark_parser
from benchmarks.harness.noisy_tables import NOISY_TABLES, TRUE_MEAN, noisy_table
from benchmarks.harness.records import Records
from benchmarks.harness.setups import MANY_CLASSES
from benchmarks.harness.tables import (
    LABEL,
    TABARENA_REPORTED_TABLES,
    TABARENA_TUNING_TABLES,
    Table,
    sampled_table,
    tabarena_table,
)
from benchmarks.harness.teachers import (
    cached_holdout_teacher,
    cached_light_teacher,
    cached_pricing_teacher,
    cached_weak_teacher,
    fit_seconds,
)

FAR_FROM_THE_TEACHER = 0.25
N_SAMPLED_ROWS = 4000
TEACHERS = {"light": cached_light_teacher, "holdout": cached_holdout_teacher, "weak": cached_weak_teacher}


def table_and_teacher(
    name: str, teacher: str, seed: int, data: Path, cache: Path, n_rows: int | None = None
) -> tuple[Table, Path]:
    if name in NOISY_TABLES:
        table = noisy_table(name, seed)
        return table, cached_pricing_teacher(table, cache)
    if name in MANY_CLASSES:
        table = MANY_CLASSES[name].rows(data)
        return table, MANY_CLASSES[name].fitted(table, cache)[0]
    table = (
        tabarena_table(data, name)
        if name in (*TABARENA_TUNING_TABLES, *TABARENA_REPORTED_TABLES)
        else sampled_table(data, name, n_rows or N_SAMPLED_ROWS)
    )
    return table, TEACHERS[teacher](table, cache)


def error_of(predictor: TabularPredictor, model: str, rows: pd.DataFrame) -> float:
    metric = predictor.eval_metric
    return metric.convert_score_to_error(predictor.evaluate(rows, model=model, auxiliary_metrics=False)[metric.name])


def beside_the_teacher(predictor: TabularPredictor, model: str, table: Table) -> dict[str, float]:
    """The gain over a constant is in squared error. It is measured against the true mean where that is known."""
    students, teachers = (predictor.predict(table.test, model=name) for name in (model, predictor.model_best))
    truth = table.test.get(TRUE_MEAN, table.test[LABEL])
    constant, own, theirs = (np.mean((truth - found) ** 2) for found in (table.train[LABEL].mean(), students, teachers))
    return {
        "gain_kept": float((constant - own) / (constant - theirs)),
        "r2": float(r2_score(teachers, students)),
        "total": float(students.sum() / teachers.sum()),
        "share_far": float(((students - teachers).abs() > FAR_FROM_THE_TEACHER * teachers.abs()).mean()),
        "least_answer": float(students.min()),
    }


def measure(table: Table, folder: Path, seed: int, extend_teacher: bool, kept: Path) -> dict[str, Any]:
    """The distilled predictor stays in ``kept``, for the benchmark of the gate."""
    shutil.rmtree(kept, ignore_errors=True)
    predictor = TabularPredictor.load(str(shutil.copytree(folder, kept)), verbosity=0)
    started = time.process_time()
    first = predictor.distill(augment_method="gibbs", extend_teacher=extend_teacher, random_state=seed, num_cpus=1)[0]
    seconds = time.process_time() - started
    report = distill_report(predictor).set_index("model")
    models = report[["role", "score_val", "score_low", "score_high", "verdict"]].to_dict("index")
    for model, found in models.items():
        found["test_error"] = error_of(predictor, model, table.test)
        if table.name in NOISY_TABLES:
            found |= beside_the_teacher(predictor, model, table)
    record = Host(predictor).models.distillation_records()[first]
    call = {"cpu_seconds": seconds, "stage_seconds": record.stage_seconds, "n_synthetic_rows": record.n_synthetic_rows}
    return {
        "first": first,
        **call,
        "teacher_seconds": fit_seconds(folder),
        "optimum": predictor.eval_metric.optimum,
        "models": models,
    }


def kept_folder(cache: Path, records: str, table: str, seed: int) -> Path:
    return cache / records / f"{table}-{seed}"


def main() -> None:
    parser = benchmark_parser(__doc__, [*TABARENA_TUNING_TABLES, *NOISY_TABLES])
    parser.add_argument("--seeds", type=int, nargs="*", default=[0])
    parser.add_argument("--imitate", action="store_true", help="pass extend_teacher=False")
    parser.add_argument("--teacher", choices=TEACHERS, default="light", help="for tables that have none of their own")
    parser.add_argument("--rows", type=int, help="training rows, for a table that has no split of its own")
    parser.add_argument("--name", default="first_students", help="of the file of records")
    arguments = parser.parse_args()
    records, extends = Records(arguments.name, arguments), not arguments.imitate
    with threadpool_limits(1):
        for seed, name in product(arguments.seeds, arguments.tables):
            table, folder = table_and_teacher(
                name, arguments.teacher, seed, arguments.data, arguments.cache, arguments.rows
            )
            kept = kept_folder(arguments.cache, arguments.name, name, seed)
            if arguments.set or arguments.imitate or arguments.teacher != "light":
                kept = kept.with_name(f"scratch-{os.getpid()}")
            run = partial(measure, table, folder, seed, extends, kept)
            size = {"n_rows": arguments.rows} if arguments.rows else {}
            records.measure(run, table=name, teacher=arguments.teacher, seed=seed, extend_teacher=extends, **size)


if __name__ == "__main__":
    main()
