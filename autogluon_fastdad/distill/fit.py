"""One fit of one model under the call's limits, and its score. A failure is logged and skipped."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from autogluon.core.utils.exceptions import TimeLimitExceeded

from autogluon_fastdad.distill.calibration import calibrate
from autogluon_fastdad.distill.judge import Judge
from autogluon_fastdad.distill.run import Role, Run
from autogluon_fastdad.distill.serving_limits import Limits
from autogluon_fastdad.evaluation.bootstrap import Estimate
from autogluon_fastdad.evaluation.comparison import Comparison, RelativeGain
from autogluon_fastdad.host.verbosity import DETAIL
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Dataset, FitSettings, Student


class Rows(Protocol):
    @property
    def can_grow(self) -> bool: ...
    def for_work(self, work: float, deadline: Deadline) -> Dataset: ...


@dataclass(frozen=True)
class Fitter:
    """The settings and the limits under which a model is fitted."""

    run: Run
    settings: FitSettings
    limits: Limits

    def with_settings(self, **changes: Any) -> Fitter:
        return replace(self, settings=replace(self.settings, **changes))

    def without(self, *rules: str) -> Fitter:
        lifted: dict[str, dict[str, Any]] = {"monotone": {"monotone": {}}, "columns": {"features": None}}
        changes = {name: value for rule in rules for name, value in lifted.get(rule, {}).items()}
        return replace(self.with_settings(**changes), limits=self.limits.without(*rules))


@dataclass(frozen=True, eq=False)
class Candidate:
    fitter: Fitter
    unfitted: Student
    role: Role
    rows: Rows
    judge: Judge | None
    most_work: float = math.inf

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
            self.fitter.run.failures[self.role].append(error)
        return None

    def finish(self, model: Student) -> Estimate | None:
        """Calibrate a student of a teacher, and score the model."""
        run = self.fitter.run
        if self.judge is None:
            return None
        with run.stopwatch.stage("score"):
            if self.role == "student" and run.options.uses_teacher:
                calibrate(run, model, self.judge.holdout)
            return self.judge.score(model, self.role)

    def _fit(self, data: Dataset, work: float, deadline: Deadline) -> Fit:
        unfitted, limits, run, timer = self.unfitted, self.fitter.limits, self.fitter.run, Deadline()
        if deadline.passed:
            raise OutOfTime
        logger.log(DETAIL, f"Training {unfitted.name} on {len(data.rows) + data.n_later_rows:,} rows ...")
        with run.stopwatch.stage(f"train {unfitted.ag_name}" if self.role == "student" else "train plain models"):
            settings = limits.shape(unfitted, data, replace(self.fitter.settings, work=min(work, self.most_work)))
            model = copy.deepcopy(unfitted).learn(data, replace(settings, time_limit=deadline.time_limit))
            model.fit_time, costs = timer.elapsed, limits.trim(model)
        score = self.finish(model)
        is_complete = not self.rows.can_grow and model.work_done * run.recipe.min_growth < work
        return Fit(self, model, work, timer.elapsed, is_complete, costs, data.n_synthetic, score)


@dataclass(frozen=True, eq=False)
class Fit:
    candidate: Candidate
    model: Student
    work: float
    seconds: float
    is_complete: bool
    """More work would change nothing."""
    costs: dict[str, float]
    """Its cost under each limit, in that limit's units."""
    n_synthetic_rows: int
    score: Estimate | None

    @property
    def work_done(self) -> float:
        return self.model.work_done

    @property
    def is_allowed(self) -> bool:
        return self.candidate.fitter.limits.allows(self.costs)

    @property
    def estimate(self) -> Estimate:
        assert self.score is not None
        return self.score

    def gain_over(self, other: Fit) -> RelativeGain:
        return self._comparison.gain(self.estimate, other.estimate)

    @property
    def gain_over_teacher(self) -> float:
        teacher = self._comparison.teacher
        return 0.0 if teacher is None else self._comparison.gain(self.estimate, teacher).share

    def excess_over(self, other: Fit) -> float:
        return self._comparison.excess(self.estimate, other.estimate)

    @property
    def _comparison(self) -> Comparison:
        assert self.candidate.judge is not None
        return self.candidate.judge.comparison


def best_first(fits: Sequence[Fit]) -> list[Fit]:
    """Those that meet the limits come before the others."""
    return sorted(fits, key=lambda fit: (not fit.is_allowed, -fit.estimate.score))
