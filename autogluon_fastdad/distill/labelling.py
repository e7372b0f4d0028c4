"""The teacher labels rows, chunk by chunk, until they or the time run out."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.engines.chunks import chunk_ranges, map_chunks
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.progress import progress_bar

FIRST_CHUNK_ROWS = 256
CHUNK_ROWS = 16_384


@dataclass(frozen=True)
class Unlabelled:
    features: pd.DataFrame
    weights: np.ndarray | None

    def __len__(self) -> int:
        return len(self.features)

    def chunk(self, rows: range) -> Unlabelled:
        part = slice(rows.start, rows.stop)
        return Unlabelled(self.features.iloc[part], None if self.weights is None else self.weights[part])


def label_rows(
    run: Run, teacher: Teacher, source: Callable[[range], Unlabelled], n_rows: int, deadline: Deadline
) -> list[LabelledRows]:
    """Label the first ``n_rows`` of ``source``, or as many as the deadline allows."""

    def label(rows: range) -> LabelledRows:
        chunk = source(rows)
        with run.stopwatch.stage("label"):
            return LabelledRows(chunk.features, teacher.label(chunk.features), chunk.weights)

    labelled = []
    with progress_bar("Labelling", total=n_rows, unit="rows") as bar:
        for chunk in map_chunks(label, _chunks_in_time(n_rows, deadline)):
            labelled.append(chunk)
            bar.update(len(chunk))
    return labelled


def _chunks_in_time(n_rows: int, deadline: Deadline) -> Iterator[range]:
    """Time each chunk as it is used, and cut the last one to fit. With time to spare the clock changes nothing."""
    seconds_per_row = 0.0
    for rows in chunk_ranges(n_rows, size=CHUNK_ROWS, first_size=FIRST_CHUNK_ROWS):
        is_last = len(rows) * seconds_per_row > deadline.remaining
        if is_last:
            rows = rows[: int(deadline.remaining / seconds_per_row)]
        started = time.perf_counter()
        if rows:
            yield rows
        if is_last:
            return
        seconds_per_row = (time.perf_counter() - started) / len(rows)
