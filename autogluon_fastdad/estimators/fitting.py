"""The one path from a table to a distilled predictor, for the estimators and for the command."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from autogluon.core.metrics import Scorer
from autogluon.core.utils.exceptions import NoValidFeatures
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.distill.checks import check_call
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.distill.pipeline import distill
from autogluon_fastdad.distill.plan import Plan, teachers_folds, teachers_time
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import split_rows
from autogluon_fastdad.estimators.tables import TrainingTable
from autogluon_fastdad.estimators.teachers import (
    add_estimator,
    add_frozen,
    add_own_members,
    check_teacher,
    has_frozen_part,
)
from autogluon_fastdad.host.fitting import IN_THIS_PROCESS, usual_features
from autogluon_fastdad.host.folds import USUAL_FOLDS
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.files import check_new_folder
from autogluon_fastdad.runtime.threads import sharing_cores
from autogluon_fastdad.runtime.torch_state import at_most_threads

FEWEST_ROWS_OF_A_CLASS = 2
"""AutoGluon's default would drop a class that has under ten."""


@dataclass(frozen=True, kw_only=True)
class Request:
    table: TrainingTable
    teacher: Any
    """``None``, a preset's name, an estimator or a ``FrozenEstimator``."""
    eval_metric: Any
    folder: Path
    options: DistillOptions


def fit_and_distill(request: Request, deadline: Deadline) -> TabularPredictor:
    """Its best model is the first student. If only the distillation fails, the folder keeps the fitted teacher."""
    check_teacher(request.teacher, classifies=request.table.classifies)
    if not isinstance(request.eval_metric, (str, Scorer, type(None))):
        raise TypeError(f"eval_metric must be a name or come from AutoGluon's make_scorer, not {request.eval_metric!r}")
    check_new_folder(request.folder)
    if has_frozen_part(request.teacher):  # it is imitated as it is, so no fold is needed
        table, options = replace(request.table, groups=None), replace(request.options, extend_teacher=False)
        request = replace(request, table=table, options=options)
    existed = request.folder.exists()
    with at_verbosity(request.options.verbosity or 0):
        try:
            predictor = _with_a_teacher(request, deadline)
        except BaseException as error:
            _empty(request.folder, keeps_itself=existed)
            if isinstance(error, NoValidFeatures):
                raise ValueError("No column can be learnt from, since each is constant or is a unique key") from error
            raise
        predictor.set_model_best(distill(predictor, request.options, deadline)[0], save_trainer=True)
    return predictor


def _with_a_teacher(request: Request, deadline: Deadline) -> TabularPredictor:
    """A predictor of a constant has the features and the folds, so the whole call is checked before any long work."""
    teacher, options = request.teacher, request.options
    run = Run(Host(_of_a_constant(request)), replace(options, teacher=None))
    with at_most_threads(run.n_cpus), sharing_cores(run.n_cpus):
        with at_verbosity(0):
            split = split_rows(run.host, options, run.teacher_name)
            call, split = check_call(run, split), split.choosing
        deadline = teachers_time(options.recipe, deadline)
        if isinstance(teacher, str):
            _empty(request.folder, keeps_itself=True)
            return _of_a_preset(request, deadline, run.n_cpus)
        if teacher is None:
            add_own_members(run, split, Plan.of(run, split, call.capacity, None), deadline)
        elif has_frozen_part(teacher):
            add_frozen(run, request.table, teacher)
        else:
            add_estimator(run, split, request.table, teacher, deadline)
    run.host.predictor.save(silent=True)
    return run.host.predictor


def _of_a_constant(request: Request) -> TabularPredictor:
    table, teacher = request.table, request.teacher
    is_small = len(table.columns) <= request.options.recipe.most_rows_for_folds
    has_folds = is_small or table.groups is not None or has_frozen_part(teacher)
    # An estimator may read both of two equal columns, so both must be sampled.
    reads_raw_columns = not (teacher is None or isinstance(teacher, str))
    n_folds = USUAL_FOLDS
    if teacher is None:
        n_folds = teachers_folds(request.options.recipe, len(table.columns), request.options.time_limit)
    with at_verbosity(0):
        return _unfitted(request, verbosity=0).fit(
            table.for_autogluon(n_folds),
            hyperparameters={"DUMMY": {}},
            feature_generator=usual_features(keeps_duplicates=reads_raw_columns),
            num_bag_folds=n_folds if has_folds else 0,
            ag_args_ensemble=IN_THIS_PROCESS,
            fit_weighted_ensemble=False,
            calibrate=False,
            calibrate_decision_threshold=False,
            raise_on_model_failure=True,
            num_gpus=0,
        )


def _of_a_preset(request: Request, deadline: Deadline, n_cpus: int) -> TabularPredictor:
    """With no limit of ours, the preset keeps its own. Dynamic stacking and parallel fits would start Ray."""
    limit = {} if deadline.time_limit is None else {"time_limit": deadline.time_limit}
    return _unfitted(request, verbosity=request.options.verbosity or 0).fit(
        request.table.for_autogluon(USUAL_FOLDS),
        presets=request.teacher,
        dynamic_stacking=False,
        fit_strategy="sequential",
        ag_args_ensemble=IN_THIS_PROCESS,
        num_cpus=n_cpus,
        num_gpus=request.options.num_gpus,
        **limit,
    )


def _unfitted(request: Request, *, verbosity: int) -> TabularPredictor:
    table = request.table
    return TabularPredictor(
        table.labels.name,
        problem_type=table.problem_type,
        eval_metric=request.eval_metric or ("log_loss" if table.classifies else "root_mean_squared_error"),
        path=str(request.folder),
        verbosity=verbosity,
        sample_weight=None if table.weights is None else table.weights.name,
        groups=None if table.groups is None else table.groups.name,
        learner_kwargs={"label_count_threshold": FEWEST_ROWS_OF_A_CLASS, "random_state": request.options.random_state},
    )


def _empty(folder: Path, *, keeps_itself: bool) -> None:
    """The folder was empty when the call began, so all that it holds is the call's own."""
    if not folder.exists():
        return
    for path in folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    if not keeps_itself:
        folder.rmdir()
