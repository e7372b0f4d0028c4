"""Successive halving: candidates are fitted on ever more work, and ever fewer of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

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
    is_of_fixed_length: bool = False


def halve(
    candidates: Sequence[Candidate], budget: Budget, recipe: Recipe, *, n_finalists: int, min_rungs: int
) -> tuple[list[Fit], int]:
    """Return the best fit of each candidate that has one, and the number of fits that these were chosen from."""
    entries, last, n_fits = [Entry(candidate) for candidate in candidates], None, 0
    while rung := _rung_of_fixed_length(entries, budget) or _next_rung(
        entries, last, budget, recipe, n_finalists, min_rungs
    ):
        fits = []
        for position, entry in enumerate(rung.entries):
            entry.work = rung.work / len(rung.entries)
            fit = entry.candidate.fit(entry.work, rung.deadline.share(1 / (len(rung.entries) - position)))
            _advance(entry, fit, recipe)
            fits += [] if fit is None else [fit]
        done, seconds = sum(fit.work_done for fit in fits), sum(fit.seconds for fit in fits)
        budget.spend(min(done, rung.work))  # a model's smallest fit can pass a small rung, at no cost to later ones
        n_fits += len(fits)
        if not rung.is_of_fixed_length:
            last = rung
            if budget.is_timed and done and seconds:
                budget.pace = done / seconds
    return [entry.best for entry in entries if entry.best is not None], n_fits


def _rung_of_fixed_length(entries: list[Entry], budget: Budget) -> Rung | None:
    """A candidate whose length the caller has set is fitted once, on an equal share, before the others."""
    running = [entry for entry in entries if entry.is_running]
    if not (fixed := [entry for entry in running if not entry.candidate.follows_work]):
        return None
    share = 1 / len(running)
    return Rung(fixed[:1], share * budget.work_left, budget.deadline.share(share), is_of_fixed_length=True)


def _next_rung(
    entries: list[Entry], last: Rung | None, budget: Budget, recipe: Recipe, n_finalists: int, min_rungs: int
) -> Rung | None:
    """The rungs' work is a geometric series, whose last term takes all that is left."""
    running, growth, work_left = [entry for entry in entries if entry.is_running], recipe.growth, budget.work_left
    if not running:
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
    return Rung(running, work, budget.deadline)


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
