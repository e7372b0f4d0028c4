"""Training each student in its share of the time."""

from __future__ import annotations

import copy
import time
from dataclasses import replace

import numpy as np
from autogluon.core.utils.exceptions import TimeLimitExceeded

from autogluon_fastdad.distill.dataset import with_more_real_rows
from autogluon_fastdad.distill.latency import LatencyLimit
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.select import Candidate
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.evaluation.measure import measure
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import OutOfTime
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Dataset, FitSettings, Student

PROBE_ROWS = 1024


def train_students(run: Run, students: list[Student], data: Dataset, latency: LatencyLimit) -> list[Candidate]:
    """One student's failure does not stop the others, but it is an error if none is left."""
    candidates, failure = [], None
    for position, student in enumerate(students):
        try:
            _fit_in_time(run, student, data, latency, n_students_left=len(students) - position)
            candidates.append(_validate(run, student, data, latency))
        except (OutOfTime, TimeLimitExceeded):
            logger.warning(f"\tSkipping {student.name}: the time limit leaves too little for it.")
        except Exception as error:
            logger.warning(f"\tSkipping {student.name}, which failed: {error!r}")
            failure = failure or error
    if candidates:
        return candidates
    if failure is None:
        raise run.budget.too_short()
    raise RuntimeError(f"No student could be trained. The first failure was {failure!r}") from failure


def refit_winner(run: Run, winner: Candidate, unfitted: Student, split: Split, data: Dataset) -> Candidate:
    """Learn the validation rows too, and keep the score that they gave.

    Trees gain from this and networks do not. A holdout or ``tuning_data`` is the user's, and stays unseen.
    """
    first = winner.model
    has_rows_to_add = split.source == "training rows" and run.host.problem_type != "quantile"
    has_room = run.options.infer_limit is None and run.budget.has_left(RECIPE.refit_time_margin * first.fit_time)
    if not (has_rows_to_add and first.has_rounds and data.held_out is not None and has_room):
        return winner
    logger.info(f"{first.name} came first. Training it again, with the validation rows too ...")
    try:
        with run.stopwatch.stage("last fit"):
            settings = replace(_settings(run), time_limit=run.budget.for_student(1).time_limit)
            unfitted.learn(with_more_real_rows(data, split.validation), settings)
    except Exception as error:
        logger.warning(f"\tKeeping the first fit, since this one failed: {error!r}")
        return winner
    unfitted.fit_time, unfitted.predict_time = first.fit_time + run.stopwatch.seconds["last fit"], first.predict_time
    unfitted.val_score = first.val_score
    unfitted.record_predict_info(X=split.validation.features)
    return replace(winner, model=unfitted, saw_validation=True)


def _settings(run: Run) -> FitSettings:
    return FitSettings(
        seed=run.options.random_state,
        n_cpus=run.n_cpus,
        n_gpus=run.n_gpus,
        n_classes=run.host.n_classes,
        feature_metadata=run.host.feature_metadata,
    )


def _fit_in_time(run: Run, student: Student, data: Dataset, latency: LatencyLimit, *, n_students_left: int) -> None:
    if not run.budget.has_left(RECIPE.min_student_seconds):
        raise run.budget.too_short()
    deadline, settings, width = run.budget.for_student(n_students_left), _settings(run), 1.0
    limit_note = "" if deadline.time_limit is None else f", for up to {deadline.remaining:.1f}s"
    logger.info(f"Training {student.name} on {len(data.rows):,} rows{limit_note} ...")
    with run.stopwatch.stage(f"train {student.ag_name}"):
        if latency.is_set and not student.has_rounds:
            few = replace(data, rows=data.rows.take(slice(None, None, max(len(data.rows) // PROBE_ROWS, 1))))
            width = latency.network_width(
                lambda share: copy.deepcopy(student).learn(few, replace(settings, width_share=share, is_probe=True))
            )
        started = time.perf_counter()
        student.learn(data, replace(settings, width_share=width, time_limit=deadline.time_limit))
        student.fit_time = time.perf_counter() - started


def _validate(run: Run, student: Student, data: Dataset, latency: LatencyLimit) -> Candidate:
    seconds_per_row = latency.trim(student)
    measured = measure(run.host, student.name, student.predict_proba, data.validation)
    if not np.isfinite(measured.score):
        raise FloatingPointError(f"its validation score is {measured.score}")
    student.val_score, student.predict_time = measured.score, measured.batch_seconds_per_row * len(data.validation)
    student.record_predict_info(X=data.validation.features)
    logger.info(f"\t{measured.score:.5g} = validation score ({run.host.metric.name}), after {student.fit_time:.1f}s")
    return Candidate(student, measured, seconds_per_row)
