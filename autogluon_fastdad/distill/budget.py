"""How one time limit is shared between the stages."""

from __future__ import annotations

import math

from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime

SAMPLER_SHARE = 0.12
LABELLING_SHARE = 0.35
STUDENT_FIT_SHARE = 0.94
"""The rest of a student's time is for scoring, timing and saving it."""
GOOD_STUDENT_SECONDS = 2.0
CELLS_LEARNT_PER_SECOND = 400_000
"""Roughly what one core can learn well in a second, in rows x (features + outputs)."""
MIN_ROW_CELLS = 16


class Budget:
    """Each stage gets a share of what remains, so time that one leaves goes to the next."""

    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline

    def for_sampler(self) -> Deadline:
        return self._deadline.share(SAMPLER_SHARE)

    def for_labelling(self) -> Deadline:
        return self._deadline.share(LABELLING_SHARE)

    def for_student(self, n_students_left: int) -> Deadline:
        """An equal share, unless that would leave every student too little to be good."""
        remaining = self._deadline.remaining
        return Deadline(STUDENT_FIT_SHARE * max(remaining / n_students_left, min(remaining, GOOD_STUDENT_SECONDS)))

    def learnable_rows(self, *, cells_per_row: int, n_students: int) -> float:
        """More rows than this would leave the students too little time to learn them."""
        if self._deadline.time_limit is None:
            return math.inf
        seconds = self._deadline.remaining * (1 - SAMPLER_SHARE) * (1 - LABELLING_SHARE) / n_students
        return int(seconds * CELLS_LEARNT_PER_SECOND / max(cells_per_row, MIN_ROW_CELLS))

    def has_left(self, seconds: float) -> bool:
        return self._deadline.remaining >= seconds

    def too_short(self) -> OutOfTime:
        return OutOfTime(
            f"time_limit={self._deadline.seconds:g} is too short to train one student. Allow more seconds."
        )
