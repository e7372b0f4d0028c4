"""Shifting a student's answers, so that it covers and flags as many rows as its teacher does."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from scipy.special import logit

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.evaluation.simulation import FreshRows
from autogluon_fastdad.host.scoring import Metric
from autogluon_fastdad.students.interface import Student

SMALLEST_PROBABILITY = 1e-7
MIN_FLAGS = 5
"""With fewer flags among the fresh rows, a student's own threshold would be noise."""
CALIBRATED_WITHIN = 0.05
"""A teacher's quantile is taken for sound if it covers its share of the labels within this."""
LEAST_MISS_RATE = 0.002
"""A quantile is not moved for the sake of a few extreme labels."""


def calibrate(run: Run, student: Student, fresh: FreshRows | None, teachers: np.ndarray | None) -> None:
    """Give a student its teacher's coverage, or its labeller's share of positives.

    ``teachers`` are the teacher's own predictions for the fresh rows.
    """
    if run.host.problem_type == "quantile" and fresh is not None:
        match_coverage(student, fresh, fresh.rows.labels if teachers is None else teachers)
    rows = None if fresh is None else fresh.rows
    match_flags(student, rows, run.host.metric, has_hard_labels=run.options.teacher_preds == "hard")


def match_coverage(student: Student, fresh: FreshRows, teachers: np.ndarray) -> None:
    """Shift each quantile until as many labels lie outside it as lie outside the teacher's.

    A label that equals a quantile is inside it. The shift comes before the clip, so a quantile can rest on a bound.
    """
    objective, simulated = student.objective, fresh.simulated
    assert simulated.teachers is not None
    student.objective = replace(objective, shifts=(), lowest=-math.inf, highest=math.inf)
    labels, own = simulated.rows.labels, student.predict_proba(fresh.rows.features)[simulated.groups]
    residuals, shifts = objective.targets(labels) - objective.targets(own), []
    for at, level in enumerate(objective.quantile_levels):
        wanted = teachers[simulated.groups, at]
        if not (labels < wanted).mean() - CALIBRATED_WITHIN <= level <= (labels <= wanted).mean() + CALIBRATED_WITHIN:
            wanted = simulated.teachers[:, at]  # the blend has mended a poor teacher
        below = (labels < wanted).mean() if level < 0.5 else (labels <= wanted).mean()
        shifts.append(float(np.quantile(residuals[:, at], np.clip(below, LEAST_MISS_RATE, 1 - LEAST_MISS_RATE))))
    student.objective = replace(objective, shifts=tuple(shifts))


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
