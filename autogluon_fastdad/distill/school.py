"""Training each student in its share of the time."""

from __future__ import annotations

import copy
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from autogluon.core.models import AbstractModel
from autogluon.core.utils.exceptions import TimeLimitExceeded

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.latency import LatencyLimit
from autogluon_fastdad.distill.lesson import Lesson
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.selection import Graduate
from autogluon_fastdad.distill.standing import measure
from autogluon_fastdad.runtime.deadline import OutOfTime
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.trees import TreeStudent

PROBE_ROWS = 1024
MIN_STUDENT_SECONDS = 0.2


@dataclass(frozen=True)
class School:
    run: Run
    lesson: Lesson
    validation: LabelledRows
    latency: LatencyLimit

    def train(self, students: list[AbstractModel]) -> list[Graduate]:
        """One student's failure does not stop the others, but it is an error if none is left."""
        graduates, failure = [], None
        for position, student in enumerate(students):
            try:
                self._fit_in_time(student, n_students_left=len(students) - position)
                graduates.append(self._examine(student))
            except (OutOfTime, TimeLimitExceeded):
                logger.warning(f"\tSkipping {student.name}: the time limit leaves too little for it.")
            except Exception as error:
                logger.warning(f"\tSkipping {student.name}, which failed: {error!r}")
                failure = failure or error
        if graduates:
            return graduates
        if failure is None:
            raise self.run.budget.too_short()
        raise RuntimeError(f"No student could be trained. The first failure was {failure!r}") from failure

    def _fit_in_time(self, student: AbstractModel, *, n_students_left: int) -> None:
        if not self.run.budget.has_left(MIN_STUDENT_SECONDS):
            raise self.run.budget.too_short()
        deadline, rows = self.run.budget.for_student(n_students_left), self.lesson.rows
        limit_note = "" if deadline.time_limit is None else f", for up to {deadline.remaining:.1f}s"
        logger.info(f"Training {student.name} on {len(rows):,} rows{limit_note} ...")
        with self.run.stopwatch.stage(f"train {student.ag_name}"):
            size_share = 1.0
            if self.latency.is_set and not isinstance(student, TreeStudent):
                few = rows.take(slice(None, None, max(len(rows) // PROBE_ROWS, 1)))
                size_share = self.latency.network_size(
                    lambda share: self.fit(copy.deepcopy(student), few, size_share=share, is_probe=True)
                )
            started = time.perf_counter()
            self.fit(student, rows, size_share=size_share, time_limit=deadline.time_limit)
            student.fit_time = time.perf_counter() - started

    def fit(self, student: AbstractModel, rows: LabelledRows, **arguments: Any) -> AbstractModel:
        return student.fit(
            X=rows.features,
            y=pd.Series(rows.labels) if rows.labels.ndim == 1 else pd.DataFrame(rows.labels),
            sample_weight=_normalized(rows.weights),
            X_val=self.validation.features,
            y_val=self.validation.labels,
            sample_weight_val=_normalized(self.validation.weights) if self.run.host.weighs_scores else None,
            synthetic_holdout=self.lesson.held_back,
            n_real_rows=self.lesson.n_real,
            random_seed=self.run.options.random_state,
            total_resources={"num_cpus": self.run.n_cpus, "num_gpus": self.run.n_gpus},
            **self.run.host.fit_arguments(),
            **arguments,
        )

    def _examine(self, student: AbstractModel) -> Graduate:
        seconds_per_row, host = self.latency.trim(student), self.run.host
        standing = measure(host, student.name, student.predict_proba, self.validation)
        if not np.isfinite(standing.score):
            raise FloatingPointError(f"its validation score is {standing.score}")
        student.val_score, student.predict_time = standing.score, standing.batch_seconds_per_row * len(self.validation)
        student.record_predict_info(X=self.validation.features)
        logger.info(f"\t{standing.score:.5g} = validation score ({host.metric_name}), after {student.fit_time:.1f}s")
        return Graduate(student, standing, seconds_per_row)


def _normalized(weights: np.ndarray | None) -> np.ndarray | None:
    return None if weights is None else weights / weights.mean()
