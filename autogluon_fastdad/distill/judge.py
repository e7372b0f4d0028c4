"""A model's expected score on new rows, from real rows that it has not learnt and from the synthetic holdout."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from autogluon_fastdad.distill.first_rows import Holdout
from autogluon_fastdad.distill.labeller import Labeller
from autogluon_fastdad.distill.run import Role, Run
from autogluon_fastdad.distill.scorer import Scorer
from autogluon_fastdad.distill.split import Fold, Split
from autogluon_fastdad.evaluation.bootstrap import Estimate, Reference
from autogluon_fastdad.evaluation.comparison import Comparison, Z, expected_gap
from autogluon_fastdad.evaluation.repeats import duplicate_share
from autogluon_fastdad.evaluation.simulation import SyntheticHoldout
from autogluon_fastdad.students.interface import Student

MAX_LEARNT_ROWS = 5000


@dataclass(frozen=True)
class Judge:
    """It changes nothing, neither itself nor the models that it scores."""

    split: Split
    scorer: Scorer
    labeller: Labeller | None = None
    holdout: SyntheticHoldout | None = None
    duplicates: Reference | None = None
    """Real rows that stand for new ones which repeat them, with the labeller's answers."""
    bagging_gain: float = 0.0
    """Scores are on the out-of-fold scale, as the leaderboard's are, and a whole bag does better by this much."""
    states_scores: bool = True
    """Otherwise no row is known to be new to the teacher, and students are ranked by how closely they follow it."""
    hides_columns: bool = False
    """Then a gap comes from what a student cannot read, and not from the labeller's own errors, so it all counts."""

    @classmethod
    def by_loss(cls, run: Run, split: Split) -> Judge:
        """This one scores on the first fold alone, by the loss that the blend is chosen by."""
        reference, held_out = split.reference, split.folds[0].held_out
        assert reference.teachers is not None
        groups = None if reference.groups is None else reference.groups[held_out]
        groups = None if groups is None or len(np.unique(groups)) == 1 else groups
        fold = Reference(split.validation, reference.teachers[held_out], groups)
        one_fold = replace(split, reference=fold, folds=[Fold(split.folds[0].train, np.arange(len(held_out)))])
        return cls(one_fold, Scorer.on(run, run.host.loss, fold, run.recipe.member_resamples))

    @classmethod
    def of(cls, run: Run, split: Split, scorer: Scorer, labeller: Labeller, holdout: Holdout | None) -> Judge:
        has_new_rows = split.source == "tuning_data" and not split.teacher_saw_validation
        states_scores = has_new_rows or not run.has_frozen_teacher
        hides_columns = "columns" in run.options.rules
        judge = cls(split, scorer, labeller, states_scores=states_scores, hides_columns=hides_columns)
        if holdout is None:
            return judge
        host, real = run.host, split.reference.rows.take(labeller.unseen.positions)
        real = real if host.metric.is_weighted else replace(real, weights=None)
        with run.stopwatch.stage("score"):
            unseen = Reference(real, labeller.unseen.predictions)
            synthetic = SyntheticHoldout.of(
                holdout.rows, holdout.teachers, unseen, host.metric, classifies=host.classifies
            )
            judge = replace(judge, holdout=synthetic)
            if not (split.is_cross_validated and judge.states_scores):
                return judge
            few = slice(run.recipe.holdout_row_bounds[0])
            one_fold = labeller.label_with_one_fold(holdout.rows.features.iloc[few], holdout.teachers[few])
            bagging_gain = min(-synthetic.gap(one_fold), scorer.comparison.unit(labeller.estimate) / 2)
            return replace(judge, duplicates=_duplicates(run, split, holdout, synthetic), bagging_gain=bagging_gain)

    @property
    def comparison(self) -> Comparison:
        return self.scorer.comparison

    def scores_on_real_rows(self, role: Role) -> bool:
        """With a synthetic holdout and folds, students learn every real row, so none is left to score them."""
        return role != "student" or self.holdout is None or not self.split.is_cross_validated

    def score(self, model: Student, role: Role) -> Estimate:
        found = self._on_real_rows(model) if self.scores_on_real_rows(role) else self._on_synthetic_rows(model)
        if not np.isfinite(found.score):
            raise FloatingPointError(f"its validation score is {found.score}")
        return found

    def interval(self, estimate: Estimate, n_choices: int) -> tuple[float, float]:
        if self.split.is_in_time_order and self.labeller is not None and len(self.split.folds) > 1:
            # The rows to come are one more block of time, and not an average of many.
            drift = self.labeller.estimate.standard_error * math.sqrt(len(self.split.folds))
            estimate = replace(estimate, further_error=math.hypot(estimate.further_error, drift))
        return replace(self.comparison, n_choices=n_choices).interval(estimate, self.bagging_gain)

    def _on_real_rows(self, model: Student) -> Estimate:
        split = self.split
        own = self.scorer.bootstrap.score(model.predict_proba(split.validation.features), split.folds[0].held_out)
        if self.labeller is None or split.source == "tuning_data":  # the user's rows need not be like the sampler's
            return own
        gap = own - self._labellers_on_validation
        gap = replace(gap, score=gap.score - self.bagging_gain)
        if self.holdout is None:
            return self.labeller.estimate + gap
        return self._expected(self.holdout.gap(model.predict_proba(self.holdout.rows.features)), gap)

    def _on_synthetic_rows(self, model: Student) -> Estimate:
        assert self.holdout is not None
        predictions = model.predict_proba(self.holdout.rows.features)
        if not self.states_scores:
            return self._by_imitation(predictions, self.holdout)
        found = self._expected(self.holdout.gap(predictions), None)
        if self.duplicates is not None:  # their labels are true, so what they add to the gap counts in full
            again = model.predict_proba(self.duplicates.rows.features)
            found = replace(
                found, score=found.score + self.holdout.added_by_duplicates(predictions, self.duplicates, again)
            )
        return found

    def _by_imitation(self, predictions: np.ndarray, holdout: SyntheticHoldout) -> Estimate:
        """The labeller's score, less one unit for a distance from it that is as large as its own spread."""
        assert self.labeller is not None
        distance = math.sqrt(1 - np.nan_to_num(holdout.metric.fidelity(predictions, holdout.rows.labels), nan=1))
        labellers = self.labeller.estimate
        return replace(labellers, score=labellers.score - distance * self.comparison.unit(labellers))

    def at_most_as_on_learnt_rows(self, model: Student, expected: Estimate) -> Estimate:
        """Rows that a student has learnt flatter it. So if even they show a clearly worse score, that one holds.

        This is for a finished student. A network's short fit has not learnt the rows yet, and would lose its race.
        """
        if self.scores_on_real_rows("student") or not self.states_scores:
            return expected
        assert self.labeller is not None
        unseen, some = self.labeller.unseen, self._learnt_sample
        rows, bootstrap = self.split.reference.rows.take(unseen.positions[some]), self.scorer.bootstrap
        own, labellers = model.predict_proba(rows.features), unseen.predictions[some]
        gap = bootstrap.metric.score_or_nan(rows, own) - bootstrap.metric.score_or_nan(rows, labellers)
        if not self.labeller.estimate.score + gap < expected.score:  # this spares most students the resamples
            return expected
        measured = bootstrap.score(own, unseen.positions[some]) - bootstrap.score(labellers, unseen.positions[some])
        is_clear = self.labeller.estimate.score + gap + Z * measured.standard_error < expected.score
        return self.labeller.estimate + measured if is_clear else expected

    @cached_property
    def _learnt_sample(self) -> np.ndarray:
        assert self.labeller is not None
        return np.random.default_rng(0).permutation(len(self.labeller.unseen.positions))[:MAX_LEARNT_ROWS]

    def _expected(self, synthetic_gap: float, real_gap: Estimate | None) -> Estimate:
        assert self.labeller is not None
        labellers, comparison = self.labeller.estimate, self.comparison
        recipe = replace(comparison.recipe, synthetic_gap_share=1) if self.hides_columns else comparison.recipe
        found = labellers + expected_gap(synthetic_gap, real_gap, labellers, comparison.unit(labellers), recipe)
        return replace(found, score=min(found.score, max(labellers.score, comparison.perfect)))

    @cached_property
    def _labellers_on_validation(self) -> Estimate:
        assert self.labeller is not None
        unseen = self.labeller.unseen
        at = np.flatnonzero(np.isin(unseen.positions, self.split.folds[0].held_out))
        return self.scorer.bootstrap.score(unseen.predictions[at], unseen.positions[at])


def _duplicates(run: Run, split: Split, holdout: Holdout, synthetic: SyntheticHoldout) -> Reference | None:
    if (real := holdout.answered_real_rows) is None or real.teachers is None or split.reference.teachers is None:
        return None
    share = min(duplicate_share(split.reference.rows, split.reference.teachers), run.recipe.mostly_repeats)
    at = np.arange(int(len(synthetic.simulated.rows) * share / (1 - share))) % len(real.rows)
    return Reference(real.rows.take(at), real.teachers[at]) if len(at) else None
