"""Successive halving over amounts of work, and the budget that it spends. No other file shares out time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from autogluon_fastdad.evaluation.comparison import Lead
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import Deadline

LEEWAY = 0.3
"""Of a rung. The last one may shrink a little, so that a small overrun does not cost the one before it."""


class Budget:
    """An amount of work. Under a time limit it is what the seconds that are left will buy, at the latest pace."""

    def __init__(self, work: float, deadline: Deadline, pace: float, whole: Budget | None = None) -> None:
        self._work, self.deadline, self.pace, self._whole = work, deadline, pace, whole

    @property
    def is_timed(self) -> bool:
        return self.deadline.time_limit is not None

    @property
    def work_left(self) -> float:
        return self.deadline.remaining * self.pace if self.is_timed else self._work

    def part(self, share: float, *, at_least: float = 0.0) -> Budget:
        """What the part does not spend stays in the whole, which pays for no more than the share."""
        given = Budget(share * self._work, self.deadline, self.pace, self)
        return Budget(
            max(share * self._work, at_least * RECIPE.has_floors), self.deadline.share(share), self.pace, given
        )

    def spend(self, work: float) -> None:
        paid = min(work, self._work)
        self._work -= paid
        if self._whole is not None:
            self._whole.spend(paid)


class Result(Protocol):
    @property
    def work_done(self) -> float: ...
    @property
    def seconds(self) -> float: ...
    @property
    def is_complete(self) -> bool:
        """More work would change nothing."""

    @property
    def is_allowed(self) -> bool: ...
    @property
    def lead_over_teacher(self) -> float: ...
    def lead(self, other: Any) -> Lead: ...


Fit = TypeVar("Fit", bound=Result)
Fit_co = TypeVar("Fit_co", bound=Result, covariant=True)


class Candidate(Protocol[Fit_co]):
    @property
    def follows_work(self) -> bool: ...
    def fit(self, work: float, deadline: Deadline) -> Fit_co | None: ...


@dataclass(eq=False)
class _Entry(Generic[Fit]):
    candidate: Candidate[Fit]
    best: Fit | None = None
    before: Fit | None = None
    gains: list[float] = field(default_factory=list)
    work: float = 0.0
    is_running: bool = True
    """Until it fails or stops gaining. It may still be left out of a rung."""

    def fit(self, work: float, deadline: Deadline) -> Fit | None:
        """A longer fit replaces a shorter one even if it seems a little worse, since that is mostly noise."""
        fit, before, self.work = self.candidate.fit(work, deadline), self.best, work
        if fit is None or (before is not None and before.is_allowed and not fit.is_allowed):
            self.is_running = False
            return fit
        gain, self.before = Lead(0, 0) if before is None else fit.lead(before), before
        self.gains += [gain.share] * (before is not None)
        if gain.share >= -min(gain.margin, RECIPE.match_tolerance):
            self.best = fit
        has_stopped_gaining = len(self.gains) > 1 and sum(self.gains[-2:]) < RECIPE.min_gain
        self.is_running = self.candidate.follows_work and not (fit.is_complete or has_stopped_gaining)
        return fit

    def projected_lead(self, leader: _Entry[Fit]) -> Lead:
        """As it would stand after another rung."""
        assert self.best is not None
        lead = self.best.lead(leader.best)
        gain = 0 if self.before is None else lead.share - self.before.lead(leader.best).share  # of the leader's error
        return Lead(lead.share + RECIPE.projected_gain * max(gain, 0), lead.margin)

    @property
    def outgrows_the_teacher(self) -> bool:
        """Then the teacher's fit time says nothing of the work that the table needs."""
        assert self.best is not None
        return min(self.best.lead_over_teacher, *self.gains[-1:] or [0]) > RECIPE.large_gain


def halve(candidates: Sequence[Candidate[Fit]], budget: Budget, *, n_finalists: int, min_rungs: int) -> list[Fit]:
    """Fit candidates on ever more work, and ever fewer of them. Return the best fit of each that has one."""
    entries, growth = [_Entry(candidate) for candidate in candidates], RECIPE.growth
    for position, entry in enumerate(sorted(entries, key=lambda entry: entry.candidate.follows_work)):
        if not entry.candidate.follows_work:  # a rung would only repeat it
            share = budget.part(1 / (len(entries) - position))
            _run_rung([entry], share.work_left, share)

    rung, each = min(RECIPE.first_rung, budget.work_left * (growth - 1) / (growth**min_rungs - 1)), 0.0
    while running := [entry for entry in entries if entry.is_running]:
        n_rungs = max(int(math.log(1 + (growth - 1) * budget.work_left / max(rung, 1), growth) + LEEWAY), 1)
        rung = rung if n_rungs > 1 else budget.work_left
        if each and len(candidates) > n_finalists:
            running = _survivors(entries, n_finalists * round(growth ** (n_rungs - 1)))
        if not running or rung < RECIPE.min_growth * each * len(running):
            break
        _run_rung(running, rung, budget)
        each, rung = max(rung / len(running), 1), growth * rung

    # With no time limit the budget is only a guide, which a leader with more to gain may pass.
    while RECIPE.passes_the_budget and not budget.is_timed and (leader := _leader(entries)) and leader.is_running:
        was_left_out, may_grow = growth * leader.work <= each, growth * leader.work <= RECIPE.most_unplanned_work
        if not (was_left_out or (may_grow and leader.outgrows_the_teacher)):
            break
        leader.fit(growth * leader.work, budget.deadline)
        each = 0
    return [entry.best for entry in entries if entry.best is not None]


def _run_rung(running: list[_Entry[Fit]], work: float, budget: Budget) -> None:
    fits = [
        entry.fit(work / len(running), budget.deadline.share(1 / (len(running) - position)))
        for position, entry in enumerate(running)
    ]
    done, seconds = (sum(getattr(fit, cost) for fit in fits if fit) for cost in ("work_done", "seconds"))
    budget.spend(min(done, work))  # a model's smallest fit can pass a small rung, which must not cost the later ones
    if budget.is_timed and done and seconds:
        budget.pace = done / seconds


def _survivors(entries: list[_Entry[Fit]], at_most: int) -> list[_Entry[Fit]]:
    """The most promising, without those that another rung would leave clearly behind."""
    leader = _leader(entries)
    assert leader is not None
    latest = max(entry.work for entry in entries if entry.is_running)
    leads = {entry: entry.projected_lead(leader) for entry in entries if entry.is_running and entry.work == latest}
    in_reach = [entry for entry, lead in leads.items() if lead.at_most >= 0 or not entry.gains]
    in_reach.sort(key=lambda entry: (not (entry.best and entry.best.is_allowed), -leads[entry].share))
    return [entry for entry in entries if entry in in_reach[:at_most]]


def _leader(entries: list[_Entry[Fit]]) -> _Entry[Fit] | None:
    fits = best_first([entry.best for entry in entries if entry.best is not None])
    return next((entry for entry in entries if fits and entry.best is fits[0]), None)


def best_first(fits: Sequence[Fit]) -> list[Fit]:
    return sorted(fits, key=lambda fit: (not fit.is_allowed, -fit.lead(fits[0]).share))
