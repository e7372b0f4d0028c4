"""The predictor's stored rows, and a user's raw rows in the same form."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.columns.targets import LabelledRows


class Rows:
    def __init__(self, predictor: TabularPredictor, caller: str) -> None:
        self._predictor, self._caller = predictor, caller
        self._learner, self._trainer = predictor._learner, predictor._trainer

    def stored_if_any(self) -> tuple[LabelledRows | None, LabelledRows | None]:
        """The rows that the predictor was fitted to, and its holdout if it has one."""
        try:
            X, y, X_val, y_val = self._trainer.load_data()
        except FileNotFoundError:
            return None, None
        return None if X is None else self._unbundle(X, y), None if X_val is None else self._unbundle(X_val, y_val)

    def stored(self, argument: str = "train_data") -> tuple[LabelledRows, LabelledRows | None]:
        rows, holdout = self.stored_if_any()
        if rows is None:
            raise ValueError(
                "This predictor no longer has its training rows, as after save_space(), clone_for_deployment() "
                f"or cache_data=False. Pass them to {self._caller} as {argument}."
            )
        return rows, holdout

    def stored_groups(self) -> np.ndarray | None:
        return None if self._trainer._groups is None else np.asarray(self._trainer._groups)

    def weight_and_group_columns(self) -> tuple[Any, Any]:
        """Their names in a user's table, or ``None``."""
        return self._trainer.sample_weight, self._learner.groups

    def labelled(self, data: Any, name: str, *, needs_weights: bool) -> tuple[LabelledRows, np.ndarray | None]:
        """A user's raw rows, transformed, and their groups."""
        learner, frame = self._learner, self.raw(data, name)
        if learner.label not in frame:
            raise ValueError(f"{name} has no label column {learner.label!r}")
        raw_labels = frame[learner.label]
        if self._trainer.problem_type in ("binary", "multiclass"):
            is_bad = ~raw_labels.isin(self._predictor.class_labels)
        else:
            is_bad = ~np.isfinite(pd.to_numeric(raw_labels, errors="coerce").astype(float))
        if is_bad.any():
            raise ValueError(f"{name} has labels that the predictor cannot learn: {raw_labels[is_bad].unique()[:5]}")

        frame = learner.cleaner.transform(frame)  # drops the classes that `fit` found too rare
        if frame.empty:
            raise ValueError(f"{name} has only classes that `fit` dropped as too rare")
        y = learner.label_cleaner.transform(frame[learner.label])
        frame = learner.set_predefined_weights(frame.drop(columns=learner.label), y)
        weights = self._weights(frame, name, required=needs_weights)
        groups = frame[learner.groups].to_numpy() if learner.groups in frame else None
        return LabelledRows(learner.transform_features(frame), y.to_numpy(), weights), groups

    def unlabelled(self, data: Any, name: str) -> tuple[pd.DataFrame, np.ndarray | None]:
        frame = self.raw(data, name)
        return self._learner.transform_features(frame), self._weights(frame, name, required=False)

    def raw(self, data: Any, name: str) -> pd.DataFrame:
        frame = self._predictor._get_dataset(str(data) if isinstance(data, Path) else data)
        given = set(map(str, frame))
        missing = [column for column in self._predictor.features("original") if str(column) not in given]
        if missing or frame.empty:
            raise ValueError(f"{name} lacks the columns {missing}" if missing else f"{name} has no rows")
        return pd.DataFrame(frame).reset_index(drop=True)

    def _weights(self, frame: pd.DataFrame, name: str, *, required: bool) -> np.ndarray | None:
        column = self._trainer.sample_weight
        if column is None or (column not in frame and not required):
            return None
        if column not in frame:
            raise ValueError(f"{name} has no sample weight column {column!r}")
        weights = pd.to_numeric(frame[column], errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.sum() > 0):
            raise ValueError(f"The weights {column!r} in {name} must be finite, not negative and not all zero")
        return weights

    def _unbundle(self, X: pd.DataFrame, y: pd.Series) -> LabelledRows:
        column = self._trainer.sample_weight
        if column is None or column not in X:
            return LabelledRows(X, y.to_numpy())
        weights = X[column].to_numpy(dtype=np.float64)
        return LabelledRows(X.drop(columns=column), y.to_numpy(), None if np.isnan(weights).all() else weights)
