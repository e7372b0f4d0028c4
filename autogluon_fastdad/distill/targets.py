"""What students are asked to answer: on which scale, within which bounds, and how far a true label counts."""

from __future__ import annotations

import numpy as np
from scipy.stats import skew

from autogluon_fastdad.columns.privacy import common_ends, shown_bounds
from autogluon_fastdad.columns.targets import IDENTITY, LabelledRows, Link, one_hot
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.evaluation.bootstrap import Reference
from autogluon_fastdad.host.scoring import Metric
from autogluon_fastdad.recipe import Recipe

TYPICAL_ERROR = 0.05
"""In standard deviations of the teacher's values. A student's errors of this size show which scale suits the metric."""
NEGLIGIBLE_NEGATIVES = 0.005
"""Of a teacher's total. A log link answers nothing negative, so it cannot follow a teacher that has more."""
TAIL_SHARE = 0.05
SCALING_STEPS = 200


def choose_link(run: Run, real: Reference) -> Link:
    host = run.host
    if host.classifies or real.teachers is None or not real.teachers.any():
        return IDENTITY
    if not host.metric.rewards_the_mean:
        return Link(asinh_unit=_asinh_unit(host.metric, real.rows, real.teachers))
    return Link(is_log=_suits_a_log_link(real.rows.labels.astype(np.float64), real.teachers, run.recipe))


def _suits_a_log_link(labels: np.ndarray, teachers: np.ndarray, recipe: Recipe) -> bool:
    is_positive = labels.min() >= 0 and -teachers[teachers < 0].sum() < NEGLIGIBLE_NEGATIVES * teachers.sum()
    low, high = np.quantile(teachers, [TAIL_SHARE, 1 - TAIL_SHARE])
    is_wide = high > recipe.log_link_spread * low
    return bool(is_positive and is_wide and np.ptp(labels) > 0 and skew(labels) > recipe.log_link_skewness)


def _asinh_unit(metric: Metric, rows: LabelledRows, teachers: np.ndarray) -> float:
    """Above 0 if the metric forgives relative errors more than absolute ones of the same standardised size."""
    values = teachers.astype(np.float64)
    unit = float(np.quantile(np.abs(values[values != 0]), 0.05))
    compressed, scores = np.arcsinh(values / unit), np.zeros(2)
    for change in (-TYPICAL_ERROR, TYPICAL_ERROR):
        changed = (values + change * values.std(), unit * np.sinh(compressed + change * compressed.std()))
        scores += [metric.score(rows, found.clip(values.min(), values.max())) for found in changed]
    return unit if scores[1] - scores[0] > 0.02 * abs(metric.perfect_score(rows) - scores[1]) else 0.0


def bounds_of(answers: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """A student is held within the labels' range only on a side where its labeller's ``answers`` stay within it."""
    least, greatest = float(answers.min()), float(answers.max())
    lowest = float(labels.min()) if least >= labels.min() else least - (greatest - least)
    highest = float(labels.max()) if greatest <= labels.max() else greatest + (greatest - least)
    if least >= 0:  # a positive teacher gets positive answers
        lowest = max(lowest, least / 2)
    return shown_bounds(lowest, highest, common_ends(labels))  # as an export will have them


def explained_share(rows: LabelledRows, predictions: np.ndarray) -> float:
    """Of the labels' variance, by predictions that have not learnt them. The rest is taken for noise."""
    labels = one_hot(rows.labels, predictions.shape[1]) if predictions.ndim == 2 else rows.labels
    labels, predictions = (values.astype(np.float64).reshape(len(rows), -1) for values in (labels, predictions))
    variance, left = (
        np.average(np.square(labels - found).sum(axis=1), weights=rows.weights)
        for found in (np.average(labels, axis=0, weights=rows.weights), predictions)
    )
    return float(np.clip(1 - left / variance, 0, 1)) if variance else 0.0


def class_weights(rows: LabelledRows, teachers: np.ndarray) -> np.ndarray:
    """The weight of each class under which the teacher's probabilities would be the true ones."""
    probabilities = (np.column_stack([1 - teachers, teachers]) if teachers.ndim == 1 else teachers).clip(min=1e-7)
    counts = np.bincount(rows.labels, rows.weights, probabilities.shape[1]) + 0.5
    weights = np.ones(len(counts))
    for _ in range(SCALING_STEPS):
        unweighted = probabilities / weights
        unweighted /= unweighted.sum(axis=1, keepdims=True)
        weights *= np.average(unweighted, axis=0, weights=rows.weights) / (counts / counts.sum())
    return weights / np.average(weights, weights=counts)
