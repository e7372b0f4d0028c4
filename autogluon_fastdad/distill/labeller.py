"""What labels the students' rows: the teacher and the other members, each with a weight."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from autogluon_fastdad.augment.beyond import Ranges
from autogluon_fastdad.columns.copies import distinct_rows, row_hashes
from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.budget import Budget
from autogluon_fastdad.distill.members import Cost, Member
from autogluon_fastdad.distill.plan import Plan
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.scorer import Scorer
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.distill.weighing import blended, cross_fitted, weights_of
from autogluon_fastdad.evaluation.bootstrap import Estimate
from autogluon_fastdad.runtime.log import logger

PROBABILITY_FLOOR = 1e-4
"""A ratio of smaller probabilities is noise."""


@dataclass(frozen=True)
class Unseen:
    """A labeller's predictions for those of the scoring rows that it has not learnt."""

    positions: np.ndarray
    predictions: np.ndarray
    cross_fitted: np.ndarray
    """The predictions as they would be if these rows had not chosen the weights."""


@dataclass(frozen=True, eq=False)
class Labeller:
    """Its pickle holds the models, so it labels on a machine that has no copy of the predictor's folder."""

    teacher: Teacher
    teacher_weight: float
    others: tuple[tuple[float, Member], ...]
    """Each further member, after its weight."""
    ranges: Ranges
    classifies: bool
    unseen: Unseen
    estimate: Estimate
    """Its score on the scoring rows."""

    @classmethod
    def weighed(
        cls,
        run: Run,
        teacher: Teacher,
        members: Sequence[Member],
        split: Split,
        scorer: Scorer,
        plan: Plan,
        budget: Budget,
    ) -> Labeller:
        """The teacher labels alone, unless a blend beats it by the loss and is not clearly behind by the metric."""
        teachers, ranges = teacher.on_reference, Ranges.of(split.rows.features, run.recipe.beyond_range_reach)
        own = Unseen(np.arange(len(teachers)), teachers, teachers)
        labeller = cls(teacher, 1.0, (), ranges, run.host.classifies, own, scorer.teacher)
        if members and (blend := _best_blend(run, labeller, members, split, plan, budget)):
            found = blend.unseen
            if (estimate := scorer.of_a_blend(found.cross_fitted, found.positions)) is not None:
                labeller = replace(blend, estimate=estimate)
                shares = ", ".join(f"{name} {weight:.0%}" for name, weight in labeller.weights.items())
                logger.info(f"Students learn from a blend: {shares}.")
        return replace(labeller, teacher=teacher.lightened(run, labeller.teacher_weight))

    @property
    def weights(self) -> dict[str, float]:
        found = {self.teacher.name: self.teacher_weight}
        for weight, member in self.others:  # two networks share a name
            found[member.name] = found.get(member.name, 0.0) + weight
        return found

    @property
    def cost(self) -> Cost:
        own, others = self.teacher.cost, [member.cost for _, member in self.others]
        return replace(
            own,
            row_seconds=own.row_seconds + sum(cost.row_seconds for cost in others),
            steady_row_seconds=own.steady_row_seconds + sum(cost.steady_row_seconds for cost in others),
        )

    @property
    def cost_of_a_part(self) -> float:
        """A share of the whole's."""
        teachers = self.teacher.cost_of_a_part * self.teacher.cost.steady_row_seconds
        others = sum(member.part(0).cost.steady_row_seconds for _, member in self.others)
        return (teachers + others) / whole if (whole := self.cost.steady_row_seconds) else self.teacher.cost_of_a_part

    def rows_within(self, seconds: float) -> float:
        cost = self.cost
        return max(seconds - cost.call_seconds, 0) / (cost.row_seconds + cost.call_seconds / self.teacher.rows_per_call)

    def label(self, features: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return its own answers, and the teacher's.

        Past a column's range, a blend goes on from the edge as the teacher does, since other members know no trend.
        """
        teachers = self.teacher(features)
        if not self.others or not (is_beyond := self.ranges.is_beyond(features)).any():
            return self.blend(features, teachers), teachers
        at_the_edge, inside = self.ranges.clipped(features), teachers.copy()
        inside[is_beyond] = self.teacher(at_the_edge[is_beyond])
        found = self.blend(at_the_edge, inside)
        found[is_beyond] = _with_trend(found[is_beyond], inside[is_beyond], teachers[is_beyond], self.classifies)
        return found, teachers

    def label_by_parts(self, features: pd.DataFrame) -> np.ndarray:
        """A row's content picks the part that labels it, so that its label does not depend on its chunk."""
        if self.teacher.is_left_out:  # it is then asked only for its trend
            others = tuple((weight / (1 - self.teacher_weight), member) for weight, member in self.others)
            found = replace(self, others=others).blend(features, np.zeros((), np.float32))
            if (is_beyond := self.ranges.is_beyond(features)).any():
                found[is_beyond] = replace(self, teacher=self.teacher.part(0)).label(features[is_beyond])[0]
            return found
        indices = (row_hashes(features) >> np.uint64(32)).astype(np.int64) % self.teacher.n_parts
        labels = [self._part(index).label(features[indices == index])[0] for index in np.unique(indices).tolist()]
        return np.concatenate(labels)[np.argsort(np.argsort(indices, kind="stable"))]

    def label_with_one_fold(self, features: pd.DataFrame, teachers: np.ndarray) -> np.ndarray:
        """The answers as its out-of-fold predictions show it. ``teachers`` are the whole teacher's."""
        if (fold := self.teacher.one_fold()) is not self.teacher:
            first_rows, codes = distinct_rows(features)
            teachers = fold(features.iloc[first_rows])[codes]
        others = tuple((weight, member.one_fold()) for weight, member in self.others)
        return replace(self, others=others).blend(features, teachers)

    def blend(self, features: pd.DataFrame, teachers: np.ndarray) -> np.ndarray:
        found = self.teacher_weight * teachers
        for weight, member in self.others:
            found = found + weight * member(features)
        return found.astype(teachers.dtype)

    def _part(self, index: int) -> Labeller:
        others = tuple((weight, member.part(index)) for weight, member in self.others)
        return replace(self, teacher=self.teacher.part(index), others=others)


def _best_blend(
    run: Run, alone: Labeller, members: Sequence[Member], split: Split, plan: Plan, budget: Budget
) -> Labeller | None:
    reference = split.choosing.reference
    positions = split.choosing.predicted_by(*(member.out_of_fold for member in members))
    rows: LabelledRows = reference.rows.without_features().take(positions)
    everyone: list[Member] = [alone.teacher, *members]
    predictions = [member.out_of_fold[positions] for member in everyone]
    weights = weights_of(run, rows, predictions, budget.part(plan.weighing).deadline)
    groups = None if reference.groups is None else reference.groups[positions]
    honest = cross_fitted(run, rows, predictions, groups, budget.part(plan.weighing).deadline)
    if weights[0] == 1 or run.host.loss.score(rows, honest) <= run.host.loss.score(rows, predictions[0]):
        return None
    others = tuple((float(weight), member) for weight, member in zip(weights[1:], members, strict=True) if weight)
    blend = replace(alone, teacher_weight=float(weights[0]), others=others)
    if split.choosing is split:
        return replace(blend, unseen=Unseen(positions, blended(weights, predictions), honest))
    found = blend.blend(split.validation.features, alone.teacher.on_reference)  # these rows have chosen nothing
    return replace(blend, unseen=Unseen(np.arange(len(found)), found, found))


def _with_trend(answers: np.ndarray, at_the_edge: np.ndarray, beyond: np.ndarray, classifies: bool) -> np.ndarray:
    """The answers, changed as the teacher's change from the edge of the range to the rows beyond it."""
    if not classifies:
        moved = answers + (beyond - at_the_edge)
        return np.where((answers > 0) & (beyond > 0), np.maximum(moved, np.minimum(answers, beyond) / 2), moved)
    own, before, after = (
        (np.column_stack([1 - found, found]) if found.ndim == 1 else found).astype(np.float64) + PROBABILITY_FLOOR
        for found in (answers, at_the_edge, beyond)
    )
    moved = own * after / before
    moved /= moved.sum(axis=1, keepdims=True)
    return moved[:, 1] if answers.ndim == 1 else moved
