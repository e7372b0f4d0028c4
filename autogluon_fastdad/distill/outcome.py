"""The end of a distillation: its models join the predictor, each with its record, and the log gives an account."""

from __future__ import annotations

import math
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from autogluon_fastdad.distill.account import Entry, log_account
from autogluon_fastdad.distill.fit import Fit
from autogluon_fastdad.distill.judge import Judge
from autogluon_fastdad.distill.pool import Pool
from autogluon_fastdad.distill.provenance import provenance_of_call
from autogluon_fastdad.distill.serving_limits import UNITS
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.evaluation.bootstrap import Estimate
from autogluon_fastdad.evaluation.measure import Latency, predict_and_time
from autogluon_fastdad.evaluation.shift import profile_of
from autogluon_fastdad.evaluation.wild import wild_distance
from autogluon_fastdad.host.learnt import keep_learnt_rows
from autogluon_fastdad.host.publishing import publishing
from autogluon_fastdad.host.record import Measurement, Record, upgrade
from autogluon_fastdad.host.thresholds import summarize_classes
from autogluon_fastdad.runtime.log import logger

SOURCES = {"tuning_data": "tuning_data", "holdout": "the predictor's holdout", "training rows": "the training rows"}


def log_start(teacher: str | None, split: Split) -> None:
    subject = "Fitting students" if teacher is None else f"Distilling {teacher}"
    logger.info(
        f"{subject}: split into {len(split.folds[0].train):,} training rows "
        f"and {len(split.validation):,} validation rows from {SOURCES[split.source]}."
    )


@dataclass
class Outcome:
    judge: Judge
    given: Split
    students: Sequence[Fit]
    rule_costs: dict[str, float]
    """For the first student."""
    teacher: Teacher | None = None
    plain: Fit | None = None
    pool: Pool | None = None
    _classes: dict[Fit, list[dict[str, Any]]] = field(default_factory=dict)

    def publish(self) -> list[str]:
        run, split, fits = self.judge.run, self.given, [*self.students, *filter(None, [self.plain])]
        with run.stopwatch.stage("score"):
            measured = {fit: self._measure(fit) for fit in fits}
            rules = {fit: self._rules(fit) for fit in fits}
            summary, provenance = vars(run.host.summary_of(split.every_row)), provenance_of_call(run, split.rows)
            profile = profile_of(split.rows.features, run.host.watched_features())
        with publishing(run.host.predictor, [fit.model for fit in fits]):  # which may rename them
            shared = {} if self.teacher is None else {self.teacher.name: self._measure_teacher(self.teacher)}
            shared |= {} if self.plain is None else {self.plain.model.name: measured[self.plain]}
            call = uuid.uuid4().hex
            if run.options.train_data is not None:
                keep_learnt_rows(run.host.predictor, call, split.every_row)
            for fit in fits:
                fit.model.distillation = Record(
                    call=call,
                    teacher=None if self.teacher is None else self.teacher.name,
                    undistilled=None if self.plain is None else self.plain.model.name,
                    blend={} if self.teacher is None else self.teacher.weights,
                    measurements={**shared, fit.model.name: measured[fit]},
                    teacher_saw_validation=self.teacher is not None and split.teacher_saw_validation,
                    n_synthetic_rows=fit.n_synthetic_rows,
                    stage_seconds=dict(run.stopwatch.seconds),
                    profile=profile,
                    wild_distance=self._wild_distance(),
                    rules=rules[fit],
                    classes=self._classes.get(fit),
                    summary=summary,
                    provenance=provenance,
                ).saved()
        teachers = [Entry("teacher", self.teacher.name, shared[self.teacher.name])] if self.teacher else []
        others = [Entry("plain" if fit is self.plain else "student", fit.model.name, measured[fit]) for fit in fits]
        self._warn()
        log_account(run.host.metric, [*teachers, *others], upgrade(fits[0].model.distillation))
        return [fit.model.name for fit in self.students]

    def _wild_distance(self) -> float | None:
        reference = self.judge.split.reference
        if self.judge.run.host.classifies or reference.teachers is None:
            return None
        return wild_distance(reference.rows.labels, [reference.teachers])

    def _measure(self, fit: Fit) -> Measurement:
        judge, split, metric = self.judge, self.judge.split, self.judge.run.host.metric
        if fit.score and fit.score.has_learnt_validation and judge.fresh and self.pool:
            predictions, latency = predict_and_time(fit.model.predict_proba, judge.fresh.rows.features)
            teachers, method = self.pool.teachers_for_fresh, "out-of-fold + synthetic rows"
            rows, paired = judge.fresh.simulated.rows, predictions[judge.fresh.simulated.groups]
        else:
            predictions, latency = predict_and_time(fit.model.predict_proba, split.validation.features)
            teachers, method = None if self.teacher is None else self.teacher.on_validation, split.score_method
            rows, paired = split.validation, predictions
            predictions = predictions if teachers is None else predictions[: len(teachers)]
        fit.model.val_score = metric.on_the_leaderboard(fit.estimate.score, len(split.reference.rows))
        fit.model.predict_time = latency.batch * len(split.validation)
        fit.model.record_predict_info(X=split.validation.features)
        if judge.run.host.problem_type == "binary":
            self._classes[fit] = summarize_classes(rows if metric.is_weighted else replace(rows, weights=None), paired)
        found = self._measurement(fit.estimate, method, latency)
        if teachers is None or judge.teacher is None:
            return found
        plain = None if self.plain is None else self.plain.estimate
        verdict = judge.comparison.verdict(fit.estimate, plain, is_leaked=split.is_leaked)
        return replace(
            found,
            agreement=metric.agreement(predictions, teachers),
            flags_kept=metric.flags_kept(predictions, teachers),
            verdict=None if fit is self.plain else verdict,
        )

    def _measure_teacher(self, teacher: Teacher) -> Measurement:
        judge, split = self.judge, self.judge.split
        assert judge.teacher is not None
        found = self._measurement(
            judge.teacher, "out-of-fold" if split.is_cross_validated else split.score_method, teacher.latency
        )
        flags_kept = judge.run.host.metric.flags_kept(teacher.on_validation, teacher.on_validation)
        return replace(found, agreement=1.0, flags_kept=flags_kept)

    def _measurement(self, estimate: Estimate, method: str, latency: Latency) -> Measurement:
        low, high = self.judge.interval(estimate)
        return Measurement(
            score_val=estimate.score,
            score_low=low,
            score_high=high,
            score_method=method,
            agreement=None,
            flags_kept=math.nan,
            score_constant=self.judge.comparison.constant.score,
            verdict=None,
            latency_one_row=latency.one_row,
            latency_batch=latency.batch,
            scoring_rows=self.judge.split.fingerprint,
        )

    def _rules(self, fit: Fit) -> list[dict[str, Any]]:
        rules = []
        for name, asked in self.judge.run.options.rules.items():
            holds, evidence = True, "by construction"
            if name in fit.costs:
                holds, evidence = fit.costs[name] <= asked, f"about {fit.costs[name]:.3g} {UNITS[name][1]}"
            cost = self.rule_costs.get(name, math.nan) if fit is self.students[0] else math.nan
            rules.append({"rule": name, "asked": asked, "holds": bool(holds), "evidence": evidence, "cost": cost})
        return rules

    def _warn(self) -> None:
        metric, first = self.judge.run.host.metric, self.students[0]
        if (
            self.plain
            and self.plain.is_allowed
            and self.judge.comparison.is_clearly_better(self.plain.estimate, first.estimate)
        ):
            logger.warning(
                f"The plain model {self.plain.model.name}, which has no teacher, is clearly better than the first "
                f"student: its {metric.name} is {metric.as_written(self.plain.estimate.score):.4g}, and that of "
                f"{first.model.name} is {metric.as_written(first.estimate.score):.4g}."
            )
        if self.teacher is not None and self.judge.split.is_leaked:
            logger.warning(
                "The teacher may have learnt the validation rows, so the scores can be too good. "
                "Pass new rows as tuning_data."
            )
