"""The share of real rows that get the student's answer from a wheel, in each usual form. It needs duckdb."""

from __future__ import annotations

import csv
import io
import json
import tempfile
import warnings
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad import export_wheel
from autogluon_fastdad.export.verify import TOLERANCE, disagreements
from autogluon_fastdad.export.wheel.loading import imported
from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.records import Records
from benchmarks.harness.tables import LABEL, read_table

TABLES = ("titanic", "melbourne_housing", "bike_sharing", "blastchar", "adult", "amazon")
N_ROWS = 4000


def from_duckdb(rows: pd.DataFrame) -> list[dict[str, Any]]:
    import duckdb

    found = duckdb.from_df(rows)
    return [dict(zip(found.columns, row, strict=True)) for row in found.fetchall()]


def with_decimals(rows: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {name: Decimal(str(cell)) if type(cell) in (int, float) else cell for name, cell in row.items()}
        for row in rows.to_dict("records")
    ]


FORMS: dict[str, Callable[[pd.DataFrame], list[dict[str, Any]]]] = {
    "csv.DictReader": lambda rows: list(csv.DictReader(io.StringIO(rows.to_csv(index=False)))),
    "JSON": lambda rows: json.loads(rows.to_json(orient="records", date_format="iso", double_precision=15)),
    "DuckDB": from_duckdb,
    "Decimal": with_decimals,
}


def measure(data: Path, name: str) -> dict[str, Any]:
    """The student is a network, since any change in any feature moves its answer."""
    table, problem_type = read_table(data, name)
    table = table.sample(min(N_ROWS, len(table)), random_state=0)
    train, rows = table.iloc[: len(table) // 2], table.drop(columns=LABEL)
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(LABEL, problem_type=problem_type, path=folder, verbosity=0)
        predictor.fit(train, hyperparameters={"GBM": {"num_boost_round": 20}}, num_cpus=1)
        network = {"MLPPLUS": {"max_epochs": 3}}
        [student] = predictor.distill(augmentation="none", hyperparameters=network, extend_teacher=False, num_cpus=1)
        predict = predictor.predict_proba if predictor.can_predict_proba else predictor.predict
        expected = predict(rows, model=student).to_numpy().reshape(len(rows), -1)
        with imported(export_wheel(predictor, Path(folder, "dist"))) as wheel:
            answer = wheel.predict_proba if predictor.can_predict_proba else wheel.predict
            found = {"frame": answer(rows)} | {
                form: pd.DataFrame([answer(row) for row in convert(rows)]) for form, convert in FORMS.items()
            }
            n_rare = sum(len(column.get("rare_levels", ())) for column in wheel.metadata["columns"])
    shares = {form: np.mean(disagreements(predictor, one, expected) <= TOLERANCE) for form, one in found.items()}
    return {"rows": len(rows), "hidden levels": n_rare, **shares}


def main() -> None:
    arguments = benchmark_parser(__doc__, TABLES).parse_args()
    warnings.filterwarnings("ignore", "Column")
    records = Records("raw_values", arguments)
    for name in arguments.tables:
        records.measure(partial(measure, arguments.data, name), table=name)
    show("Share of rows with the student's answer", records.frame())


if __name__ == "__main__":
    main()
