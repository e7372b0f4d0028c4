"""Successive halving: candidates are fitted on ever more work, and ever fewer of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from autogluon_fastdad.distill.budget import Budget
from autogluon_fastdad.distill.fit import Candidate, Fit, best_first
from autogluon_fastdad.evaluation.comparison import RelativeGain
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.runtime.deadline import Deadline


@dataclass(eq=False)
class Entry:
    """One candidate's progress through the rungs."""

    candidate: Candidate
    best: Fit | None = None
    before: Fit | None = None
    """Its best fit before its latest rung."""
    gains: list[float] = field(default_factory=list)
    work: float = 0.0
    """What its latest rung gave it."""
    is_running: bool = True
    """It runs until it fails or stops gaining. It may still be left out of a rung."""


@dataclass(frozen=True)
class Rung:
    entries: list[Entry]
    work: float
    deadline: Deadline
    kind: Literal["of fixed length", "planned", "past the budget"]


def halve(
    candidates: Sequence[Candidate], budget: Budget, recipe: Recipe, *, n_finalists: int, min_rungs: int
) -> tuple[list[Fit], int]:
    """Return the best fit of each candidate that has one, and the number of fits that these were chosen from."""
    entries, last, n_fits = [Entry(candidate) for candidate in candidates], None, 0
    while rung := (
        _rung_of_fixed_length(entries, budget)
        or _planned_rung(entries, last, budget, recipe, n_finalists, min_rungs)
        or _rung_past_the_budget(entries, budget, recipe)
    ):
        fits = []
        for position, entry in enumerate(rung.entries):
            entry.work = rung.work / len(rung.entries)
            fit = entry.candidate.fit(entry.work, rung.deadline.share(1 / (len(rung.entries) - position)))
            _advance(entry, fit, recipe)
            fits += [] if fit is None else [fit]
        done, seconds = sum(fit.work_done for fit in fits), sum(fit.seconds for fit in fits)
        if rung.kind != "past the budget":
            budget.spend(min(done, rung.work))  # a model's smallest fit can pass a small rung, at no cost to later ones
        if rung.kind == "planned" and budget.is_timed and done and seconds:
            budget.pace = done / seconds
        last, n_fits = last if rung.kind == "of fixed length" else rung, n_fits + len(fits)
    return [entry.best for entry in entries if entry.best is not None], n_fits


def _rung_of_fixed_length(entries: list[Entry], budget: Budget) -> Rung | None:
    """A candidate whose length the caller has set is fitted once, on an equal share, before the others."""
    running = [entry for entry in entries if entry.is_running]
    if not (fixed := [entry for entry in running if not entry.candidate.follows_work]):
        return None
    share = 1 / len(running)
    return Rung(fixed[:1], share * budget.work_left, budget.deadline.share(share), "of fixed length")


def _planned_rung(
    entries: list[Entry], last: Rung | None, budget: Budget, recipe: Recipe, n_finalists: int, min_rungs: int
) -> Rung | None:
    """The rungs' work is a geometric series, whose last term takes all that is left."""
    running, growth, work_left = [entry for entry in entries if entry.is_running], recipe.growth, budget.work_left
    if not running or (last is not None and last.kind == "past the budget"):
        return None
    if last is None:
        work = min(recipe.first_rung, work_left * (growth - 1) / (growth**min_rungs - 1))
    else:
        work = growth * last.work
    n_rungs_left = int(math.log(1 + (growth - 1) * work_left / max(work, 1), growth) + recipe.rung_leeway)
    if n_rungs_left <= 1:
        work, n_rungs_left = work_left, 1
    if last is not None:
        if len(entries) > n_finalists:
            running = _survivors(entries, n_finalists * round(growth ** (n_rungs_left - 1)), recipe)
        if not running or work / len(running) < recipe.min_growth * max(last.work / len(last.entries), 1):
            return None
    return Rung(running, work, budget.deadline, "planned")


def _rung_past_the_budget(entries: list[Entry], budget: Budget, recipe: Recipe) -> Rung | None:
    """With no time limit, a leader goes on while it is far ahead of the teacher and still gains much.

    The teacher's fit time, which set the budget, then says nothing of the work that the table needs.
    """
    if budget.is_timed or not (fits := best_first([entry.best for entry in entries if entry.best is not None])):
        return None
    leader = next(entry for entry in entries if entry.best is fits[0])
    if not (leader.is_running and leader.gains and recipe.growth * leader.work <= recipe.most_unplanned_work):
        return None
    if min(fits[0].gain_over_teacher, leader.gains[-1]) <= recipe.large_gain:
        return None
    return Rung([leader], recipe.growth * leader.work, budget.deadline, "past the budget")


def _advance(entry: Entry, fit: Fit | None, recipe: Recipe) -> None:
    """A longer fit replaces a shorter one even if it seems a little worse, since that is mostly noise."""
    before = entry.best
    if fit is None or (before is not None and before.is_allowed and not fit.is_allowed):
        entry.is_running = False
        return
    entry.before, entry.best = before, fit
    if before is not None:
        gain = fit.gain_over(before)
        entry.gains.append(gain.share)
        if gain.share < -min(gain.margin, recipe.match_tolerance):
            entry.best = before
    has_stopped_gaining = len(entry.gains) > 1 and sum(entry.gains[-2:]) < recipe.min_gain
    entry.is_running = entry.candidate.follows_work and not (fit.is_complete or has_stopped_gaining)


def _survivors(entries: list[Entry], at_most: int, recipe: Recipe) -> list[Entry]:
    """The most promising, without those that another rung would leave clearly behind."""
    leader = best_first([entry.best for entry in entries if entry.best is not None])[0]
    latest = max(entry.work for entry in entries if entry.is_running)
    projected = {
        entry: _projected_gain(entry.best, entry.before, leader, recipe)
        for entry in entries
        if entry.is_running and entry.work == latest and entry.best is not None
    }
    in_reach = [entry for entry, gain in projected.items() if gain.at_most >= 0 or not entry.gains]
    in_reach.sort(key=lambda entry: (not (entry.best and entry.best.is_allowed), -projected[entry].share))
    return [entry for entry in entries if entry in in_reach[:at_most]]


def _projected_gain(best: Fit, before: Fit | None, leader: Fit, recipe: Recipe) -> RelativeGain:
    """A candidate's gain over the leader, as it would stand after another rung."""
    now = best.gain_over(leader)
    last_step = 0 if before is None else now.share - before.gain_over(leader).share
    return RelativeGain(now.share + recipe.projected_gain * max(last_step, 0), now.margin)
