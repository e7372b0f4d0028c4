"""From the ``hyperparameters`` argument to unfitted students."""

from __future__ import annotations

from typing import Any

from autogluon.tabular.configs.hyperparameter_configs import get_hyperparameter_config
from autogluon.tabular.registry import ag_model_registry

from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.catalog import STUDENTS, default_students
from autogluon_fastdad.students.interface import Student


def make_students(run: Run) -> list[Student]:
    """Unfitted students with checked hyperparameters, in the order of training."""
    configs = _student_configs(run.options.hyperparameters, run.host.n_classes or 0)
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
    return sorted(students, key=lambda student: list(STUDENTS.values()).index(type(student)))


def _student_configs(hyperparameters: dict[Any, Any] | str | None, n_classes: int) -> dict[Any, Any]:
    if hyperparameters is None:
        return {key: {} for key in default_students(n_classes)}
    if isinstance(hyperparameters, str):
        hyperparameters = get_hyperparameter_config(hyperparameters)
    if not isinstance(hyperparameters, dict):
        raise TypeError(f'hyperparameters must be a dict such as {{"GBM": {{}}}}, not {hyperparameters!r}')
    return hyperparameters.get(1, hyperparameters.get("default", hyperparameters))  # keyed by stack level, or not
