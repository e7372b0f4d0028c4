"""Scores by the predictor's own metric, and how two models' answers compare."""

from __future__ import annotations

import math
import warnings
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
from autogluon.core.metrics import METRICS, compute_metric, make_scorer
from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection
from autogluon.core.utils import get_pred_from_proba
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.columns.targets import LabelledRows, one_hot

BEST_AT_THE_MEAN = ("root_mean_squared_error", "mean_squared_error", "r2", "pearsonr")
ENSEMBLE_SIZE = 25
"""As in AutoGluon's own weighted ensembles."""
N_PROBE_ROWS = 1000
CONSTANT_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)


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
        self._n_classes: int = self._trainer.num_classes or 0
        self.is_a_loss: bool = not scorer.greater_is_better_internal
        """Then a score is the loss with a minus sign."""
        self.threshold: float | None = predictor.decision_threshold
        self.is_weighted: bool = self._trainer.weight_evaluation or (as_loss and self._classifies)
        self.needs_classes: bool = self._classifies and scorer.needs_pred
        self.rewards_the_mean = self._classifies or scorer.name in BEST_AT_THE_MEAN
        """If so, a true label is a noisy copy of the best answer, and students can learn it."""

    @property
    def name(self) -> str:
        return f"{self._scorer.name} per row" if self._growth else self._scorer.name

    def score(self, rows: LabelledRows, predictions: np.ndarray) -> float:
        """Higher is better. A sum over rows is given for one row, so that scores on different rows compare."""
        return self._own_score(rows, predictions) / len(rows) ** self._growth

    def on_the_leaderboard(self, score: float, n_rows: int) -> float:
        """A score as AutoGluon would give it for so many rows."""
        return score * n_rows**self._growth

    def as_written(self, *scores: float) -> str:
        """A score or an interval as people write it, with a loss as a positive number."""
        values = sorted(-score if self.is_a_loss else score for score in scores)
        return " to ".join(f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}" for value in values)

    def score_or_nan(self, rows: LabelledRows, predictions: np.ndarray) -> float:
        """NaN where the metric is not defined, as for rows that lack a class which it needs."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return self.score(rows, predictions)
        except (ValueError, ZeroDivisionError):
            return math.nan

    def perfect_score(self, rows: LabelledRows) -> float:
        """The labels' own score. A custom metric's stated ``optimum`` is often only ``make_scorer``'s default."""
        if self._problem_type == "multiclass":
            return self.score_or_nan(rows, one_hot(rows.labels, self._n_classes))
        labels = rows.labels.astype(np.float64)
        levels = self._trainer.quantile_levels if self._problem_type == "quantile" else None
        return self.score_or_nan(rows, labels if levels is None else np.tile(labels[:, None], len(levels)))

    def best_constant(self, rows: LabelledRows) -> np.ndarray:
        """The predictions of the best model that reads no column."""
        labels, weights = rows.labels.astype(np.float64), rows.weights if self.is_weighted else None
        if self._problem_type == "multiclass":
            counts = np.bincount(rows.labels.astype(np.int64), weights, self._n_classes)[: self._n_classes] + 1e-9
            choices = [counts / counts.sum()]
        elif self._problem_type == "binary":
            choices = [np.average(labels == 1, weights=weights), *([0.0, 1.0] if self.needs_classes else [])]
        elif self._problem_type == "quantile":
            choices = [np.quantile(labels, self._trainer.quantile_levels)]
        else:
            choices = [np.average(labels, weights=weights), *np.quantile(labels, CONSTANT_QUANTILES)]
        constants = [np.full((len(rows), *np.shape(choice)), choice) for choice in choices]
        scores = np.array([self.score_or_nan(rows, constant) for constant in constants])
        if np.isnan(scores).all() and self._problem_type == "regression":  # a correlation needs answers that differ
            return np.random.default_rng(0).permutation(labels)
        return constants[np.nan_to_num(scores, nan=-np.inf).argmax()]

    @cached_property
    def _growth(self) -> float:
        """The power of the number of rows that a score grows by: 1 for a sum, 0.5 for its root, and 0 for a mean."""
        if self._scorer.name in METRICS[self._problem_type]:
            return 0.0
        generator = np.random.default_rng(0)
        if self._classifies:
            labels = np.arange(max(N_PROBE_ROWS, self._n_classes)) % self._n_classes
            predictions = generator.dirichlet(np.ones(self._n_classes), len(labels))
            predictions = predictions[:, 1] if self._problem_type == "binary" else predictions
        else:
            labels, predictions = generator.uniform(1, 2, (2, N_PROBE_ROWS))
            if self._problem_type == "quantile":
                predictions = np.add.outer(predictions, self._trainer.quantile_levels)
        rows = LabelledRows(pd.DataFrame(index=range(len(labels))), labels, np.ones(len(labels)))
        twice = np.tile(np.arange(len(rows)), 2)
        with suppress(Exception):  # a custom metric may refuse made-up rows in any way
            ratio = self._own_score(rows.take(twice), predictions[twice]) / self._own_score(rows, predictions)
            return next((power for power in (1.0, 0.5) if math.isclose(ratio, 2**power, rel_tol=1e-4)), 0.0)
        return 0.0

    def _own_score(self, rows: LabelledRows, predictions: np.ndarray) -> float:
        """Classes are decided at the predictor's decision threshold."""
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

    def fidelity(self, predictions: np.ndarray, teachers: np.ndarray) -> float:
        """The share of the variation of the teacher's answers that is followed. No constant gets above 0.

        The answers are what the metric reads: classes, probabilities or values.
        """
        if self.needs_classes:
            predictions, teachers = (one_hot(self.answers(found), self._n_classes) for found in (predictions, teachers))
        wanted = teachers.astype(np.float64)
        variation = np.square(wanted - wanted.mean(axis=0)).sum()
        return float(1 - np.square(predictions - wanted).sum() / variation) if variation > 0 else math.nan

    def flags_kept(self, predictions: np.ndarray, teachers: np.ndarray) -> float:
        """Of the rows that the teacher gives the positive class, the share that get it here too."""
        if self._problem_type != "binary" or not (is_flagged := self.answers(teachers) == 1).any():
            return math.nan
        return float(self.answers(predictions)[is_flagged].mean())
