"""Choosing the students, and training each in its share of the time."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from autogluon.core.models import AbstractModel
from autogluon.core.utils.exceptions import TimeLimitExceeded
from autogluon.tabular.configs.hyperparameter_configs import get_hyperparameter_config
from autogluon.tabular.registry import ag_model_registry

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.lesson import Lesson
from autogluon_fastdad.distill.log import at_verbosity, logger
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.standing import Standing, measure
from autogluon_fastdad.runtime.deadline import OutOfTime
from autogluon_fastdad.students.catalog import DEFAULT_STUDENTS, STUDENTS


@dataclass(frozen=True)
class Graduate:
    model: AbstractModel
    standing: Standing


def enrol_students(run: Run) -> list[AbstractModel]:
    """Unfitted students with checked hyperparameters, in the order of training."""
    configs = _student_configs(run.options.hyperparameters)
    known = ag_model_registry.key_to_cls_map()
    unknown = [key for key in configs if isinstance(key, str) and key not in known]
    if unknown:
        raise ValueError(f"hyperparameters takes the student types {list(STUDENTS)}, not {unknown}")
    key_of = {model_class: key for key, model_class in known.items()}
    configs = {key_of.get(key, key): config for key, config in configs.items()}
    unable = [key for key in configs if key not in STUDENTS]
    by_class = {STUDENTS[key]: config for key, config in configs.items() if key in STUDENTS}
    with at_verbosity(min(run.verbosity, 1)):  # or AutoGluon announces each class as a custom model
        students = run.host.templates(by_class, run.options.models_name_suffix)
    if not students:
        raise ValueError(f"hyperparameters names no type that can be a student, {list(STUDENTS)}, only {list(configs)}")
    if unable:
        logger.warning(f"Skipping {unable}, which cannot learn soft labels. Students can be {list(STUDENTS)}.")
    return sorted(students, key=lambda student: list(STUDENTS.values()).index(type(student)))


def _student_configs(hyperparameters: dict[Any, Any] | str | None) -> dict[Any, Any]:
    if hyperparameters is None:
        return {key: {} for key in DEFAULT_STUDENTS}
    if isinstance(hyperparameters, str):
        hyperparameters = get_hyperparameter_config(hyperparameters)
    if not isinstance(hyperparameters, dict):
        raise TypeError(f'hyperparameters must be a dict such as {{"GBM": {{}}}}, not {hyperparameters!r}')
    return hyperparameters.get(1, hyperparameters.get("default", hyperparameters))  # keyed by stack level, or not


def train_students(run: Run, students: list[AbstractModel], lesson: Lesson, validation: LabelledRows) -> list[Graduate]:
    """One student's failure does not stop the others, but it is an error if none is left."""
    graduates, failure = [], None
    for position, student in enumerate(students):
        try:
            graduates.append(_train(run, student, lesson, validation, n_students_left=len(students) - position))
        except (OutOfTime, TimeLimitExceeded):
            logger.warning(f"\tSkipping {student.name}: the time limit leaves too little for it.")
        except Exception as error:
            logger.warning(f"\tSkipping {student.name}, which failed: {error!r}")
            failure = failure or error
    if graduates:
        return graduates
    if failure is None:
        raise run.budget.too_short()
    raise RuntimeError(f"No student could be trained. The first failure was {failure!r}") from failure


def _train(run: Run, student: AbstractModel, lesson: Lesson, validation: LabelledRows, n_students_left: int) -> Graduate:
    if not run.budget.fits_a_student:
        raise run.budget.too_short()
    time_limit = run.budget.for_student(n_students_left).time_limit
    limit_note = "" if time_limit is None else f", for up to {time_limit:.1f}s"
    logger.info(f"Training {student.name} on {len(lesson.rows):,} rows{limit_note} ...")
    started = time.perf_counter()
    with run.stopwatch.stage(f"train {student.ag_name}"):
        student.fit(
            X=lesson.rows.features,
            y=lesson.rows.labels,
            sample_weight=_normalized(lesson.rows.weights),
            X_val=validation.features,
            y_val=validation.labels,
            sample_weight_val=_normalized(validation.weights) if run.host.weighs_scores else None,
            synthetic_holdout=lesson.held_back,
            time_limit=time_limit,
            random_seed=run.options.random_state,
            total_resources={"num_cpus": run.n_cpus, "num_gpus": run.n_gpus},
            **run.host.fit_arguments(),
        )
    student.fit_time = time.perf_counter() - started
    standing = measure(run.host, student.name, student.predict_proba, validation)
    if not np.isfinite(standing.score):
        raise FloatingPointError(f"its validation score is {standing.score}")
    student.val_score, student.predict_time = standing.score, standing.batch_seconds_per_row * len(validation)
    student.record_predict_info(X=validation.features)
    logger.info(f"\t{standing.score:.5g} = validation score ({run.host.metric_name}), after {student.fit_time:.1f}s")
    return Graduate(student, standing)


def _normalized(weights: np.ndarray | None) -> np.ndarray | None:
    return None if weights is None else weights / weights.mean()
