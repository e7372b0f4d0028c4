"""Labels for unlabelled rows, drawn as real ones would fall around the teacher's predictions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.ensemble import ExtraTreesRegressor

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.columns.tree_input import TreeInput
from autogluon_fastdad.evaluation.bootstrap import Reference
from autogluon_fastdad.host.scoring import Metric

MAX_DRAWS_PER_ROW = 10
MAX_WEIGHED_ROWS = 5000
MAX_CELLS = 1_000_000
SMALLEST_PROBABILITY = 1e-7
NEIGHBOUR_SHARE = 0.05
"""A residual comes from this share of the real rows: those whose predictions are nearest."""
LEAST_REALISM = 0.1
SHARED_VALUE_SHARE = 0.05
"""A value that this share of the labels have, such as a cost of 0, is drawn as it is."""


@dataclass(frozen=True)
class SyntheticHoldout:
    """Synthetic rows that no student learns, with their labeller's predictions and simulated labels."""

    rows: LabelledRows
    teachers: np.ndarray
    """The teacher's own answers for these rows."""
    simulated: Reference
    metric: Metric
    labellers_score: float
    realism: float
    """The labeller's error on real rows over that on these, up to 1.

    With many columns or classes, synthetic rows are far more often in doubt than real ones. Every error is then
    larger on them, and a gap between two models is larger in proportion.
    """

    @classmethod
    def of(
        cls, rows: LabelledRows, teachers: np.ndarray, real: Reference, metric: Metric, *, classifies: bool
    ) -> SyntheticHoldout:
        simulated = simulate_labels(rows, real, classifies=classifies, keeps_means=metric.rewards_the_mean)
        assert real.teachers is not None
        score = _score(metric, simulated, rows.labels)
        real_error = metric.perfect_score(real.rows) - metric.score_or_nan(real.rows, real.teachers)
        own_error = metric.perfect_score(simulated.rows) - score
        # Rows with no mistake do not show that there will be none.
        realism = max(real_error / own_error, LEAST_REALISM) if own_error > real_error >= 0 else 1.0
        return cls(rows, teachers, simulated, metric, score, realism)

    def added_by_duplicates(self, predictions: np.ndarray, duplicates: Reference, answers: np.ndarray) -> float:
        """What the gap gains once real rows with their own labels join the simulated ones."""
        simulated = self.simulated
        assert simulated.teachers is not None
        assert duplicates.teachers is not None
        rows = LabelledRows.join([simulated.rows, duplicates.rows.without_features()])
        own, labellers = (
            self.metric.score_or_nan(rows, np.concatenate(parts))
            for parts in ([predictions[simulated.groups], answers], [simulated.teachers, duplicates.teachers])
        )
        return float(np.nan_to_num(own - labellers)) - self.gap(predictions) / self.realism

    def gap(self, predictions: np.ndarray) -> float:
        """A model's score less the labeller's, on as many of the first rows as it has predicted."""
        labellers = self.labellers_score
        if len(predictions) < len(self.rows):
            labellers = _score(self.metric, self.simulated, self.rows.labels[: len(predictions)])
        found = _score(self.metric, self.simulated, predictions) - labellers
        # On the labeller's own labels, only luck beats it. Rows that lack a class which the metric needs show no gap.
        return 0.0 if np.isnan(labellers) else self.realism * min(found, 0.0)


def _score(metric: Metric, simulated: Reference, predictions: np.ndarray) -> float:
    assert simulated.groups is not None
    covered = slice(np.searchsorted(simulated.groups, len(predictions)))
    return metric.score_or_nan(simulated.rows.take(covered), predictions[simulated.groups[covered]])


def simulate_labels(rows: LabelledRows, real: Reference, *, classifies: bool, keeps_means: bool = False) -> Reference:
    """``rows`` hold the teacher's predictions. Each is repeated with several labels, as one group.

    With ``keeps_means``, a row's values average to its prediction. Where labels are mostly noise, the chance mean of a
    few residuals would otherwise outweigh the differences between students.
    """
    assert real.teachers is not None
    n_draws = int(np.clip(MAX_CELLS // rows.labels.size, 1, MAX_DRAWS_PER_ROW))
    positions, generator = np.repeat(np.arange(len(rows)), n_draws), np.random.default_rng(0)
    # Evenly spaced draws leave far less noise than independent ones.
    draws = ((np.arange(n_draws) + generator.random((len(rows), n_draws))) / n_draws).ravel()
    weights = None if real.rows.weights is None else _expected_weights(rows.features, real.rows)[positions]
    if classifies:
        real = _part(real, MAX_CELLS // max(real.teachers[0].size, 10))
        probabilities = _recalibrated(rows.labels, real)[positions]
        labels = (probabilities.cumsum(axis=1)[:, :-1] < draws[:, None]).sum(axis=1)
        if weights is not None and real.rows.weights is not None:
            # Weights often follow the class, and a drawn class need not be the likeliest.
            counts = np.bincount(real.rows.labels, minlength=probabilities.shape[1])
            means = np.bincount(real.rows.labels, real.rows.weights, len(counts)) / counts.clip(min=1)
            weights = weights * means[labels] / (probabilities @ means).clip(min=1e-300)
    else:
        labels = _with_residuals(rows.labels, positions, draws, real)
        if keeps_means and rows.labels.ndim == 1:
            labels += (rows.labels - labels.reshape(-1, n_draws).mean(axis=1))[positions]
    simulated = LabelledRows(pd.DataFrame(index=range(len(labels))), labels, weights)
    return Reference(simulated, rows.labels[positions], positions)


def _expected_weights(features: pd.DataFrame, real: LabelledRows) -> np.ndarray:
    """Weights can follow the features, so a seed row's weight does not suit the row that its chain ends at."""
    real = real.take(np.random.default_rng(0).permutation(len(real))[:MAX_WEIGHED_ROWS])
    assert real.weights is not None
    encoding, matrix = TreeInput.fit_transform(real.features, real.weights[:, None], seed=0)
    forest = ExtraTreesRegressor(20, min_samples_leaf=3, max_features=min(matrix.shape[1], 30), random_state=0)
    return forest.fit(matrix, real.weights).predict(encoding.transform(features))


def _part(real: Reference, at_most: int) -> Reference:
    assert real.teachers is not None
    kept = np.random.default_rng(0).permutation(len(real.rows))[:at_most]
    return Reference(real.rows.without_features().take(kept), real.teachers[kept])


def _recalibrated(predictions: np.ndarray, real: Reference) -> np.ndarray:
    """A teacher that was chosen for accuracy, or fitted with class weights, does not give true probabilities."""
    assert real.teachers is not None
    logs, labels = _log_probabilities(real.teachers), real.rows.labels.astype(np.int64)
    unchanged = np.append(1.0, np.zeros(logs.shape[1]))

    def loss_and_gradient(slope_and_biases: np.ndarray) -> tuple[float, np.ndarray]:
        fitted, change = (
            log_softmax(slope_and_biases[0] * logs + slope_and_biases[1:], axis=1),
            slope_and_biases - unchanged,
        )
        errors = np.exp(fitted)
        errors[np.arange(len(labels)), labels] -= 1
        loss = -fitted[np.arange(len(labels)), labels].sum() + change @ change  # the penalty steadies a small table
        return loss, np.append((errors * logs).sum(), errors.sum(axis=0)) + 2 * change

    found = minimize(loss_and_gradient, unchanged, jac=True, method="L-BFGS-B", options={"maxiter": 30}).x
    return softmax(found[0] * _log_probabilities(predictions) + found[1:], axis=1)


def _log_probabilities(predictions: np.ndarray) -> np.ndarray:
    classes = np.column_stack([1 - predictions, predictions]) if predictions.ndim == 1 else predictions
    return np.log(classes.astype(np.float64).clip(min=SMALLEST_PROBABILITY))


def _with_residuals(predictions: np.ndarray, positions: np.ndarray, draws: np.ndarray, real: Reference) -> np.ndarray:
    """Residuals come from real rows with like predictions, since their size and skew change with the prediction."""
    assert real.teachers is not None
    (centres, widths), (real_centres, real_widths) = map(_centre_and_width, (predictions, real.teachers))
    order, labels = np.argsort(real_centres, kind="stable"), real.rows.labels.astype(np.float64)
    n_near = int(np.clip(NEIGHBOUR_SHARE * len(order), min(len(order), 20), 200))
    first = (np.searchsorted(real_centres[order], centres) - n_near // 2).clip(0, len(order) - n_near)
    residuals, neighbours = (labels - real_centres) / real_widths, order[first[:, None] + np.arange(n_near)]
    neighbours = np.take_along_axis(neighbours, np.argsort(residuals[neighbours], axis=1, kind="stable"), axis=1)
    drawn = neighbours[positions, (draws * n_near).astype(np.int64)]
    moved = (centres[positions] + widths[positions] * residuals[drawn]).clip(labels.min(), labels.max())
    if predictions.ndim == 1:  # a mean is judged by labels that move with it
        return moved
    is_shared = pd.Series(labels).groupby(labels).transform("size").to_numpy() >= max(
        SHARED_VALUE_SHARE * len(labels), 2
    )
    return np.where(is_shared[drawn], labels[drawn], moved)


def _centre_and_width(predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles tell each row's own spread."""
    values = predictions.astype(np.float64).reshape(len(predictions), -1)
    widths = np.ptp(values, axis=1)
    return values.mean(axis=1), widths.clip(min=0.1 * widths.mean()) if widths.any() else np.ones(len(values))
