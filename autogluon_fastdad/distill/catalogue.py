"""The kinds of member that join a teacher, or make one. Each learns true labels. A new one is one entry."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.members.kernel_ridge import kernel_work
from autogluon_fastdad.members.neighbours import MOST_NEIGHBOURS
from autogluon_fastdad.nets.options import FOUR_MEMBERS


@dataclass(frozen=True, kw_only=True)
class Kind:
    key: str
    """Its key in ``members.catalog``."""
    suits: Callable[[Run, int], bool]
    """Whether it is fitted for this call, to this many rows."""
    hyperparameters: Callable[[Run, int], dict[str, Any]] = lambda run, n_rows: {}
    name_suffix: str = ""
    """It tells two kinds of one key apart, where both are saved as the teacher."""
    share: float = 1.0
    """Of the work of a teacher that is made of members, beside the shares of the other kinds."""
    least_work: Callable[[int], float] = lambda n_rows: 0.0
    """A kind that cannot shorten its fit to so many rows is left out of such a teacher, unless its share pays this."""
    is_sized: bool = False
    """Whether its shape follows its work, as a student's does."""
    has_dropout: bool = False
    """Then its work has a ceiling."""
    is_asked_whole: bool = False
    """Whether each part of its bag has the models of all the folds."""
    can_be_served: bool = True
    """Otherwise it only teaches, and is no baseline."""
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


def _forest(run: Run, n_rows: int) -> dict[str, Any]:
    """It remembers single rows, which pays where new rows repeat them. A large table's trees each see a part of it."""
    some_rows = {"bootstrap": True, "max_samples": run.recipe.most_rows_of_a_tree}
    return {
        "n_estimators": run.recipe.member_trees,
        "min_samples_leaf": 2 if run.host.classifies else 1,
        "max_features": min(0.5, run.recipe.columns_per_tree / _n_features(run)),
        **(some_rows if n_rows > run.recipe.most_rows_of_a_tree else {}),
    }


def _suits_a_kernel(run: Run, n_rows: int) -> bool:
    """Its cost grows with the square of the rows, and that of its metric with the square of the columns."""
    is_small = n_rows <= run.recipe.most_kernel_rows and _n_features(run) <= run.recipe.most_kernel_columns
    return is_small and _suits_trees(run, n_rows)


def _suits_neighbours(run: Run, n_rows: int) -> bool:
    n_targets = min(n_rows, MOST_NEIGHBOURS) * run.host.n_outputs
    return run.host.problem_type != "quantile" and n_targets <= run.recipe.most_targets_of_neighbours


def _n_features(run: Run) -> int:
    return len(run.host.feature_metadata.get_features())


LIGHTGBM = Kind(key="GBM", suits=_suits_trees, is_usual_baseline=True)
NETWORK_WITH_DROPOUT = Kind(
    key="MLPPLUS",
    suits=lambda run, n_rows: n_rows < run.recipe.large_table_rows,
    hyperparameters=_network_for_few_rows,
    has_dropout=True,
    is_asked_whole=True,
)
SIZED_NETWORK = Kind(
    key="MLPPLUS",
    suits=lambda run, n_rows: n_rows >= run.recipe.small_table_rows,
    share=2,
    is_sized=True,
    is_asked_whole=True,
)

NEIGHBOURS = Kind(key="NEIGHBOURS", suits=_suits_neighbours, share=2, can_be_served=False)

CATALOGUE = (
    LIGHTGBM,
    NETWORK_WITH_DROPOUT,
    SIZED_NETWORK,
    replace(
        NEIGHBOURS,
        suits=lambda run, n_rows: n_rows >= run.recipe.fewest_rows_for_neighbours and NEIGHBOURS.suits(run, n_rows),
    ),
)
"""These join a teacher, which usually has forests and CatBoost of its own, and which leaves them less work."""

OWN_TEACHER = (
    LIGHTGBM,
    Kind(key="XT", suits=_suits_trees, hyperparameters=_forest),
    Kind(key="CAT", suits=_suits_trees, share=1.5),
    Kind(key="KERNEL", suits=_suits_a_kernel, share=1.5, least_work=kernel_work),
    NEIGHBOURS,
    SIZED_NETWORK,
    replace(
        NETWORK_WITH_DROPOUT,
        hyperparameters=lambda run, n_rows: {**_network_for_few_rows(run, n_rows), "n_members": 4},
        name_suffix="Members",
        share=2,
    ),
)
"""These make the teacher where there is none. Those that stop early come first, and leave their work to the others."""
