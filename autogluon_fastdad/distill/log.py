"""An account of one distillation: in the log, and as plain data that each student keeps for the report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.select import Candidate
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.evaluation.measure import Measurement, Predict, measure
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Dataset

SOURCES = {"tuning_data": "tuning_data", "holdout": "the predictor's holdout", "training rows": "the training rows"}


@dataclass(frozen=True)
class Baselines:
    """The models that students are compared with, on the same validation rows."""

    teacher: Measurement | None = None
    undistilled: Measurement | None = None
    teacher_saw_validation: bool = False


def measure_baselines(run: Run, split: Split, teacher: Teacher | None) -> Baselines:
    subject = "Fitting students" if teacher is None else f"Distilling {teacher.name}"
    logger.info(
        f"{subject}: split into {len(split.train):,} training rows "
        f"and {len(split.validation):,} validation rows from {SOURCES[split.source]}."
    )
    if teacher is None:
        return Baselines()
    host = run.host
    measured, single = _measure_out_of_fold(host, teacher.name, teacher.predict, split), host.models.best_single()
    undistilled = measured if single == teacher.name else None
    if single not in (None, teacher.name):
        undistilled = _measure_out_of_fold(host, single, host.models.loaded(single), split)
    saw_rows = split.source == "training rows" or (split.source == "holdout" and host.models.is_refit(teacher.name))
    return Baselines(measured, undistilled, saw_rows)


def _measure_out_of_fold(host: Host, model: str, predict: Predict, split: Split) -> Measurement:
    """A bagged model was trained on rows split from its training rows, so score it out of fold."""
    measured = measure(host, model, predict, split.validation)
    out_of_fold = None if split.stored_positions is None else host.models.out_of_fold(model)
    if out_of_fold is None or not np.isfinite(out_of_fold[split.stored_positions]).all():
        return measured
    return replace(
        measured, score=host.metric.score(split.validation, out_of_fold[split.stored_positions]), is_out_of_fold=True
    )


def log_result(run: Run, baselines: Baselines, students: Sequence[Measurement]) -> None:
    stages = ", ".join(f"{stage} {seconds:.1f}s" for stage, seconds in run.stopwatch.seconds.items())
    logger.info(f"Time by stage: {stages}.")
    logger.info(f"Validation {run.host.metric.name} (higher is better), and latency after the feature transform:")
    table = pd.DataFrame(
        {
            "role": role,
            "model": measured.model,
            "score": f"{measured.score:.5g}",
            "latency, one row (ms)": f"{measured.one_row_seconds * 1e3:.2f}",
            "latency, batch (ms a row)": f"{measured.batch_seconds_per_row * 1e3:.4f}",
        }
        for role, measured in [("teacher", baselines.teacher), *(("student", student) for student in students)]
        if measured is not None
    )
    logger.info(table.to_string(index=False))
    if baselines.teacher is not None and baselines.teacher_saw_validation:
        own_score = "Its own is out-of-fold." if baselines.teacher.is_out_of_fold else "Its own is flattered most."
        logger.info(f"The teacher was trained on the validation rows, which flatters the students' scores. {own_score}")


def record_of(run: Run, split: Split, baselines: Baselines, data: Dataset, student: Candidate) -> dict[str, Any]:
    """It holds no rows, so it outlives ``save_space`` and leaks none into a deployment clone."""
    teacher, undistilled = baselines.teacher, baselines.undistilled
    measurements = {
        measured.model: {
            "score_val": measured.score,
            "agreement": None
            if teacher is None
            else run.host.metric.agreement(measured.predictions, teacher.predictions),
            "latency_one_row": measured.one_row_seconds,
            "latency_batch": measured.batch_seconds_per_row,
        }
        for measured in (teacher, undistilled, student.measured)
        if measured is not None
    }
    return {
        "teacher": None if teacher is None else teacher.model,
        "undistilled": None if undistilled is None else undistilled.model,
        "measurements": measurements,
        "teacher_saw_validation": baselines.teacher_saw_validation,
        "student_saw_validation": student.saw_validation,
        "validation_source": split.source,
        "n_synthetic_rows": data.n_synthetic,
        "stage_seconds": dict(run.stopwatch.seconds),
    }
