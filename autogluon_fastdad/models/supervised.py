"""AutoGluon's ``fit`` arguments, in the terms of our lower layers."""

from __future__ import annotations

from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from autogluon.common.space import Space
from autogluon.core.models import AbstractModel

from autogluon_fastdad.columns.holdout import Holdout
from autogluon_fastdad.columns.targets import IDENTITY, LabelledRows, Link, Objective
from autogluon_fastdad.runtime.saved import Versioned


class SupervisedModel(Versioned, AbstractModel):
    """The base of our networks and students."""

    library: ClassVar[str]
    """What holds the fitted weights or trees. Exports choose their front end by it."""

    seed_name = "random_state"
    _supported_problem_types = ["binary", "multiclass", "regression", "quantile"]
    _default_auxiliary_params_extra = {"valid_raw_types": ["bool", "int", "float", "category"]}

    @property
    def _seed(self) -> int:
        if self.random_seed is None:
            return int(np.random.default_rng().integers(2**31))
        return int(self.random_seed)

    @classmethod
    def _fixed(cls, params: dict[str, Any]) -> dict[str, Any]:
        """A copy without the seed, and with each search space at its default."""
        values = {name: value.default if isinstance(value, Space) else value for name, value in params.items()}
        values.pop(cls.seed_name, None)
        return values

    def _labelled(self, X: pd.DataFrame, y: Any, weights: Any = None, **preprocess_kwargs: Any) -> LabelledRows:
        if weights is not None:
            weights = np.asarray(weights, dtype=np.float64)
            if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.sum() > 0):
                raise ValueError("Sample weights must be finite, not negative and not all zero")
        return LabelledRows(self.preprocess(X, y=y, **preprocess_kwargs), np.asarray(y), weights)

    def _objective(self, rows: LabelledRows, link: Link = IDENTITY) -> Objective:
        levels = None if self.quantile_levels is None else list(self.quantile_levels)
        return Objective.fit(
            self.problem_type, rows.labels, n_classes=self.num_classes, quantile_levels=levels, link=link
        )

    def _holdout(self, X: pd.DataFrame, y: Any, weights: np.ndarray | None) -> Holdout:
        rows = self._labelled(X, y, weights)
        score = partial(
            self.score_with_y_pred_proba, rows.labels, metric=self.stopping_metric, sample_weight=rows.weights
        )
        return Holdout(rows, score)
