"""The one comparison of two models, and the intervals and verdicts that follow from it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import norm

from autogluon_fastdad.evaluation.bootstrap import Bootstrap, Estimate
from autogluon_fastdad.recipe import Recipe

Z = float(norm.ppf(0.95))
"""Standard errors on each side of a 90% interval."""

BEATS = "beats the teacher"
MATCHES = "matches the teacher"
BEHIND = "better than a plain model but behind the teacher"
NO_BETTER = "no better than a plain model"
TOO_FEW_ROWS = "too few rows to tell"


class RelativeGain(NamedTuple):
    """How much less error one model has, in the unit of ``Comparison``."""

    share: float
    margin: float
    """The true gain is within this of ``share``, with 95% confidence on each side."""

    @property
    def at_least(self) -> float:
        return self.share - self.margin

    @property
    def at_most(self) -> float:
        return self.share + self.margin


@dataclass(frozen=True)
class Comparison:
    """Every tie, rung, verdict and gate measures a difference in one unit:

        unit = min(error of the model that is compared with, 5 * gain)

    The gain is the lead of the teacher over a constant, or that of a better model. Where labels are mostly noise, the
    error is nearly the same for every model, and only the gain tells them apart.
    """

    recipe: Recipe
    n_rows: int
    """The real rows that the estimates rest on."""
    perfect: float
    """The score of the labels themselves. It is NaN if the metric has none for them."""
    constant: Estimate
    teacher: Estimate | None
    one_mistake: float
    """What one wrong class costs. With no mistake in the rows, new rows may still hold one."""
    n_choices: int = 1
    """How many fits these rows have chosen among. The best of several looks better than it is."""

    @classmethod
    def of(cls, bootstrap: Bootstrap, teacher: Estimate | None, recipe: Recipe) -> Comparison:
        metric, rows = bootstrap.metric, bootstrap.rows
        perfect, constant = metric.perfect_score(rows), bootstrap.score(metric.best_constant(rows))
        if not metric.needs_classes:
            return cls(recipe, len(rows), perfect, constant, teacher, 0.0)
        return cls(recipe, len(rows), perfect, constant, teacher, np.nan_to_num(abs(perfect), nan=1.0) / len(rows))

    @property
    def can_tell(self) -> bool:
        """Not with few rows, or with labels for which a constant is already perfect."""
        return self.n_rows >= self.recipe.min_scoring_rows and not self.perfect <= self.constant.score

    def gain(self, first: Estimate, second: Estimate) -> RelativeGain:
        gap, unit = first - second, self.unit(second, first)
        return RelativeGain(gap.score / unit, self._critical_value * gap.standard_error / unit)

    def unit(self, reference: Estimate, *others: Estimate) -> float:
        best = max(filter(None, (self.teacher, reference, *others)), key=lambda estimate: estimate.score)
        over_a_constant = best - self.constant
        # A gain that is lost in the noise may still be as large as that noise.
        gain = max(over_a_constant.score, over_a_constant.standard_error)
        return min(self.error(reference), self.recipe.gains_in_the_unit * gain) or 1.0

    def error(self, estimate: Estimate) -> float:
        """The distance from a perfect score. It is infinite where that is not known."""
        distance = self.perfect - estimate.score
        return (max(abs(distance), self.one_mistake) or 1.0) if math.isfinite(distance) else math.inf

    def excess(self, first: Estimate, second: Estimate) -> float:
        """How much more error the first has, as a share of the second's."""
        return (second.score - first.score) / self.error(second)

    def gain_kept(self, student: Estimate) -> float:
        return math.nan if self.teacher is None else gain_kept(student.score, self.teacher.score, self.constant.score)

    def interval(self, estimate: Estimate, bagging_gain: float = 0.0) -> tuple[float, float]:
        margin = Z * max(estimate.standard_error, self.one_mistake)
        gap_error = (estimate if self.teacher is None else estimate - self.teacher).standard_error
        for_the_choice = (self._critical_value - Z) * gap_error if self.n_choices > 1 else 0.0
        ceiling = self.perfect if estimate.score <= self.perfect else math.inf
        return estimate.score - margin - for_the_choice, min(estimate.score + margin + bagging_gain, ceiling)

    def is_clearly_better(self, first: Estimate, second: Estimate) -> bool:
        gain = self.gain(first, second)
        return gain.at_least > 0 and gain.share > self.recipe.match_tolerance

    def verdict(self, student: Estimate, plain: Estimate | None, *, is_leaked: bool = False) -> str:
        """``is_leaked`` says that the teacher may have learnt the rows, so that they tell little."""
        if plain is not None and self.is_clearly_better(plain, student):
            return NO_BETTER
        if is_leaked or not self.can_tell or self.teacher is None:
            return TOO_FEW_ROWS
        over_teacher, has_gain = self.gain(student, self.teacher), self.gain(student, self.constant).at_least > 0
        if has_gain and over_teacher.at_least > 0:
            return BEATS
        if has_gain and over_teacher.share >= -self.recipe.match_tolerance:
            return MATCHES if over_teacher.at_least >= -self.recipe.match_worst_case else TOO_FEW_ROWS
        if plain is None:
            return TOO_FEW_ROWS
        over_plain = self.gain(student, plain)
        if over_plain.at_least > 0:
            return BEHIND if over_teacher.at_most < 0 else TOO_FEW_ROWS
        return NO_BETTER if over_plain.at_most < self.recipe.plain_worst_case else TOO_FEW_ROWS

    @property
    def _critical_value(self) -> float:
        return float(norm.ppf(1 - 0.05 / self.n_choices))  # Bonferroni's


def gain_kept(student: float, teacher: float, constant: float) -> float:
    """The share of the teacher's gain over a constant that a student has. It is NaN if the teacher has none."""
    return (student - constant) / (teacher - constant) if teacher > constant else math.nan


def expected_gap(synthetic: float, real: Estimate | None, labeller: Estimate, unit: float, recipe: Recipe) -> Estimate:
    """A model's score less its labeller's on new rows, from that gap on synthetic rows and on any real ones.

    Real rows hardly move a small gap, and they settle a large one:

        prior    = min(share * synthetic, synthetic + most discount * unit)
        variance = (deviation * synthetic)² + (least deviation * unit)²
        gap      = prior + (real - prior) * variance / (variance + noise of real²)
    """
    prior = min(recipe.synthetic_gap_share * synthetic, synthetic + recipe.most_gap_discount * unit)
    variance = (recipe.synthetic_gap_deviation * synthetic) ** 2 + (recipe.least_gap_deviation * unit) ** 2
    if real is None or not math.isfinite(noise := real.standard_error):
        return Estimate(prior, 0 * labeller.deviations, math.sqrt(variance))
    weight = variance / (variance + noise**2)
    further_error = math.sqrt(max(variance * (1 - weight) - (weight * noise) ** 2, 0))
    return Estimate(prior + weight * (real.score - prior), weight * real.deviations, further_error)
