"""How the work of one call is shared between its stages.

Work is planned in effort: nominal seconds of one core. A plan does not read the clock, so one seed gives one
result. A time limit adds a deadline to each stage, and lets the plan go on while there is time.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime


@dataclass(frozen=True)
class RowPlan:
    """Numbers of synthetic rows."""

    fresh: int
    race: int
    first: int
    planned: int
    window: int
    """The most that are held in memory at once."""
    effort_per_row: float

    def rows_for(self, effort: float) -> int:
        return int(effort / self.effort_per_row)

    def effort_for(self, n_rows: int) -> float:
        return n_rows * self.effort_per_row


class Budget:
    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self._planned = self._spare = self._labelling = self._reserved = 0.0
        self._effort_per_second = 1.0

    def plan(self, *, teacher_seconds: float, needed_effort: float, n_cpus: int) -> None:
        """Stay near the teacher's fit time, unless that is too little for so many rows."""
        self._effort_per_second = math.sqrt(n_cpus)  # threads do not share all the work
        allowed = RECIPE.teacher_time_share * teacher_seconds * self._effort_per_second
        wanted = max(min(allowed, RECIPE.max_planned_effort), RECIPE.min_planned_effort, needed_effort)
        self._planned = min(wanted, RECIPE.student_fit_share * self.deadline.seconds * self._effort_per_second)
        self._spare = max(allowed - self._planned, 0)

    def plan_labelling(self, effort: float) -> None:
        self._labelling = min(effort, self.effort(RECIPE.labelling_share))

    def effort(self, share: float) -> float:
        return share * self._planned

    def first_effort(self, n_students: int, *, is_race: bool) -> float:
        if is_race:
            return self.effort(RECIPE.race_share) / n_students
        return max((self.final_effort() + self.effort(RECIPE.race_share)) / n_students, self._good_effort)

    def final_effort(self) -> float:
        """What the other stages leave of the plan."""
        return self.effort(1 - RECIPE.sampler_share - RECIPE.plain_share - RECIPE.race_share) - self._labelling

    @property
    def spare_effort(self) -> float:
        """What may be spent after the plan."""
        if self.deadline.time_limit is None:
            return self._spare
        return self.deadline.remaining * self._effort_per_second

    def reserve(self, seconds: float) -> None:
        """Keep this much of the time limit for what follows the last fit."""
        self._reserved = seconds

    def spend(self, effort: float) -> None:
        self._spare -= effort

    def for_stage(self, share: float) -> Deadline:
        """With slack, so that a stage which runs to plan is not cut short."""
        return self.deadline.share(min(RECIPE.stage_slack * share, RECIPE.student_fit_share))

    def for_labelling(self) -> Deadline:
        return self.deadline.share(RECIPE.labelling_deadline_share)

    def for_student(self, n_students_left: int) -> Deadline:
        """An equal share, unless that would leave every student too little to be good."""
        remaining = max(self.deadline.remaining - self._reserved, self.deadline.remaining / 2)
        seconds = max(remaining / n_students_left, min(remaining, RECIPE.good_student_seconds))
        return Deadline(RECIPE.student_fit_share * seconds)

    def has_left(self, seconds: float) -> bool:
        return self.deadline.remaining >= seconds

    def too_short(self) -> OutOfTime:
        return OutOfTime(f"time_limit={self.deadline.seconds:g} is too short to train one student. Allow more seconds.")

    @property
    def _good_effort(self) -> float:
        return min(RECIPE.good_student_seconds, self._planned)
