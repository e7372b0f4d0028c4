"""The kinds of member that may join the teacher. Each is a model that learns true labels. A new one is one entry."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.nets.options import FOUR_MEMBERS


@dataclass(frozen=True, kw_only=True)
class Kind:
    key: str
    """Its key in ``students.catalog``."""
    suits: Callable[[Run, int], bool]
    """Whether it is fitted for this call, to this many rows."""
    hyperparameters: Callable[[Run, int], dict[str, Any]] = lambda run, n_rows: {}
    name_suffix: str = ""
    """It tells two kinds of one key apart, where both are saved as the teacher."""
    is_sized: bool = False
    """Whether its shape follows its work, as a student's does."""
    has_dropout: bool = False
    """Then its work has a ceiling."""
    is_asked_whole: bool = False
    """Whether each part of its bag has the models of all the folds."""
    is_usual_baseline: bool = False
    """Whether the report shows it beside students that the caller named, or that must be monotone."""


def _suits_trees(run: Run, n_rows: int) -> bool:
    has_the_loss = run.host.problem_type != "quantile"  # our LightGBM has no pinball loss
    return has_the_loss and (run.host.n_classes or 0) <= run.recipe.max_classes_for_trees


def _network_for_few_rows(run: Run, n_rows: int) -> dict[str, Any]:
    """It has the dropout of ``fit``'s MLP+, on a schedule that ends with its work. The folds replace its members."""
    batch_size = run.recipe.member_batch_size(n_rows)
    return {
        **FOUR_MEMBERS[run.host.problem_type],
        "n_members": 1,
        "gate_init": "open",
        "batch_size": batch_size,
        "ghost_size": batch_size,
        "schedule": "cosine",
        "learning_rate": run.recipe.student_learning_rate,
        "average_weights": False,
        "patience": run.recipe.member_patience,
    }


CATALOGUE = (
    Kind(key="GBM", suits=_suits_trees, is_usual_baseline=True),
    Kind(
        key="MLPPLUS",
        suits=lambda run, n_rows: n_rows < run.recipe.large_table_rows,
        hyperparameters=_network_for_few_rows,
        name_suffix="Dropout",
        has_dropout=True,
        is_asked_whole=True,
    ),
    Kind(
        key="MLPPLUS",
        suits=lambda run, n_rows: n_rows >= run.recipe.small_table_rows,
        is_sized=True,
        is_asked_whole=True,
    ),
)
