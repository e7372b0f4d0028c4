"""How often the audit fails a shipped file: on rows like training's, on a doubled error, and as a worse successor."""

from __future__ import annotations

import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from threadpoolctl import threadpool_limits

from autogluon_fastdad import audit, export_onnx
from benchmarks.results import Results, benchmark_parser, show
from benchmarks.setups import SETUPS, Setup
from benchmarks.tables import LABEL
from benchmarks.teachers import TEACHERS, least_work, working_copy

N_AUDITED_ROWS = 2000
BAGGED = ("shrutime", "spambase", "protein", "bank_marketing", "jungle-chess")
AUDITED = (
    *(setup for setup in SETUPS if setup.teacher not in (*TEACHERS, "time blocks") and setup.table != "pendigits"),
    *(Setup(table, "bag") for table in BAGGED),
)
WEAK_STUDENT = {"GBM": {"num_boost_round": 3, "num_leaves": 3, "learning_rate": 0.3}}


def error_of(predictor: TabularPredictor, model: str, rows: pd.DataFrame) -> float:
    score = predictor.evaluate(rows, model=model, auxiliary_metrics=False)[predictor.eval_metric.name]
    return predictor.eval_metric.convert_score_to_error(score)


def with_doubled_error(predictor: TabularPredictor, model: str, rows: pd.DataFrame) -> pd.DataFrame | None:
    """Values get noise, and ever more classes are swapped between rows. A metric with a ceiling may never get there."""
    others, draws = rows[LABEL].sample(frac=1, random_state=0).to_numpy(), np.linspace(0, 1, len(rows))
    wanted = 2 * error_of(predictor, model, rows)
    if predictor.problem_type == "regression":
        return rows.assign(**{LABEL: rows[LABEL] + np.random.default_rng(0).normal(0, wanted * 0.75**0.5, len(rows))})
    for share in np.geomspace(0.002, 1, 60):
        if (
            error_of(predictor, model, later := rows.assign(**{LABEL: rows[LABEL].mask(draws <= share, others)}))
            >= wanted
        ):
            return later
    return None


def measure(setup: Setup, data: Path, cache: Path) -> dict[str, Any]:
    table = setup.rows(data)
    rows = table.test.sample(min(len(table.test), N_AUDITED_ROWS), random_state=0)
    with working_copy(setup.fitted(table, cache)[0]) as predictor, tempfile.TemporaryDirectory() as scratch:
        with least_work():
            student = predictor.distill(augment_method="gibbs", num_cpus=1)[0]
            [weak] = predictor.distill(augmentation="none", hyperparameters=WEAK_STUDENT, extend_teacher=False)
        predictor.persist([student], max_memory=None)
        shipped, later = (
            export_onnx(predictor, Path(scratch, "a.onnx"), student),
            with_doubled_error(predictor, student, rows),
        )
        successor = audit(predictor, rows, weak, against=shipped)
        return {
            "failures": audit(predictor, rows, shipped).failures,
            "fails_without_labels": not audit(predictor, rows.drop(columns=LABEL), shipped).passed,
            "doubled_fails": None if later is None else not audit(predictor, later, shipped).passed,
            "successor_excess": error_of(predictor, weak, rows) / error_of(predictor, student, rows) - 1,
            "successor_fails": any("predecessor" in failure for failure in successor.failures),
        }


def main() -> None:
    arguments = benchmark_parser(__doc__, sorted({setup.table for setup in AUDITED})).parse_args()
    warnings.filterwarnings("ignore", "Column")
    results = Results(arguments.cache, "gate")
    with threadpool_limits(1):
        for setup in (setup for setup in AUDITED if setup.table in arguments.tables):
            run = partial(measure, setup, arguments.data, arguments.cache)
            results.measure(run, table=setup.table, teacher=setup.teacher, metric=setup.metric)
    frame = results.frame()
    show("Every audit", frame.assign(failures=frame["failures"].map(len)))


if __name__ == "__main__":
    main()
