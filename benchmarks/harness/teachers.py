"""Teachers, fitted once and cached. Every run distills a throw-away copy."""

from __future__ import annotations

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any
from unittest import mock

from autogluon.tabular import TabularPredictor

from autogluon_fastdad.host.models import Models
from autogluon_fastdad.nets.options import ONE_MEMBER, NetworkOptions
from benchmarks.harness.tables import LABEL, TABARENA_METRICS, Table

N_FOLDS = 5
SECONDS_PER_FAMILY = 45
IN_TURN = {"fold_fitting_strategy": "sequential_local"}
NEIGHBOURS = [{"weights": weights, "ag_args": {"name_suffix": weights.title()}} for weights in ("uniform", "distance")]
# A faster rate than AutoGluon's 0.05, or one core could not fit and query dozens of these.
FAMILIES = {"GBM": {"learning_rate": 0.1}, "XT": {}, "KNN": NEIGHBOURS}
TEACHERS = {"bagged": "WeightedEnsemble_L2", "stacked": "WeightedEnsemble_L3"}
"""A stack's first level is a bagged teacher of its own."""
LIGHT_FAMILIES = {"GBM": {}, "CAT": {"learning_rate": 0.1}, "RF": {"n_estimators": 100}, "XT": {"n_estimators": 100}}
SECONDS_PER_LIGHT_FAMILY = 25
LIGHT_BAG: dict[str, Any] = {
    "hyperparameters": LIGHT_FAMILIES,
    "num_bag_folds": N_FOLDS,
    "ag_args_ensemble": {**IN_TURN, "ag.max_time_limit": SECONDS_PER_LIGHT_FAMILY},
}
PRICING_FAMILIES = {"GBM": {"objective": "tweedie", "num_leaves": 6}, "CAT": {"depth": 4}}
PRESET_SECONDS = {"medium_quality": 120, "good_quality": 180, "best_quality": 600}
"""The time limit of each, on one core."""


def one_member(problem_type: str) -> dict[str, Any]:
    """The options of a network with one member and AdamW, which fits in half the time of the default."""
    return asdict(NetworkOptions.from_params({}, owner="MLPPLUS", defaults=ONE_MEMBER[problem_type]))


def cached_fit(table: Table, folder: Path, metric: str, **arguments: Any) -> Path:
    """Fit a predictor in ``folder`` on one core, unless that is done."""
    finished = folder / "fit_seconds.txt"
    if not finished.exists():
        shutil.rmtree(folder, ignore_errors=True)
        started = time.perf_counter()
        TabularPredictor(LABEL, problem_type=table.problem_type, eval_metric=metric, path=str(folder), verbosity=0).fit(
            table.train, num_cpus=1, **{"dynamic_stacking": False, **arguments}
        )
        finished.write_text(f"{time.perf_counter() - started:.1f}")
    return folder


def cached_teacher(table: Table, cache: Path) -> Path:
    """The folder of the table's two-level stack."""
    return cached_fit(
        table,
        cache / "stacks" / f"{table.name}-{len(table.train)}-{table.seed}",
        table.metric,
        hyperparameters={**FAMILIES, "MLPPLUS": one_member(table.problem_type)},
        num_bag_folds=N_FOLDS,
        num_stack_levels=1,
        ag_args_ensemble={**IN_TURN, "ag.max_time_limit": SECONDS_PER_FAMILY},
    )


def cached_preset(table: Table, preset: str, cache: Path) -> Path:
    """The folder of the preset's predictor. It is as AutoGluon defines it, but that nothing runs on Ray."""
    arguments: dict[str, Any] = {}
    if preset != "medium_quality":
        arguments = {"dynamic_stacking": "auto", "ds_args": {"memory_safe_fits": False}, "ag_args_ensemble": IN_TURN}
    folder = cache / preset / f"{table.name}-{len(table.train)}-{table.seed}"
    return cached_fit(table, folder, table.metric, presets=preset, time_limit=PRESET_SECONDS[preset], **arguments)


def cached_light_teacher(table: Table, cache: Path) -> Path:
    """The folder of an ensemble of two boosters and two forests, each a bag, fitted for TabArena's metric."""
    return cached_fit(table, cache / "light" / table.name, TABARENA_METRICS[table.problem_type], **LIGHT_BAG)


def cached_holdout_teacher(table: Table, cache: Path) -> Path:
    """The folder of the same families, each fitted once beside a holdout."""
    folder = cache / "holdout" / table.name
    return cached_fit(table, folder, TABARENA_METRICS[table.problem_type], hyperparameters=LIGHT_FAMILIES)


def cached_weak_teacher(table: Table, cache: Path) -> Path:
    """The folder of one bag of extra trees, which a network can leave far behind."""
    bag = {"num_bag_folds": N_FOLDS, "ag_args_ensemble": IN_TURN}
    return cached_fit(
        table,
        cache / "weak" / f"{table.name}-{len(table.train)}",
        table.metric,
        hyperparameters={"XT": LIGHT_FAMILIES["XT"]},
        **bag,
    )


def cached_pricing_teacher(table: Table, cache: Path) -> Path:
    """The folder of an ensemble of two bags of small trees, one of them with a Tweedie loss."""
    return cached_fit(
        table,
        cache / "pricing" / f"{table.name}-{table.seed}",
        table.metric,
        hyperparameters=PRICING_FAMILIES,
        num_bag_folds=N_FOLDS,
        ag_args_ensemble=IN_TURN,
    )


def least_work() -> AbstractContextManager[Any]:
    """Calls then get the budget of a teacher that was quick to fit, whatever theirs took."""
    costs = Models.costs
    return mock.patch.object(Models, "costs", lambda models, name: (0.0, costs(models, name)[1]))


def fit_seconds(folder: Path) -> float:
    return float((folder / "fit_seconds.txt").read_text())


@contextmanager
def working_copy(folder: Path) -> Iterator[TabularPredictor]:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch) / "predictor")
        yield TabularPredictor.load(str(copy), verbosity=0)
