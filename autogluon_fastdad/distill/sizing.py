"""How many synthetic rows to make: those wanted, as far as time and memory allow."""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from autogluon.common.utils.resource_utils import ResourceManager

from autogluon_fastdad.columns.targets import Unlabelled
from autogluon_fastdad.distill.augmentation import TEXT_TYPES, makes_rows_on_demand, sampling_effort_per_row
from autogluon_fastdad.distill.budget import RowPlan
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.nets.memory import TableShape
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.runtime.memory import available_bytes, gigabytes
from autogluon_fastdad.students.interface import Student

COPIES_OF_THE_DATASET = 3
"""The rows themselves, the chunks that they are joined from, and those that the allocator keeps."""
LABEL_BYTES = 8
WORKSPACE_BYTES = 150_000_000


def plan_rows(run: Run, split: Split, unlabelled: Unlabelled | None, students: Sequence[Student]) -> RowPlan:
    """Plan the budget too. Raise if the real rows cannot fit in memory."""
    host, size, budget, features = run.host, run.options.size, run.budget, split.train.features
    n_real = len(split.train if split.out_of_fold is None else split.all_rows) + len(unlabelled or ())
    augments = run.options.uses_teacher and run.options.augmentation != "none"
    chosen = size.chosen_for(n_real) if augments else 0
    cells = max(student.cells_per_row(features.shape[1], host.n_outputs) for student in students)
    learning_per_row = max(cells, RECIPE.min_row_cells) / RECIPE.cells_learnt_per_second
    teacher_seconds, per_row = _teacher_costs(run)
    per_row += sampling_effort_per_row(run, features.shape[1] - len(host.features_of_type(TEXT_TYPES)))
    needed_effort = 2 * (n_real + (chosen or 0)) * learning_per_row
    budget.plan(teacher_seconds=teacher_seconds, needed_effort=needed_effort, n_cpus=run.n_cpus)

    planned = _rows_within_time(run, chosen, n_real, per_row, int(budget.final_effort() / learning_per_row))
    can_stream = chosen is None or makes_rows_on_demand(run)
    most = int(min(size.max_size, RECIPE.window_rows)) if chosen is None else planned
    most = min(most, RECIPE.window_rows) if can_stream else most
    window, shortage = _rows_within_memory(most, features, students, n_real, host.n_outputs)
    if window < planned and chosen is None:
        logger.warning(f"{shortage(planned)} Making {window:,}.")
        planned = window
    elif window < planned and not (can_stream and window >= min(RECIPE.chunk_rows, RECIPE.window_rows)):
        raise ValueError(f"{shortage(planned)} In augment_args, ask for at most {window:,}, or leave the size out.")

    fresh = int(np.clip(planned // 10, *RECIPE.fresh_row_bounds))
    budget.plan_labelling((planned + fresh) * per_row if augments else 0)
    race = max(int(budget.first_effort(len(students), is_race=True) / learning_per_row), RECIPE.chunk_rows)
    starts_small = chosen is None and run.has_default_students and len(students) > 1
    return RowPlan(fresh, race, min(planned, race if starts_small else window), planned, window, per_row)


def _teacher_costs(run: Run) -> tuple[float, float]:
    """The seconds that it took to fit, and that it takes to label a row."""
    fit_seconds, row_seconds = (0.0, 0.0) if run.teacher_name is None else run.host.models.costs(run.teacher_name)
    if fit_seconds < RECIPE.quick_teacher_seconds and row_seconds < 10 * RECIPE.quick_teacher_row_seconds:
        return 0.0, RECIPE.quick_teacher_row_seconds
    return fit_seconds, row_seconds


def _rows_within_time(run: Run, chosen: int | None, n_real: int, effort_per_row: float, learnable: int) -> int:
    if chosen is None:
        fewest = min(RECIPE.min_size_factor * n_real, RECIPE.min_size)
        affordable = max(run.budget.effort(RECIPE.labelling_share) / effort_per_row, fewest)
        return int(min(affordable, learnable, RECIPE.max_size_factor * n_real, run.options.size.max_size))
    if run.options.time_limit is not None and learnable < chosen:
        logger.info(f"\tThe time limit leaves room to learn {learnable:,} of the {chosen:,} synthetic rows wanted.")
        return learnable
    return chosen


def _rows_within_memory(
    wanted: int, features: pd.DataFrame, students: Sequence[Student], n_real: int, n_outputs: int
) -> tuple[int, Callable[[int], str]]:
    """How many of the wanted rows fit, and the words for a number that does not."""
    shape = TableShape.of(features, n_outputs=n_outputs)
    row_bytes = features.memory_usage(index=False).sum() / len(features) + LABEL_BYTES * n_outputs
    room = RECIPE.usable_memory_share * min(available_bytes(), max(ResourceManager.get_available_virtual_mem(), 0))

    def peak_bytes(n_synthetic: int) -> float:
        dataset = replace(shape, n_rows=n_real + n_synthetic)
        training = WORKSPACE_BYTES + max(student.training_bytes(dataset) for student in students)
        return COPIES_OF_THE_DATASET * row_bytes * dataset.n_rows + training

    def shortage(n_synthetic: int) -> str:
        needed = gigabytes(peak_bytes(n_synthetic))
        return (
            f"{n_synthetic:,} synthetic rows would take about {needed} of memory, and {gigabytes(room)} can be spared."
        )

    if peak_bytes(0) > room:
        raise ValueError(
            f"Training on the {n_real:,} real rows alone would take about {gigabytes(peak_bytes(0))} of memory, and "
            f"{gigabytes(room)} can be spared. Pass fewer rows as train_data, choose other students, or free memory."
        )
    return bisect_right(range(min(wanted + 1, sys.maxsize)), room, key=peak_bytes) - 1, shortage
