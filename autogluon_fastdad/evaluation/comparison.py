"""The one comparison of two models, and the intervals and verdicts that follow from it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from scipy.stats import norm

from autogluon_fastdad.evaluation.bootstrap import Estimate
from autogluon_fastdad.host.scoring import Metric
from autogluon_fastdad.recipe import RECIPE

Z = float(norm.ppf(0.95))
"""Standard errors on each side of a 90% interval."""

BEATS = "beats the teacher"
MATCHES = "matches the teacher"
BEHIND = "better than a plain model but behind the teacher"
NO_BETTER = "no better than a plain model"
TOO_FEW_ROWS = "too few rows to tell"


class Lead(NamedTuple):
    """How much less error one model has, as a share of the other's."""

    share: float
    margin: float
    """The lead is within this of ``share``, with 95% confidence on each side."""

    @property
    def at_least(self) -> float:
        return self.share - self.margin

    @property
    def at_most(self) -> float:
        return self.share + self.margin


@dataclass(frozen=True)
class Comparison:
    metric: Metric
    n_rows: int
    """The real rows that the estimates rest on."""
    n_choices: int = 1
    """How many fits these rows have chosen among. The best of several looks better than it is."""

    def lead(self, first: Estimate, second: Estimate) -> Lead:
        gap, scale = first - second, self.error(second)
        return Lead(gap.score / scale, self._critical_value * gap.standard_error / scale)

    def error(self, estimate: Estimate) -> float:
        """Near a perfect score, one mistake in the rows stands in for it."""
        return max(self.metric.error(estimate.score), self._one_mistake) or 1.0

    def interval(self, estimate: Estimate, teacher: Estimate | None, bagging_gain: float = 0.0) -> tuple[float, float]:
        margin = Z * max(estimate.standard_error, self._one_mistake)
        gap_error = (estimate if teacher is None else estimate - teacher).standard_error
        for_the_choice = (self._critical_value - Z) * gap_error if self.n_choices > 1 else 0.0
        ceiling = self.metric.optimum if estimate.score <= self.metric.optimum else math.inf  # custom metrics pass it
        return estimate.score - margin - for_the_choice, min(estimate.score + margin + bagging_gain, ceiling)

    def is_clearly_better(self, first: Estimate, second: Estimate) -> bool:
        lead = self.lead(first, second)
        return lead.at_least > 0 and lead.share > RECIPE.match_tolerance

    def verdict(self, student: Estimate, teacher: Estimate, plain: Estimate | None, *, is_leaked: bool = False) -> str:
        """``is_leaked`` says that the teacher may have learnt the rows, so that they tell little."""
        if plain is not None and self.is_clearly_better(plain, student):
            return NO_BETTER
        if is_leaked or self.n_rows < RECIPE.min_scoring_rows:
            return TOO_FEW_ROWS
        over_teacher = self.lead(student, teacher)
        if over_teacher.at_least > 0:
            return BEATS
        if over_teacher.share >= -RECIPE.match_tolerance:
            return MATCHES if over_teacher.at_least >= -RECIPE.match_worst_case else TOO_FEW_ROWS
        if plain is None:
            return TOO_FEW_ROWS
        over_plain = self.lead(student, plain)
        if over_plain.at_least > 0:
            return BEHIND if over_teacher.at_most < 0 else TOO_FEW_ROWS
        return NO_BETTER if over_plain.at_most < RECIPE.plain_worst_case else TOO_FEW_ROWS

    @property
    def _critical_value(self) -> float:
        return float(norm.ppf(1 - 0.05 / self.n_choices))  # Bonferroni's

    @property
    def _one_mistake(self) -> float:
        """With no mistake in the rows, every resample is perfect too. New rows may still hold one."""
        return 1 / self.n_rows if self.metric.needs_classes else 0.0


class RealGap(NamedTuple):
    """One fit's score less its labeller's, measured twice."""

    on_real_rows: Estimate
    on_synthetic_rows: float
    relevance: float
    """1 if it is the fit that is being judged. Less for a smaller one that stands in for it."""


def expected_gap(synthetic: float, real: RealGap | None, labeller: Estimate, error: float) -> Estimate:
    """A model's score less its labeller's on new rows, from that gap on synthetic rows and any real evidence.

    Before real rows are seen, the gap is a share of the synthetic one, in doubt by a like share. So real rows hardly
    move a small gap, and settle a large one. This is the mean and variance of a normal variable given another.
    """

    def covariance(first: float, second: float) -> float:
        return RECIPE.synthetic_gap_doubt**2 * abs(first * second) + (RECIPE.least_gap_doubt * error) ** 2

    prior, variance = RECIPE.synthetic_gap_share * synthetic, covariance(synthetic, synthetic)
    if real is None or not math.isfinite(noise := real.on_real_rows.standard_error):
        return Estimate(prior, 0 * labeller.deviations, math.sqrt(variance))
    shared = real.relevance * covariance(synthetic, real.on_synthetic_rows)
    weight = shared / (covariance(real.on_synthetic_rows, real.on_synthetic_rows) + noise**2)
    surprise = real.on_real_rows.score - RECIPE.synthetic_gap_share * real.on_synthetic_rows
    doubt = math.sqrt(max(variance - weight * shared - (weight * noise) ** 2, 0))
    return Estimate(prior + weight * surprise, weight * real.on_real_rows.deviations, doubt)
