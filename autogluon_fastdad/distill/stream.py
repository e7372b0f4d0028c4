"""The teacher labels rows, chunk by chunk, until they or the time run out."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.run import Stopwatch
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.engines.chunks import Engine, chunk_ranges
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.progress import progress_bar


@dataclass(frozen=True)
class Unlabelled:
    features: pd.DataFrame
    weights: np.ndarray | None

    def __len__(self) -> int:
        return len(self.features)

    def take(self, positions: np.ndarray | slice) -> Unlabelled:
        return Unlabelled(self.features.iloc[positions], None if self.weights is None else self.weights[positions])

    def chunk(self, rows: range) -> Unlabelled:
        return self.take(slice(rows.start, rows.stop))


class RowSource(Protocol):
    def chunk(self, rows: range) -> Unlabelled: ...


@dataclass(frozen=True)
class Labeller:
    teacher: Teacher
    engine: Engine
    deadline: Deadline
    stopwatch: Stopwatch

    def label(self, source: RowSource, n_rows: int) -> list[LabelledRows]:
        """Label the first ``n_rows`` of ``source``, or as many as the deadline allows."""
        chunks, labelled = chunk_ranges(n_rows, size=RECIPE.chunk_rows, first_size=RECIPE.first_chunk_rows), []
        with progress_bar("Labelling", total=n_rows, unit="rows") as bar:
            for rows, seconds in self.engine.map(label_chunk, (self.teacher, source), chunks, self.deadline):
                labelled.append(rows)
                self.stopwatch.add(seconds)
                bar.update(len(rows))
        return labelled


def label_chunk(teacher: Teacher, source: RowSource, rows: range) -> tuple[LabelledRows, dict[str, float]]:
    """It may run on another machine, so it returns its own timings."""
    started = time.perf_counter()
    chunk = source.chunk(rows)
    sampled = time.perf_counter()
    labelled = LabelledRows(chunk.features, teacher.label(chunk.features), chunk.weights)
    return labelled, {"sample": sampled - started, "label": time.perf_counter() - sampled}
