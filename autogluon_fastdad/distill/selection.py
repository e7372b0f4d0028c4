"""Training the students, the order in which they are returned, and what each rule costs the first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from autogluon_fastdad.distill.budget import Budget
from autogluon_fastdad.distill.fit import Candidate, Fit, Fitter, best_first
from autogluon_fastdad.distill.halving import halve
from autogluon_fastdad.distill.judge import Judge
from autogluon_fastdad.distill.plan import Plan
from autogluon_fastdad.distill.pool import Pool, StreamedPool
from autogluon_fastdad.distill.real_rows import RealRows
from autogluon_fastdad.distill.serving_limits import served_seconds
from autogluon_fastdad.host.verbosity import DETAIL
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Student


@dataclass(frozen=True)
class Selection:
    fits: list[Fit]
    """They are in the order in which they are returned."""
    n_choices: int
    """How many fits the real scoring rows have chosen among."""
    rule_costs: dict[str, float]
    """Each rule's share of the first student's error."""


def select_students(
    fitter: Fitter, students: Sequence[Student], rows: Pool | RealRows, judge: Judge, plan: Plan, budget: Budget
) -> Selection:
    logger.info(f"Training {', '.join(student.name for student in students)} ...")
    fits, n_fits = train_students(fitter, students, rows, judge, plan, budget.part(plan.students))
    fits = [_with_stated_score(fit, judge) for fit in fits]
    fits = ranked(fits, partial(served_seconds, fitter.run), fitter.run.recipe)
    n_choices = n_fits if judge.scores_on_real_rows("student") else 1
    return Selection(fits, max(n_choices, 1), rule_costs(fits[0], judge, plan, budget))


def _with_stated_score(fit: Fit, judge: Judge) -> Fit:
    return replace(fit, score=judge.at_most_as_on_learnt_rows(fit.model, fit.estimate))


def train_students(
    fitter: Fitter, students: Sequence[Student], rows: Pool | RealRows, judge: Judge, plan: Plan, budget: Budget
) -> tuple[list[Fit], int]:
    """Return each student's best fit, and the number of fits. It is an error only if every student fails."""
    run, fits, n_fits = fitter.run, list[Fit](), 0
    candidates = [
        Candidate(fitter.with_settings(is_sized=is_sized), student, "student", rows, judge)
        for student in students
        for is_sized in student.sizings(has_only_real_rows=rows.dataset.held_out is None)
    ]
    streams = isinstance(rows, Pool) and rows.n_later_rows > 0
    if len(candidates) > 1 or not streams:
        n_finalists = 1 if run.has_default_students else len(candidates)
        race = budget.part(plan.race(streams=streams))
        fits, n_fits = halve(candidates, race, run.recipe, n_finalists=n_finalists, min_rungs=run.recipe.min_rungs)
    if isinstance(rows, Pool) and streams:
        leader = best_first(fits)[0].candidate if fits else candidates[0]
        if (streamed := replace(leader, rows=StreamedPool(rows)).fit(budget.work_left, budget.deadline)) is not None:
            streamed = replace(streamed, candidate=leader, n_synthetic_rows=rows.dataset.n_synthetic)
            fits = [streamed, *(fit for fit in fits if fit.candidate is not leader)]
    if fits:
        best = {fit.model.name: fit for fit in reversed(best_first(fits))}
        return [with_measured_size(fit, budget.deadline) for fit in best.values()], n_fits
    for failure in run.failures["student"]:
        raise RuntimeError(f"No student could be trained. The first failure was {failure!r}") from failure
    raise run.too_short()


def best_baseline(fits: Sequence[Fit], judge: Judge) -> Fit | None:
    """The best model with no teacher, by the judge that the students get."""
    fits = [replace(fit, candidate=replace(fit.candidate, judge=judge)) for fit in fits]
    fits = [replace(fit, score=fit.candidate.finish(fit.model)) for fit in fits]
    return with_measured_size(best_first(fits)[0], None) if fits else None


def with_measured_size(fit: Fit, deadline: Deadline | None) -> Fit:
    """Build its exports. Trees that are too large lose rounds. Given a deadline, a network is refitted, narrower."""
    if "size_limit" not in fit.costs:
        return fit
    fitter, n_rounds = fit.candidate.fitter, fit.model.n_rounds
    costs = fitter.limits.measured().trim(fit.model)
    if deadline is not None and fit.is_allowed and not fitter.limits.allows(costs):
        narrower = replace(fit.candidate, fitter=replace(fitter, limits=fitter.limits.corrected(fit.costs, costs)))
        if again := narrower.fit(fit.work, deadline):
            return with_measured_size(replace(again, candidate=fit.candidate), None)
    return replace(
        fit, costs=costs, score=fit.score if fit.model.n_rounds == n_rounds else fit.candidate.finish(fit.model)
    )


def ranked(fits: Sequence[Fit], seconds_of: Callable[[Student], float], recipe: Recipe) -> list[Fit]:
    """By score. Under a limit, those that meet it come first; without one, a tie for first goes to the fastest."""
    best, *rest = order = best_first(fits)
    if limits := best.candidate.fitter.limits:
        limits.check_reachable({fit.model.name: fit.costs for fit in order})
        if too_large := [fit.model.name for fit in order if not fit.is_allowed]:
            logger.warning(f"{too_large} could not be made to meet the limits, and come last.")
        return order
    # A fit that was dropped from the race early ties only by the noise of its score.
    finalists = [rival for rival in rest if rival.is_complete or rival.work * recipe.growth**2 >= best.work]
    if not (tied := [rival for rival in finalists if best.gain_over(rival).share <= recipe.min_gain]):
        return order
    fastest = min((best, *tied), key=lambda fit: seconds_of(fit.model))
    if fastest is not best:
        logger.log(DETAIL, f"{fastest.model.name} ties with {best.model.name} and is faster, so it comes first.")
    return [fastest, *(fit for fit in order if fit is not fastest)]


def rule_costs(first: Fit, judge: Judge, plan: Plan, budget: Budget) -> dict[str, float]:
    """Each rule is measured against the same type of student, trained as long, without that rule."""
    fitter, costs = first.candidate.fitter, {}
    for position, rule in enumerate(fitter.run.options.rules):
        logger.info(f"Measuring what {rule} costs ...")
        control = replace(first.candidate, fitter=fitter.without(rule))
        if fit := control.fit(first.work, budget.part(plan.rule_cost(position)).deadline):
            costs[rule] = first.excess_over(_with_stated_score(fit, judge))
    return costs
