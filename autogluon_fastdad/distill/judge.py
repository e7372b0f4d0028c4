"""A model's expected score on new rows, from real rows that it has not learnt and from fresh synthetic ones."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.blend import Blend
from autogluon_fastdad.distill.calibration import calibrate
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.evaluation.bootstrap import N_RESAMPLES, Bootstrap, Estimate, Reference
from autogluon_fastdad.evaluation.comparison import Comparison, RealGap, expected_gap
from autogluon_fastdad.evaluation.repeats import duplicate_share
from autogluon_fastdad.evaluation.simulation import FreshRows
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.students.interface import Student

MIN_RESAMPLES = 4
SCORES_IN_A_TIME_LIMIT = 100
"""A slow metric gets fewer resamples, so that this many scores would fit in the time limit."""


@dataclass(frozen=True)
class Labeller:
    """What labels the students' rows, and its predictions for those reference rows that it has not learnt."""

    blend: Blend
    positions: np.ndarray
    predictions: np.ndarray
    cross_fitted: np.ndarray
    """As they would be if these rows had not chosen the blend."""


@dataclass(frozen=True)
class Score:
    estimate: Estimate
    synthetic_gap: float = 0.0
    has_learnt_validation: bool = False


@dataclass
class Judge:
    run: Run
    split: Split
    labeller: Labeller | None = None
    fresh: FreshRows | None = None
    teachers_for_fresh: np.ndarray | None = None
    duplicates: Reference | None = None
    """Real rows that stand for new ones which repeat them, with the labeller's answers."""
    bagging_gain: float = 0.0
    """Scores are on the out-of-fold scale, as the leaderboard's are, and a whole bag does better by this much."""
    n_choices: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        host, reference = self.run.host, self.split.reference
        self.bootstrap = Bootstrap(host.metric, reference.rows, reference.groups, host.n_outputs, self._n_resamples())
        self.teacher = None if reference.teachers is None else self.bootstrap.score(reference.teachers)
        self._comparison = Comparison.of(self.bootstrap, self.teacher)
        self.join(None)

    @property
    def comparison(self) -> Comparison:
        return replace(self._comparison, n_choices=max(self.n_choices, 1))

    def join(self, labeller: Labeller | None) -> bool:
        """Take this blend for the labeller, unless it is clearly worse than the teacher by the predictor's metric."""
        teachers, error = self.split.reference.teachers, self.comparison.error
        if teachers is None or self.teacher is None:
            return False
        score = self.teacher
        if labeller is not None:
            own = self.bootstrap.score(labeller.cross_fitted, labeller.positions)
            theirs = self.bootstrap.score(teachers[labeller.positions], labeller.positions)
            if self.comparison.lead(own, theirs).at_most < 0:
                return False
            # The teacher's score on all the rows shows how hard these were. A far better blend errs on other rows.
            score = own + (self.teacher - theirs) * min(np.nan_to_num(error(own) / error(theirs), nan=1), 1)
        self.labeller = labeller or Labeller(Blend(), np.arange(len(teachers)), teachers, teachers)
        self._labellers_score = score
        return True

    @cached_property
    def _labellers_on_validation(self) -> Estimate:
        assert self.labeller is not None
        at = np.flatnonzero(np.isin(self.labeller.positions, self.split.folds[0].held_out))
        return self.bootstrap.score(self.labeller.predictions[at], self.labeller.positions[at])

    @property
    def real(self) -> Reference:
        """The labeller's predictions beside true labels."""
        assert self.labeller is not None
        rows = self.split.reference.rows.take(self.labeller.positions)
        return Reference(
            rows if self.run.host.metric.is_weighted else replace(rows, weights=None), self.labeller.predictions
        )

    def use_fresh_rows(self, rows: LabelledRows, teachers: np.ndarray | None, one_fold: np.ndarray | None) -> None:
        """``rows`` hold the labeller's predictions, and ``one_fold`` those of one fold of it for the first of them."""
        self.teachers_for_fresh = teachers
        self.fresh = FreshRows.of(rows, self.real, self.run.host.metric, classifies=self.run.host.classifies)
        if one_fold is not None:
            self.bagging_gain = min(max(-self.fresh.gap(one_fold), 0), self.comparison.unit(self._labellers_score) / 2)

    def use_duplicates(self, real: Reference) -> None:
        """``real`` holds rows that the students learn, in random order, with the labeller's answers for them."""
        reference = self.split.reference
        assert reference.teachers is not None
        assert real.teachers is not None
        assert self.fresh is not None
        share = min(duplicate_share(reference.rows, reference.teachers), 0.5)
        at = np.arange(int(len(self.fresh.simulated.rows) * share / (1 - share))) % len(real.rows)
        if len(at):
            self.duplicates = Reference(real.rows.take(at), real.teachers[at])

    def score(self, model: Student, *, is_student: bool) -> Score:
        if is_student and self.run.options.uses_teacher:
            calibrate(self.run, model, self.fresh, self.teachers_for_fresh)
        synthetic = 0.0 if self.fresh is None else self.fresh.gap(model.predict_proba(self.fresh.rows.features))
        if is_student and self.fresh is not None and self.split.is_cross_validated:
            found = self.expected(synthetic, None)
            if self.duplicates is not None:  # their labels are true, so what they add to the gap counts in full
                fresh, again = (model.predict_proba(rows.rows.features) for rows in (self.fresh, self.duplicates))
                found = replace(
                    found, score=found.score + self.fresh.gap_with_duplicates(fresh, self.duplicates, again) - synthetic
                )
            return self._checked(Score(found, synthetic, has_learnt_validation=True))

        self.n_choices += is_student
        own = self.bootstrap.score(model.predict_proba(self.split.validation.features), self.split.folds[0].held_out)
        if self.teacher is None or self.split.source == "tuning_data":  # the user's rows need not be like the sampler's
            return self._checked(Score(own, synthetic))
        gap = own - self._labellers_on_validation
        gap = replace(gap, score=gap.score - self.bagging_gain)
        if self.fresh is None:
            return self._checked(Score(self._labellers_score + gap))
        return self._checked(Score(self.expected(synthetic, RealGap(gap, synthetic, 1.0)), synthetic))

    def expected(self, synthetic_gap: float, real: RealGap | None) -> Estimate:
        labeller = self._labellers_score
        found = labeller + expected_gap(synthetic_gap, real, labeller, self.comparison.unit(labeller))
        return replace(found, score=min(found.score, max(labeller.score, self.comparison.perfect)))

    def is_large(self, synthetic_gap: float) -> bool:
        return abs(synthetic_gap) > RECIPE.large_gap * self.comparison.unit(self._labellers_score)

    def interval(self, estimate: Estimate) -> tuple[float, float]:
        if self.split.is_in_time_order and self.teacher is not None and len(self.split.folds) > 1:
            # The rows to come are one more block of time, and not an average of many.
            drift = self._labellers_score.standard_error * math.sqrt(len(self.split.folds))
            estimate = replace(estimate, doubt=math.hypot(estimate.doubt, drift))
        return self.comparison.interval(estimate, self.bagging_gain)

    def _checked(self, score: Score) -> Score:
        if not np.isfinite(score.estimate.score):
            raise FloatingPointError(f"its validation score is {score.estimate.score}")
        return score

    def _n_resamples(self) -> int:
        limit, reference, timer = self.run.options.time_limit, self.split.reference, Deadline()
        if limit is None or reference.teachers is None:
            return N_RESAMPLES
        self.run.host.metric.score(reference.rows, reference.teachers)
        return int(np.clip(limit / SCORES_IN_A_TIME_LIMIT / max(timer.elapsed, 1e-9), MIN_RESAMPLES, N_RESAMPLES))
