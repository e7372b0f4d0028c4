"""How an explanation's time grows with the columns of a generated table."""

from __future__ import annotations

import argparse
import tempfile
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from threadpoolctl import threadpool_limits

from autogluon_fastdad import export_wheel
from autogluon_fastdad.export.wheel.loading import imported
from benchmarks.harness.command import show
from benchmarks.harness.records import Records, add_record_arguments
from benchmarks.serving.speed import microseconds_each

N_ROWS = 2000
N_COLUMNS = (10, 30, 100, 300)
STUDENTS: dict[str, dict[str, Any]] = {
    "GBM": {"num_boost_round": 300, "num_leaves": 31},
    "MLPPLUS": {"d_layers": [256, 256, 128], "max_epochs": 1},
}


def measure(n_columns: int, student: str) -> dict[str, Any]:
    """No two rows share a value, so no step of a walk is saved."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(N_ROWS, n_columns))).add_prefix("x")
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor("y", "regression", path=folder, verbosity=0)
        predictor.fit(rows.assign(y=rows.sum(axis=1)), hyperparameters={"GBM": {"num_boost_round": 1}}, num_cpus=1)
        predictor.distill(augmentation="none", teacher_preds=None, hyperparameters={student: STUDENTS[student]})
        with imported(export_wheel(predictor, folder)) as module:
            records = rows[:50].to_dict("records")
            return {
                f"{name}_us": microseconds_each(getattr(module, name), records, 3) for name in ("explain", "predict")
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_record_arguments(parser)
    records = Records("explanation_growth", parser.parse_args())
    with threadpool_limits(1):
        for n_columns in N_COLUMNS:
            for student in STUDENTS:
                records.measure(partial(measure, n_columns, student), columns=n_columns, student=student)
    show("One row", records.frame().eval("predictions = explain_us / predict_us"))


if __name__ == "__main__":
    main()
