"""The exported student beside the predictor and its own library, and what a latency budget costs. One thread."""

from __future__ import annotations

import logging
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from threadpoolctl import threadpool_limits

from autogluon_fastdad import distill_report, export_onnx, load_onnx, plot_distillation
from autogluon_fastdad.distill import pipeline
from autogluon_fastdad.export.verify import TOLERANCE, disagreements, with_gaps_and_unseen_levels
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.nets.estimator import raw_outputs
from autogluon_fastdad.students.trees import TreeStudent
from benchmarks.distillation import run_method
from benchmarks.machine import cpu_seconds
from benchmarks.results import Results, benchmark_parser, show
from benchmarks.scoring import error_of
from benchmarks.tables import LABEL, Table, split_table
from benchmarks.teachers import AUTOGLUONS_OWN, cached_teacher, distilled_folder, working_copy

TABLES = ("adult", "vehicle", "protein", "melbourne_housing", "bike_sharing")
BATCH_ROWS = 10_000
BUDGET_SHARES = (1 / 2, 1 / 4, 1 / 10)


def median_seconds(predict: Callable[[Any], object], inputs: list[Any]) -> float:
    timings = []
    for rows in inputs:
        started = time.perf_counter()
        predict(rows)
        timings.append(time.perf_counter() - started)
    return statistics.median(timings)


def library_call(predictor: TabularPredictor, student: str, batch: pd.DataFrame) -> Callable[[], object]:
    """The student's own library, on input that is already encoded."""
    model = predictor._trainer.load_model(student)
    features = model.preprocess(predictor.transform_features(batch))
    if isinstance(model, TreeStudent):
        return partial(model._predict_matrix, model.tree_input.transform(features))
    return partial(raw_outputs, model.model.network, model.model.encode(features))


def batch_of(table: Table) -> pd.DataFrame:
    return table.test.drop(columns=LABEL).sample(BATCH_ROWS, replace=True, random_state=0, ignore_index=True)


def run_export(table: Table, folder: Path, student: str) -> dict[str, Any]:
    with working_copy(folder) as predictor, tempfile.TemporaryDirectory() as scratch:
        predictor.persist("all", max_memory=None)
        path = export_onnx(predictor, Path(scratch, "model.onnx"), model=student)
        exported, test, batch = load_onnx(path), table.test.drop(columns=LABEL), batch_of(table)
        varied = with_gaps_and_unseen_levels(test, Host(predictor).raw_columns())
        differences = np.concatenate([disagreements(exported, predictor, student, rows) for rows in (test, varied)])
        frames = [test.iloc[[row]] for row in range(25)]
        one_row = median_seconds(exported.predict, batch.iloc[:1000].to_dict("records"))
        return {
            "agreeing_share": float((differences <= TOLERANCE).mean()),
            "largest_difference": float(differences.max()),
            "one_row_us": one_row * 1e6,
            "times_faster_than_predict": median_seconds(partial(predictor.predict, model=student), frames) / one_row,
            "times_faster_than_teacher": median_seconds(predictor.predict, frames) / one_row,
            "batch_ms": 1e3 * cpu_seconds(partial(exported.predict, batch), repeats=3),
            "library_batch_ms": 1e3 * cpu_seconds(library_call(predictor, student, batch), repeats=3),
            "megabytes": path.stat().st_size / 1e6,
        }


def labelling_once() -> AbstractContextManager[object]:
    """One seed gives the same labelled rows under every budget, so make them once for a table."""
    datasets: list[Any] = []
    prepare = pipeline.make_dataset

    def remembered(*arguments: Any, **keywords: Any) -> Any:
        if not datasets:
            datasets.append(prepare(*arguments, **keywords))
        return datasets[0]

    return mock.patch.object(pipeline, "make_dataset", remembered)


def run_budget(table: Table, folder: Path, student: str, share: float) -> dict[str, Any]:
    with working_copy(folder) as predictor:
        batch = batch_of(table)

        def latency(model: str) -> float:
            predictor.persist([model])
            return cpu_seconds(partial(predictor.predict, batch, model=model), repeats=3) / BATCH_ROWS

        default = latency(student)
        try:
            sized = predictor.distill(augmentation="gibbs", infer_limit=share * default, num_cpus=1)[0]
        except ValueError as refusal:
            return {"default_us": default * 1e6, "refused": str(refusal)}
        return {
            "default_us": default * 1e6,
            "selected": sized,
            "latency_share": latency(sized) / default,
            "error_ratio": error_of(predictor, sized, table.test) / error_of(predictor, student, table.test),
        }


def main() -> None:
    parser = benchmark_parser(__doc__, TABLES)
    parser.add_argument("--budgets", action="store_true", help="also distill under each latency budget")
    parser.add_argument("--plot", type=Path, help="where to draw the first table's report")
    arguments = parser.parse_args()
    logging.getLogger("autogluon").setLevel(logging.ERROR)
    distilled, exports, budgets = (Results(arguments.cache, name) for name in ("distilled", "exports", "budgets"))
    with threadpool_limits(1):
        for name in arguments.tables:
            table = split_table(arguments.data, name)
            teacher = cached_teacher(table, arguments.cache, AUTOGLUONS_OWN)
            key = {"table": name, "seed": 0, "method": "default"}
            distilled.measure(partial(run_method, table, teacher, "default", keeps_students=True), **key)
            [record] = distilled.find(**key)
            folder, selected = distilled_folder(teacher), next(iter(record["students"]))
            for student in record["students"]:
                work = partial(run_export, table, folder, student)
                exports.measure(work, table=name, student=student, is_first=student == selected)
            with labelling_once():
                for share in BUDGET_SHARES if arguments.budgets else ():
                    budgets.measure(partial(run_budget, table, folder, selected, share), table=name, share=share)
            if arguments.plot and name == arguments.tables[0]:
                with working_copy(folder) as predictor:
                    plot_distillation(distill_report(predictor, table.test), path=arguments.plot)
    frame = exports.frame()
    show("Every default student", frame)
    show("Medians of the first students", frame[frame["is_first"]].median(numeric_only=True).to_frame())
    show("Under a latency budget", budgets.frame())


if __name__ == "__main__":
    main()
