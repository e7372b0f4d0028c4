"""Training the students, the order in which they are returned, and what each rule costs the first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from autogluon_fastdad.distill.fit import Candidate, Fit, Fitter
from autogluon_fastdad.distill.halving import Budget, best_first, halve
from autogluon_fastdad.distill.judge import Judge
from autogluon_fastdad.distill.pool import Pool, RealRows
from autogluon_fastdad.host.verbosity import DETAIL
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Student

SHARE_BEFORE_STREAMING = 0.25


def train_students(
    fitter: Fitter, students: Sequence[Student], rows: Pool | RealRows, judge: Judge, budget: Budget
) -> list[Fit]:
    """One student's failure does not stop the others, but it is an error if none is left."""
    run = fitter.run
    candidates = [Candidate(fitter, student, rows, judge) for student in students]
    if rows.dataset.held_out is None:
        # On real rows alone, a student's training suits some tables, and the usual one with dropout suits others.
        unsized = fitter.with_settings(is_sized=False)
        candidates = [
            replace(one, fitter=variant)
            for one in candidates
            for variant in ([fitter] if one.unfitted.has_rounds else [fitter] * one.follows_work + [unsized])
        ]
    streams = isinstance(rows, Pool) and rows.n_later_rows > 0
    fits: list[Fit] = []
    if len(candidates) > 1 or not streams:
        n_finalists = 1 if run.has_default_students else len(candidates)
        fits = halve(
            candidates, budget.part(SHARE_BEFORE_STREAMING if streams else 1), n_finalists=n_finalists, min_rungs=3
        )
    if isinstance(rows, Pool) and streams:  # rows that pass only once go to the leader
        leader, rows.streams = best_first(fits)[0].candidate if fits else candidates[0], True
        if (streamed := leader.fit(budget.work_left, budget.deadline)) is not None:
            streamed = replace(streamed, n_synthetic_rows=rows.dataset.n_synthetic)
            fits = [streamed, *(fit for fit in fits if fit.candidate is not leader)]
    if fits:
        best = {fit.model.name: fit for fit in reversed(best_first(fits))}
        return [with_measured_size(fit, budget.deadline) for fit in best.values()]
    for failure in fitter.failures:
        raise RuntimeError(f"No student could be trained. The first failure was {failure!r}") from failure
    raise run.too_short()


def with_measured_size(fit: Fit, deadline: Deadline | None) -> Fit:
    """Build its exports. Trees that are too large lose rounds. Given a deadline, a network is refitted, narrower."""
    fitter, judge = fit.candidate.fitter, fit.candidate.judge
    if "size_limit" not in fit.costs or judge is None:
        return fit
    n_rounds, costs = fit.model.n_rounds, fitter.limits.measured().trim(fit.model)
    if deadline is not None and fit.is_allowed and not fitter.limits.allows(costs):
        narrower = replace(fit.candidate, fitter=replace(fitter, limits=fitter.limits.corrected(fit.costs, costs)))
        if again := narrower.fit(fit.work, deadline):
            return with_measured_size(replace(again, candidate=fit.candidate), None)
    if fit.model.n_rounds == n_rounds:
        return replace(fit, costs=costs)
    return replace(fit, costs=costs, score=judge.score(fit.model, is_student=fit.candidate.is_student))


def ranked(fits: Sequence[Fit], seconds_of: Callable[[Student], float]) -> list[Fit]:
    """By score. Under a limit, those that meet it come first; without one, a tie for first goes to the fastest."""
    best, *rest = order = best_first(fits)
    if limits := best.candidate.fitter.limits:
        limits.check_reachable({fit.model.name: fit.costs for fit in order})
        if too_large := [fit.model.name for fit in order if not fit.is_allowed]:
            logger.warning(f"{too_large} could not be made to meet the limits, and come last.")
        return order
    if not (tied := [rival for rival in rest if best.lead(rival).share <= RECIPE.min_gain]):
        return order
    seconds = {fit: seconds_of(fit.model) for fit in (best, *tied)}
    fastest = min(seconds, key=seconds.__getitem__)
    if fastest is not best:
        logger.log(
            DETAIL, f"{fastest.model.name} ties with {best.model.name} and is faster to serve, so it comes first."
        )
    return [fastest, *(fit for fit in order if fit is not fastest)]


def rule_costs(first: Fit, budget: Budget) -> dict[str, float]:
    """Each rule's share of the student's error: against the same type, trained as long, without that rule."""
    fitter, costs = first.candidate.fitter, {}
    rules = list(fitter.run.options.rules)
    for position, rule in enumerate(rules):
        logger.info(f"Measuring what {rule} costs ...")
        control = replace(first.candidate, fitter=fitter.without(rule))
        if fit := control.fit(first.work, budget.part(1 / (len(rules) - position)).deadline):
            costs[rule] = first.excess_over(fit)
    return costs
