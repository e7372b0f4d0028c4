"""An account of one distillation: in the log, and as plain data that each student keeps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from autogluon_fastdad.distill.lesson import Lesson
from autogluon_fastdad.distill.log import logger
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.standing import Standing, as_table
from autogluon_fastdad.distill.teacher import Teacher, TeacherResult

SOURCES = {"tuning_data": "tuning_data", "holdout": "the predictor's holdout", "training rows": "the training rows"}


def announce_split(split: Split, teacher: Teacher | None) -> None:
    subject = "Fitting students" if teacher is None else f"Distilling {teacher.name}"
    logger.info(
        f"{subject}: split into {len(split.train):,} training rows "
        f"and {len(split.validation):,} validation rows from {SOURCES[split.source]}."
    )


def announce_result(run: Run, teacher: TeacherResult | None, students: Sequence[Standing]) -> None:
    stages = ", ".join(f"{stage} {seconds:.1f}s" for stage, seconds in run.stopwatch.seconds.items())
    logger.info(f"Time by stage: {stages}.")
    logger.info(f"Validation {run.host.metric_name} (higher is better), and latency after the feature transform:")
    logger.info(as_table(None if teacher is None else teacher.standing, students))
    if teacher is not None and teacher.saw_validation:
        own_score = "Its own is out-of-fold." if teacher.is_out_of_fold else "Its own is flattered most."
        logger.info(f"The teacher was trained on the validation rows, which flatters the students' scores. {own_score}")


def record_of(run: Run, split: Split, teacher: TeacherResult | None, lesson: Lesson) -> dict[str, Any]:
    return {
        "teacher": None if teacher is None else teacher.standing.model,
        "teacher_score": None if teacher is None else teacher.standing.score,
        "teacher_saw_validation": teacher is not None and teacher.saw_validation,
        "validation_source": split.source,
        "n_synthetic_rows": lesson.n_synthetic,
        "stage_seconds": dict(run.stopwatch.seconds),
    }
