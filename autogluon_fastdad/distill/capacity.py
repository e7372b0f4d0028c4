"""How many synthetic rows fit in memory."""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
from autogluon.common.utils.resource_utils import ResourceManager

from autogluon_fastdad.nets.memory import TableShape
from autogluon_fastdad.runtime.memory import available_bytes, gigabytes
from autogluon_fastdad.students.interface import Student

COPIES_OF_THE_DATASET = 3
"""The rows themselves, the chunks that they are joined from, and those that the allocator keeps."""
LABEL_BYTES = 8
WORKSPACE_BYTES = 150_000_000
USABLE_SHARE = 0.85
"""The estimates are rough, and other processes need room."""


class Capacity:
    """Raises if the real rows alone cannot fit."""

    def __init__(self, features: pd.DataFrame, n_real: int, n_outputs: int, students: Sequence[Student]) -> None:
        self._shape, self._students = replace(TableShape.of(features, n_outputs=n_outputs), n_rows=n_real), students
        self._row_bytes = features.memory_usage(index=False).sum() / len(features) + LABEL_BYTES * n_outputs
        self._room = USABLE_SHARE * min(available_bytes(), max(ResourceManager.get_available_virtual_mem(), 0))
        if self._peak_bytes(0) > self._room:
            raise ValueError(
                f"Training on the {n_real:,} real rows alone would take {self._shortage(0)} "
                "Pass fewer rows as train_data, choose other students, or free memory."
            )

    def rows_of(self, wanted: int) -> int:
        return bisect_right(range(min(wanted + 1, sys.maxsize)), self._room, key=self._peak_bytes) - 1

    def shortage(self, n_synthetic: int) -> str:
        return f"{n_synthetic:,} synthetic rows would take {self._shortage(n_synthetic)}"

    def _shortage(self, n_synthetic: int) -> str:
        return f"about {gigabytes(self._peak_bytes(n_synthetic))} of memory, and {gigabytes(self._room)} can be spared."

    def _peak_bytes(self, n_synthetic: int) -> float:
        dataset = replace(self._shape, n_rows=self._shape.n_rows + n_synthetic)
        training = WORKSPACE_BYTES + max(student.training_bytes(dataset) for student in self._students)
        return COPIES_OF_THE_DATASET * self._row_bytes * dataset.n_rows + training
