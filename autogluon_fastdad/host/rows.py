"""The predictor's stored rows, and a user's raw rows in the same form."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.core.constants import AUTO_WEIGHT, BALANCE_WEIGHT
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.files.expected import Expected
from autogluon_fastdad.files.options import CsvOptions
from autogluon_fastdad.host.files import TableFile
from autogluon_fastdad.host.transform import check_integers

FLAG_HINT = " Such flags are the command's. From Python, read the file yourself and pass the frame."


class Rows:
    def __init__(self, predictor: TabularPredictor, caller: str) -> None:
        self._predictor, self._caller = predictor, caller
        self._learner, self._trainer = predictor._learner, predictor._trainer

    @property
    def weight_column(self) -> str | None:
        """The user's own, and not one that AutoGluon makes to balance the classes."""
        is_made = self._learner.sample_weight in (AUTO_WEIGHT, BALANCE_WEIGHT)
        return None if is_made else self._trainer.sample_weight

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

    def labelled(self, data: Any, name: str, *, needs_weights: bool) -> tuple[LabelledRows, np.ndarray | None]:
        """A user's raw rows, transformed, and their groups."""
        learner, frame = self._learner, self._with_valid_labels(data, name, takes_new_classes=False)
        frame = learner.cleaner.transform(frame)  # drops the classes that `fit` found too rare
        if frame.empty:
            raise ValueError(f"{name} has only classes that `fit` dropped as too rare")
        return self._transformed(frame, learner.label_cleaner.transform(frame[learner.label]), name, needs_weights)

    def to_score(self, data: Any, name: str) -> tuple[LabelledRows, np.ndarray | None]:
        """Every row, as ``evaluate`` has it. Classes that no model can answer get the codes after the models' own."""
        learner, trainer = self._learner, self._trainer
        # AutoGluon too refuses a class that training lacked, where the metric needs its probability.
        frame = self._with_valid_labels(data, name, takes_new_classes=trainer.eval_metric.needs_pred)
        labels = frame[learner.label]
        y = learner.label_cleaner.transform(labels)
        if (is_other := y.isna()).any():
            y = y.mask(is_other, trainer.num_classes + pd.factorize(labels.where(is_other))[0]).astype(np.int64)
        return self._transformed(frame, y, name, trainer.weight_evaluation)

    def _with_valid_labels(self, data: Any, name: str, *, takes_new_classes: bool) -> pd.DataFrame:
        frame, label = self.raw(data, name), self._learner.label
        if label not in frame:
            raise ValueError(f"{name} has no label column {label!r}")
        labels = frame[label]
        if self._trainer.problem_type not in ("binary", "multiclass"):
            is_bad = ~np.isfinite(pd.to_numeric(labels, errors="coerce").astype(float))
        elif takes_new_classes and labels.isin(self._predictor.class_labels).any():
            is_bad = labels.isna()
        else:
            is_bad = ~labels.isin(self._predictor.class_labels)
        if is_bad.any():
            raise ValueError(f"{name} has labels that the predictor cannot learn: {labels[is_bad].unique()[:5]}")
        return frame

    def _transformed(
        self, frame: pd.DataFrame, y: pd.Series, name: str, needs_weights: bool
    ) -> tuple[LabelledRows, np.ndarray | None]:
        learner = self._learner
        frame = learner.set_predefined_weights(frame.drop(columns=learner.label), y)
        weights = self._weights(frame, name, required=needs_weights)
        groups = frame[learner.groups].to_numpy() if learner.groups in frame else None
        return LabelledRows(self.features_of(frame), y.to_numpy(), weights), groups

    def features_of(self, frame: pd.DataFrame) -> pd.DataFrame:
        check_integers(self._learner.feature_generator, frame)
        return self._learner.transform_features(frame)

    def unlabelled(self, data: Any, name: str) -> tuple[pd.DataFrame, np.ndarray | None]:
        frame = self.raw(data, name)
        return self.features_of(frame), self._weights(frame, name, required=False)

    def raw(self, data: Any, name: str, others: Sequence[Expected] = ()) -> pd.DataFrame:
        """``others`` are further columns to read, if it is a file. AutoGluon fetches an address itself."""
        if isinstance(data, Path) or (isinstance(data, str) and "://" not in data):
            try:
                data = TableFile(Path(data).expanduser(), CsvOptions()).read(self._predictor, others)
            except ValueError as error:
                raise ValueError(f"{error}{FLAG_HINT if ' --' in str(error) else ''}") from error
        frame = self._predictor._get_dataset(
            data.read(self._predictor, others) if isinstance(data, TableFile) else data
        )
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
        if column not in X:  # with no weights, a holdout can have a column of NaN that is named None
            return LabelledRows(X, y.to_numpy())
        weights = X[column].to_numpy(dtype=np.float64)
        filled = None if np.isnan(weights).all() else np.nan_to_num(weights, nan=np.nanmean(weights))
        return LabelledRows(X.drop(columns=[column]), y.to_numpy(), filled)
