"""Giving a predictor its teacher: our own members, or a user's estimator."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from autogluon.tabular.configs.presets_configs import tabular_presets_alias, tabular_presets_dict
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from autogluon_fastdad.distill.budget import Budget
from autogluon_fastdad.distill.catalogue import OWN_TEACHER, Kind
from autogluon_fastdad.distill.derivation import search_residuals
from autogluon_fastdad.distill.plan import Plan
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.estimators.member_model import MemberModel
from autogluon_fastdad.estimators.raw_rows import RawRows
from autogluon_fastdad.estimators.tables import TrainingTable
from autogluon_fastdad.estimators.user_models import EstimatorModel, FrozenModel, UsersEstimator
from autogluon_fastdad.host.fitting import (
    add_model,
    add_weighted_ensemble,
    choose_threshold,
    classes_by_code,
    forget_score,
    keep_only,
)
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.members.catalog import MEMBERS
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.runtime.progress import showing_progress

PRESETS = [name for name, settings in tabular_presets_dict.items() if not settings.get("save_space")]
"""A predictor that saves space has lost the rows that its students need."""
MAX_COMPARED_ROWS = 5000
MOST_UNLIKE_DECISIONS = 0.01


def check_teacher(teacher: Any, *, classifies: bool) -> None:
    if isinstance(teacher, str) and tabular_presets_alias.get(teacher, teacher) not in PRESETS:
        raise ValueError(f"The teacher's preset must be one of {PRESETS}, not {teacher!r}")
    if teacher is None or isinstance(teacher, str):
        return
    inner = teacher.estimator if isinstance(teacher, FrozenEstimator) else teacher
    needed = ("predict",) if isinstance(teacher, FrozenEstimator) else ("fit", "predict", "get_params")
    if isinstance(inner, type) or not all(hasattr(type(inner), method) for method in needed):
        raise TypeError(
            "teacher must be None, a preset's name, a scikit-learn estimator, or a fitted model in a FrozenEstimator, "
            f"not {inner!r}"
        )
    if isinstance(inner, BaseEstimator) and (is_regressor if classifies else is_classifier)(inner):
        raise TypeError(f"The teacher must be a {'classifier' if classifies else 'regressor'}, not {inner!r}")


def has_frozen_part(teacher: Any) -> bool:
    """Folds cannot score a pipeline or a stack whose frozen part may have learnt every row."""
    parts = teacher.get_params().values() if isinstance(teacher, BaseEstimator) else ()
    return any(isinstance(part, FrozenEstimator) for part in (teacher, *parts))


def add_own_members(run: Run, split: Split, plan: Plan, deadline: Deadline) -> None:
    """The teacher is a weighted ensemble of bags. It is an error only if every kind fails."""
    host, names, budget = run.host, list[str](), Budget(plan.own_teachers_work, deadline, plan.pace)
    settings = {
        **vars(search_residuals(run, split, budget.part(plan.search))),
        "seed": run.options.random_state,
        "n_cpus": run.n_cpus,
    }
    kinds = [kind for kind in OWN_TEACHER if kind.suits(run, len(split.rows))]
    for position, kind in enumerate(kinds):
        part = budget.part(plan.own_member(kinds[position:]))
        work = plan.own_members_fold(kind, part.work_left, len(split.folds))
        is_affordable = work >= kind.least_work(len(split.folds[0].train))
        own_time = part.deadline if names else deadline  # or on a wide table every kind could run out of its share
        if is_affordable and (added := _add_member(run, split, kind, {**settings, "work": work}, own_time)):
            names.append(added)
            part.spend(sum(fold.model.work_done for fold in host.models.members(added)))
    if not names and (failures := run.failures["plain"]):
        message = f"No member of the teacher could be fitted. The first failure was {failures[0]!r}"
        raise RuntimeError(message) from failures[0]
    if not names:
        raise run.too_short()
    with at_verbosity(0):
        keep_only(host.predictor, add_weighted_ensemble(host.predictor, names, run.n_cpus))
        choose_threshold(host.predictor)


def _add_member(run: Run, split: Split, kind: Kind, settings: dict[str, Any], deadline: Deadline) -> str | None:
    host, name = run.host, MEMBERS[kind.key].ag_name + kind.name_suffix
    parameters = {
        "key": kind.key,
        "hyperparameters": kind.hyperparameters(run, len(split.rows)),
        "settings": {**settings, "is_sized": kind.is_sized},
    }
    try:
        with _fitting(run, name, split):
            return add_model(host.predictor, MemberModel, name, parameters, deadline.time_limit, run.n_cpus)
    except Exception as error:
        logger.warning(f"\tSkipping {name}, which failed: {error!r}")
        run.failures["plain"].append(error)
        return None


def add_estimator(run: Run, split: Split, table: TrainingTable, estimator: Any, deadline: Deadline) -> None:
    predictor, name = run.host.predictor, _name_of(estimator)
    mean_weight = 1.0 if table.weights is None else float(table.weights.mean())
    teacher = UsersEstimator(estimator, RawRows.of(run.host, table), classes_by_code(predictor), mean_weight)
    with _fitting(run, name, split):
        added = add_model(predictor, EstimatorModel, name, {"teacher": teacher}, deadline.time_limit, run.n_cpus)
        if added is None:
            raise ValueError(f"time_limit={run.options.time_limit:g} is too short to fit the teacher to its folds")
        keep_only(predictor, added)
        choose_threshold(predictor)


def add_frozen(run: Run, table: TrainingTable, given: Any) -> None:
    """An estimator that is frozen only in part is first fitted to all the rows."""
    predictor, is_whole = run.host.predictor, isinstance(given, FrozenEstimator)
    estimator = given.estimator if is_whole else given
    teacher = UsersEstimator(estimator, RawRows.of(run.host, table), classes_by_code(predictor))
    if not is_whole:
        teacher = teacher.fitted(table.columns, table.labels.to_numpy(), table.weights)
    with at_verbosity(0):
        added = add_model(predictor, FrozenModel, _name_of(estimator), {"teacher": teacher}, None, run.n_cpus)
        assert added is not None
        forget_score(predictor, added)
        keep_only(predictor, added)
    if teacher.classes is not None:
        _follow_its_decisions(run, table, teacher)


def _follow_its_decisions(run: Run, table: TrainingTable, teacher: UsersEstimator) -> None:
    """A classifier's ``predict`` need not give its likeliest class. With two classes, its own threshold is found."""
    rows = table.columns.sample(min(len(table.columns), MAX_COMPARED_ROWS), random_state=0)
    probabilities, classes = teacher.answers(rows), np.array(teacher.classes, dtype=object)
    decisions = teacher.decisions(rows).reshape(len(rows)).astype(object)
    is_unlike = decisions != classes[probabilities.argmax(axis=1)]
    if len(classes) == 2 and is_unlike.any():
        positives, n_negatives = probabilities[:, 1], int((decisions != classes[1]).sum())
        threshold = float(np.concatenate([[0], np.sort(positives), [1]])[n_negatives : n_negatives + 2].mean())
        with at_verbosity(0):
            run.host.predictor.set_decision_threshold(threshold)
        is_unlike = decisions != classes[(positives > threshold).astype(np.int64)]
    if is_unlike.mean() > MOST_UNLIKE_DECISIONS:
        logger.warning(
            f"The teacher's predict differs from its probabilities on {is_unlike.mean():.1%} of the rows. "
            "The student follows the probabilities."
        )


@contextmanager
def _fitting(run: Run, name: str, split: Split) -> Iterator[None]:
    """Our line and our progress bars stand in for AutoGluon's log."""
    logger.info(f"Fitting {name}{f' to {len(split.folds)} folds' if len(split.folds) > 1 else ''} ...")
    with at_verbosity(0), showing_progress(run.verbosity >= 2):
        yield


def _name_of(estimator: Any) -> str:
    return _name_of(estimator[-1]) if isinstance(estimator, Pipeline) else type(estimator).__name__
