"""The estimators with no teacher: beside ``medium_quality``, beside TabArena's published errors, and as tables grow."""

from __future__ import annotations

import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from autogluon_fastdad import DistilledClassifier, DistilledRegressor
from autogluon_fastdad.distill import pipeline  # noqa: F401  # so that no call's time includes the imports
from autogluon_fastdad.host.predictor import Host
from benchmarks.distillation.first_students import error_of
from benchmarks.distillation.scale import TEST_ROWS, generated_table
from benchmarks.harness.command import benchmark_parser
from benchmarks.harness.machine import in_fresh_process, peak_gigabytes
from benchmarks.harness.published import plotted_figures, published_errors
from benchmarks.harness.records import Records
from benchmarks.harness.serving import wheel_row_seconds
from benchmarks.harness.tables import (
    LABEL,
    TABARENA_METRICS,
    TABARENA_TUNING_TABLES,
    Table,
    tabarena_table,
    whole_table,
)
from benchmarks.harness.teachers import PRESET_SECONDS, cached_fit, fit_seconds, working_copy

GROWING_ROWS = (1000, 10_000, 100_000, 1_000_000)


def with_no_teacher(table: Table, seed: int, time_limit: float | None, *, is_served: bool = False) -> dict[str, Any]:
    distilled = DistilledRegressor if table.problem_type == "regression" else DistilledClassifier
    model = distilled(eval_metric=TABARENA_METRICS[table.problem_type], time_limit=time_limit, random_state=seed)
    started, cpu_started = time.perf_counter(), time.process_time()
    predictor = model.fit(table.train.drop(columns=LABEL), table.train[LABEL]).predictor_
    seconds = {"seconds": time.perf_counter() - started, "cpu_seconds": time.process_time() - cpu_started}
    models = Host(predictor).models
    settings = models.member_settings(models.default_teacher())
    return {
        **seconds,
        **({"row_seconds": wheel_row_seconds(predictor, table.test)} if is_served else {}),
        "derived_columns": [column.name for column in settings["derived"]],
        "needs_fine_bins": settings["needs_fine_bins"],
        "members": models.member_weights(models.default_teacher()),
        "first": predictor.model_best,
        "test_error": error_of(predictor, predictor.model_best, table.test),
        "teachers_error": error_of(predictor, models.default_teacher(), table.test),
    }


def beside_medium_quality(table: Table, seed: int, cache: Path) -> dict[str, Any]:
    """The estimator's time limit is what the preset and its default call took together."""
    preset = {"presets": "medium_quality", "time_limit": PRESET_SECONDS["medium_quality"]}
    folder = cached_fit(table, cache / "medium_tabarena" / table.name, TABARENA_METRICS[table.problem_type], **preset)
    with working_copy(folder) as predictor:
        started = time.process_time()
        first = predictor.distill(augment_method="gibbs", random_state=seed, num_cpus=1)[0]
        seconds = fit_seconds(folder) + time.process_time() - started
        after_the_preset = {"seconds": seconds, "test_error": error_of(predictor, first, table.test)}
    return {"preset": after_the_preset, "own": with_no_teacher(table, seed, seconds)}


def beside_the_published(table: Table, seed: int, time_limit: float | None, data: Path) -> dict[str, Any]:
    return {**with_no_teacher(table, seed, time_limit, is_served=True), "published": published_errors(data, table.name)}


def of_generated_rows(n_rows: int) -> dict[str, Any]:
    rows = generated_table(n_rows)
    table = Table("generated", "binary", rows[TEST_ROWS:], rows[:0], rows[:TEST_ROWS])
    return {**with_no_teacher(table, 0, None), "peak_gigabytes": peak_gigabytes()}


def main() -> None:
    parser = benchmark_parser(__doc__ + " Give it one core, as with taskset.", TABARENA_TUNING_TABLES)
    parser.add_argument("part", choices=("preset", "published", "peers", "whole", "growth"))
    parser.add_argument("--seeds", type=int, nargs="*", default=[0])
    parser.add_argument("--rows", type=int, nargs="*", default=GROWING_ROWS, help="for growth")
    parser.add_argument("--time-limit", type=float, help="for published and whole; by default there is none")
    arguments = parser.parse_args()
    records = Records(f"from_tables_{arguments.part}", arguments)
    if arguments.part == "growth":
        for n_rows in arguments.rows:
            records.measure(partial(in_fresh_process, of_generated_rows, n_rows), n_rows=n_rows)
        return
    with threadpool_limits(1):
        for seed, name in product(arguments.seeds, arguments.tables):
            table = (whole_table if arguments.part == "whole" else tabarena_table)(arguments.data, name)
            if arguments.part == "whole":
                run = partial(with_no_teacher, table, seed, arguments.time_limit)
                records.measure(run, table=name, time_limit=arguments.time_limit, seed=seed)
            elif arguments.part == "preset":
                records.measure(partial(beside_medium_quality, table, seed, arguments.cache), table=name, seed=seed)
            elif arguments.part == "peers":
                records.measure(partial(plotted_figures, arguments.data, name, len(table.test)), table=name)
            else:
                run = partial(beside_the_published, table, seed, arguments.time_limit, arguments.data)
                records.measure(run, table=name, time_limit=arguments.time_limit, seed=seed)


if __name__ == "__main__":
    main()
