"""``DistilledClassifier`` and ``DistilledRegressor``, which follow scikit-learn's conventions."""

from __future__ import annotations

from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.estimators.folders import in_scratch_folder, packed, unpacked
from autogluon_fastdad.estimators.tables import TrainingTable, free_name, with_plain_types
from autogluon_fastdad.host.predictor import HoldsPredictor, Host
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.saved import Versioned

PASSED_ON = ("time_limit", "hyperparameters", "monotone", "columns", "latency_limit", "size_limit", "infer_limit")
WARNINGS_ONLY = 1


class _Distilled(Versioned, HoldsPredictor):
    def __init__(
        self,
        *,
        teacher: Any = None,
        eval_metric: Any = None,
        time_limit: float | None = None,
        hyperparameters: dict[str, Any] | str | None = None,
        random_state: int | np.random.RandomState | None = 0,
        path: str | Path | None = None,
        monotone: dict[Any, int] | None = None,
        columns: list[Any] | None = None,
        latency_limit: float | None = None,
        size_limit: float | None = None,
        infer_limit: float | None = None,
    ) -> None:
        self.teacher = teacher
        self.eval_metric = eval_metric
        self.time_limit = time_limit
        self.hyperparameters = hyperparameters
        self.random_state = random_state
        self.path = path
        self.monotone = monotone
        self.columns = columns
        self.latency_limit = latency_limit
        self.size_limit = size_limit
        self.infer_limit = infer_limit

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> _Distilled:
        """Fit the teacher, unless it is frozen, and distill it. If this fails, an earlier fit stays as it was.

        Parameters
        ----------
        X : DataFrame or array
            Raw rows. A frame may have categories, text, dates and gaps.
        y : Series or array
            The labels. A series gives the label its name, which is otherwise ``"target"``.
        sample_weight : array, optional
            The weight of each row in training. A series gives the weights their name, by which an audit finds them.
        groups : array, optional
            Rows of one group stay in one fold, so that the stated score is for new groups.
        """
        given = {name: getattr(self, name) for name in PASSED_ON}
        options = DistillOptions.from_call({**given, "random_state": self._seed(), "verbosity": WARNINGS_ONLY})
        deadline = Deadline(options.time_limit)  # importing torch and the tree libraries counts too
        from autogluon_fastdad.estimators.fitting import Request, fit_and_distill

        table = self._table(X, y, sample_weight, groups)
        validate_data(type(self)(), table.columns, skip_check_array=True)  # so that it cannot fail after the fit

        def fitted(folder: Path) -> TabularPredictor:
            settings = {"teacher": self.teacher, "eval_metric": self.eval_metric, "options": options}
            return fit_and_distill(Request(table=table, folder=folder, **settings), deadline)

        self._keep(in_scratch_folder(fitted) if self.path is None else fitted(Path(self.path).expanduser()))
        validate_data(self, table.columns, skip_check_array=True)
        self._column_names = table.columns.columns
        if table.classifies:
            self.classes_ = np.unique(_as_labels(y, warn=False))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The pickle holds the predictor's whole folder."""
        state = {name: value for name, value in super().__getstate__().items() if name != "_meanings"}
        return {**state, "predictor_": packed(self.predictor_)} if "predictor_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: value for name, value in state.items() if name != "predictor_"})
        if "predictor_" in state:
            self._keep(unpacked(state["predictor_"]))

    def _problem_type(self, labels: np.ndarray) -> str:
        raise NotImplementedError

    def _keep(self, predictor: TabularPredictor) -> None:
        from autogluon_fastdad.export.frontends.meanings import Meanings, readings_of_model

        with at_verbosity(0):
            predictor.persist([predictor.model_best], max_memory=None)  # or each answer would read it from disk
        self._meanings = Meanings(readings_of_model(Host(predictor), predictor.model_best))
        self.predictor_ = predictor

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _table(self, X: Any, y: Any, weights: Any, groups: Any) -> TrainingTable:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        (columns, array_type), labels = _as_frame(X), _as_labels(y, warn=True)
        name_of_weights = getattr(weights, "name", None) or "sample_weight"
        weights, groups = (None if values is None else column_or_1d(values) for values in (weights, groups))
        check_consistent_length(columns, labels, weights, groups)
        name = y.columns[0] if isinstance(y, pd.DataFrame) else getattr(y, "name", None)
        label = free_name(name or "target", columns)

        def named(values: np.ndarray | None, wanted: str) -> pd.Series | None:
            return None if values is None else pd.Series(values, name=free_name(wanted, [*columns, label]))

        return TrainingTable(
            columns=columns,
            labels=pd.Series(labels, name=label).infer_objects(),
            problem_type=self._problem_type(labels),
            weights=named(weights, name_of_weights),
            groups=named(groups, "group"),
            array_type=array_type,
        )

    def _features(self, X: Any) -> pd.DataFrame:
        """Numbers and levels are read as an export reads them, so that both give one answer."""
        check_is_fitted(self)
        rows, _ = _as_frame(X)
        validate_data(self, rows, reset=False, skip_check_array=True)
        return self._meanings.features(self.predictor_, with_plain_types(rows.set_axis(self._column_names, axis=1)))


class DistilledClassifier(ClassifierMixin, _Distilled):
    """A small, fast classifier that has learnt from a teacher. docs/estimators.md describes its parameters.

    Attributes
    ----------
    predictor_ : TabularPredictor
        It holds the teacher and the students. Its best model is the first student.

    Examples
    --------
    >>> model = DistilledClassifier().fit(train.drop(columns="y"), train["y"])
    >>> model.predict_proba(test.drop(columns="y")).shape[1]
    2
    """

    def predict(self, X: Any) -> np.ndarray:
        features = self._features(X)
        found = self.predictor_.predict(features, transform_features=False)
        return self.classes_[pd.Index(self.classes_).get_indexer(found)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of ``classes_``."""
        features = self._features(X)
        found = self.predictor_.predict_proba(features, transform_features=False)
        probabilities = found.to_numpy(np.float64)[:, found.columns.get_indexer(self.classes_)]
        return probabilities / probabilities.sum(axis=1, keepdims=True)  # they were summed in float32

    def _problem_type(self, labels: np.ndarray) -> str:
        if not pd.isna(labels).any():  # a missing label has a message of its own
            check_classification_targets(labels)
        return "multiclass" if len(pd.unique(labels)) > 2 else "binary"


class DistilledRegressor(RegressorMixin, _Distilled):
    """A small, fast regressor that has learnt from a teacher. docs/estimators.md describes its parameters.

    Attributes
    ----------
    predictor_ : TabularPredictor
        It holds the teacher and the students. Its best model is the first student.

    Examples
    --------
    >>> model = DistilledRegressor().fit(train[["z", "colour"]], train["x"])
    >>> model.predict(test[["z", "colour"]]).shape == (len(test),)
    True
    """

    def predict(self, X: Any) -> np.ndarray:
        features = self._features(X)
        return self.predictor_.predict(features, transform_features=False).to_numpy(np.float64)

    def _problem_type(self, labels: np.ndarray) -> str:
        return "regression"


def _as_labels(y: Any, *, warn: bool) -> np.ndarray:
    """scikit-learn would turn pandas' nullable integers into floats."""
    return column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=warn)


def _as_frame(X: Any) -> tuple[pd.DataFrame, np.dtype | None]:
    """The rows, and the type of the array that they came as. An array's columns are named by their positions."""
    X = X.to_pandas() if hasattr(X, "to_pandas") else X  # from Polars or Arrow
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(f"X has {X.shape[0]} rows and {X.shape[1]} columns, and needs at least one of each")
        return pd.DataFrame(X).reset_index(drop=True), None
    # NumPy would turn the numbers of a list into text, if any of its values is text.
    array = check_array(X, dtype=object if isinstance(X, (list, tuple)) else None, ensure_all_finite=False)
    return pd.DataFrame(array).infer_objects(), array.dtype
