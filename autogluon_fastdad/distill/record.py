"""An account of one distillation: in the log, and as plain data that each student keeps for the report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from autogluon_fastdad.distill.lesson import Lesson
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.selection import Graduate
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.standing import Standing, measure_existing
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.runtime.log import logger

SOURCES = {"tuning_data": "tuning_data", "holdout": "the predictor's holdout", "training rows": "the training rows"}


@dataclass(frozen=True)
class Yardsticks:
    """The models that students are compared with, on the same validation rows."""

    teacher: Standing | None = None
    undistilled: Standing | None = None
    teacher_saw_validation: bool = False


def measure_yardsticks(run: Run, split: Split, teacher: Teacher | None) -> Yardsticks:
    subject = "Fitting students" if teacher is None else f"Distilling {teacher.name}"
    logger.info(
        f"{subject}: split into {len(split.train):,} training rows "
        f"and {len(split.validation):,} validation rows from {SOURCES[split.source]}."
    )
    if teacher is None:
        return Yardsticks()
    host = run.host
    standing, single = measure_existing(host, teacher.name, teacher.predict, split), host.best_single_model()
    undistilled = standing if single == teacher.name else None
    if single not in (None, teacher.name):
        undistilled = measure_existing(host, single, host.loaded(single), split)
    saw_rows = split.source == "training rows" or (split.source == "holdout" and host.is_refit(teacher.name))
    return Yardsticks(standing, undistilled, saw_rows)


def announce_result(run: Run, yardsticks: Yardsticks, students: Sequence[Standing]) -> None:
    stages = ", ".join(f"{stage} {seconds:.1f}s" for stage, seconds in run.stopwatch.seconds.items())
    logger.info(f"Time by stage: {stages}.")
    logger.info(f"Validation {run.host.metric_name} (higher is better), and latency after the feature transform:")
    table = pd.DataFrame(
        {
            "role": role,
            "model": standing.model,
            "score": f"{standing.score:.5g}",
            "latency, one row (ms)": f"{standing.one_row_seconds * 1e3:.2f}",
            "latency, batch (ms a row)": f"{standing.batch_seconds_per_row * 1e3:.4f}",
        }
        for role, standing in [("teacher", yardsticks.teacher), *(("student", student) for student in students)]
        if standing is not None
    )
    logger.info(table.to_string(index=False))
    if yardsticks.teacher is not None and yardsticks.teacher_saw_validation:
        own_score = "Its own is out-of-fold." if yardsticks.teacher.is_out_of_fold else "Its own is flattered most."
        logger.info(f"The teacher was trained on the validation rows, which flatters the students' scores. {own_score}")


def record_of(run: Run, split: Split, yardsticks: Yardsticks, lesson: Lesson, student: Graduate) -> dict[str, Any]:
    """It holds no rows, so it outlives ``save_space`` and leaks none into a deployment clone."""
    teacher, undistilled = yardsticks.teacher, yardsticks.undistilled
    measurements = {
        standing.model: {
            "score_val": standing.score,
            "agreement": None if teacher is None else run.host.agreement(standing.predictions, teacher.predictions),
            "latency_one_row": standing.one_row_seconds,
            "latency_batch": standing.batch_seconds_per_row,
        }
        for standing in (teacher, undistilled, student.standing)
        if standing is not None
    }
    return {
        "teacher": None if teacher is None else teacher.model,
        "undistilled": None if undistilled is None else undistilled.model,
        "measurements": measurements,
        "teacher_saw_validation": yardsticks.teacher_saw_validation,
        "student_saw_validation": student.saw_validation,
        "validation_source": split.source,
        "n_synthetic_rows": lesson.n_synthetic,
        "stage_seconds": dict(run.stopwatch.seconds),
    }
