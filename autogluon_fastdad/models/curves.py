"""Scores after each epoch, for ``fit(learning_curves=...)``."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from autogluon.core.metrics import Scorer
from autogluon.core.models import AbstractModel

from autogluon_fastdad.columns.targets import LabelledRows


class LearningCurves:
    def __init__(
        self, model: AbstractModel, parts: dict[str, LabelledRows], *, metrics: Sequence[Scorer], as_error: bool
    ) -> None:
        self._model, self._parts, self._metrics, self._as_error = model, parts, metrics, as_error
        self.metric_names = [metric.name for metric in metrics]
        self.scores: dict[str, dict[str, list[float]]] = {
            part: {name: [] for name in self.metric_names} for part in parts
        }

    def __call__(self, predict: Callable[[pd.DataFrame], np.ndarray]) -> None:
        for part, rows in self._parts.items():
            predictions = predict(rows.features)
            for metric in self._metrics:
                score = self._model.score_with_y_pred_proba(rows.labels, predictions, metric, as_error=self._as_error)
                self.scores[part][metric.name].append(float(score))
