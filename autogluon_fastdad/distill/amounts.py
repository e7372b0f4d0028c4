"""How much work a call has, and how many synthetic rows an amount of work calls for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from autogluon_fastdad.distill.augmentation import makes_rows_on_demand
from autogluon_fastdad.distill.capacity import Capacity
from autogluon_fastdad.distill.halving import Budget
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.teacher import CHUNK_ROWS, Teacher
from autogluon_fastdad.distill.turns import Turns
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Student
from autogluon_fastdad.students.work import network_row_work


@dataclass(frozen=True)
class Amounts:
    """Numbers of synthetic rows, and the work of one row."""

    n_real: int
    chosen: int | None
    """By the caller."""
    held: int
    """The most that are in memory at once."""
    learning_work: float
    """Of seeing a row once."""
    capacity: Capacity
    labelling_work: float = 0.0
    planned: int = 0
    """Those that the budget can both label and learn."""
    first: int = 0

    @classmethod
    def of(cls, run: Run, split: Split, n_unlabelled: int, students: Sequence[Student]) -> Amounts:
        """Raise if memory cannot hold the real rows, or those that the caller asks for."""
        options, n_real, n_outputs = run.options, len(split.rows) + n_unlabelled, run.host.n_outputs
        chosen = options.size.chosen_for(n_real) if options.uses_teacher and options.augmentation != "none" else 0
        wanted = int(min(options.size.max_size, RECIPE.max_size_factor * n_real)) if chosen is None else chosen
        can_stream = chosen is None or makes_rows_on_demand(run)
        capacity = Capacity(split.rows.features, n_real, n_outputs, students)
        held = capacity.rows_of(min(wanted, RECIPE.window_rows) if can_stream else wanted)
        if chosen and held < chosen and not (can_stream and held >= min(CHUNK_ROWS, RECIPE.window_rows)):
            raise ValueError(
                f"{capacity.shortage(chosen)} In augment_args, ask for at most {held:,}, or leave the size out."
            )
        row_work = network_row_work(split.rows.features.shape[1], [RECIPE.default_width] * 2 + [n_outputs])
        return cls(n_real, chosen, held, row_work, capacity)

    def budget(self, run: Run, teacher: Teacher | None, deadline: Deadline) -> Budget:
        """Near the teacher's fit time, unless that is too little for so many rows, or for so slow a teacher."""
        pace = RECIPE.work_per_second * math.sqrt(run.n_cpus)  # threads do not share all the work
        fit_seconds = 0.0 if run.teacher_name is None else run.host.models.costs(run.teacher_name)[0]
        n_fewest = self._fewest if self.chosen is None else self.chosen
        for_the_rows = (self.n_real + (self.chosen or 0)) * RECIPE.row_views * self.learning_work
        needed = max(for_the_rows, n_fewest * self._labelling_work(run, teacher, pace)) / RECIPE.labelling_share
        return Budget(max(RECIPE.teacher_time_share * fit_seconds * pace, RECIPE.least_work, needed), deadline, pace)

    def turns(self, run: Run, teacher: Teacher, budget: Budget) -> Turns | None:
        """Where labels limit the rows, many from a part of the teacher teach more than a few from all of it."""
        may = run.options.extend_teacher and run.options.teacher_preds == "soft" and self.chosen is None
        labelling, learning = self._labelling_work(run, teacher, budget.pace), RECIPE.row_views * self.learning_work
        is_limited = labelling > RECIPE.labelling_share * (labelling + learning)
        if not (may and is_limited and makes_rows_on_demand(run)) or teacher.has_costly_calls:
            return None
        found = Turns.of(run.host.models, teacher.name, teacher.blend.teacher_weight)
        return found if found.cost <= RECIPE.most_cost_of_a_turn else None

    def within(self, run: Run, teacher: Teacher, budget: Budget) -> Amounts:
        per_row, work = self._labelling_work(run, teacher, budget.pace), budget.work_left
        if self.chosen is not None:
            return replace(self, labelling_work=per_row, planned=self.chosen, first=min(self.chosen, self.held))
        affordable = min(
            RECIPE.labelling_share * work / per_row, work / (per_row + RECIPE.row_views * self.learning_work)
        )
        wanted = int(
            min(affordable, RECIPE.max_size_factor * self.n_real, RECIPE.window_rows, run.options.size.max_size)
        )
        if wanted > self.held:
            logger.warning(f"{self.capacity.shortage(wanted)} Making at most {self.held:,}.")
        planned = min(wanted, self.held)
        first = planned if teacher.has_costly_calls or not makes_rows_on_demand(run) else min(planned, self._fewest)
        return replace(self, labelling_work=per_row, planned=planned, first=first)

    @property
    def fresh(self) -> int:
        return int(np.clip(self.planned // 10, *RECIPE.fresh_row_bounds))

    def rows_for(self, work: float) -> int:
        """A fit with more work than was planned gets more rows too."""
        affordable = max(self.planned, RECIPE.labelling_share * work / self.labelling_work)
        return int(min(work / (RECIPE.row_views * self.learning_work), affordable, self.held))

    @property
    def _fewest(self) -> int:
        return min(RECIPE.min_size_factor * self.n_real, RECIPE.min_size)

    def _labelling_work(self, run: Run, teacher: Teacher | None, pace: float) -> float:
        if teacher is None:
            return 0.0
        seconds = teacher.row_seconds if run.options.time_limit is not None else teacher.steady_row_seconds
        seconds *= teacher.turns.cost if teacher.turns else 1
        return seconds * pace + RECIPE.sampling_work * self.learning_work * run.options.augmenter_options.get(
            "rounds", 1
        )
