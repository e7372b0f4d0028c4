"""The search of a quick LightGBM's residuals, for derived columns and for numbers that need finer bins.

A derived column is kept only if a refit with it is better.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from autogluon.core.utils.exceptions import TimeLimitExceeded
from scipy.special import xlogy

from autogluon_fastdad.columns.derived import DerivedColumn
from autogluon_fastdad.columns.kinds import Kind, kind_of
from autogluon_fastdad.columns.proposals import has_fine_structure, propose
from autogluon_fastdad.columns.residuals import Residuals, quantile_bins
from autogluon_fastdad.columns.targets import LabelledRows, one_hot
from autogluon_fastdad.distill.budget import Budget
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.runtime.deadline import OutOfTime
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Dataset, FitSettings
from autogluon_fastdad.students.lightgbm import LightGBMStudent

N_FOLDS = 3
QUICK_TREES = {"learning_rate": 0.2, "num_boost_round": 80, "early_stopping_round": 20}
MOST_CLASSES = 5
"""The rarer ones count as one more, since boosting costs as much again for each."""
WILD_SHARE = 0.005
"""So many of the residuals at each end are drawn in."""


@dataclass(frozen=True)
class Findings:
    """Both are fields of ``FitSettings``, for every member and student."""

    derived: tuple[DerivedColumn, ...] = ()
    needs_fine_bins: bool = False


@dataclass(frozen=True)
class _OutOfFold:
    residuals: Residuals
    losses: np.ndarray
    importances: pd.Series


def search_residuals(run: Run, split: Split, budget: Budget) -> Findings:
    """A teacher that is made of members has searched already."""
    if run.has_own_teacher:
        settings = run.host.models.member_settings(str(run.teacher_name))
        return Findings(settings["derived"], settings["needs_fine_bins"])
    recipe, (rows, folds) = run.recipe, _searched_rows(run, split)
    operands = rows.features[_operands(run, rows.features)]
    if len(rows) < recipe.fewest_searched_rows or operands.empty:
        return Findings()
    found: tuple[DerivedColumn, ...] = ()
    with run.stopwatch.stage("derive columns"):
        before = _out_of_fold(run, rows, folds, found, budget)
        needs_fine_bins = before is not None and has_fine_structure(operands, before.residuals, recipe.fine_bins)
        while before is not None and (room := recipe.most_derived_columns - len(found)):
            proposed = propose(
                operands,
                before.residuals,
                before.importances,
                known=found,
                taken_names=set(rows.features),
                at_most=min(room, max(len(found), recipe.first_derived_columns)),
                deadline=budget.deadline,
            )
            after = _out_of_fold(run, rows, folds, (*found, *proposed), budget) if proposed else None
            if after is None or not _is_clearly_positive(before.losses - after.losses, recipe.derived_gain_in_errors):
                break
            found, before = (*found, *proposed), after
    if found:
        logger.info(f"Derived the columns {[column.name for column in found]}.")
    return Findings(found, needs_fine_bins)


def _searched_rows(run: Run, split: Split) -> tuple[LabelledRows, np.ndarray]:
    """Some rows in random order, and each one's fold. A group's rows share a fold."""
    rows, groups, recipe = split.rows, None, run.recipe
    if split.is_cross_validated and split.reference.groups is not None:
        rows, groups = split.reference.rows, split.reference.groups
    generator = np.random.default_rng(run.options.random_state)
    n_rows = int(np.clip(recipe.most_searched_cells // rows.features.shape[1], *recipe.searched_row_bounds))
    some = generator.permutation(len(rows))[:n_rows]
    units = np.arange(len(some)) if groups is None else pd.factorize(groups[some])[0]
    return rows.take(some), units % min(N_FOLDS, units.max() + 1)


def _operands(run: Run, features: pd.DataFrame) -> list[str]:
    """Any model finds what a column of two values adds, and text has too many features."""
    text = set(run.host.text_features())
    return [
        str(name)
        for name, column in features.items()
        if name not in text and column.nunique() > (1 if kind_of(column) is Kind.LEVELS else 2)
    ]


def _out_of_fold(
    run: Run, rows: LabelledRows, folds: np.ndarray, derived: tuple[DerivedColumn, ...], budget: Budget
) -> _OutOfFold | None:
    """There is none if the time runs out, or if the rows have only one fold or one label."""
    problem_type, targets = _problem(run, rows.labels)
    if not folds.any() or not np.ptp(targets, axis=0).any():
        return None
    rows = replace(rows, labels=targets if problem_type == "multiclass" else targets[:, 0])
    n_classes = max(targets.shape[1], 2) if run.host.classifies else None
    settings = FitSettings(
        recipe=run.recipe, n_cpus=run.n_cpus, n_classes=n_classes, derived=derived, seed=run.options.random_state
    )
    share = max(min(run.recipe.columns_per_tree / rows.features.shape[1], 1), run.recipe.least_feature_share)
    predictions, gains = np.empty(targets.shape), []
    for fold in range(folds.max() + 1):
        train, held_out = rows.take(np.flatnonzero(folds != fold)), rows.take(np.flatnonzero(folds == fold))
        try:
            with at_verbosity(0):
                model = LightGBMStudent(
                    path="", problem_type=problem_type, hyperparameters={**QUICK_TREES, "feature_fraction": share}
                )
                model.learn(
                    Dataset(train, len(train), held_out), replace(settings, time_limit=budget.deadline.time_limit)
                )
        except (OutOfTime, TimeLimitExceeded):
            return None
        budget.spend(model.work_done)
        predictions[folds == fold] = model.predict_proba(held_out.features).reshape(len(held_out), -1)
        gains.append(model.gains)
    if budget.deadline.passed:  # a fit that was cut short cannot be compared with another
        return None
    residuals, losses = _errors(targets, predictions, rows.weights, classifies=run.host.classifies)
    return _OutOfFold(residuals, losses, pd.concat(gains).groupby(level=0).sum())


def _problem(run: Run, labels: np.ndarray) -> tuple[str, np.ndarray]:
    """Return the kind of problem that the search solves, and its (rows, outputs) targets."""
    if run.host.problem_type != "multiclass":
        return "binary" if run.host.classifies else "regression", labels.astype(np.float64)[:, None]
    by_size = np.argsort(np.argsort(-np.bincount(labels, minlength=run.host.n_outputs), kind="stable"))
    return "multiclass", one_hot(by_size[labels].clip(max=MOST_CLASSES), min(run.host.n_outputs, MOST_CLASSES + 1))


def _errors(
    targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None, *, classifies: bool
) -> tuple[Residuals, np.ndarray]:
    """Return the residuals once the predictions are recalibrated, and each row's loss."""
    weights = np.ones(len(targets)) if weights is None else weights / weights.mean()
    differences = (targets - predictions).T
    if classifies:
        predictions = predictions.clip(1e-6, 1 - 1e-6)
        variances, losses = (predictions * (1 - predictions)).T, -xlogy(targets, predictions).sum(axis=1)
        losses -= xlogy(1 - targets, 1 - predictions)[:, 0] if targets.shape[1] == 1 else 0
    else:
        differences = differences.clip(*np.quantile(differences, [WILD_SHARE, 1 - WILD_SHARE]))
        variances, losses = np.full(differences.shape, differences.var()), np.abs(targets - predictions)[:, 0]
    residuals = Residuals.scaled(differences * weights, variances * weights**2)
    for of_an_output in predictions.T:
        residuals = residuals.without_bins(quantile_bins(of_an_output))
    return residuals, losses * weights


def _is_clearly_positive(gains: np.ndarray, n_standard_errors: float) -> bool:
    return bool(gains.mean() > n_standard_errors * gains.std() / math.sqrt(len(gains)))
