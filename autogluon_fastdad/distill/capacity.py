"""How many synthetic rows fit in memory."""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pandas as pd
from autogluon.common.utils.resource_utils import ResourceManager

from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.nets.memory import TableShape
from autogluon_fastdad.runtime.memory import available_bytes, gigabytes
from autogluon_fastdad.students.interface import Student

COPIES_OF_THE_DATASET = 3
"""The rows themselves, the chunks that they are joined from, and those that the allocator keeps."""
LABEL_BYTES = 8
WORKSPACE_BYTES = 150_000_000
USABLE_SHARE = 0.85
"""The estimates are rough, and other processes need room."""
FEWEST_STREAMED_ROWS = 8192
"""Rows stream only if memory holds this many at once."""


@dataclass(frozen=True)
class Capacity:
    n_real: int
    """The real rows, with labels or without."""
    chosen: int | None
    """The number of synthetic rows that the caller asked for, if any."""
    held: int
    """The most synthetic rows that are in memory at once."""
    shortage: Callable[[int], str]
    """It says what a number of synthetic rows would take."""

    @classmethod
    def of(cls, run: Run, features: pd.DataFrame, n_real: int, students: Sequence[Student]) -> Capacity:
        """Raise if memory cannot hold the real rows, or those that the caller asks for."""
        options, recipe, n_outputs = run.options, run.recipe, run.host.n_outputs
        shape = TableShape.of(features, n_outputs=n_outputs)
        row_bytes = features.memory_usage(index=False).sum() / len(features) + LABEL_BYTES * n_outputs
        room = USABLE_SHARE * min(available_bytes(), max(ResourceManager.get_available_virtual_mem(), 0))

        def peak_bytes(n_synthetic: int) -> float:
            dataset = replace(shape, n_rows=n_real + n_synthetic)
            training = WORKSPACE_BYTES + max(student.training_bytes(dataset, recipe) for student in students)
            return COPIES_OF_THE_DATASET * row_bytes * dataset.n_rows + training

        def need(n_synthetic: int) -> str:
            return f"about {gigabytes(peak_bytes(n_synthetic))} of memory, and {gigabytes(room)} can be spared."

        def shortage(n_synthetic: int) -> str:
            return f"{n_synthetic:,} synthetic rows would take {need(n_synthetic)}"

        if peak_bytes(0) > room:
            raise ValueError(
                f"Training on the {n_real:,} real rows alone would take {need(0)} "
                "Pass fewer rows as train_data, choose other students, or free memory."
            )
        chosen = options.size.chosen_for(n_real) if options.uses_teacher and options.augmentation != "none" else 0
        wanted = int(min(options.size.max_size, recipe.max_size_factor * n_real)) if chosen is None else chosen
        can_stream = chosen is None or options.makes_rows_on_demand
        at_once = min(wanted, recipe.window_rows) if can_stream else wanted
        held = bisect_right(range(min(at_once + 1, sys.maxsize)), room, key=peak_bytes) - 1
        if chosen and held < chosen and not (can_stream and held >= min(FEWEST_STREAMED_ROWS, recipe.window_rows)):
            raise ValueError(f"{shortage(chosen)} In augment_args, ask for at most {held:,}, or leave the size out.")
        return cls(n_real, chosen, held, shortage)
