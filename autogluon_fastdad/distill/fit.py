"""One fit of one model under the call's limits, and its score. A failure is logged and skipped."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from autogluon.core.utils.exceptions import TimeLimitExceeded

from autogluon_fastdad.distill.judge import Score
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.serving_limits import Limits
from autogluon_fastdad.evaluation.bootstrap import Estimate
from autogluon_fastdad.evaluation.comparison import Comparison, Lead
from autogluon_fastdad.host.verbosity import DETAIL
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Dataset, FitSettings, Student


class Rows(Protocol):
    @property
    def can_grow(self) -> bool: ...
    def for_work(self, work: float, deadline: Deadline) -> Dataset: ...


class Judge(Protocol):
    @property
    def comparison(self) -> Comparison: ...
    @property
    def teacher(self) -> Estimate | None: ...
    def score(self, model: Student, *, is_student: bool) -> Score: ...


@dataclass(frozen=True)
class Fitter:
    run: Run
    settings: FitSettings
    limits: Limits
    failures: list[Exception] = field(default_factory=list)

    def with_settings(self, **changes: Any) -> Fitter:
        return replace(self, settings=replace(self.settings, **changes))

    def without(self, *rules: str) -> Fitter:
        lifted: dict[str, dict[str, Any]] = {"monotone": {"monotone": {}}, "columns": {"features": None}}
        changes = {name: value for rule in rules for name, value in lifted.get(rule, {}).items()}
        return replace(self.with_settings(**changes), limits=self.limits.without(*rules))


@dataclass(frozen=True)
class Candidate:
    fitter: Fitter
    unfitted: Student
    rows: Rows
    judge: Judge | None
    most_work: float = math.inf
    is_student: bool = True

    @property
    def follows_work(self) -> bool:
        return self.unfitted.follows_work

    def fit(self, work: float, deadline: Deadline) -> Fit | None:
        before = deadline.time_limit
        data = self.rows.for_work(work, deadline)
        try:
            return self._fit(data, work * deadline.remaining / before if before else work, deadline)
        except (OutOfTime, TimeLimitExceeded):
            logger.log(DETAIL, f"\tThe time limit leaves too little for this fit of {self.unfitted.name}.")
        except Exception as error:
            logger.warning(f"\tSkipping {self.unfitted.name}, which failed: {error!r}")
            self.fitter.failures.append(error)
        return None

    def _fit(self, data: Dataset, work: float, deadline: Deadline) -> Fit:
        unfitted, limits, stopwatch, timer = self.unfitted, self.fitter.limits, self.fitter.run.stopwatch, Deadline()
        if deadline.passed:
            raise OutOfTime
        logger.log(DETAIL, f"Training {unfitted.name} on {len(data.rows) + data.n_later_rows:,} rows ...")
        with stopwatch.stage(f"train {unfitted.ag_name}" if self.is_student else "train plain models"):
            settings = limits.shape(unfitted, data, replace(self.fitter.settings, work=min(work, self.most_work)))
            model = copy.deepcopy(unfitted).learn(data, replace(settings, time_limit=deadline.time_limit))
            model.fit_time, costs = timer.elapsed, limits.trim(model)
        with stopwatch.stage("score"):
            score = None if self.judge is None else self.judge.score(model, is_student=self.is_student)
        is_complete = not self.rows.can_grow and model.work_done * RECIPE.min_growth < work
        return Fit(self, model, work, timer.elapsed, is_complete, costs, data.n_synthetic, score)


@dataclass(frozen=True, eq=False)
class Fit:
    candidate: Candidate
    model: Student
    work: float
    seconds: float
    is_complete: bool
    costs: dict[str, float]
    """For each limit, in its units."""
    n_synthetic_rows: int
    score: Score | None

    @property
    def work_done(self) -> float:
        return self.model.work_done

    @property
    def is_allowed(self) -> bool:
        return self.candidate.fitter.limits.allows(self.costs)

    @property
    def estimate(self) -> Estimate:
        assert self.score is not None
        return self.score.estimate

    @property
    def lead_over_teacher(self) -> float:
        teacher = self._judge.teacher
        return 0.0 if teacher is None else self._judge.comparison.lead(self.estimate, teacher).share

    def lead(self, other: Fit) -> Lead:
        return self._judge.comparison.lead(self.estimate, other.estimate)

    def excess_over(self, other: Fit) -> float:
        return self._judge.comparison.excess(self.estimate, other.estimate)

    @property
    def _judge(self) -> Judge:
        assert self.candidate.judge is not None
        return self.candidate.judge
