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
from autogluon_fastdad.host.labelling import for_many_rows
from autogluon_fastdad.host.models import PLAIN_MARK
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.members.catalog import MEMBERS
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.log import logger


@dataclass(frozen=True, eq=False)
class _Growing:
    """A bag so far, with the first fit that each further one repeats."""

    first: Fit
    bag: Bag

    def gain_for_work(self, weight: float) -> float:
        """One more model takes so much variance out of the blend, for each unit of work."""
        n_models = len(self.bag.models)
        return weight**2 / (n_models * (n_models + 1)) / max(self.first.work_done, 1)


def fit_members(fitter: Fitter, split: Split, plan: Plan, whole: Budget) -> tuple[list[Bag], list[Fit]]:
    """Return the bags, and the single models that the report may show beside the students."""
    run, budget = fitter.run, whole.part(plan.members)
    logger.info("Fitting plain models, which have no teacher ...")
    is_blended = run.options.extend_teacher and not run.has_own_teacher
    kinds = [kind for kind in CATALOGUE if kind.suits(run, len(split.rows)) and (is_blended or kind.can_be_served)]
    first_fits = _on_the_first_fold(kinds, fitter.without(*run.options.rules), split, plan, budget)
    served = [kind for kind in kinds if kind.can_be_served]
    shown = served if run.has_default_students and not run.fit_settings.monotone else _usual_baselines(served)
    if run.options.rules:  # a baseline obeys them, and a member need not
        baselines = list(_on_the_first_fold(shown, fitter, split, plan, budget).values())
    else:
        baselines = [fit for kind, fit in first_fits.items() if kind in shown]
        baselines = baselines or [fit for kind, fit in first_fits.items() if kind in served]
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
    """All bags grow together until they can be weighed. Each further fit then goes to the one that gains most by it."""
    growing = [
        _Growing(fit, _with_model(_empty_bag(kind, fit, split), fit, split, run.recipe))
        for kind, fit in first_fits.items()
    ]
    while (
        growing and len(split.predicted_by(*(one.bag.out_of_fold for one in growing))) < run.recipe.enough_rows_to_weigh
    ):
        if (grown := _with_another_fold(growing, split, budget)) is None:
            return [one.bag for one in growing]
        growing = grown
    weighed = [
        (weight, one)
        for weight, one in zip(_weights(run, growing, split, plan, budget), growing, strict=True)
        if weight
    ]
    finished: list[Bag] = []
    while weighed:
        weighed.sort(key=lambda pair: pair[1].gain_for_work(pair[0]))
        weight, best = weighed.pop()
        if grown := _with_another_fold([best], split, budget):
            weighed.append((weight, grown[0]))
        else:
            finished.append(best.bag)
    return finished


def _with_another_fold(growing: list[_Growing], split: Split, budget: Budget) -> list[_Growing] | None:
    """The fold is fitted for every one of these bags or for none."""
    fold = len(growing[0].bag.models)
    work, seconds = sum(one.first.work_done for one in growing), sum(one.first.seconds for one in growing)
    if fold == len(split.folds) or not budget.can_pay(work, seconds):
        return None
    run = growing[0].first.candidate.fitter.run
    rows = RealRows.of(run, split, fold)
    fits = [fit for one in growing if (fit := _fitted_again(one.first, rows, budget.deadline))]
    budget.spend(sum(fit.work_done for fit in fits))
    if len(fits) < len(growing):
        return None
    return [
        replace(one, bag=_with_model(one.bag, fit, split, run.recipe)) for one, fit in zip(growing, fits, strict=True)
    ]


def _fitted_again(first: Fit, rows: RealRows, deadline: Deadline) -> Fit | None:
    return replace(first.candidate, rows=rows, judge=None).fit(first.work, deadline)


def _empty_bag(kind: Kind, fit: Fit, split: Split) -> Bag:
    assert split.reference.teachers is not None
    nothing_yet = np.full_like(split.reference.teachers, np.nan, dtype=np.float32)
    return Bag(fit.model.name, (), nothing_yet, Cost(0.0, 0.0, 0.0), kind.is_asked_whole)


def _with_model(bag: Bag, fit: Fit, split: Split, recipe: Recipe) -> Bag:
    held_out, out_of_fold, timer = split.folds[len(bag.models)].held_out, bag.out_of_fold.copy(), Deadline()
    out_of_fold[held_out] = fit.model.predict_proba(split.reference.rows.features.iloc[held_out])
    cost = replace(
        bag.cost,
        row_seconds=bag.cost.row_seconds + timer.elapsed / len(held_out),
        steady_row_seconds=bag.cost.steady_row_seconds + fit.model.asking_work / recipe.work_per_second,
    )
    return replace(
        bag, models=(*bag.models, for_many_rows(fit.model).predict_proba), out_of_fold=out_of_fold, cost=cost
    )


def _weights(run: Run, growing: list[_Growing], split: Split, plan: Plan, budget: Budget) -> list[float]:
    """Each bag's weight beside the teacher."""
    if not growing:
        return []
    assert split.reference.teachers is not None
    everyone = [split.reference.teachers, *(one.bag.out_of_fold for one in growing)]
    positions = split.predicted_by(*everyone)
    rows = split.reference.rows.without_features().take(positions)
    found = weights_of(run, rows, [own[positions] for own in everyone], budget.part(plan.weighing).deadline)
    return found[1:].tolist()
