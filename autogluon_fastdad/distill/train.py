"""Training the plain model and the students, each as long as that pays."""

from __future__ import annotations

import copy
import pickle
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from autogluon.core.utils.exceptions import TimeLimitExceeded

from autogluon_fastdad.distill.dataset import GrowingDataset
from autogluon_fastdad.distill.limits import Limits
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.score import Scorer
from autogluon_fastdad.distill.select import Candidate
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Dataset, FitSettings, Student


@dataclass(frozen=True)
class Trial:
    unfitted: Student
    model: Student
    excess: float
    costs: dict[str, float]
    effort: float | None


@dataclass
class Trainer:
    run: Run
    settings: FitSettings
    scorer: Scorer
    limits: Limits
    _trials: dict[str, Trial] = field(default_factory=dict)
    _failures: list[Exception] = field(default_factory=list)

    def train_plain(self, models: Sequence[Student], data: Dataset) -> list[Trial]:
        budget, share = self.run.budget, RECIPE.plain_share / len(models)
        trials = [
            self._try(model, data, budget.effort(share), budget.for_stage(share), is_plain=True) for model in models
        ]
        self._failures.clear()
        return [trial for trial in trials if trial is not None]

    def best_plain(self, trials: Sequence[Trial]) -> Candidate | None:
        candidates = self._scored(trials, is_plain=True)
        return max(candidates, key=lambda candidate: candidate.scored.estimate.score, default=None)

    def train_students(self, students: Sequence[Student], dataset: GrowingDataset) -> list[Candidate]:
        """Train every student, and then the most promising again with more, while that pays.

        One student's failure does not stop the others, but it is an error if none is left.
        """
        budget, is_race = (
            self.run.budget,
            self.run.has_default_students and len(students) > 1 and dataset.fresh is not None,
        )
        effort, trials = budget.first_effort(len(students), is_race=is_race), []
        n_controls = len(self.run.options.rules)
        for position, student in enumerate(students):
            deadline, data = budget.for_student(len(students) - position + n_controls), dataset.current
            if is_race:
                deadline = budget.for_stage(RECIPE.race_share / len(students))
                data = replace(data, rows=data.rows.take(slice(data.n_real + dataset.plan.race)))
            elif len(students) == 1:
                data = dataset.with_later_rows(deadline)
            fits = [self._try(student, data, effort, deadline.share(0.5) if _fits_twice(student, data) else deadline)]
            if _fits_twice(student, data):
                fits.append(self._try(student, data, None, deadline))
            if any(fits):
                trials.append(min(filter(None, fits), key=self._promise))
        if trials:
            leader = min(trials, key=self._promise)
            trials[trials.index(leader)] = self._improved(leader, dataset, effort, is_race=is_race)
        self._trials = {trial.model.name: trial for trial in trials}
        if candidates := self._scored(trials):
            return candidates
        if not self._failures:
            raise budget.too_short()
        raise RuntimeError(
            f"No student could be trained. The first failure was {self._failures[0]!r}"
        ) from self._failures[0]

    def rule_costs(self, first: Candidate, data: Dataset) -> dict[str, float]:
        """Each rule's share of the student's error: against the same type, trained as long, without that rule."""
        trial, rules, costs = self._trials[first.model.name], list(self.run.options.rules), {}
        for position, rule in enumerate(rules):
            logger.info(f"Measuring what {rule} costs ...")
            lifted: Any = {"monotone": {"monotone": {}}, "columns": {"features": None}}.get(rule, {})
            free = replace(self, settings=replace(self.settings, **lifted), limits=self.limits.without(rule))
            control = free._try(trial.unfitted, data, trial.effort, self.run.budget.for_student(len(rules) - position))  # noqa: SLF001
            for scored in self._scored([control] if control else []):
                own, without = first.scored.estimate.score, scored.scored.estimate.score
                costs[rule] = (without - own) / (self.run.host.metric.error(without) or 1.0)
        return costs

    def _promise(self, trial: Trial) -> tuple[bool, float]:
        """Lower is better. A network gains more from longer training than trees do."""
        excess = trial.excess
        if self.scorer.knows_excess and not trial.model.has_rounds:
            excess -= abs(excess) * RECIPE.network_headway
        return not self.limits.allows(trial.costs), excess

    def _improved(self, best: Trial, dataset: GrowingDataset, effort: float, *, is_race: bool) -> Trial:
        budget, plan = self.run.budget, dataset.plan
        is_planned = is_race or dataset.n_later_rows > 0
        while dataset.n_later_rows or not (self.scorer.knows_excess and best.excess <= RECIPE.close_enough):
            n_before = len(dataset.current.rows)
            if is_planned:
                if not dataset.can_grow:  # what labelling did not need goes to training
                    budget.plan_labelling(plan.effort_for(dataset.current.n_synthetic + plan.fresh))
                effort, n_rows = budget.final_effort(), plan.planned
            elif (spare := budget.spare_effort / (1 + len(self.run.options.rules))) >= RECIPE.min_growth * effort:
                effort = min(RECIPE.growth * effort, RECIPE.training_share_of_spare * spare)
                n_rows = dataset.current.n_synthetic + plan.rows_for(min(effort, spare - effort))
                if best.model.generalisation_gap < RECIPE.gap_that_needs_rows:
                    effort, n_rows = min(RECIPE.growth * effort, RECIPE.student_fit_share * spare), 0
            else:
                break
            dataset.grow(n_rows, budget.for_labelling())
            has_more_rows = is_planned or len(dataset.current.rows) > n_before
            if not (has_more_rows or best.model.follows_effort):
                break
            deadline = budget.for_student(1 + len(self.run.options.rules))
            trial = self._try(best.unfitted, dataset.with_later_rows(deadline), effort, deadline)
            if not is_planned:
                budget.spend(effort + plan.effort_for(len(dataset.current.rows) - n_before))
            if trial is None or not self.limits.allows(trial.costs):
                break
            gain, is_planned = best.excess - trial.excess, False
            trial.model.fit_time += best.model.fit_time
            # Of two equal students, the earlier is the smaller.
            doubt = (
                RECIPE.network_doubt * max(best.excess, 0) * (self.scorer.knows_excess and not best.model.has_rounds)
            )
            if gain + doubt > RECIPE.tie_share:
                best = trial
            if gain < RECIPE.min_gain:
                break
        return best

    def _try(
        self, unfitted: Student, data: Dataset, effort: float | None, deadline: Deadline, *, is_plain: bool = False
    ) -> Trial | None:
        limit_note = "" if deadline.time_limit is None else f", for up to {deadline.remaining:.1f}s"
        logger.info(f"Training {unfitted.name} on {len(data.rows) + data.n_later_rows:,} rows{limit_note} ...")
        if data.held_out is None and not (unfitted.has_rounds or unfitted.follows_effort):
            effort = None  # a network then trains as it does in `fit`
        try:
            if not self.run.budget.has_left(RECIPE.min_student_seconds):
                raise self.run.budget.too_short()
            with self.run.stopwatch.stage("train plain model" if is_plain else f"train {unfitted.ag_name}"):
                model = self._fit(unfitted, data, replace(self.settings, effort=effort), deadline)
            costs = self.limits.trim(model)
            with self.run.stopwatch.stage("score"):
                if not is_plain and self.run.options.uses_teacher:
                    self.scorer.calibrate(model)
                return Trial(unfitted, model, 0.0 if is_plain else self.scorer.excess(model), costs, effort)
        except (OutOfTime, TimeLimitExceeded):
            logger.warning(f"\tSkipping this fit of {unfitted.name}: the time limit leaves too little for it.")
        except Exception as error:
            self._skip(unfitted, error)
        return None

    def _fit(self, unfitted: Student, data: Dataset, settings: FitSettings, deadline: Deadline) -> Student:
        settings = self.limits.shape(unfitted, data, settings)
        started = time.perf_counter()
        model = copy.deepcopy(unfitted).learn(data, replace(settings, time_limit=deadline.time_limit))
        model.fit_time = time.perf_counter() - started
        return model

    def _scored(self, trials: Sequence[Trial], *, is_plain: bool = False) -> list[Candidate]:
        candidates = []
        for trial in trials:
            try:
                with self.run.stopwatch.stage("score"):
                    scored = self.scorer.score(trial.model, is_plain=is_plain)
            except Exception as error:
                self._skip(trial.model, error)
                continue
            candidates.append(Candidate(trial.model, scored, trial.costs, len(pickle.dumps(trial.model))))
        return candidates

    def _skip(self, model: Student, error: Exception) -> None:
        logger.warning(f"\tSkipping {model.name}, which failed: {error!r}")
        self._failures.append(error)


def _fits_twice(student: Student, data: Dataset) -> bool:
    """On real rows alone, a network's long training suits some tables, and its usual training with dropout others."""
    return data.held_out is None and not student.has_rounds and student.follows_effort
