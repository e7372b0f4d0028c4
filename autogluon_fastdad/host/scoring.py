"""Scores by the predictor's own metric."""

from __future__ import annotations

import numpy as np
from autogluon.core.metrics import compute_metric
from autogluon.core.utils import get_pred_from_proba
from autogluon.tabular import TabularPredictor
from sklearn.metrics import r2_score

from autogluon_fastdad.columns.targets import LabelledRows


class Metric:
    def __init__(self, predictor: TabularPredictor) -> None:
        self._predictor, self._trainer = predictor, predictor._trainer
        self.name: str = self._trainer.eval_metric.name
        self.is_weighted: bool = self._trainer.weight_evaluation

    def score(self, rows: LabelledRows, predictions: np.ndarray) -> float:
        """The predictor's metric, higher being better, at its decision threshold."""
        score = compute_metric(
            y=rows.labels,
            metric=self._trainer.eval_metric,
            y_pred=self._answers(predictions),
            y_pred_proba=predictions,
            weights=rows.weights if self.is_weighted else None,
            quantile_levels=self._trainer.quantile_levels,
        )
        return float(score)

    def agreement(self, predictions: np.ndarray, teachers: np.ndarray) -> float:
        """The share of equal classes, or for values the share of the teacher's variance that is explained."""
        if self._trainer.problem_type in ("binary", "multiclass"):
            return float(np.mean(self._answers(predictions) == self._answers(teachers)))
        return float(r2_score(teachers, predictions)) if len(teachers) > 1 else np.nan

    def _answers(self, predictions: np.ndarray) -> np.ndarray:
        return get_pred_from_proba(
            predictions, self._trainer.problem_type, decision_threshold=self._predictor.decision_threshold
        )
