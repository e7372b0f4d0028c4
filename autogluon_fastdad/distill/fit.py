"""One fit of one model, and its score. A failure is logged and skipped."""

from __future__ import annotations

import copy
import pickle
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from autogluon.core.utils.exceptions import TimeLimitExceeded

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


@dataclass(frozen=True)
class Fitter:
    run: Run
    settings: FitSettings
    scorer: Scorer
    limits: Limits
    failures: list[Exception] = field(default_factory=list)

    def without(self, rule: str) -> Fitter:
        lifted: dict[str, dict[str, Any]] = {"monotone": {"monotone": {}}, "columns": {"features": None}}
        return Fitter(self.run, replace(self.settings, **lifted.get(rule, {})), self.scorer, self.limits.without(rule))

    def fit(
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
                model = self._shaped_and_trained(unfitted, data, replace(self.settings, effort=effort), deadline)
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

    def _shaped_and_trained(
        self, unfitted: Student, data: Dataset, settings: FitSettings, deadline: Deadline
    ) -> Student:
        settings = self.limits.shape(unfitted, data, settings)
        started = time.perf_counter()
        model = copy.deepcopy(unfitted).learn(data, replace(settings, time_limit=deadline.time_limit))
        model.fit_time = time.perf_counter() - started
        return model

    def scored(self, trials: Sequence[Trial], *, is_plain: bool = False) -> list[Candidate]:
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
        self.failures.append(error)
