"""The default call on AutoGluon's own presets, beside its teacher. One core.

With --dev, the older tables are scored on their dev rows, and their records are kept apart.
The teachers need AutoGluon's fastai and xgboost extras.
"""

from __future__ import annotations

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from autogluon.tabular import TabularPredictor
from threadpoolctl import threadpool_limits

from autogluon_fastdad import export_wheel
from autogluon_fastdad.distill import pipeline  # noqa: F401  # so that no call's time includes the imports
from autogluon_fastdad.export.wheel.loading import imported
from benchmarks.harness.command import benchmark_parser, ranges, show
from benchmarks.harness.machine import in_fresh_process, peak_gigabytes
from benchmarks.harness.records import Records
from benchmarks.harness.scoring import error_of
from benchmarks.harness.tables import LABEL, NEW_TABLES, Table, choosing_table, whole_table
from benchmarks.harness.teachers import PRESET_SECONDS, cached_preset, fit_seconds, working_copy
from benchmarks.serving.speed import SINGLE_ROWS, microseconds_each

MAX_DEV_TRAIN_ROWS = 20_000


def run_method(folder: Path, rows: pd.DataFrame, method: str) -> dict[str, Any]:
    is_teacher = method == "teacher"
    with threadpool_limits(1), working_copy(folder) as predictor:
        started = time.perf_counter()
        model = predictor.model_best if is_teacher else predictor.distill(augment_method="gibbs", num_cpus=1)[0]
        seconds = fit_seconds(folder) if is_teacher else time.perf_counter() - started
        found = {"model": model, "seconds": seconds, "gigabytes": peak_gigabytes()}
        predictor.persist([model], max_memory=None)
        found |= {"error": error_of(predictor, model, rows), "row_us": row_microseconds(predictor, model, rows)}
        return found if is_teacher else found | wheel_microseconds(predictor, model, rows)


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


def measure(table: Table, rows: pd.DataFrame, preset: str, cache: Path) -> dict[str, Any]:
    folder = cached_preset(table, preset, cache)
    return {method: in_fresh_process(run_method, folder, rows, method) for method in ("teacher", "student")}


def ratios(frame: pd.DataFrame) -> pd.DataFrame:
    return frame[["preset", "table"]].assign(
        percent_over_teacher=100 * (frame["student.error"] / frame["teacher.error"] - 1),
        time_share=frame["student.seconds"] / frame["teacher.seconds"],
        gigabytes=frame["student.gigabytes"],
        times_teacher=frame["teacher.row_us"] / frame["student.wheel_us"],
        times_teacher_int8=frame["teacher.row_us"] / frame["student.int8_us"],
    )


def main() -> None:
    parser = benchmark_parser(__doc__, NEW_TABLES)
    parser.add_argument("--presets", nargs="*", default=list(PRESET_SECONDS), choices=list(PRESET_SECONDS))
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
            records.measure(partial(measure, table, rows, preset, arguments.cache), table=name, preset=preset)
    found = ratios(records.frame())
    show("Every call", found)
    show("Over the tables", ranges(found, "preset"))


if __name__ == "__main__":
    main()
