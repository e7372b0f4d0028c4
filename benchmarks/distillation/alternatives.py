"""The default call after the light bag, beside other sources of rows and beside AutoGluon's own ``distill``."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest import mock

from autogluon.tabular import TabularPredictor
from threadpoolctl import threadpool_limits

from autogluon_fastdad.distill import pipeline  # noqa: F401  # so that no call's time includes the imports
from benchmarks.distillation.first_students import error_of
from benchmarks.harness.command import benchmark_parser
from benchmarks.harness.machine import cpu_seconds
from benchmarks.harness.records import Records
from benchmarks.harness.tables import TABARENA_REPORTED_TABLES, TABARENA_TUNING_TABLES, Table, tabarena_table
from benchmarks.harness.teachers import cached_light_teacher, working_copy

DEFAULT = "gibbs"
OTHER_AUGMENTERS = ("spunge", "cutmix", "none")
AUTOGLUON = "AutoGluon"
TIMED_ROWS = 1000
AUTOGLUONS_MOST_ROWS = 100_000


def ours(augmenter: str, seed: int, predictor: TabularPredictor) -> str:
    return predictor.distill(augmentation=augmenter, random_state=seed, num_cpus=1)[0]


def autogluons(seconds: float, predictor: TabularPredictor) -> str:
    """Return its best single student. Its ``time_limit`` does not count labelling, so that gets half of the time."""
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
    scores = predictor.leaderboard().set_index("model")["score_val"]
    return scores[[name for name in students if not name.startswith("WeightedEnsemble")]].idxmax()


def measure(table: Table, folder: Path, distill: Callable[[TabularPredictor], str]) -> dict[str, Any]:
    with working_copy(folder) as predictor:
        teacher, started = predictor.model_best, time.process_time()
        student = distill(predictor)
        return {
            "student": student,
            "cpu_seconds": time.process_time() - started,
            "test_error": error_of(predictor, student, table.test),
            "teachers_error": error_of(predictor, teacher, table.test),
        }


def main() -> None:
    description = __doc__ + " Give it one core, as with taskset."
    parser = benchmark_parser(description, [*TABARENA_TUNING_TABLES, *TABARENA_REPORTED_TABLES])
    parser.add_argument("--seeds", type=int, nargs="*", default=[0])
    arguments = parser.parse_args()
    records = Records("alternatives", arguments)
    with threadpool_limits(1):
        for seed, name in product(arguments.seeds, arguments.tables):
            table = tabarena_table(arguments.data, name)
            run = partial(measure, table, cached_light_teacher(table, arguments.cache))
            record = partial(records.measure, table=name, seed=seed)
            default = record(partial(run, partial(ours, DEFAULT, seed)), method=DEFAULT)
            for augmenter in OTHER_AUGMENTERS:
                record(partial(run, partial(ours, augmenter, seed)), method=augmenter)
            record(partial(run, partial(autogluons, default["cpu_seconds"])), method=AUTOGLUON)


if __name__ == "__main__":
    main()
