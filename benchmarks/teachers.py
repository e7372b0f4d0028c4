"""Two-level stacks, fitted once and cached. Every run distills a throw-away copy."""

from __future__ import annotations

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from autogluon.tabular import TabularPredictor

from autogluon_fastdad.nets.options import ONE_MEMBER, NetworkOptions
from benchmarks.tables import LABEL, Table

N_FOLDS = 5
SECONDS_PER_FAMILY = 45
NEIGHBOURS = [{"weights": weights, "ag_args": {"name_suffix": weights.title()}} for weights in ("uniform", "distance")]
# A faster rate than AutoGluon's 0.05, or one core could not fit and query dozens of these.
FAMILIES = {"GBM": {"learning_rate": 0.1}, "XT": {}, "KNN": NEIGHBOURS}
TEACHERS = {"bagged": "WeightedEnsemble_L2", "stacked": "WeightedEnsemble_L3"}
"""A stack's first level is a bagged teacher of its own."""


def one_member(problem_type: str) -> dict[str, Any]:
    """The options of a network with one member and AdamW, which fits in half the time of the default."""
    return asdict(NetworkOptions.from_params({}, owner="MLPPLUS", defaults=ONE_MEMBER.get(problem_type, {})))


def cached_teacher(table: Table, cache: Path) -> Path:
    """Return the folder of the table's teacher, fitting it if the cache has none."""
    folder = cache / "stacks" / f"{table.name}-{len(table.train)}-{table.seed}"
    finished = folder / "fit_seconds.txt"
    if not finished.exists():
        shutil.rmtree(folder, ignore_errors=True)
        started = time.perf_counter()
        TabularPredictor(
            LABEL, problem_type=table.problem_type, eval_metric=table.metric, path=str(folder), verbosity=0
        ).fit(
            table.train,
            hyperparameters={**FAMILIES, "MLPPLUS": one_member(table.problem_type)},
            num_bag_folds=N_FOLDS,
            num_stack_levels=1,
            dynamic_stacking=False,
            num_cpus=1,
            ag_args_ensemble={
                "fold_fitting_strategy": "sequential_local",
                "ag.max_time_limit": SECONDS_PER_FAMILY,
            },
        )
        finished.write_text(f"{time.perf_counter() - started:.1f}")
    return folder


def fit_seconds(folder: Path) -> float:
    return float((folder / "fit_seconds.txt").read_text())


@contextmanager
def working_copy(folder: Path) -> Iterator[TabularPredictor]:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch) / "predictor")
        yield TabularPredictor.load(str(copy), verbosity=0)
