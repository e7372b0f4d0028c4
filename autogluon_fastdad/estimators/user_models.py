"""A user's scikit-learn estimator as a model of the predictor, so that folds, reports and audits work as they are."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import cloudpickle
import numpy as np
import pandas as pd
from autogluon.core.models import AbstractModel
from scipy.special import expit, softmax
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from autogluon_fastdad.estimators.raw_rows import RawRows
from autogluon_fastdad.host.models import Origin
from autogluon_fastdad.runtime.saved import Versioned

MAX_SHOWN_COLUMNS = 12
ABOUT_SYNTHETIC_ROWS = "Synthetic rows combine values as no real row may, and the teacher must answer them too."


@dataclass(eq=False)
class UsersEstimator:
    """It pickles the functions and classes of a script too, so that another process can open the predictor."""

    estimator: Any = field(repr=False)
    raw_rows: RawRows = field(repr=False)
    classes: list[Any] | None = field(repr=False)
    """In the order of the predictor's codes."""
    mean_weight: float = 1.0
    """AutoGluon scales the weights to a mean of 1, which would change the strength of a penalty."""

    def __getstate__(self) -> dict[str, Any]:
        try:
            return {**vars(self), "estimator": cloudpickle.dumps(self.estimator)}
        except Exception as error:  # an object can refuse in any way
            raise ValueError(f"The teacher is saved with its students, and it cannot be pickled: {error}") from error

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, estimator=cloudpickle.loads(state["estimator"]))

    def __deepcopy__(self, memo: dict[int, Any]) -> UsersEstimator:
        return self  # AutoGluon copies a model's parameters many times, and nothing changes these

    def fitted(self, rows: pd.DataFrame, labels: np.ndarray, weights: Any) -> UsersEstimator:
        try:
            estimator = clone(self.estimator)
            weighted = {} if weights is None else {_name_of_weights(estimator): self.mean_weight * np.asarray(weights)}
            estimator.fit(self.raw_rows.as_given(rows), labels, **weighted)
        except Exception as error:
            raise ValueError(f"The teacher could not be fitted: {type(error).__name__}: {error}") from error
        return replace(self, estimator=estimator)

    def decisions(self, rows: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.estimator.predict(self.raw_rows.as_given(rows)))

    def answers(self, rows: pd.DataFrame) -> np.ndarray:
        """Values, or a probability for each of the predictor's classes."""
        if self.classes is None:
            return self.decisions(rows).astype(np.float64).reshape(len(rows))
        classes, probabilities = self._own_probabilities(rows)
        codes, found = pd.Index(self.classes).get_indexer(classes), np.zeros((len(rows), len(self.classes)))
        if (codes < 0).any():
            raise ValueError(f"it has the classes {classes[codes < 0][:5].tolist()}, of which y has too few rows")
        found[:, codes] = probabilities
        return found

    def _own_probabilities(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        estimator, classes = self.estimator, np.asarray(getattr(self.estimator, "classes_", ()))
        if len(classes) and hasattr(estimator, "predict_proba"):
            return classes, np.asarray(estimator.predict_proba(self.raw_rows.as_given(rows)))
        is_pairwise = len(classes) > 2 and "ovo" in _values_of("decision_function_shape", estimator)
        if len(classes) and hasattr(estimator, "decision_function") and not is_pairwise:
            scores = np.asarray(estimator.decision_function(self.raw_rows.as_given(rows)), np.float64)
            return classes, softmax(scores, axis=1) if scores.ndim == 2 else expit(np.column_stack([-scores, scores]))
        classes, codes = np.unique(self.decisions(rows), return_inverse=True)
        return classes, np.eye(len(classes))[codes.ravel()]


class EstimatorModel(Versioned, AbstractModel):
    """Each fold fits a clone."""

    origin: ClassVar[Origin] = "estimator"
    model: UsersEstimator
    _supported_problem_types = ["binary", "multiclass", "regression"]
    _default_auxiliary_params_extra = {"drop_unique": False}

    def answer_new_rows(self, rows: pd.DataFrame) -> np.ndarray:
        """Raw rows keep their unseen levels and their texts, which the features have lost."""
        return self._answers(self.model.raw_rows.from_new_rows(rows), advice="")

    def _fit(self, X: pd.DataFrame, y: pd.Series, sample_weight: np.ndarray | None = None, **_: Any) -> None:
        given: UsersEstimator = self.params["teacher"]
        labels = y.to_numpy() if given.classes is None else pd.Index(given.classes).to_numpy()[y]
        self.model = given.fitted(given.raw_rows.from_features(X), labels, sample_weight)

    def _predict_proba(self, X: pd.DataFrame, **_: Any) -> np.ndarray:
        raw_rows = self.model.raw_rows
        is_real = raw_rows.own_rows(X.iloc[-1:])[0][0] >= 0
        return self._answers(raw_rows.from_features(X), advice="" if is_real else f" {ABOUT_SYNTHETIC_ROWS}")

    def _answers(self, rows: pd.DataFrame, advice: str) -> np.ndarray:
        try:
            found = self.model.answers(rows)
        except Exception as error:
            raise ValueError(f"The teacher failed to answer: {type(error).__name__}: {error}{advice}") from error
        with np.errstate(over="ignore"):
            found = found.astype(np.float32)
        if (is_bad := ~np.isfinite(found.reshape(len(rows), -1)).all(axis=1)).any():
            [row] = rows[is_bad].iloc[:1, :MAX_SHOWN_COLUMNS].to_dict("records")
            share = f"{is_bad.sum():,} of {len(rows):,} rows"
            raise ValueError(f"The teacher answers NaN or infinity for {share}, such as {row}.{advice}")
        return found[:, 1] if self.problem_type == "binary" else found


class FrozenModel(EstimatorModel):
    """It is never fitted. Its answers stand where out-of-fold ones would, and ``origin`` says that they are not."""

    origin = "frozen"
    _default_ag_args_ensemble_extra = {"use_child_oof": True}

    def predict_proba_oof(self, X: pd.DataFrame, **_: Any) -> np.ndarray:
        return self.predict_proba(X)

    def _fit(self, X: pd.DataFrame, y: pd.Series, sample_weight: np.ndarray | None = None, **_: Any) -> None:
        self.model = self.params["teacher"]

    def _more_tags(self) -> dict[str, Any]:
        return {"valid_oof": True}


def _name_of_weights(estimator: Any) -> str:
    """Without metadata routing, a pipeline takes the weights under the name of its last step."""
    if isinstance(estimator, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = estimator.steps[-1]
        return f"{name}__{_name_of_weights(last)}"
    return "sample_weight"


def _values_of(parameter: str, estimator: Any) -> list[Any]:
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return [value for name, value in parameters.items() if name.endswith(parameter)]
