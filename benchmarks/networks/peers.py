"""Our networks beside TabM and RealMLP, through AutoGluon's own wrappers: each to its end, and each at equal time."""

from __future__ import annotations

import tempfile
import time
from functools import partial
from typing import Any

import pandas as pd
from autogluon.tabular import TabularPredictor

from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.records import Records
from benchmarks.harness.scoring import error_of
from benchmarks.harness.tables import LABEL, MAX_TEST_ROWS, REPORTED_TABLES, Table, split_table

OURS = ("MLPPLUS", "PNN", "AUTOINT")
PEERS = ("REALMLP", "TABM")
MAX_TRAIN_ROWS = 2000
VALIDATION_SHARE = 0.25


def fit_alone(table: Table, key: str, params: dict[str, Any]) -> dict[str, Any]:
    validation = table.dev.iloc[: int(MAX_TRAIN_ROWS * VALIDATION_SHARE)]
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(LABEL, table.problem_type, table.metric, path=folder, verbosity=0)
        started = time.process_time()
        predictor.fit(
            table.train,
            validation,
            hyperparameters={key: params},
            fit_weighted_ensemble=False,
            calibrate=False,
            num_cpus=1,
            raise_on_no_models_fitted=False,
        )
        seconds = time.process_time() - started
        names = predictor.model_names()
        error = error_of(predictor, names[0], table.test.iloc[:MAX_TEST_ROWS]) if names else float("inf")
    return {"error": error, "cpu_seconds": seconds}


def summarize(results: pd.DataFrame, ours: str) -> None:
    errors, seconds = (results.pivot(index="table", columns="model", values=name) for name in ("error", "cpu_seconds"))
    show("Test RMSE or log loss", errors)
    show("CPU seconds", seconds)
    for models in ([ours, *PEERS], [ours, *(f"{peer}, equal time" for peer in PEERS)]):
        if set(models) <= set(errors):
            compared = errors[models].dropna()
            figures = {
                "mean rank": compared.rank(axis=1).mean(),
                "median error over ours": compared.div(compared[ours], axis=0).median(),
                "median time over ours": seconds[models].div(seconds[ours], axis=0).median(),
                "total seconds": seconds.loc[compared.index, models].sum(),
            }
            show(f"On {len(compared)} tables", pd.DataFrame(figures))


def main() -> None:
    parser = benchmark_parser(__doc__, REPORTED_TABLES)
    parser.add_argument("--models", nargs="*", default=[*OURS, *PEERS], choices=[*OURS, *PEERS])
    parser.add_argument("--ours", default="MLPPLUS", choices=OURS, help="the network whose time the peers are given")
    arguments = parser.parse_args()
    records = Records("network_peers", arguments)
    models = list(dict.fromkeys([arguments.ours, *arguments.models]))
    for key in models:  # so that no timed fit pays for an import
        fit_alone(split_table(arguments.data, "yacht"), key, {"ag.max_time_limit": 3})
    for name in arguments.tables:
        table = split_table(arguments.data, name, max_train_rows=MAX_TRAIN_ROWS)
        found = {key: records.measure(partial(fit_alone, table, key, {}), table=name, model=key) for key in models}
        for key in (key for key in PEERS if key in found):
            limited = partial(fit_alone, table, key, {"ag.max_time_limit": found[arguments.ours]["cpu_seconds"]})
            records.measure(limited, table=name, model=f"{key}, equal time", time_of=arguments.ours)
    summarize(records.frame(), arguments.ours)


if __name__ == "__main__":
    main()
