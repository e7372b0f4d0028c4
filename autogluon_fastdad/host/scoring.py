"""Scores by the predictor's own metric, and how two models' answers compare."""

from __future__ import annotations

import math

import numpy as np
from autogluon.core.metrics import compute_metric, make_scorer
from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection
from autogluon.core.utils import get_pred_from_proba
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.columns.targets import LabelledRows

BEST_AT_THE_MEAN = ("root_mean_squared_error", "mean_squared_error", "r2", "pearsonr")
ENSEMBLE_SIZE = 25
"""As in AutoGluon's own weighted ensembles."""


def _log_loss(labels: np.ndarray, probabilities: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
    """AutoGluon's own takes no weights, and is slow for many classes."""
    if probabilities.ndim == 1:
        of_the_label = np.where(labels == 1, probabilities, 1 - probabilities)
    else:
        of_the_label = probabilities[np.arange(len(labels)), labels.astype(np.int64)]
    return float(np.average(-np.log(of_the_label.astype(np.float64).clip(min=1e-7)), weights=sample_weight))


LOG_LOSS = make_scorer("log_loss", _log_loss, optimum=0, greater_is_better=False, needs_proba=True)


class Metric:
    def __init__(self, predictor: TabularPredictor, *, as_loss: bool = False) -> None:
        """``as_loss`` gives what models are blended by: log loss for classes, and the weights of training."""
        self._trainer = predictor._trainer
        self._problem_type: str = self._trainer.problem_type
        self._classifies = self._problem_type in ("binary", "multiclass")
        self._scorer = scorer = LOG_LOSS if as_loss and self._classifies else self._trainer.eval_metric
        self.name: str = scorer.name
        self.optimum = float(scorer.optimum)
        self.threshold: float | None = predictor.decision_threshold
        self.is_weighted: bool = self._trainer.weight_evaluation or (as_loss and self._classifies)
        self.needs_classes: bool = self._classifies and scorer.needs_pred
        self.rewards_the_mean = self._classifies or self.name in BEST_AT_THE_MEAN
        """If so, a true label is a noisy copy of the best answer, and students can learn it."""

    def score(self, rows: LabelledRows, predictions: np.ndarray) -> float:
        """Higher is better. Classes are decided at the predictor's decision threshold."""
        answers = self.answers(predictions) if self.needs_classes or not self._classifies else None
        if self._classifies and predictions.ndim == 2 and rows.labels.max() >= predictions.shape[1]:
            predictions = np.pad(predictions, [(0, 0), (0, int(rows.labels.max()) + 1 - predictions.shape[1])])
        score = compute_metric(
            y=rows.labels,
            metric=self._scorer,
            y_pred=answers,
            y_pred_proba=predictions,
            weights=rows.weights if self.is_weighted else None,
            quantile_levels=self._trainer.quantile_levels,
        )
        return float(score)

    def blend_weights(self, rows: LabelledRows, predictions: list[np.ndarray], time_limit: float | None) -> np.ndarray:
        """By AutoGluon's greedy selection."""
        levels, weights = self._trainer.quantile_levels, rows.weights if self.is_weighted else None
        selection = EnsembleSelection(ENSEMBLE_SIZE, self._problem_type, self._scorer, quantile_levels=levels)
        return np.asarray(selection.fit(predictions, rows.labels, time_limit, sample_weight=weights).weights_)

    def error(self, score: float) -> float:
        """The distance from a perfect score. A custom metric's stated optimum can be on either side."""
        return abs(self.optimum - score)

    def answers(self, predictions: np.ndarray) -> np.ndarray:
        return get_pred_from_proba(predictions, self._problem_type, decision_threshold=self.threshold)

    def disagreement(self, predictions: np.ndarray, teachers: np.ndarray) -> np.ndarray:
        """For each row: 1 for another class, or the squared difference over the variance of the teacher's values."""
        if self._classifies:
            return (self.answers(predictions) != self.answers(teachers)).astype(np.float64)
        values, wanted = (found.astype(np.float64).reshape(len(found), -1) for found in (predictions, teachers))
        variances = wanted.var(axis=0)
        squares = (values - wanted) ** 2
        return np.where(variances > 0, squares / np.where(variances > 0, variances, 1), squares > 0).mean(axis=1)

    def agreement(self, predictions: np.ndarray, teachers: np.ndarray) -> float:
        """The share of equal classes, or for values the share of the teacher's variance that is explained."""
        return float(1 - self.disagreement(predictions, teachers).mean())

    def flags_kept(self, predictions: np.ndarray, teachers: np.ndarray) -> float:
        """Of the rows that the teacher gives the positive class, the share that get it here too."""
        if self._problem_type != "binary" or not (is_flagged := self.answers(teachers) == 1).any():
            return math.nan
        return float(self.answers(predictions)[is_flagged].mean())
