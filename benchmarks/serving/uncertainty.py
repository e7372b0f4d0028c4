"""A wheel's ``predict_interval`` beside a quantile LightGBM, and its ``unusual``, on real tables. Give it one core."""

from __future__ import annotations

import tempfile
import warnings
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from autogluon_fastdad import DistilledRegressor, export_wheel
from autogluon_fastdad.export.wheel.loading import imported
from benchmarks.harness.command import benchmark_parser
from benchmarks.harness.records import Records
from benchmarks.harness.tables import LABEL, MAX_TEST_ROWS, read_table

TABLES = ("concrete", "wine", "kin8nm", "protein", "bike_sharing", "melbourne_housing", "house_16h", "elevators")
MOST_TRAIN_ROWS = 5000
COVERAGE = 0.9
WRONG_UNIT = 100


def quantile_width(train: pd.DataFrame, test: pd.DataFrame, covered: float) -> float:
    """Its two bounds are moved apart, or together, until they cover the same share of these very test rows."""
    rows = pd.concat([train, test]).drop(columns=LABEL)
    for name, dates in rows.select_dtypes("datetime").items():
        parts = {f"{name}_{part}": getattr(dates.dt, part) for part in ("month", "dayofweek", "hour")}
        rows = rows.assign(**parts, **{str(name): (dates - dates.min()).dt.total_seconds()})
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    n_learnt, labels, bounds = 4 * len(train) // 5, train[LABEL].to_numpy(), []
    for level in (0.5 - COVERAGE / 2, 0.5 + COVERAGE / 2):
        params = {"objective": "quantile", "alpha": level, "learning_rate": 0.05, "num_threads": 1, "verbosity": -1}
        learnt = lightgbm.Dataset(rows[:n_learnt], labels[:n_learnt])
        held_out = learnt.create_valid(rows[n_learnt : len(train)], labels[n_learnt:])
        booster = lightgbm.train(
            params, learnt, 2000, [held_out], callbacks=[lightgbm.early_stopping(100, verbose=False)]
        )
        bounds.append(np.asarray(booster.predict(rows[len(train) :])))
    misses = np.maximum(bounds[0] - test[LABEL], test[LABEL] - bounds[1])
    return float(np.median((bounds[1] - bounds[0] + 2 * np.quantile(misses, covered)).clip(min=0)))


def of_intervals(module: Any, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, Any]:
    low, high = module.predict_interval(test, COVERAGE)
    is_covered = test[LABEL].between(low, high).to_numpy()
    thirds = np.array_split(is_covered[np.argsort(module.predict(test).to_numpy(), kind="stable")], 3)
    return {
        "covered": float(is_covered.mean()),
        "thirds": [float(third.mean()) for third in thirds],
        "width": float((high - low).median()),
        "quantile_width": quantile_width(train, test, is_covered.mean()),
    }


def of_unusual(module: Any, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, Any]:
    """A value counts as outside the range if it lies beyond every value of training."""
    numbers = [column["name"] for column in module.metadata["columns"] if column["kind"] == "number"]
    n_outside = n_named = 0
    for name in numbers:
        wrong = test.assign(**{name: WRONG_UNIT * test[name].astype(float)})
        wrong = wrong[(wrong[name] < train[name].min()) | (wrong[name] > train[name].max())]
        n_outside, n_named = n_outside + len(wrong), n_named + sum(name in found for found in module.unusual(wrong))
    ordinary = np.mean([not set(numbers).isdisjoint(found) for found in module.unusual(test)])
    return {"ordinary_share": float(ordinary), "named_share": n_named / n_outside}


def measure(rows: pd.DataFrame, seed: int, time_limit: float) -> dict[str, Any]:
    rows, n_train = rows.sample(frac=1, random_state=seed), min(len(rows) // 2, MOST_TRAIN_ROWS)
    train, test = rows[:n_train], rows[n_train : n_train + MAX_TEST_ROWS]
    model = DistilledRegressor(time_limit=time_limit, random_state=seed).fit(train.drop(columns=LABEL), train[LABEL])
    with (
        tempfile.TemporaryDirectory() as folder,
        imported(export_wheel(model, folder)) as module,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        return {"n_test_rows": len(test), **of_intervals(module, train, test), **of_unusual(module, train, test)}


def main() -> None:
    parser = benchmark_parser(__doc__, TABLES)
    parser.add_argument("--seeds", type=int, nargs="*", default=[0])
    parser.add_argument("--time-limit", type=float, default=15)
    arguments = parser.parse_args()
    records = Records("uncertainty", arguments)
    with threadpool_limits(1):
        for seed in arguments.seeds:
            for name in arguments.tables:
                run = partial(measure, read_table(arguments.data, name)[0], seed, arguments.time_limit)
                records.measure(run, table=name, time_limit=arguments.time_limit, seed=seed)


if __name__ == "__main__":
    main()
