"""The default call on AutoGluon's own presets, beside what a user could do in its place. One core.

With --dev, the older tables are scored on their dev rows, and their records are kept apart.
The teachers need AutoGluon's fastai and xgboost extras.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd
from autogluon.tabular import TabularPredictor
from threadpoolctl import threadpool_limits

from autogluon_fastdad import export_wheel
from autogluon_fastdad.distill import pipeline  # noqa: F401  # so that no call's time includes the imports
from autogluon_fastdad.export.wheel.loading import imported
from benchmarks.harness.command import benchmark_parser, ranges, show
from benchmarks.harness.machine import cpu_seconds, in_fresh_process, peak_gigabytes
from benchmarks.harness.records import Records
from benchmarks.harness.scoring import error_of
from benchmarks.harness.tables import LABEL, NEW_TABLES, Table, choosing_table, whole_table
from benchmarks.harness.teachers import PRESET_SECONDS, cached_preset, fit_seconds, working_copy
from benchmarks.serving.speed import SINGLE_ROWS, microseconds_each

MAX_DEV_TRAIN_ROWS = 20_000
TIMED_ROWS = 1000
AUTOGLUONS_MOST_ROWS = 100_000


def ours(predictor: TabularPredictor, _: float) -> str:
    return predictor.distill(augment_method="gibbs", num_cpus=1)[0]


def without_teacher(predictor: TabularPredictor, seconds: float) -> str:
    return predictor.distill(augmentation="none", teacher_preds=None, time_limit=seconds, num_cpus=1)[0]


def autogluons_distill(predictor: TabularPredictor, seconds: float) -> str:
    """Its ``time_limit`` does not count labelling, which can take many times as long. So that gets half the time."""
    rows = predictor.load_data_internal(return_y=False)[0][:TIMED_ROWS]
    row_seconds = cpu_seconds(lambda: predictor.predict(rows, transform_features=False)) / len(rows)
    most_rows = min(int(seconds / 2 / row_seconds), AUTOGLUONS_MOST_ROWS)
    trainer, end = type(predictor._trainer), time.perf_counter() + seconds
    train = trainer.train_multi_levels

    def in_the_time_left(*given: Any, **arguments: Any) -> list[str]:
        return train(*given, **arguments | {"time_limit": max(end - time.perf_counter(), seconds / 2)})

    with mock.patch.object(trainer, "train_multi_levels", in_the_time_left):
        students = predictor.distill(
            time_limit=seconds, augment_args={"size_factor": 5, "max_size": most_rows}, verbosity=0
        )
    return best_single(predictor, students)


def refit_single(predictor: TabularPredictor, _: float) -> str:
    best = best_single(predictor, predictor.model_names(level=1))
    return predictor.model_refit_map().get(best) or predictor.refit_full(best, set_best_to_refit_full=False)[best]


def best_single(predictor: TabularPredictor, names: list[str]) -> str:
    scores = predictor.leaderboard().set_index("model")["score_val"]
    return scores[[name for name in names if not name.startswith("WeightedEnsemble")]].idxmax()


METHODS: dict[str, Callable[[TabularPredictor, float], str]] = {
    "teacher": lambda predictor, _: predictor.model_best,
    "student": ours,
    "no teacher": without_teacher,
    "AutoGluon's distill": autogluons_distill,
    "refit_full": refit_single,
}


def run_method(folder: Path, rows: pd.DataFrame, method: str, seconds: float) -> dict[str, Any]:
    with threadpool_limits(1), working_copy(folder) as predictor:
        started = time.perf_counter()
        model = METHODS[method](predictor, seconds)
        found = {"model": model, "seconds": time.perf_counter() - started, "gigabytes": peak_gigabytes()}
        predictor.persist([model], max_memory=None)
        found |= {"error": error_of(predictor, model, rows), "row_us": row_microseconds(predictor, model, rows)}
        if method == "student":
            found |= wheel_microseconds(predictor, model, rows)
        elif method == "no teacher":
            found["wheel_us"] = wheel_microseconds(predictor, model, rows)["wheel_us"]
    return found | ({"seconds": fit_seconds(folder)} if method == "teacher" else {})


def row_microseconds(predictor: TabularPredictor, model: str, rows: pd.DataFrame) -> float:
    return microseconds_each(partial(predictor.predict, model=model), [rows.drop(columns=LABEL)[:1]], 5)


def wheel_microseconds(predictor: TabularPredictor, model: str, rows: pd.DataFrame) -> dict[str, float]:
    is_network, found = predictor._trainer.load_model(model).library == "network", {}
    for key, precision in {"wheel_us": "float32", "int8_us": "int8" if is_network else "float32"}.items():
        with tempfile.TemporaryDirectory() as scratch:
            wheel = export_wheel(predictor, scratch, model, precision=precision)
            with imported(wheel) as module:
                found[key] = microseconds_each(module.predict, rows[:SINGLE_ROWS].to_dict("records"))
    return found


def measure(table: Table, rows: pd.DataFrame, preset: str, arguments: argparse.Namespace) -> dict[str, Any]:
    """Every method has one teacher, since a teacher that is fitted again differs. Rivals get the student's time."""
    folder, found = cached_preset(table, preset, arguments.cache), dict[str, Any]()
    # A method can take a quarter of an hour, so each is kept beside its teacher until the whole record is made.
    finished = Records("finished_methods", argparse.Namespace(**vars(arguments) | {"records": folder}))

    def run(method: str) -> dict[str, Any]:
        seconds = found["student"]["seconds"] if "student" in found else 0
        return {"found": in_fresh_process(run_method, folder, rows, method, seconds)}

    for method in METHODS if preset == "best_quality" and not arguments.no_rivals else ("teacher", "student"):
        found[method] = finished.measure(partial(run, method), method=method)["found"]
    return found


def ratios(frame: pd.DataFrame) -> pd.DataFrame:
    rivals = [method for method in METHODS if method != "student" and f"{method}.error" in frame]
    return frame[["preset", "table"]].assign(
        **{f"% over {rival}": 100 * (frame["student.error"] / frame[f"{rival}.error"] - 1) for rival in rivals},
        time_share=frame["student.seconds"] / frame["teacher.seconds"],
        gigabytes=frame["student.gigabytes"],
        times_teacher=frame["teacher.row_us"] / frame["student.wheel_us"],
        times_teacher_int8=frame["teacher.row_us"] / frame["student.int8_us"],
    )


def main() -> None:
    parser = benchmark_parser(__doc__, NEW_TABLES)
    parser.add_argument("--presets", nargs="*", default=list(PRESET_SECONDS), choices=list(PRESET_SECONDS))
    parser.add_argument("--no-rivals", action="store_true", help="run only the teacher and our student")
    parser.add_argument("--dev", action="store_true", help="score the tables' dev rows, to choose defaults")
    arguments = parser.parse_args()
    if bool(arguments.dev) == bool(set(arguments.tables) & set(NEW_TABLES)):
        parser.error("the new tables are only reported, and the older ones need --dev")
    records = Records("presets_dev" if arguments.dev else "presets", arguments)
    for name in arguments.tables:
        if arguments.dev:
            rows = (table := choosing_table(arguments.data, name, max_train_rows=MAX_DEV_TRAIN_ROWS)).dev
        else:
            rows = (table := whole_table(arguments.data, name)).test
        for preset in arguments.presets:
            records.measure(partial(measure, table, rows, preset, arguments), table=name, preset=preset)
    found = ratios(records.frame())
    show("Every call", found)
    show("Over the tables", ranges(found, "preset"))


if __name__ == "__main__":
    main()
