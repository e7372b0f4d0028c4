"""How near the stated scores come to test scores, and whether the right student comes first. One core."""

from __future__ import annotations

import time
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from autogluon.tabular import TabularPredictor
from threadpoolctl import threadpool_limits

from autogluon_fastdad import distill_report
from autogluon_fastdad.distill import pipeline  # noqa: F401  # so that no call's time includes the imports
from autogluon_fastdad.evaluation.comparison import BEATS, BEHIND, MATCHES, NO_BETTER, TOO_FEW_ROWS
from autogluon_fastdad.recipe import default_recipe
from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.records import Records
from benchmarks.harness.scoring import error_of
from benchmarks.harness.setups import SETUPS, Setup
from benchmarks.harness.tables import TUNING_TABLES
from benchmarks.harness.teachers import working_copy

CALL = ["table", "teacher"]


def error_by_own_metric(predictor: TabularPredictor, model: str, rows: pd.DataFrame) -> float:
    metric = predictor.eval_metric
    if metric.optimum == 0:
        return error_of(predictor, model, rows)
    return float(metric.optimum - predictor.evaluate(rows, model=model, auxiliary_metrics=False)[metric.name])


def measure(setup: Setup, data: Path, cache: Path) -> dict[str, Any]:
    table = setup.rows(data)
    folder, teacher = setup.fitted(table, cache)
    with working_copy(folder) as predictor:
        started = time.perf_counter()
        returned = predictor.distill(augment_method="gibbs", teacher=teacher, num_cpus=1)
        seconds = time.perf_counter() - started
        report = distill_report(predictor).set_index("model")
        models = report[["role", "score_val", "score_low", "score_high", "verdict"]].to_dict("index")
        for name, found in models.items():
            found["test_error"] = error_by_own_metric(predictor, name, table.test)
            if table.name in TUNING_TABLES:
                found["dev_error"] = error_by_own_metric(predictor, name, table.dev)
        return {"first": returned[0], "models": models, "seconds": seconds, "optimum": predictor.eval_metric.optimum}


def first_models(records: list[dict[str, Any]], error: str) -> pd.DataFrame:
    """A row for each call. Gaps are shares of the teacher's error, and below 0 the student is the better."""
    rows = []
    for record in records:
        models = pd.DataFrame(record["models"]).T
        if error not in models:
            continue
        stated = record["optimum"] - models[["score_val", "score_low", "score_high"]].astype(float)
        errors, first, roles = models[error].astype(float), record["first"], models["role"]
        [teacher] = models.index[roles == "teacher"]
        rows.append(
            {
                **{name: record["key"][name] for name in CALL},
                "first": first,
                "seconds": record["seconds"],
                "error": errors[first],
                "stated": stated.at[first, "score_val"],
                "is_covered": stated.at[first, "score_high"] <= errors[first] <= stated.at[first, "score_low"],
                "width": (stated.at[first, "score_low"] - stated.at[first, "score_high"]) / errors[first],
                "gap": errors[first] / errors[teacher] - 1,
                "stated_gap": stated.at[first, "score_val"] / stated.at[teacher, "score_val"] - 1,
                "over_best": errors[first] / errors[roles != "teacher"].min() - 1,
                "over_plain": errors[first] / errors[roles == "undistilled"].min() - 1,
                "verdict": models.at[first, "verdict"],
            }
        )
    frame = pd.DataFrame(rows).set_index(CALL)
    return frame.assign(gap_off=(frame["stated_gap"] - frame["gap"]).abs(), is_contradicted=_is_contradicted(frame))


def _is_contradicted(frame: pd.DataFrame) -> pd.Series:
    said, gap, over_plain = frame["verdict"], frame["gap"], frame["over_plain"]
    return (
        (said.eq(BEATS) & (gap >= 0))
        | (said.eq(MATCHES) & (gap > default_recipe().match_tolerance))
        | (said.eq(BEHIND) & ((gap <= 0) | (over_plain >= 0)))
        | (said.eq(NO_BETTER) & (over_plain < -default_recipe().plain_worst_case))
    )


def summary(calls: pd.DataFrame) -> dict[str, float]:
    return {
        "calls": len(calls),
        "median error against the teacher": calls["gap"].median(),
        "covered by the interval": calls["is_covered"].mean(),
        "median width of the interval": calls["width"].median(),
        "median distance of the stated error": (calls["stated"] / calls["error"] - 1).abs().median(),
        "median distance of the stated gap": calls["gap_off"].median(),
        "mean error over the call's best": calls["over_best"].mean(),
        "most error over the plain model": calls["over_plain"].max(),
        "verdicts that say something": (calls["verdict"].notna() & calls["verdict"].ne(TOO_FEW_ROWS)).sum(),
        "verdicts that are contradicted": calls["is_contradicted"].sum(),
        "median seconds": calls["seconds"].median(),
    }


def main() -> None:
    kinds = list(dict.fromkeys(setup.teacher for setup in SETUPS))
    parser = benchmark_parser(__doc__, list(dict.fromkeys(setup.table for setup in SETUPS)))
    parser.add_argument("--rows", choices=["test", "dev"], default="test", help="dev is for choosing defaults")
    parser.add_argument("--teachers", nargs="*", default=kinds, choices=kinds)
    arguments = parser.parse_args()
    records = Records("trust", arguments)
    found = []
    with threadpool_limits(1):
        for setup in SETUPS:
            if setup.table in arguments.tables and setup.teacher in arguments.teachers:
                run = partial(measure, setup, arguments.data, arguments.cache)
                found.append(records.measure(run, table=setup.table, teacher=setup.teacher))
    calls = first_models(found, f"{arguments.rows}_error")
    show("The first model of each call", calls)
    by_kind = {kind: summary(some) for kind, some in calls.groupby("teacher", sort=False)}
    show("Summary", pd.DataFrame({**by_kind, "all": summary(calls)}))


if __name__ == "__main__":
    main()
