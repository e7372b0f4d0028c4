"""The end of a distillation: its models join the predictor, each with its record."""

from __future__ import annotations

import math
import uuid
from dataclasses import dataclass, replace
from typing import Any

from autogluon_fastdad.distill.account import Entry, log_account
from autogluon_fastdad.distill.fit import Fit
from autogluon_fastdad.distill.intervals import intervals_of
from autogluon_fastdad.distill.judge import Judge
from autogluon_fastdad.distill.labeller import Labeller
from autogluon_fastdad.distill.provenance import provenance_of_call
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.selection import Selection
from autogluon_fastdad.distill.serving_limits import UNITS
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.evaluation.bootstrap import Estimate
from autogluon_fastdad.evaluation.comparison import Comparison
from autogluon_fastdad.evaluation.measure import Latency, predict_and_time
from autogluon_fastdad.evaluation.shift import profile_of
from autogluon_fastdad.evaluation.wild import wild_distance
from autogluon_fastdad.host.learnt import keep_learnt_rows
from autogluon_fastdad.host.publishing import publishing
from autogluon_fastdad.host.record import Measurement, Record
from autogluon_fastdad.host.thresholds import summarize_classes
from autogluon_fastdad.runtime.log import logger


@dataclass(frozen=True)
class Outcome:
    run: Run
    split: Split
    students: Selection
    judge: Judge
    labeller: Labeller | None = None
    baseline: Fit | None = None

    @property
    def comparison(self) -> Comparison:
        return replace(self.judge.comparison, n_choices=self.students.n_choices)


@dataclass(frozen=True)
class _Measured:
    measurement: Measurement
    classes: list[dict[str, Any]] | None
    intervals: dict[str, Any] | None


def publish(outcome: Outcome) -> list[str]:
    """Return the students' names."""
    run, split, labeller, baseline = outcome.run, outcome.split.as_given, outcome.labeller, outcome.baseline
    fits, host, call = [*outcome.students.fits, *filter(None, [baseline])], run.host, uuid.uuid4().hex
    with run.stopwatch.stage("score"):
        measured = {fit: _measure(outcome, fit) for fit in fits}
        of_the_call: dict[str, Any] = {
            "teacher": labeller and labeller.teacher.name,
            "blend": {} if labeller is None else labeller.weights,
            "teacher_saw_validation": labeller is not None and split.teacher_saw_validation,
            "profile": profile_of(split.rows.features, host.watched_features()),
            "wild_distance": _wild_distance(outcome),
            "summary": vars(host.summary_of(split.every_row)),
            "provenance": provenance_of_call(run, split.rows),
        }
    entries = (
        []
        if labeller is None
        else [Entry("teacher", labeller.teacher.name, _measure_teacher(outcome, labeller.teacher))]
    )
    with publishing(host.predictor, [fit.model for fit in fits]):  # which may rename them
        shared = {entry.name: entry.measured for entry in entries}
        shared |= {} if baseline is None else {baseline.model.name: measured[baseline].measurement}
        if run.options.train_data is not None:
            keep_learnt_rows(host.predictor, call, split.every_row)
        records = [
            Record(
                call=call,
                undistilled=None if baseline is None else baseline.model.name,
                measurements={**shared, fit.model.name: measured[fit].measurement},
                n_synthetic_rows=fit.n_synthetic_rows,
                stage_seconds=dict(run.stopwatch.seconds),
                rules=_rules(outcome, fit),
                classes=measured[fit].classes,
                intervals=measured[fit].intervals,
                **of_the_call,
            )
            for fit in fits
        ]
        for fit, record in zip(fits, records, strict=True):
            fit.model.distillation = record.saved()
    _warn(outcome)
    entries += [Entry(fit.candidate.role, fit.model.name, measured[fit].measurement) for fit in fits]
    log_account(host.metric, entries, records[0], says_what_is_next=not run.options.is_of_a_command)
    return [fit.model.name for fit in outcome.students.fits]


def _measure(outcome: Outcome, fit: Fit) -> _Measured:
    """It also fills in the model's columns of the leaderboard."""
    judge, split, host, model = outcome.judge, outcome.split, outcome.run.host, fit.model
    metric, holdout = host.metric, judge.holdout
    if holdout is not None and not judge.scores_on_real_rows(fit.candidate.role):
        predictions, latency = predict_and_time(model.predict_proba, holdout.rows.features)
        teachers, method = holdout.teachers, "out-of-fold + synthetic rows"
        rows, paired = holdout.simulated.rows, predictions[holdout.simulated.groups]
    else:
        paired, latency = predict_and_time(model.predict_proba, split.validation.features)
        teachers = paired if outcome.labeller is None else outcome.labeller.teacher.on_validation
        rows, predictions, method = split.validation, paired[: len(teachers)], split.score_method
    score = metric.on_the_leaderboard(fit.estimate.score, len(split.reference.rows))
    model.val_score = score if outcome.judge.states_scores else None
    model.predict_time = latency.batch * len(split.validation)
    model.record_predict_info(X=split.validation.features)
    found, classes = _measurement(outcome, fit.estimate, method, latency), None
    if host.problem_type == "binary":
        classes = summarize_classes(rows if metric.is_weighted else replace(rows, weights=None), paired)
    if outcome.labeller is not None:
        agreement, kept = metric.agreement(predictions, teachers), metric.flags_kept(predictions, teachers)
        found = replace(found, agreement=agreement, flags_kept=kept)
    if outcome.labeller is not None and fit.candidate.role == "student" and outcome.judge.states_scores:
        baseline = None if outcome.baseline is None else outcome.baseline.estimate
        found = replace(found, verdict=outcome.comparison.verdict(fit.estimate, baseline, is_leaked=split.is_leaked))
    intervals = intervals_of(outcome.run, fit, judge)
    return _Measured(found, classes, None if intervals is None else intervals.saved())


def _measure_teacher(outcome: Outcome, teacher: Teacher) -> Measurement:
    method = "out-of-fold" if outcome.split.is_cross_validated else outcome.split.score_method
    found = _measurement(outcome, outcome.judge.scorer.teacher, method, teacher.latency)
    kept = outcome.run.host.metric.flags_kept(teacher.on_validation, teacher.on_validation)
    return replace(found, agreement=1.0, flags_kept=kept)


def _measurement(outcome: Outcome, estimate: Estimate, method: str, latency: Latency) -> Measurement:
    score, (low, high) = estimate.score, outcome.judge.interval(estimate, outcome.students.n_choices)
    if not outcome.judge.states_scores:
        score, low, high, method = math.nan, math.nan, math.nan, "none, since the teacher may have learnt every row"
    return Measurement(
        score_val=score,
        score_low=low,
        score_high=high,
        score_method=method,
        agreement=None,
        flags_kept=math.nan,
        score_constant=outcome.comparison.constant.score,
        verdict=None,
        latency_one_row=latency.one_row,
        latency_batch=latency.batch,
        scoring_rows=outcome.split.fingerprint,
    )


def _wild_distance(outcome: Outcome) -> float | None:
    reference = outcome.split.reference
    if outcome.run.host.classifies or reference.teachers is None or not outcome.judge.states_scores:
        return None
    return wild_distance(reference.rows.labels, [reference.teachers])


def _rules(outcome: Outcome, fit: Fit) -> list[dict[str, Any]]:
    is_measured = fit is outcome.students.fits[0] and outcome.judge.states_scores
    rules, costs = [], outcome.students.rule_costs if is_measured else {}
    for name, asked in outcome.run.options.rules.items():
        holds, evidence = True, "by construction"
        if name in fit.costs:
            holds, evidence = bool(fit.costs[name] <= asked), f"about {fit.costs[name]:.3g} {UNITS[name][1]}"
        rules.append(
            {"rule": name, "asked": asked, "holds": holds, "evidence": evidence, "cost": costs.get(name, math.nan)}
        )
    return rules


def _warn(outcome: Outcome) -> None:
    metric, first, baseline = outcome.run.host.metric, outcome.students.fits[0], outcome.baseline
    if not outcome.judge.states_scores:
        return
    if baseline and baseline.is_allowed and outcome.comparison.is_clearly_better(baseline.estimate, first.estimate):
        logger.warning(
            f"The plain model {baseline.model.name}, which has no teacher, is clearly better than the first "
            f"student: its {metric.name} is {metric.as_written(baseline.estimate.score)}, and that of "
            f"{first.model.name} is {metric.as_written(first.estimate.score)}."
        )
    if outcome.labeller is not None and outcome.split.is_leaked:
        logger.warning(
            "The teacher may have learnt the validation rows, so the scores can be too good. "
            "Pass new rows as tuning_data."
        )
