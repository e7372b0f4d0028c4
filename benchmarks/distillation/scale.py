"""How ``distill`` grows with rows, columns and classes, and whether it keeps its time limit. One core."""

from __future__ import annotations

import shutil
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.machine import in_fresh_process, peak_gigabytes
from benchmarks.harness.records import Records
from benchmarks.harness.scoring import error_of
from benchmarks.harness.tables import LABEL, read_table
from benchmarks.harness.teachers import working_copy

GENERATED = {
    "8-columns": {"n_rows": 10_000, "n_columns": 8},
    "1m-rows": {"n_rows": 1_000_000},
    "2000-classes": {"n_rows": 40_000, "n_classes": 2000},
    "5000-columns": {"n_rows": 1000, "n_columns": 5000},
}
TIME_LIMITS = {"8-columns": 20, "1m-rows": 90, "5000-columns": 180}
USUAL_TIME_LIMIT = 40
TEST_ROWS = 2000
STREAMED_TABLE = "8-columns"
STREAMED_ROWS = (1_000_000, 10_000_000)
SHORT_STUDENTS = {"GBM": {"num_boost_round": 40}, "MLPPLUS": {"max_epochs": 1}}
"""Equal lengths of training, so that only the rows differ between sizes."""


def generated_table(n_rows: int, n_columns: int = 30, n_classes: int = 2) -> pd.DataFrame:
    """Floats, gaps, counts, mostly-zero amounts, and few or many levels, all driven by eight hidden factors."""
    generator, n_rows = np.random.default_rng(0), n_rows + TEST_ROWS
    factors, columns = generator.normal(size=(n_rows, 8)), {}
    for index in range(n_columns):
        value = factors @ generator.normal(size=8) / 3 + generator.normal(0, 0.3, n_rows)
        kinds = (
            value,
            np.where(generator.random(n_rows) < 0.1, np.nan, value),
            np.rint(5 * np.exp(value)).astype(np.int64),
            np.maximum(value - 1, 0),
            pd.Categorical(np.digitize(value, [-1, -0.3, 0.3, 1])),
            pd.Categorical(np.rint(15 * value).astype(np.int64)),
        )
        columns[f"column {index}"] = kinds[index % len(kinds)]
    if n_classes == 2:
        labels = factors[:, 0] * factors[:, 1] + np.sin(2 * factors[:, 2]) + generator.normal(0, 0.5, n_rows) > 0
    else:
        centres = generator.normal(size=(8, n_classes))
        labels = (factors @ (centres / np.linalg.norm(centres, axis=0))).argmax(axis=1)
    return pd.DataFrame(columns).assign(**{LABEL: labels})


def light_teacher(data: Path, name: str, cache: Path) -> Path:
    """Not bagged, so that one core can fit it to a million rows. Its folder also holds the test rows."""
    folder = cache / "teachers" / f"light-{name}"
    if not (folder / "test.pkl").exists():
        shutil.rmtree(folder, ignore_errors=True)
        rows = generated_table(**GENERATED[name]) if name in GENERATED else read_table(data, name)[0]
        rows, n_classes = rows.sample(frac=1, random_state=0), rows[LABEL].nunique()
        families = {"MLPPLUS": {"max_epochs": int(np.clip(600_000 // len(rows), 1, 10))}}
        if n_classes <= 3:
            families["GBM"] = {"num_boost_round": 100}
        problem_type = "binary" if n_classes == 2 else "multiclass"
        TabularPredictor(LABEL, problem_type=problem_type, eval_metric="log_loss", path=str(folder), verbosity=0).fit(
            rows.iloc[TEST_ROWS:], hyperparameters=families, num_cpus=1
        )
        rows.iloc[:TEST_ROWS].to_pickle(folder / "test.pkl")
    return folder


def run(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    with working_copy(folder) as predictor:
        started = time.perf_counter()
        students = predictor.distill(augment_method="gibbs", num_cpus=1, **settings)
        seconds, peak = time.perf_counter() - started, peak_gigabytes()
        record, test = predictor._trainer.load_model(students[0]).distillation, pd.read_pickle(folder / "test.pkl")
        test = test[test[LABEL].isin(predictor.class_labels)]
        return {
            "synthetic_rows": record["n_synthetic_rows"],
            "seconds": seconds,
            "peak_gigabytes": peak,
            "students": len(students),
            "teacher_error": error_of(predictor, predictor.model_best, test),
            "student_error": error_of(predictor, students[0], test),
            "stages": record["stage_seconds"],
        }


def main() -> None:
    arguments = benchmark_parser(__doc__, list(GENERATED)).parse_args()
    records = Records("scale", arguments)
    for name in arguments.tables:
        folder, limit = light_teacher(arguments.data, name, arguments.cache), TIME_LIMITS.get(name, USUAL_TIME_LIMIT)
        records.measure(partial(in_fresh_process, run, folder, {"time_limit": limit}), table=name, time_limit=limit)
        for key, n_rows in product(SHORT_STUDENTS, STREAMED_ROWS) if name == STREAMED_TABLE else ():
            settings = {
                "hyperparameters": {key: SHORT_STUDENTS[key]},
                "augment_args": {"num_augmented_samples": n_rows},
            }
            records.measure(partial(in_fresh_process, run, folder, settings), table=name, student=key, asked=n_rows)
    show("One call each, in a fresh process", records.frame())


if __name__ == "__main__":
    main()
