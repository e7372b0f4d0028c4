"""What the tree students share."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from autogluon_fastdad.columns.derived import DerivedColumn
from autogluon_fastdad.columns.holdout import Holdout
from autogluon_fastdad.columns.targets import Link
from autogluon_fastdad.columns.tree_input import TreeInput
from autogluon_fastdad.host.transform import has_own_feature_generator
from autogluon_fastdad.nets.memory import TableShape
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime
from autogluon_fastdad.students.interface import FitSettings, Job, Student
from autogluon_fastdad.students.memory import matrix_bytes
from autogluon_fastdad.students.work import boosting_round_work

MIN_TREES = 10
"""With time for fewer, a student is not worth keeping."""


@dataclass(frozen=True)
class TreeJob:
    matrix: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None
    holdout: Holdout
    holdout_matrix: np.ndarray
    params: dict[str, Any]
    deadline: Deadline
    n_threads: int
    previous: Any = None
    """The trees that earlier windows of rows grew, which these add to."""

    def is_out_of_time(self, n_trees: int) -> bool:
        if self.deadline.passed and n_trees < MIN_TREES and self.previous is None:
            raise OutOfTime(f"the time limit passed after {n_trees} trees")
        return self.deadline.passed


class TreeStudent(Student):
    """Subclasses grow trees on one numeric matrix, and return raw outputs for the objective to link."""

    shrinks_by = "rounds"
    boosts: ClassVar[bool] = True
    """A forest does not, and it does not follow the work, since more trees would only make it larger."""
    rounds_name: ClassVar[str]
    """The hyperparameter that counts boosting rounds, or a forest's trees."""
    rounds_key: ClassVar[str]
    """The library's own name for it."""
    overhead_rows: ClassVar[int] = 8000
    """Searching a tree's histograms costs as much as filling them from this many rows."""
    bins_key: ClassVar[str | None] = None
    """The library's name for a column's number of bins, if it has any."""
    monotone_key: ClassVar[str] = "monotone_constraints"

    @property
    def n_rounds(self) -> int:
        return self.params_trained[self.rounds_name]

    def _feature_share(self, recipe: Recipe) -> float:
        """How much of a wide table one tree may look at."""
        n_columns = len(self.tree_input.layout.number_columns) + len(self.tree_input.tables)
        return float(np.clip(recipe.columns_per_tree / n_columns, recipe.least_feature_share, 1))

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._chosen_params()

    def _chosen_params(self) -> dict[str, Any]:
        return self._canonical(self._fixed(self._user_params))

    def _canonical(self, params: dict[str, Any]) -> dict[str, Any]:
        """The user's parameters under the names that the defaults use. Raises if one is not valid."""
        raise NotImplementedError

    def _can_read(self, column: DerivedColumn, settings: FitSettings) -> bool:
        """A hyperparameter that lists columns by position would name others if more were added."""
        chosen = (value for name, value in self._chosen_params().items() if name != self.monotone_key)
        return super()._can_read(column, settings) and not any(map(is_list_like, chosen))

    def sizings(self, *, has_only_real_rows: bool) -> tuple[bool, ...]:
        return (True,)

    def _real_row_defaults(self, recipe: Recipe) -> dict[str, Any]:
        raise NotImplementedError

    def _synthetic_row_defaults(self, n_rows: int, recipe: Recipe) -> dict[str, Any]:
        """Changes for when most rows are teacher-labelled: there is little noise to overfit, and more to learn."""
        raise NotImplementedError

    def _smaller_trees(self, params: dict[str, Any], share: float, n_rows: int) -> dict[str, Any]:
        """The changes that leave each tree this share of its leaves."""
        raise NotImplementedError

    def _link_of_loss(self, loss: str | None, log_link_losses: Collection[str], default: Link) -> Link:
        """``loss`` is the one that the hyperparameters name, if any."""
        if loss is None:
            return default
        if self.problem_type != "regression":
            raise ValueError(f"{self.name} takes the loss {loss!r} only for regression, not for {self.problem_type}")
        return Link(is_log=loss in log_link_losses)

    @property
    def chosen_constraints(self) -> Any:
        return self._chosen_params().get(self.monotone_key)

    def _grow(self, job: TreeJob) -> Any:
        raise NotImplementedError

    def _keep_rounds(self, n_rounds: int) -> Any:
        raise NotImplementedError

    def _predict_matrix(self, matrix: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    @property
    def follows_work(self) -> bool:
        return self.boosts and self.rounds_key not in self._chosen_params()

    def _round_work(self, n_rows: int, n_columns: int, params: dict[str, Any]) -> float:
        share = params.get("feature_fraction", params.get("rsm", 1))
        return boosting_round_work(n_rows + self.overhead_rows, share * n_columns, self.objective.n_outputs)

    def _on_affordable_rows(self, job: Job) -> Job:
        """A short fit to all of a large table would take many times its work, and so win the race unfairly."""
        recipe, (n_rows, n_columns) = job.settings.recipe, job.rows.features.shape
        row_work = recipe.fewest_rounds * boosting_round_work(1, n_columns, self.objective.n_outputs)
        affordable = max(job.settings.work / row_work, recipe.fewest_boosted_rows)
        if affordable >= n_rows or job.n_later_rows or not self.follows_work:
            return job
        taken = np.sort(np.random.default_rng(self._seed).choice(n_rows, int(affordable), replace=False))
        return replace(job, rows=job.rows.take(taken), n_real=int((taken < job.n_real).sum()))

    def _learn(self, job: Job) -> None:
        self.objective, self.n_threads = job.objective, job.n_threads
        job = self._on_affordable_rows(job)
        rows, recipe = job.rows, job.settings.recipe
        targets = self.objective.targets(rows.labels)
        orders = {name: order for name, (_, order) in self._directions(job).items() if order}
        self.tree_input, matrix = TreeInput.fit_transform(rows.features, targets, seed=self._seed, orders=orders)
        params, weights = self._params(job, matrix.shape[1]), rows.weights
        if job.is_mostly_synthetic:
            weights = np.ones(len(rows)) if weights is None else weights.copy()
            weights[: job.n_real] *= recipe.real_row_weight
        n_rounds, n_rows = params[self.rounds_key], len(rows) + job.n_later_rows

        def share_of_rounds(n_window_rows: int) -> dict[str, Any]:
            return {**params, self.rounds_key: max(round(n_rounds * n_window_rows / n_rows), 1)}

        held_out = self.tree_input.transform(job.holdout.rows.features)
        grow = partial(
            TreeJob, holdout=job.holdout, holdout_matrix=held_out, deadline=job.deadline, n_threads=job.n_threads
        )
        self.model = self._grow(grow(matrix, targets, weights, params=share_of_rounds(len(rows))))
        round_work = self._round_work(len(rows), matrix.shape[1], params)
        del matrix, targets, weights
        for window in job.later_rows:
            matrix, targets = self.tree_input.transform(window.features), self.objective.targets(window.labels)
            self.model = self._grow(
                grow(matrix, targets, window.weights, params=share_of_rounds(len(window)), previous=self.model)
            )
        self.work_done = round_work * min(self.n_rounds + recipe.patience_rounds, n_rounds)

    def _params(self, job: Job, n_columns: int) -> dict[str, Any]:
        settings, recipe = job.settings, job.settings.recipe
        params, chosen = self._real_row_defaults(recipe), self._chosen_params()
        if settings.needs_fine_bins and self.bins_key is not None:
            params[self.bins_key] = recipe.fine_bins
        if job.is_mostly_synthetic:
            params.update(self._synthetic_row_defaults(len(job.rows), recipe))
        if settings.width_share < 1:
            params.update(self._smaller_trees(params, settings.width_share**2, len(job.rows)))
        n_rounds, usual = (
            chosen.get(self.rounds_key, params[self.rounds_key]),
            min(params[self.rounds_key], recipe.usual_rounds),
        )
        if self.follows_work:
            affordable = settings.work / self._round_work(len(job.rows), n_columns, {**params, **chosen})
            n_rounds = int(np.clip(affordable, recipe.fewest_rounds, max(3 * usual, n_rounds)))
        is_capped = settings.max_rounds is not None and settings.max_rounds < n_rounds
        n_rounds = min(n_rounds, settings.max_rounds or n_rounds)
        if self.boosts and (is_capped or self.follows_work) and not settings.is_probe:
            # Fewer rounds must take longer steps.
            rate = min(params["learning_rate"] * np.clip((usual / n_rounds) ** 0.5, 1, recipe.longest_step_factor), 0.5)
            params["learning_rate"] = float(max(rate, is_capped * min(recipe.total_step / n_rounds, 0.8)))
        params = {**params, **chosen, self.rounds_key: n_rounds}
        params.pop(self.monotone_key, None)
        if directions := self._directions(job):
            if has_own_feature_generator(self):
                raise ValueError(f"{self.name} cannot be monotone, since it has a feature generator of its own")
            params[self.monotone_key] = [directions.get(name, (0,))[0] for name in self.tree_input.column_names]
        return params

    def _directions(self, job: Job) -> dict[str, tuple[int, tuple[int, ...]]]:
        return {**self.own_monotone, **job.settings.monotone}

    def training_bytes(self, table: TableShape, recipe: Recipe) -> int:
        return matrix_bytes(table)

    def drop_rounds(self, kept_share: float) -> bool:
        if self.n_rounds <= 1:
            return False
        n_rounds = max(int(self.n_rounds * kept_share), 1)
        self.model, self.params_trained[self.rounds_name] = self._keep_rounds(n_rounds), n_rounds
        return True

    def _predict_proba(self, X: pd.DataFrame, **kwargs: Any) -> np.ndarray:
        return self._predict_matrix(self.tree_input.transform(self.preprocess(X, **kwargs)))
