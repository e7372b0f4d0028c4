"""A network student's speed: rows a second with each part of the tuned step, and seconds taken for an amount of work.

The tables are random, since only their shapes matter. ``matrix_share`` counts the hidden layers' products alone,
forward and backward, against the machine's rate on large matrices of the same precision.
"""

from __future__ import annotations

import argparse
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from autogluon_fastdad.columns.targets import LabelledRows, Objective
from autogluon_fastdad.nets.embeddings import NumberEmbedding
from autogluon_fastdad.nets.estimator import NetworkEstimator
from autogluon_fastdad.nets.memory import TableShape
from autogluon_fastdad.nets.options import NetworkOptions
from autogluon_fastdad.nets.precision import product_dtype
from autogluon_fastdad.recipe import default_recipe
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.students.catalog import STUDENTS
from autogluon_fastdad.students.interface import Dataset, FitSettings
from autogluon_fastdad.students.networks import student_defaults
from benchmarks.harness.command import show
from benchmarks.harness.machine import cpu_seconds, matmul_flops
from benchmarks.harness.records import Records, add_record_arguments

SHAPES = {"narrow": (9, 0), "mixed": (6, 8), "wide": (216, 0)}
"""Columns of numbers, and of levels."""
TIMED_STEPS = (("narrow", 128), ("narrow", 384), ("wide", 128))
"""Each is a shape of table and a width of network."""
BATCH_SIZE = 1024
N_STEPS = 60
WORKS = {"MLPPLUS": (1e5, 6e5), **dict.fromkeys(("PNN", "AUTOINT", "NN_TORCH", "GBM", "CAT"), (3e5,))}


def random_rows(shape: str, n_rows: int) -> LabelledRows:
    (n_numbers, n_level_columns), generator = SHAPES[shape], np.random.default_rng(0)
    numbers = {f"number {i}": generator.normal(size=n_rows) for i in range(n_numbers)}
    levels = {f"level {i}": pd.Categorical(generator.integers(8, size=n_rows)) for i in range(n_level_columns)}
    return LabelledRows(pd.DataFrame(numbers | levels), np.sin(numbers["number 0"] * numbers["number 1"]))


def dense_ramps(self: NumberEmbedding, values: Tensor, rises: Tensor) -> Tensor:
    """The control for the lookup: the same function, as a product with every ramp."""
    ramps = (values.T.contiguous()[:, :, None] - self.ramp_start).mul_(self.ramp_slope).clamp_(0, 1).sub_(0.5)
    return values[:, :, None] * self.value_weight + torch.bmm(ramps, rises).transpose(0, 1)


def step_speed(rows: LabelledRows, options: NetworkOptions) -> dict[str, float]:
    estimator = NetworkEstimator(options, Objective("squared", 1), n_threads=1)

    def seconds_for(n_steps: int) -> float:
        return cpu_seconds(
            partial(estimator.fit, rows, None, deadline=Deadline(), seed=0, row_passes=n_steps * BATCH_SIZE)
        )

    seconds_for(1)
    n_first = 11  # subtracted, with the set-up: SOAP finds its bases more often at the start
    rows_per_second = N_STEPS * BATCH_SIZE / (seconds_for(n_first + N_STEPS) - seconds_for(n_first))
    n_weights = sum(layer.weight.numel() for layer in estimator.network.modules() if isinstance(layer, nn.Linear))
    matrix = torch.randn(1024, 1024).to(product_dtype(options.precision, torch.device("cpu")))
    machine = (
        matmul_flops()
        if matrix.dtype == torch.float32
        else 2 * 1024**3 / cpu_seconds(lambda: matrix @ matrix, repeats=8)
    )
    return {
        "rows_per_second": rows_per_second,
        "matrix_share": 6 * n_weights * rows_per_second / machine,
        "machine_gflops": machine / 1e9,
    }


def step_speeds(shape: str, width: int) -> dict[str, Any]:
    """Each line adds one change to the line before it."""
    rows = random_rows(shape, 16 * BATCH_SIZE)
    student = student_defaults(TableShape.of(rows.features, n_outputs=1), default_recipe())
    settings: dict[str, Any] = {
        "d_layers": (width, width, width // 2),
        "n_members": 1,
        "level_shrinkage": 0.0,
        "optimizer": "adamw",
        "dropout": 0.0,
        "ghost_size": 256,
        "average_weights": False,
    }
    settings |= {"batch_size": BATCH_SIZE, "schedule": "cosine"}
    with patch.object(NumberEmbedding, "_piecewise", dense_ramps):
        speeds = {"control": step_speed(rows, NetworkOptions(**settings))}
    changes = {
        "lookup, one ghost, vectors to fit": {"ghost_size": BATCH_SIZE, "d_embedding": student["d_embedding"]},
        "bfloat16": {"precision": student["precision"]},
        "SOAP": {"optimizer": student["optimizer"]},
    }
    for name, change in changes.items():
        settings |= change
        speeds[name] = step_speed(rows, NetworkOptions(**settings))
    control = speeds["control"]["rows_per_second"]
    lines = [{"step": name, **speed, "speed_up": speed["rows_per_second"] / control} for name, speed in speeds.items()]
    return {"steps": lines}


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


def measure_steps(records: Records) -> None:
    for shape, width in TIMED_STEPS:
        records.measure(partial(step_speeds, shape, width), table=shape, width=width)
    lines = pd.json_normalize(records.frame().to_dict("records"), "steps", ["table", "width"])
    show("Training steps of MLP+, one thread", lines)


def measure_work(records: Records) -> None:
    for shape in SHAPES:
        rows = random_rows(shape, 50_000)
        for key, works in WORKS.items():
            for work in works:
                records.measure(partial(time_taken, key, rows, work), table=shape, student=key, work=work)
    show("CPU seconds taken, over those reckoned with", records.frame())


def main() -> None:
    parts = {"steps": measure_steps, "work": measure_work}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    add_record_arguments(parser)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    parts[arguments.part](Records(f"training_{arguments.part}", arguments))


if __name__ == "__main__":
    main()
