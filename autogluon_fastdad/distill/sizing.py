"""How many synthetic rows to make: those wanted, as far as time and memory allow."""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
from autogluon.common.utils.resource_utils import ResourceManager
from autogluon.core.models import AbstractModel

from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.nets.memory import TableShape
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.runtime.memory import available_bytes, gigabytes
from autogluon_fastdad.students.memory import training_bytes
from autogluon_fastdad.students.trees import TreeStudent

USABLE_SHARE = 0.85
COPIES_OF_THE_LESSON = 2
"""The rows themselves, and the freed chunks that the allocator keeps."""
LABEL_BYTES = 8


def count_synthetic_rows(
    run: Run, features: pd.DataFrame, students: Sequence[AbstractModel], *, n_real: int, augments: bool
) -> int:
    """Raise if the real rows, or a number that the caller chose, cannot fit in memory."""
    n_outputs = run.host.n_outputs
    wanted = run.options.size.for_table(n_real) if augments else 0
    # Trees go over every feature for every class. A network shares all but its last layer.
    has_trees, n_features = any(isinstance(student, TreeStudent) for student in students), features.shape[1]
    cells_per_row = n_features * max(n_outputs, 2) // 2 if has_trees else n_features + n_outputs
    learnable = run.budget.learnable_rows(cells_per_row=cells_per_row, n_students=len(students))
    if learnable < wanted:
        logger.info(f"\tThe time limit leaves room to learn {learnable:,} of the {wanted:,} synthetic rows wanted.")
        wanted = int(learnable)

    shape = TableShape.of(features, n_outputs=n_outputs)
    row_bytes = features.memory_usage(index=False).sum() / len(features) + LABEL_BYTES * n_outputs

    def peak_bytes(n_synthetic: int) -> float:
        lesson = replace(shape, n_rows=n_real + n_synthetic)
        training = max(training_bytes(student, lesson) for student in students)
        return COPIES_OF_THE_LESSON * row_bytes * lesson.n_rows + training

    room = USABLE_SHARE * min(available_bytes(), max(ResourceManager.get_available_virtual_mem(), 0))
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
    if run.options.size.is_chosen:
        raise ValueError(f"{shortage} In augment_args, ask for at most {fitting:,}, or leave the size out.")
    logger.warning(f"{shortage} Making {fitting:,}.")
    return fitting
