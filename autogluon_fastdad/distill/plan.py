"""How a call's work and time are shared out. No other file does that, and nothing here reads a clock or changes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autogluon_fastdad.distill.capacity import Capacity
from autogluon_fastdad.distill.catalogue import Kind
from autogluon_fastdad.distill.members import Cost
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.host.folds import USUAL_FOLDS
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.students.work import STEP_WORK, network_row_work


@dataclass(frozen=True)
class Share:
    """A fraction of the work and the time that are left when a stage begins."""

    fraction: float
    floor: float = 0.0
    """The least work that the stage gets, in a call with no time limit."""


@dataclass(frozen=True)
class SyntheticRows:
    """How many rows are sampled and labelled."""

    recipe: Recipe
    chosen: int | None
    """The number that the caller asked for, if any."""
    wanted: int
    """The number that the work can both label and learn."""
    held: int
    """The most that are in memory at once."""
    first: int
    """The number that is made before any student is trained."""
    labelling_work: float
    learning_work: float
    """Both are for one row."""
    by_parts: bool
    """Whether each row is labelled by one part of the labeller."""

    @property
    def planned(self) -> int:
        return self.wanted if self.chosen is not None else min(self.wanted, self.held)

    def holdout(self, affordable: float) -> int:
        """The size of the synthetic holdout, if the time that is left could label so many rows."""
        usual = np.clip(self.planned // self.recipe.rows_per_holdout_row, *self.recipe.holdout_row_bounds)
        return int(min(usual, self.recipe.most_labelling_for_holdout * affordable))

    def for_work(self, work: float) -> int:
        """A fit with more work than was planned gets more rows too."""
        affordable = max(self.planned, self.recipe.labelling_share * work / self.labelling_work)
        return int(min(work / self.learning_work, affordable, self.held))

    def charge(self, work_left: float) -> float:
        """The work that is set aside for labelling all the planned rows."""
        return min(self.planned * self.labelling_work, self.recipe.labelling_share * work_left)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The facts of a call, and the shares that follow from them. Work is in the unit of ``students.work``."""

    recipe: Recipe
    n_labelled: int
    capacity: Capacity
    row_work: float
    """The work of seeing one row once."""
    pace: float
    """The work that one second is expected to buy."""
    fit_seconds: float
    """The time that the teacher took to fit."""
    has_own_teacher: bool
    """Then the teacher is made of the catalogue's members, and no clock has a say in the work."""
    has_frozen_teacher: bool
    teacher_cost: Cost | None
    is_timed: bool
    extends_teacher: bool
    may_label_by_parts: bool
    makes_rows_on_demand: bool
    n_rules: int
    n_sweeps: int
    max_size: float

    @classmethod
    def of(cls, run: Run, split: Split, capacity: Capacity, teacher_cost: Cost | None) -> Plan:
        options, recipe = run.options, run.recipe
        widths = [recipe.default_width, recipe.default_width, run.host.n_outputs]
        return cls(
            recipe=recipe,
            n_labelled=len(split.rows),
            capacity=capacity,
            row_work=network_row_work(split.rows.features.shape[1], widths),
            pace=recipe.work_per_second * math.sqrt(run.n_cpus),  # threads do not share all the work
            fit_seconds=0.0 if run.teacher_name is None else run.host.models.costs(run.teacher_name)[0],
            has_own_teacher=run.has_own_teacher,
            has_frozen_teacher=run.has_frozen_teacher,
            teacher_cost=teacher_cost,
            is_timed=options.time_limit is not None,
            extends_teacher=options.extend_teacher,
            may_label_by_parts=options.extend_teacher and options.teacher_preds == "soft",
            makes_rows_on_demand=options.makes_rows_on_demand,
            n_rules=len(options.rules),
            n_sweeps=options.augmenter_options.get("rounds", 1),
            max_size=options.size.max_size,
        )

    @property
    def work(self) -> float:
        """The whole call's work is near the teacher's fit time, unless the rows or a slow teacher need more."""
        recipe, chosen = self.recipe, self.capacity.chosen
        to_learn = (self.capacity.n_real + (chosen or 0)) * recipe.row_views * self.row_work
        to_label = (self._fewest_rows if chosen is None else chosen) * self._labelling_work(self.teacher_cost)
        teachers_work = self.own_teachers_work if self.has_own_teacher else self.fit_seconds * self.pace
        like_the_teacher = recipe.teacher_time_share * teachers_work
        return max(like_the_teacher, recipe.least_work, max(to_learn, to_label) / recipe.labelling_share)

    @property
    def search(self) -> Share:
        """For derived columns."""
        return Share(self.recipe.search_share)

    # The members of the blend

    @property
    def own_teachers_work(self) -> float:
        """For all the members and folds of a teacher that is made of them."""
        n_first = min(self.n_labelled, self.recipe.most_rows_for_a_floor)
        n_passes = np.dot(self.recipe.own_teacher_passes, [n_first, self.n_labelled - n_first])
        return max(float(n_passes) * self.row_work, self.recipe.least_work)

    def own_member(self, kinds: Sequence[Kind]) -> Share:
        """For the first of the kinds that are still to be fitted."""
        return Share(kinds[0].share / sum(kind.share for kind in kinds))

    def own_members_fold(self, kind: Kind, work: float, n_folds: int) -> float:
        ceiling = self.recipe.dropout_network_lengths * self.most_work_with_dropout
        return min(work / n_folds, ceiling if kind.has_dropout else math.inf)

    @property
    def members(self) -> Share:
        return Share(self.recipe.member_share, self._enough_for_a_member)

    @property
    def first_fold(self) -> Share:
        """The first fold finds how long the members train. It gets all their work if it only serves a verdict."""
        is_only_a_baseline = not (self.extends_teacher or self.n_rules or self.has_frozen_teacher)
        return Share(1 if is_only_a_baseline else self.recipe.first_fold_share, self._enough_for_a_member)

    @property
    def member_rungs(self) -> int:
        return 2 if self.n_labelled >= self.recipe.large_table_rows else 1

    @property
    def most_work_with_dropout(self) -> float:
        """A longer schedule would be stopped early while its rate is still high, which leaves a poor network."""
        n_passes = max(self.recipe.member_epochs * self.n_labelled, self.recipe.least_member_passes)
        return n_passes * (self.row_work + STEP_WORK / self.recipe.member_batch_size(self.n_labelled))

    @property
    def weighing(self) -> Share:
        return Share(self.recipe.weighing_share)

    # Synthetic rows

    @property
    def sampler(self) -> Share:
        return Share(self.recipe.sampler_share)

    @property
    def labelling(self) -> Share:
        """Of the call for the first rows, and of a fit for those that it adds."""
        return Share(self.recipe.labelling_share)

    @property
    def sampling(self) -> Share:
        """Of the time for labelling."""
        return Share(self.recipe.sampling_share)

    def synthetic_rows(self, work_left: float, cost: Cost, cost_of_a_part: float) -> SyntheticRows:
        """``cost_of_a_part`` is a share of the labeller's whole ``cost``."""
        recipe, capacity = self.recipe, self.capacity
        learning, by_parts = recipe.row_views * self.row_work, self._labels_by_parts(cost, cost_of_a_part)
        labelling = self._labelling_work(cost, cost_of_a_part if by_parts else 1)
        wanted = capacity.chosen
        if wanted is None:
            affordable = min(recipe.labelling_share * work_left / labelling, work_left / (labelling + learning))
            wanted = int(min(affordable, recipe.max_size_factor * capacity.n_real, recipe.window_rows, self.max_size))
        first = min(wanted, capacity.held)
        if capacity.chosen is None and self.makes_rows_on_demand and not cost.has_costly_calls:
            first = min(first, self._fewest_rows)
        return SyntheticRows(recipe, capacity.chosen, wanted, capacity.held, first, labelling, learning, by_parts)

    # Students

    @property
    def students(self) -> Share:
        """Measuring what a rule costs takes another fit, which only a time limit has to leave room for."""
        return Share(1 / (1 + self.n_rules) if self.is_timed or self.teacher_cost is None else 1)

    def race(self, *, streams: bool) -> Share:
        """Rows that stream pass only once, so most of the work then goes to the winner of the race."""
        return Share(self.recipe.share_before_streaming if streams else 1)

    def rule_cost(self, n_measured: int) -> Share:
        return Share(1 / (self.n_rules - n_measured))

    @property
    def _enough_for_a_member(self) -> float:
        return min(self.n_labelled, self.recipe.most_rows_for_a_floor) * self.recipe.member_epochs * self.row_work

    @property
    def _fewest_rows(self) -> int:
        return min(self.recipe.min_size_factor * self.capacity.n_real, self.recipe.min_size)

    def _labels_by_parts(self, cost: Cost, cost_of_a_part: float) -> bool:
        """Where labels limit the rows, many from a part of the labeller teach more than a few from all of it."""
        labelling, learning = self._labelling_work(cost), self.recipe.row_views * self.row_work
        is_limited = labelling > self.recipe.labelling_share * (labelling + learning)
        is_allowed = self.may_label_by_parts and self.makes_rows_on_demand and self.capacity.chosen is None
        return (
            is_allowed
            and is_limited
            and not cost.has_costly_calls
            and cost_of_a_part <= self.recipe.most_cost_of_a_part
        )

    def _labelling_work(self, cost: Cost | None, share_asked: float = 1) -> float:
        """The work of sampling and labelling one row."""
        if cost is None:
            return 0.0
        seconds = share_asked * (cost.row_seconds if self.is_timed else cost.steady_row_seconds)
        return seconds * self.pace + self.recipe.sampling_work * self.row_work * self.n_sweeps


# These are needed before the teacher's cost, and so the plan, is known.


def working_time(recipe: Recipe, deadline: Deadline) -> Deadline:
    """The rest of a time limit is for saving the students."""
    return deadline.share(1 - recipe.saving_share)


def teachers_time(recipe: Recipe, deadline: Deadline) -> Deadline:
    """For a call that fits its own teacher."""
    return deadline.share(recipe.teacher_fitting_share)


def teachers_folds(recipe: Recipe, n_rows: int, time_limit: float | None) -> int:
    """For a teacher that is made of members."""
    seconds = max(n_rows, recipe.small_table_rows) / recipe.rows_of_a_second_for_more_folds
    return recipe.more_folds if time_limit is not None and time_limit >= seconds else USUAL_FOLDS


def seconds_to_risk(recipe: Recipe, deadline: Deadline) -> float:
    """The most that one call to the teacher may take while its cost is being found."""
    return recipe.timing_share * deadline.remaining


def affordable_resamples(recipe: Recipe, time_limit: float, seconds_per_score: float) -> int:
    """A slow metric gets fewer resamples."""
    affordable = time_limit / recipe.estimates_in_a_time_limit / max(seconds_per_score, 1e-9)
    return int(np.clip(affordable, recipe.fewest_resamples, recipe.n_resamples))
