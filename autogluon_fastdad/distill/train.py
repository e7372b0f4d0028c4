"""Training the plain model and the students, each as long as that pays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from autogluon_fastdad.distill.dataset import GrowingDataset
from autogluon_fastdad.distill.fit import Fitter, Trial
from autogluon_fastdad.distill.select import Candidate
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Dataset, Student


class Trainer:
    def __init__(self, fitter: Fitter) -> None:
        self._fitter, self._run, self._scorer = fitter, fitter.run, fitter.scorer
        self._n_controls = len(fitter.run.options.rules)
        self._trials: dict[str, Trial] = {}

    def train_plain(self, models: Sequence[Student], data: Dataset) -> list[Trial]:
        budget, share = self._run.budget, RECIPE.plain_share / len(models)
        trials = [
            self._fitter.fit(model, data, budget.effort(share), budget.for_stage(share), is_plain=True)
            for model in models
        ]
        self._fitter.failures.clear()
        return [trial for trial in trials if trial is not None]

    def best_plain(self, trials: Sequence[Trial]) -> Candidate | None:
        candidates = self._fitter.scored(trials, is_plain=True)
        return max(candidates, key=lambda candidate: candidate.scored.estimate.score, default=None)

    def train_students(self, students: Sequence[Student], dataset: GrowingDataset) -> list[Candidate]:
        """Train every student, and then the most promising again with more, while that pays.

        One student's failure does not stop the others, but it is an error if none is left.
        """
        budget, trials = self._run.budget, list[Trial]()
        is_race = self._run.has_default_students and len(students) > 1 and dataset.fresh is not None
        effort = budget.first_effort(len(students), is_race=is_race)
        for position, student in enumerate(students):
            deadline, data = budget.for_student(len(students) - position + self._n_controls), dataset.current
            if is_race:
                data = replace(data, rows=data.rows.take(slice(data.n_real + dataset.plan.race)))
                if trials:  # until one student is fitted, it matters more than the long fit
                    deadline = budget.for_stage(RECIPE.race_share / len(students))
            elif len(students) == 1:
                data = dataset.with_later_rows(deadline)
            if _fits_twice(student, data):
                fits = [
                    self._fitter.fit(student, data, effort, deadline.share(0.5)),
                    self._fitter.fit(student, data, None, deadline),
                ]
            else:
                fits = [self._fitter.fit(student, data, effort, deadline)]
            if any(fits):
                trials.append(min(filter(None, fits), key=self._promise))
        if trials:
            leader = min(trials, key=self._promise)
            trials[trials.index(leader)] = self._improved(leader, dataset, effort, is_race=is_race)
        self._trials = {trial.model.name: trial for trial in trials}
        if candidates := self._fitter.scored(trials):
            return candidates
        for failure in self._fitter.failures:
            raise RuntimeError(f"No student could be trained. The first failure was {failure!r}") from failure
        raise budget.too_short()

    def rule_costs(self, first: Candidate, data: Dataset) -> dict[str, float]:
        """Each rule's share of the student's error: against the same type, trained as long, without that rule."""
        trial, rules, costs = self._trials[first.model.name], list(self._run.options.rules), {}
        for position, rule in enumerate(rules):
            logger.info(f"Measuring what {rule} costs ...")
            deadline = self._run.budget.for_student(len(rules) - position)
            control = self._fitter.without(rule).fit(trial.unfitted, data, trial.effort, deadline)
            for scored in self._fitter.scored([control] if control else []):
                own, without = first.scored.estimate.score, scored.scored.estimate.score
                costs[rule] = (without - own) / (self._run.host.metric.error(without) or 1.0)
        return costs

    def _promise(self, trial: Trial) -> tuple[bool, float]:
        """Lower is better. A network gains more from longer training than trees do."""
        excess = trial.excess
        if self._scorer.knows_excess and not trial.model.has_rounds:
            excess -= abs(excess) * RECIPE.network_headway
        return not self._fitter.limits.allows(trial.costs), excess

    def _improved(self, best: Trial, dataset: GrowingDataset, effort: float, *, is_race: bool) -> Trial:
        budget, plan = self._run.budget, dataset.plan
        is_planned = is_race or dataset.n_later_rows > 0
        while dataset.n_later_rows or not (self._scorer.knows_excess and best.excess <= RECIPE.close_enough):
            n_before = len(dataset.current.rows)
            if is_planned:
                if not dataset.can_grow:  # what labelling did not need goes to training
                    budget.plan_labelling(plan.effort_for(dataset.current.n_synthetic + plan.fresh))
                effort, n_rows = budget.final_effort(), plan.planned
            elif (spare := budget.spare_effort / (1 + self._n_controls)) >= RECIPE.min_growth * effort:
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
            deadline = budget.for_student(1 + self._n_controls)
            trial = self._fitter.fit(best.unfitted, dataset.with_later_rows(deadline), effort, deadline)
            if not is_planned:
                budget.spend(effort + plan.effort_for(len(dataset.current.rows) - n_before))
            if trial is None or not self._fitter.limits.allows(trial.costs):
                break
            gain, is_planned = best.excess - trial.excess, False
            trial.model.fit_time += best.model.fit_time
            is_doubtful = self._scorer.knows_excess and not best.model.has_rounds
            # Of two equal students, the earlier is the smaller.
            if gain + is_doubtful * RECIPE.network_doubt * max(best.excess, 0) > RECIPE.tie_share:
                best = trial
            if gain < RECIPE.min_gain:
                break
        return best


def _fits_twice(student: Student, data: Dataset) -> bool:
    """On real rows alone, a network's long training suits some tables, and its usual training with dropout others."""
    return data.held_out is None and not student.has_rounds and student.follows_effort
