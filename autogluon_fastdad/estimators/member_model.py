"""A member of the blend as a model that AutoGluon bags. With no other teacher, such bags are the teacher."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from autogluon.core.models import AbstractModel
from autogluon.core.utils.exceptions import TimeLimitExceeded

from autogluon_fastdad.columns.targets import LabelledRows, one_hot
from autogluon_fastdad.host.models import Origin
from autogluon_fastdad.members.catalog import MEMBERS
from autogluon_fastdad.runtime.deadline import OutOfTime
from autogluon_fastdad.runtime.saved import Versioned
from autogluon_fastdad.students.interface import Dataset, FitSettings, Student


class MemberModel(Versioned, AbstractModel):
    """Its parameters are a member's ``key`` and ``hyperparameters``, and some of ``FitSettings``."""

    origin: ClassVar[Origin] = "members"
    model: Student
    _supported_problem_types = ["binary", "multiclass", "regression"]

    def _fit(
        self,
        X: pd.DataFrame,
        y: pd.Series,
        X_val: pd.DataFrame,
        y_val: pd.Series,
        sample_weight: np.ndarray | None = None,
        sample_weight_val: np.ndarray | None = None,
        time_limit: float | None = None,
        **_: Any,
    ) -> None:
        rows, validation = self._rows(X, y, sample_weight), self._rows(X_val, y_val, sample_weight_val)
        if self.problem_type == "multiclass":
            rows = replace(rows, labels=one_hot(rows.labels, self.num_classes))
        settings = FitSettings(
            **self.params["settings"],
            time_limit=time_limit,
            n_classes=self.num_classes,
            feature_metadata=self.feature_metadata,
        )
        unfitted = MEMBERS[self.params["key"]](
            path=self.path,
            name=self.name,
            problem_type=self.problem_type,
            eval_metric=self.eval_metric,
            hyperparameters=self.params["hyperparameters"],
        )
        try:
            self.model = unfitted.learn(Dataset(rows, len(rows), validation), settings)
        except OutOfTime as error:
            raise TimeLimitExceeded from error

    def _predict_proba(self, X: pd.DataFrame, **kwargs: Any) -> np.ndarray:
        return self.model.predict_proba(self.preprocess(X, **kwargs))

    def _rows(self, X: pd.DataFrame, y: pd.Series, weights: np.ndarray | None) -> LabelledRows:
        has_weights = weights is not None and np.nansum(weights) > 0
        found = LabelledRows(self.preprocess(X), y.to_numpy(), np.asarray(weights, np.float64) if has_weights else None)
        return found.with_some_weight()
