"""How time and memory are shared between the stages."""

from __future__ import annotations

import math
import sys
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
from autogluon.common.utils.resource_utils import ResourceManager

from autogluon_fastdad.nets.memory import TableShape
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.runtime.memory import available_bytes, gigabytes
from autogluon_fastdad.students.interface import Student

COPIES_OF_THE_DATASET = 2
"""The rows themselves, and the freed chunks that the allocator keeps."""
LABEL_BYTES = 8
WORKSPACE_BYTES = 150_000_000


class Budget:
    """Each stage gets a share of what remains, so time that one leaves goes to the next."""

    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline

    def for_sampler(self) -> Deadline:
        return self._deadline.share(RECIPE.sampler_share)

    def for_labelling(self) -> Deadline:
        return self._deadline.share(RECIPE.labelling_share)

    def for_student(self, n_students_left: int) -> Deadline:
        """An equal share, unless that would leave every student too little to be good."""
        remaining = self._deadline.remaining
        return Deadline(
            RECIPE.student_fit_share * max(remaining / n_students_left, min(remaining, RECIPE.good_student_seconds))
        )

    def learnable_rows(self, *, cells_per_row: int, n_students: int) -> float:
        """More rows than this would leave the students too little time to learn them."""
        if self._deadline.time_limit is None:
            return math.inf
        seconds = self._deadline.remaining * (1 - RECIPE.sampler_share) * (1 - RECIPE.labelling_share) / n_students
        return int(seconds * RECIPE.cells_learnt_per_second / max(cells_per_row, RECIPE.min_row_cells))

    def has_left(self, seconds: float) -> bool:
        return self._deadline.remaining >= seconds

    def too_short(self) -> OutOfTime:
        return OutOfTime(
            f"time_limit={self._deadline.seconds:g} is too short to train one student. Allow more seconds."
        )


def rows_within_memory(
    wanted: int, features: pd.DataFrame, students: Sequence[Student], *, n_real: int, n_outputs: int, is_chosen: bool
) -> int:
    """How many synthetic rows fit. Raise if the real rows do not, or a number that the caller chose."""
    shape = TableShape.of(features, n_outputs=n_outputs)
    row_bytes = features.memory_usage(index=False).sum() / len(features) + LABEL_BYTES * n_outputs

    def peak_bytes(n_synthetic: int) -> float:
        dataset = replace(shape, n_rows=n_real + n_synthetic)
        training = WORKSPACE_BYTES + max(student.training_bytes(dataset) for student in students)
        return COPIES_OF_THE_DATASET * row_bytes * dataset.n_rows + training

    room = RECIPE.usable_memory_share * min(available_bytes(), max(ResourceManager.get_available_virtual_mem(), 0))
    if peak_bytes(wanted) <= room:
        return wanted
    if peak_bytes(0) > room:
        raise ValueError(
            f"Training on the {n_real:,} real rows alone would take about {gigabytes(peak_bytes(0))} of memory, and "
            f"{gigabytes(room)} can be spared. Pass fewer rows as train_data, choose other students, or free memory."
        )
    fitting = bisect_right(range(min(wanted, sys.maxsize)), room, key=peak_bytes) - 1
    shortage = (
        f"{wanted:,} synthetic rows would take about {gigabytes(peak_bytes(wanted))} of memory, "
        f"and {gigabytes(room)} can be spared."
    )
    if is_chosen:
        raise ValueError(f"{shortage} In augment_args, ask for at most {fitting:,}, or leave the size out.")
    logger.warning(f"{shortage} Making {fitting:,}.")
    return fitting
