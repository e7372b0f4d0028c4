"""AutoGluon's ensemble with our portfolio and without, where the first has only the CPU time that the second took."""

from __future__ import annotations

import tempfile
import time
from functools import partial
from typing import Any

import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad import with_networks
from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.records import Records
from benchmarks.harness.scoring import error_of
from benchmarks.harness.tables import LABEL, MAX_TEST_ROWS, REPORTED_TABLES, Table, split_table

MAX_TRAIN_ROWS = 5000
BEST_QUALITY = {
    "presets": "best_quality",
    "dynamic_stacking": False,
    "ag_args_ensemble": {"fold_fitting_strategy": "sequential_local"},  # these two keep Ray away
}


def fit_ensemble(table: Table, hyperparameters: Any, **settings: Any) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(LABEL, table.problem_type, table.metric, path=folder, verbosity=0)
        started = time.process_time()
        rows = pd.concat([table.train, table.dev]).iloc[:MAX_TRAIN_ROWS]
        predictor.fit(rows, hyperparameters=hyperparameters, num_cpus=1, **settings)
        return {
            "cpu_seconds": time.process_time() - started,
            "error": error_of(predictor, predictor.model_best, table.test.iloc[:MAX_TEST_ROWS]),
            "models": predictor.model_names(),
        }


def summarize(results: pd.DataFrame) -> None:
    errors, seconds = (
        results.pivot(index="table", columns="ensemble", values=name) for name in ("error", "cpu_seconds")
    )
    ratios = (errors["with networks"] / errors["stock"]).dropna()
    times = seconds["with networks"] / seconds["stock"]
    show("Test RMSE or log loss", errors.assign(ratio=ratios, seconds=seconds["stock"], time_ratio=times))
    print(f"Median ratio {ratios.median():.3f}. More than 1% worse on {(ratios > 1.01).sum()} of {len(ratios)} tables.")


def main() -> None:
    parser = benchmark_parser(__doc__, REPORTED_TABLES)
    parser.add_argument("--best-quality", type=float, metavar="SECONDS", help="use that preset, with this time limit")
    arguments = parser.parse_args()
    limit = arguments.best_quality
    records = Records("ensembles", arguments)
    name, settings = ("default", {}) if limit is None else ("zeroshot", {**BEST_QUALITY, "time_limit": limit})
    warm_up = split_table(arguments.data, "blood")  # so that no timed fit pays for an import
    fit_ensemble(warm_up, with_networks("default"))
    for table in (split_table(arguments.data, name) for name in arguments.tables):
        measure = partial(records.measure, table=table.name, best_quality_seconds=limit)
        stock = measure(partial(fit_ensemble, table, name, **settings), ensemble="stock")
        ours = partial(fit_ensemble, table, with_networks(name), **{"time_limit": stock["cpu_seconds"], **settings})
        measure(ours, ensemble="with networks")
    summarize(records.frame())


if __name__ == "__main__":
    main()
