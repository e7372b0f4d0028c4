"""Fitting the catalogue's members on the teacher's own folds, as far as the budget goes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autogluon_fastdad.distill.budget import Budget
from autogluon_fastdad.distill.catalogue import CATALOGUE, Kind
from autogluon_fastdad.distill.fit import Candidate, Fit, Fitter
from autogluon_fastdad.distill.halving import halve
from autogluon_fastdad.distill.judge import Judge
from autogluon_fastdad.distill.members import Bag, Cost
from autogluon_fastdad.distill.plan import Plan
from autogluon_fastdad.distill.real_rows import RealRows
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.weighing import weights_of
from autogluon_fastdad.host.models import PLAIN_MARK
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.members.catalog import MEMBERS
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.log import logger


@dataclass(frozen=True)
class _Growing:
    """A bag so far, with the first fit that each further one repeats."""

    first: Fit
    bag: Bag


def fit_members(fitter: Fitter, split: Split, plan: Plan, whole: Budget) -> tuple[list[Bag], list[Fit]]:
    """Return the bags, and the single models that the report may show beside the students."""
    run, budget = fitter.run, whole.part(plan.members)
    logger.info("Fitting plain models, which have no teacher ...")
    kinds = [kind for kind in CATALOGUE if kind.suits(run, len(split.rows))]
    first_fits = _on_the_first_fold(kinds, fitter.without(*run.options.rules), split, plan, budget)
    shown = kinds if run.has_default_students and not run.fit_settings.monotone else _usual_baselines(kinds)
    if run.options.rules:  # a baseline obeys them, and a member need not
        baselines = list(_on_the_first_fold(shown, fitter, split, plan, budget).values())
    else:
        baselines = [fit for kind, fit in first_fits.items() if kind in shown] or list(first_fits.values())
    is_blended = run.options.extend_teacher and not run.has_own_teacher
    return _cross_fit(run, first_fits, split, plan, budget) if is_blended else [], baselines


def _usual_baselines(kinds: list[Kind]) -> list[Kind]:
    return [kind for kind in kinds if kind.is_usual_baseline] or kinds


def _on_the_first_fold(
    kinds: Sequence[Kind], fitter: Fitter, split: Split, plan: Plan, budget: Budget
) -> dict[Kind, Fit]:
    run, kind_of = fitter.run, {}
    rows, judge = RealRows.of(run, split), Judge.by_loss(run, split)
    for kind in kinds:
        config: dict[type, Any] = {MEMBERS[kind.key]: kind.hyperparameters(run, len(split.rows))}
        with at_verbosity(min(run.verbosity, 1)):  # or AutoGluon announces each class as a custom model
            [model] = run.host.models.templates(config, run.options.models_name_suffix, mark=PLAIN_MARK)
        most_work = plan.most_work_with_dropout if kind.has_dropout else math.inf
        kind_of[Candidate(fitter.with_settings(is_sized=kind.is_sized), model, "plain", rows, judge, most_work)] = kind
    fits, _ = halve(
        list(kind_of), budget.part(plan.first_fold), run.recipe, n_finalists=len(kinds), min_rungs=plan.member_rungs
    )
    return {kind_of[fit.candidate]: fit for fit in fits}


def _cross_fit(run: Run, first_fits: dict[Kind, Fit], split: Split, plan: Plan, budget: Budget) -> list[Bag]:
    """Each fold is fitted for every bag or for none, since the blend needs all of them on the same rows."""
    growing = [
        _Growing(fit, _with_model(_empty_bag(kind, fit, split), fit, split, 0)) for kind, fit in first_fits.items()
    ]
    for fold in range(1, len(split.folds)):
        growing = _worth_keeping(run, growing, split, plan, budget)
        work, seconds = sum(one.first.work_done for one in growing), sum(one.first.seconds for one in growing)
        if not growing or not budget.can_pay(work, seconds):
            break
        rows = RealRows.of(run, split, fold)
        fits = [fit for one in growing if (fit := _fitted_again(one.first, rows, budget.deadline))]
        budget.spend(sum(fit.work_done for fit in fits))
        if len(fits) < len(growing):
            break
        growing = [
            replace(one, bag=_with_model(one.bag, fit, split, fold)) for one, fit in zip(growing, fits, strict=True)
        ]
    return [one.bag for one in growing]


def _fitted_again(first: Fit, rows: RealRows, deadline: Deadline) -> Fit | None:
    return replace(first.candidate, rows=rows, judge=None).fit(first.work, deadline)


def _empty_bag(kind: Kind, fit: Fit, split: Split) -> Bag:
    assert split.reference.teachers is not None
    nothing_yet = np.full_like(split.reference.teachers, np.nan, dtype=np.float32)
    return Bag(fit.model.name, (), nothing_yet, Cost(0.0, 0.0, 0.0), kind.is_asked_whole)


def _with_model(bag: Bag, fit: Fit, split: Split, fold: int) -> Bag:
    held_out, out_of_fold, timer = split.folds[fold].held_out, bag.out_of_fold.copy(), Deadline()
    out_of_fold[held_out] = fit.model.predict_proba(split.reference.rows.features.iloc[held_out])
    cost = replace(bag.cost, row_seconds=bag.cost.row_seconds + timer.elapsed / len(held_out))
    return replace(bag, models=(*bag.models, fit.model.predict_proba), out_of_fold=out_of_fold, cost=cost)


def _worth_keeping(run: Run, growing: list[_Growing], split: Split, plan: Plan, budget: Budget) -> list[_Growing]:
    """A bag that gets no weight on enough rows is not fitted to further folds."""
    if (
        not growing
        or len(positions := split.predicted_by(growing[0].bag.out_of_fold)) < run.recipe.enough_rows_to_weigh
    ):
        return growing
    assert split.reference.teachers is not None
    predictions = [found[positions] for found in (split.reference.teachers, *(one.bag.out_of_fold for one in growing))]
    rows = split.reference.rows.without_features().take(positions)
    weights = weights_of(run, rows, predictions, budget.part(plan.weighing).deadline)
    return [one for one, weight in zip(growing, weights[1:], strict=True) if weight]
