"""What the tree students share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.holdout import Holdout
from autogluon_fastdad.columns.tree_input import TreeInput
from autogluon_fastdad.models.supervised import SupervisedModel
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime

MIN_TREES = 10
"""With time for fewer, a student is not worth keeping."""

COLUMNS_PER_TREE = 32
SMALLEST_FEATURE_SHARE = 0.2
REAL_ROW_WEIGHT = 3
"""Among many synthetic rows, trees gain from counting the real ones more. Networks overfit on that."""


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

    def is_out_of_time(self, n_trees: int) -> bool:
        if self.deadline.passed and n_trees < MIN_TREES:
            raise OutOfTime(f"the time limit passed after {n_trees} trees")
        return self.deadline.passed


class TreeStudent(SupervisedModel):
    """Subclasses grow trees on one numeric matrix, and return raw outputs for the objective to link."""

    real_row_defaults: ClassVar[dict[str, Any]]
    rounds_name: ClassVar[str]
    """The hyperparameter that counts boosting rounds, or a forest's trees."""

    @property
    def n_rounds(self) -> int:
        return self.params_trained[self.rounds_name]

    @property
    def _feature_share(self) -> float:
        """How much of a wide table one tree may look at. The many trees still see it all."""
        n_columns = len(self.tree_input.layout.number_columns) + len(self.tree_input.tables)
        return float(np.clip(COLUMNS_PER_TREE / n_columns, SMALLEST_FEATURE_SHARE, 1))

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._chosen_params()

    def _chosen_params(self) -> dict[str, Any]:
        return self._canonical(self._fixed(self._user_params))

    def _canonical(self, params: dict[str, Any]) -> dict[str, Any]:
        """The user's parameters under the names that the defaults use. Raises if one is not valid."""
        raise NotImplementedError

    def _synthetic_row_defaults(self, n_rows: int) -> dict[str, Any]:
        """Changes for when most rows are teacher-labelled: there is little noise to overfit, and more to learn."""
        raise NotImplementedError

    def _grow(self, job: TreeJob) -> Any:
        raise NotImplementedError

    def _keep_rounds(self, n_rounds: int) -> Any:
        raise NotImplementedError

    def _predict_matrix(self, matrix: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _fit(
        self,
        X: pd.DataFrame,
        y: np.ndarray,
        time_limit: float | None = None,
        sample_weight: np.ndarray | None = None,
        num_cpus: int = 1,
        n_real_rows: int = 0,
        **kwargs: Any,
    ) -> None:
        deadline = Deadline(time_limit)
        rows, holdout = self._labelled(X, y, sample_weight, is_train=True), self._holdout(**kwargs)
        if holdout is None:
            raise ValueError(f"{self.name} needs validation rows")
        self.objective = self._objective(rows)
        self.n_threads = max(int(num_cpus), 1)
        targets = self.objective.targets(rows.labels)
        self.tree_input, matrix = TreeInput.fit_transform(rows.features, targets, seed=self._seed)
        params, weights = dict(self.real_row_defaults), rows.weights
        if kwargs.get("synthetic_holdout") is not None:
            params.update(self._synthetic_row_defaults(len(rows)))
            weights = np.ones(len(rows)) if weights is None else weights.copy()
            weights[:n_real_rows] *= REAL_ROW_WEIGHT
        params.update(self._chosen_params())
        holdout_matrix = self.tree_input.transform(holdout.rows.features)
        self.model = self._grow(
            TreeJob(matrix, targets, weights, holdout, holdout_matrix, params, deadline, self.n_threads)
        )

    def keep_rounds(self, n_rounds: int) -> None:
        """Drop the later trees, to predict faster."""
        self.model, self.params_trained[self.rounds_name] = self._keep_rounds(n_rounds), n_rounds

    def _predict_proba(self, X: pd.DataFrame, **kwargs: Any) -> np.ndarray:
        return self._predict_matrix(self.tree_input.transform(self.preprocess(X, **kwargs)))
