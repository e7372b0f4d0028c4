"""From the ``hyperparameters`` argument to unfitted students."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from autogluon.tabular.configs.hyperparameter_configs import get_hyperparameter_config
from autogluon.tabular.registry import ag_model_registry

from autogluon_fastdad.distill.constraints import directions_by_name, monotone_features
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.serving_limits import WIDTH_SHARES, Limits, probe
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.catalog import STUDENTS, default_students
from autogluon_fastdad.students.interface import Dataset, Student

CHECKED_ROWS = 100


def make_students(run: Run) -> list[Student]:
    """Unfitted students with checked hyperparameters, in the order of training."""
    configs = _student_configs(run.options.hyperparameters, default_students(run.host.n_classes or 0, run.recipe))
    known = ag_model_registry.key_to_cls_map()
    unknown = [key for key in configs if isinstance(key, str) and key not in known]
    if unknown:
        raise ValueError(f"hyperparameters takes the student types {list(STUDENTS)}, not {unknown}")
    key_of = {model_class: key for key, model_class in known.items()}
    configs = {key_of.get(key, key): config for key, config in configs.items()}
    unable = [key for key in configs if key not in STUDENTS]
    by_class: dict[type, Any] = {STUDENTS[key]: config for key, config in configs.items() if key in STUDENTS}
    with at_verbosity(min(run.verbosity, 1)):  # or AutoGluon announces each class as a custom model
        students = run.host.models.templates(by_class, run.options.models_name_suffix)
    if not students:
        raise ValueError(f"hyperparameters names no type that can be a student, {list(STUDENTS)}, only {list(configs)}")
    if unable:
        logger.warning(f"Skipping {unable}, which cannot learn soft labels. Students can be {list(STUDENTS)}.")
    if run.fit_settings.monotone:
        students = _able_to_be_monotone(run, students)
    for student in students:
        if student.chosen_constraints is not None:
            argument = f"The monotone constraint of {student.name}"
            directions = directions_by_name(run.host, student.chosen_constraints, argument)
            found = monotone_features(run.host, directions, argument)
            student.own_monotone = {name: (sign, order) for name, (sign, order) in found.items()}
    return sorted(students, key=lambda student: list(STUDENTS.values()).index(type(student)))


def _able_to_be_monotone(run: Run, students: list[Student]) -> list[Student]:
    reasons = {student.name: reason for student in students if (reason := student.why_not_monotone())}
    able = [student for student in students if student.name not in reasons]
    if reasons and (isinstance(run.options.hyperparameters, dict) or not able):
        name, reason = next(iter(reasons.items()))
        raise ValueError(f"{name} cannot be monotone, since {reason}. GBM and CAT students can be.")
    if reasons:
        logger.info(f"Leaving out {list(reasons)}, which cannot be monotone.")
    return able


def check_students(run: Run, students: Sequence[Student], real: Dataset, limits: Limits) -> None:
    """Fit students for a moment. Only its library knows whether a value is valid, and only a model shows its cost."""
    if run.host.problem_type == "quantile":  # students learn one column for each quantile
        real = replace(real, rows=replace(real.rows, labels=np.tile(real.rows.labels[:, None], run.host.n_outputs)))
    real, least_costs = replace(real, held_out=real.rows), {}
    settings = replace(run.fit_settings, width_share=WIDTH_SHARES[-1] if limits else 1)
    for student in students:
        if student.asks_for_log_link and real.rows.labels.min() < 0:
            raise ValueError(f"The loss of {student.name} has a log link, so it needs labels that are never negative")
        if not (student.chosen_hyperparameters or limits):
            continue
        try:
            smallest = probe(student, real, settings, n_rows=CHECKED_ROWS)
        except Exception as error:
            [default] = run.host.models.templates({type(student): {}}, None)
            try:
                probe(default, real, settings, n_rows=CHECKED_ROWS)
            except Exception:  # so few rows are at fault, and not the values
                continue
            chosen = student.chosen_hyperparameters
            raise ValueError(f"{student.name} cannot be trained with the hyperparameters {chosen}: {error}") from error
        least_costs[student.name] = limits.costs(smallest)
    limits.check_reachable(least_costs)


def _student_configs(hyperparameters: dict[Any, Any] | str | None, defaults: Sequence[str]) -> dict[Any, Any]:
    if hyperparameters is None:
        return {key: {} for key in defaults}
    if isinstance(hyperparameters, str):
        hyperparameters = get_hyperparameter_config(hyperparameters)
    if not isinstance(hyperparameters, dict):
        raise TypeError(f'hyperparameters must be a dict such as {{"GBM": {{}}}}, not {hyperparameters!r}')
    return hyperparameters.get(1, hyperparameters.get("default", hyperparameters))  # keyed by stack level, or not
