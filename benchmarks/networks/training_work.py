"""The seconds that each type of student takes for an amount of work. Only the shapes of its random tables matter."""

from __future__ import annotations

import argparse
from functools import partial

import numpy as np
import pandas as pd
import torch

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.recipe import default_recipe
from autogluon_fastdad.students.catalog import STUDENTS
from autogluon_fastdad.students.interface import Dataset, FitSettings
from benchmarks.harness.command import show
from benchmarks.harness.machine import cpu_seconds
from benchmarks.harness.records import Records, add_record_arguments

SHAPES = {"narrow": (9, 0), "mixed": (6, 8), "wide": (216, 0)}
"""Columns of numbers, and of levels."""
WORKS = {"MLPPLUS": (1e5, 6e5), **dict.fromkeys(("PNN", "AUTOINT", "NN_TORCH", "GBM", "CAT"), (3e5,))}


def random_rows(shape: str, n_rows: int) -> LabelledRows:
    (n_numbers, n_level_columns), generator = SHAPES[shape], np.random.default_rng(0)
    numbers = {f"number {i}": generator.normal(size=n_rows) for i in range(n_numbers)}
    levels = {f"level {i}": pd.Categorical(generator.integers(8, size=n_rows)) for i in range(n_level_columns)}
    return LabelledRows(pd.DataFrame(numbers | levels), np.sin(numbers["number 0"] * numbers["number 1"]))


def time_taken(key: str, rows: LabelledRows, work: float) -> dict[str, float]:
    """CPU seconds, over those that a call with no time limit reckons with."""
    student = STUDENTS[key](path="", name=key, problem_type="regression", hyperparameters={})
    held_out = rows.take(slice(2000))
    data = Dataset(rows.take(slice(2000, None)), 2000, held_out, held_out)
    return {
        "ratio": cpu_seconds(lambda: student.learn(data, FitSettings(work=work)))
        * default_recipe().work_per_second
        / student.work_done
    }


def measure_work(records: Records) -> None:
    for shape in SHAPES:
        rows = random_rows(shape, 50_000)
        for key, works in WORKS.items():
            for work in works:
                records.measure(partial(time_taken, key, rows, work), table=shape, student=key, work=work)
    show("CPU seconds taken, over those reckoned with", records.frame())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_record_arguments(parser)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    measure_work(Records("training_work", arguments))


if __name__ == "__main__":
    main()
