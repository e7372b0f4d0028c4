"""Shifting a student's answers, so that it covers and flags as many rows as its teacher does, and their scale."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import logit

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.evaluation.bootstrap import Reference
from autogluon_fastdad.evaluation.simulation import FreshRows
from autogluon_fastdad.host.scoring import Metric
from autogluon_fastdad.students.interface import Student

SMALLEST_PROBABILITY = 1e-7
MIN_FLAGS = 5
"""With fewer flags among the fresh rows, a student's own threshold would be noise."""
TYPICAL_ERROR = 0.05
"""In standard deviations of the teacher's values. A student's errors of this size show which scale suits the metric."""


def asinh_unit(metric: Metric, real: Reference) -> float:
    """Above 0 if the metric forgives relative errors more than absolute ones of the same standardised size."""
    if metric.rewards_the_mean or real.teachers is None or not real.teachers.any():
        return 0.0
    values = real.teachers.astype(np.float64)
    unit = float(np.quantile(np.abs(values[values != 0]), 0.05))
    compressed, scores = np.arcsinh(values / unit), np.zeros(2)
    for change in (-TYPICAL_ERROR, TYPICAL_ERROR):
        changed = (values + change * values.std(), unit * np.sinh(compressed + change * compressed.std()))
        scores += [metric.score(real.rows, found.clip(values.min(), values.max())) for found in changed]
    return unit if scores[1] - scores[0] > 0.02 * metric.error(scores[1]) else 0.0


def calibrate(run: Run, student: Student, fresh: FreshRows | None) -> None:
    """Give a student its labeller's coverage, or its share of flags, on the fresh rows."""
    if run.host.problem_type == "quantile" and fresh is not None:
        match_coverage(student, fresh.rows, fresh.simulated)
    rows = None if fresh is None else fresh.rows
    match_flags(student, rows, run.host.metric, has_hard_labels=run.options.teacher_preds == "hard")


def match_coverage(student: Student, fresh: LabelledRows, simulated: Reference) -> None:
    predictions, labels = student.predict_proba(fresh.features), simulated.rows.labels[:, None]
    residuals, coverages = labels - predictions[simulated.groups], (labels <= simulated.teachers).mean(axis=0)
    shifts = np.array([np.quantile(column, share) for column, share in zip(residuals.T, coverages, strict=True)])
    order = np.argsort(student.quantile_levels)
    shifts[order] = np.maximum.accumulate(shifts[order])  # so that quantiles never cross
    student.conformalize = shifts


def match_flags(student: Student, fresh: LabelledRows | None, metric: Metric, *, has_hard_labels: bool) -> None:
    threshold = metric.threshold
    is_plain_accuracy = metric.name == "accuracy" and threshold == 0.5
    if threshold is None or not 0 < threshold < 1 or is_plain_accuracy:
        return
    own = 0.5 if has_hard_labels else threshold  # hard labels teach the chance that the teacher flags a row
    if fresh is not None and metric.needs_classes:
        n_flags = int((fresh.labels > threshold).sum())
        if MIN_FLAGS <= n_flags <= len(fresh) - MIN_FLAGS:
            # Between two distinct probabilities, since trees give many rows the same one.
            values, counts = np.unique(student.predict_proba(fresh.features), return_counts=True)
            n_above = len(fresh) - counts.cumsum()[:-1]
            if len(n_above):
                cut = np.abs(n_above - n_flags).argmin()
                own = float(values[cut : cut + 2].mean(dtype=np.float64))
    own = min(max(own, SMALLEST_PROBABILITY), 1 - SMALLEST_PROBABILITY)
    student.objective = replace(student.objective, logit_shift=float(logit(threshold) - logit(own)))
