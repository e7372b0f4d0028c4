"""A model's score on new rows, with a 90% interval, for any metric."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.stats import norm

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.host.scoring import Metric

Z = float(norm.ppf(0.95))
"""Standard errors on each side of a 90% interval."""
N_RESAMPLES = 60
FEW_RESAMPLES = 8
"""For the sampling error of simulated labels, which is a small part of an interval."""
MIN_GROUPS = 20
MODEL_ERROR_SHARE = 0.3
"""How far a gap on simulated labels tends to be from the true one, as a share of itself."""
MAX_RESAMPLED_ROWS = 10_000
MAX_RESAMPLED_CELLS = 300_000


@dataclass(frozen=True)
class Reference:
    """Labelled rows, and the teacher's predictions for them."""

    rows: LabelledRows
    teachers: np.ndarray | None
    groups: np.ndarray | None = None
    """Rows of one group are not independent, so they are resampled together."""


@dataclass(frozen=True, eq=False)
class Estimate:
    score: float
    low: float
    high: float
    method: str
    n_rows: int
    """The real rows that it rests on."""
    gap: float = 0.0
    """The score less the teacher's."""
    gap_error: float = 0.0
    predictions: np.ndarray | None = field(default=None, repr=False)
    """For the validation rows, if the estimate is from those."""
    synthetic_gap: float = math.nan
    """The gap as simulated labels give it, where there are any."""


class Estimator:
    """Scores models on validation rows. With ``out_of_fold`` rows, a score is the teacher's there plus a gap.

    A gap between two models is far less noisy than either score, and the out-of-fold rows are many.
    """

    def __init__(
        self,
        metric: Metric,
        validation: Reference,
        method: str,
        out_of_fold: Reference | None,
        *,
        validation_is_out_of_fold: bool = False,
    ) -> None:
        self._validation_is_out_of_fold = validation_is_out_of_fold
        self.metric, self.validation, self._method = metric, validation, method
        self._leads: dict[tuple[Estimate, Estimate], tuple[float, float]] = {}
        self._is_anchored = out_of_fold is not None
        anchor = out_of_fold or validation
        self.teacher, self._teacher_error, self._bagging_gain = None, 0.0, 0.0
        if anchor.teachers is not None:
            score, self._teacher_error = (
                metric.score(anchor.rows, anchor.teachers),
                self._error(anchor, anchor.teachers),
            )
            teachers_method = "out-of-fold" if self._is_anchored else method
            self.teacher = Estimate(
                score, *self._interval(score, self._teacher_error), teachers_method, len(anchor.rows)
            )

    @property
    def error_scale(self) -> float:
        """The teacher's error. Near a perfect score, what the rows cannot rule out stands in for it."""
        assert self.teacher is not None
        noise = Z * self._teacher_error if math.isfinite(self._teacher_error) else 0.0
        return max(self.metric.error(self.teacher.score), noise) or 1.0

    def find_bagging_gain(self, simulated: Reference, one_fold: np.ndarray) -> None:
        """A whole bag is better than its out-of-fold score. ``one_fold`` predicts for the first simulated groups.

        Scores stay on the out-of-fold scale, as the leaderboard's are. The gain widens their intervals upwards.
        """
        assert self.teacher is not None
        assert simulated.teachers is not None
        assert simulated.groups is not None
        covered = np.flatnonzero(simulated.groups < len(one_fold))
        rows, own = simulated.rows.take(covered), one_fold[simulated.groups[covered]]
        try:
            gain = self.metric.score(rows, simulated.teachers[covered]) - self.metric.score(rows, own)
        except ValueError:  # these rows lack a class that the metric needs
            return
        self._bagging_gain = min(gain, self.error_scale / 2) if gain > 0 else 0.0
        self.teacher = replace(self.teacher, high=self._interval(self.teacher.score, self._teacher_error)[1])

    def on_validation(self, predictions: np.ndarray) -> Estimate:
        rows, teachers = self.validation.rows, self.validation.teachers
        score, gap, gap_error = self.metric.score(rows, predictions), math.nan, math.nan
        if teachers is not None:
            gap, gap_error = self.gap(self.validation, predictions, teachers)
            gap -= self._bagging_gain * self._validation_is_out_of_fold
        if self._is_anchored and self.teacher is not None:
            score = min(self.teacher.score + gap, self._ceiling(max(self.teacher.score, score)))
            error = math.hypot(self._teacher_error, gap_error)
        else:
            error = self._error(self.validation, predictions)
        return Estimate(score, *self._interval(score, error), self._method, len(rows), gap, gap_error, predictions)

    def on_simulated(self, simulated: Reference, predictions: np.ndarray, noise_share: float = 0.0) -> Estimate:
        """``simulated`` has labels drawn from the teacher, and its groups are the positions in ``predictions``.

        A gap of ``noise_share`` of the teacher's error counts half, a smaller one less, and a large one in full.
        """
        assert self.teacher is not None
        assert simulated.teachers is not None
        found, sampling_error = self.gap(simulated, predictions[simulated.groups], simulated.teachers, FEW_RESAMPLES)
        found = min(found, 0.0)  # on the teacher's own labels, only luck beats the teacher
        gap = found * found / (found - noise_share * self.error_scale) if found else 0.0
        # Just below the teacher's, or AutoGluon would break the tie for `model_best` in the student's favour.
        score = float(np.nextafter(self.teacher.score + gap, -np.inf))
        gap_error = math.hypot(sampling_error, MODEL_ERROR_SHARE * found)
        error = math.hypot(self._teacher_error, gap_error)
        method = "out-of-fold + synthetic rows"
        return Estimate(score, *self._interval(score, error), method, self.teacher.n_rows, gap, gap_error, None, found)

    def with_synthetic_gap(self, estimate: Estimate, simulated: Reference, predictions: np.ndarray) -> Estimate:
        """For a model that is scored on real rows, and compared with others that are scored on ``simulated``."""
        return replace(estimate, synthetic_gap=self.on_simulated(simulated, predictions).synthetic_gap)

    def lead(self, first: Estimate, second: Estimate) -> tuple[float, float]:
        """How much better ``first`` is, and the standard error of that."""
        if first.predictions is not None and second.predictions is not None:
            if (first, second) not in self._leads:
                lead, error = self.gap(self.validation, first.predictions, second.predictions)
                self._leads.update({(first, second): (lead, error), (second, first): (-lead, error)})
            return self._leads[first, second]
        lead = min(max(first.score - second.score, -_largest_lead(second, first)), _largest_lead(first, second))
        return lead, math.hypot(first.gap_error, second.gap_error)

    def gap(
        self, reference: Reference, first: np.ndarray, second: np.ndarray, n_resamples: int = N_RESAMPLES
    ) -> tuple[float, float]:
        rows = reference.rows.without_features()

        def difference(drawn: np.ndarray | slice) -> float:
            some = rows.take(drawn)
            return self.metric.score(some, first[drawn]) - self.metric.score(some, second[drawn])

        return difference(slice(None)), standard_error(
            difference, len(rows), reference.groups, n_resamples, first[0].size
        )

    def _error(self, reference: Reference, predictions: np.ndarray) -> float:
        rows = reference.rows.without_features()

        def score(drawn: np.ndarray) -> float:
            return self.metric.score(rows.take(drawn), predictions[drawn])

        error = standard_error(score, len(rows), reference.groups, row_cells=predictions[0].size)
        # With no mistake in the rows, every resample is perfect too. New rows may still hold one or two.
        return max(error, 1 / len(rows)) if self.metric.needs_classes else error

    def _interval(self, score: float, error: float) -> tuple[float, float]:
        return score - Z * error, min(score + Z * error + self._bagging_gain, self._ceiling(score))

    def _ceiling(self, reached: float) -> float:
        """A custom metric can pass its stated optimum."""
        return self.metric.optimum if reached <= self.metric.optimum else math.inf


def _largest_lead(first: Estimate, second: Estimate) -> float:
    """Synthetic rows can overstate a gap. A model that is worse on them too leads only by its lead over the teacher."""
    is_on_other_rows = first.predictions is not None and second.predictions is None
    return max(first.gap, 0.0) if is_on_other_rows and first.synthetic_gap < second.synthetic_gap else math.inf


def standard_error(
    statistic: Callable[[np.ndarray], float],
    n_rows: int,
    groups: np.ndarray | None = None,
    n_resamples: int = N_RESAMPLES,
    row_cells: int = 1,
) -> float:
    """By the bootstrap. ``statistic`` takes row positions. Of many rows it draws fewer, and scales the result."""
    n_resamples = min(n_resamples, max(MAX_RESAMPLED_CELLS // (50 * row_cells), 20))  # many classes are slow to score
    resample = partial(_bootstrap, statistic, n_resamples, min(MAX_RESAMPLED_ROWS, MAX_RESAMPLED_CELLS // row_cells))
    codes = np.arange(n_rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    if groups is None or codes.max() >= MIN_GROUPS - 1:
        return resample(codes)
    by_rows = resample(np.arange(n_rows))  # a few groups can agree by chance
    return max(by_rows, resample(codes)) if codes.max() else by_rows


def _bootstrap(statistic: Callable[[np.ndarray], float], n_resamples: int, most_rows: int, codes: np.ndarray) -> float:
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    starts, generator, values = np.cumsum(sizes) - sizes, np.random.default_rng(0), []
    n_drawn = min(len(sizes), max(len(sizes) * most_rows // len(codes), 2))
    for _ in range(n_resamples):
        drawn = generator.integers(len(sizes), size=n_drawn)
        lengths = sizes[drawn]
        positions = np.repeat(starts[drawn] - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                values.append(statistic(order[positions]))
        except (ValueError, ZeroDivisionError):  # this draw lacks a class or a weight that the metric needs
            continue
    finite = [value for value in values if np.isfinite(value)]
    if len(finite) < 2 or len(sizes) < 2:
        return math.inf
    return float(np.std(finite, ddof=1)) * math.sqrt(n_drawn / (len(sizes) - 1))
