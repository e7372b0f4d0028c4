"""Shifting a student's answers, so that it covers as many labels and gives as many positives as it should."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from scipy.special import logit

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.evaluation.simulation import SyntheticHoldout
from autogluon_fastdad.host.scoring import Metric
from autogluon_fastdad.students.interface import Student

SMALLEST_PROBABILITY = 1e-7
MIN_POSITIVES = 5
"""With fewer positives among the synthetic holdout, a student's own threshold would be noise."""
CALIBRATED_WITHIN = 0.05
"""A teacher's quantile is taken for sound if it covers its share of the labels within this."""
LEAST_MISS_RATE = 0.002
"""A quantile is not moved for the sake of a few extreme labels."""


def calibrate(run: Run, student: Student, holdout: SyntheticHoldout | None) -> None:
    """Give a student its teacher's coverage, or its labeller's share of positives."""
    if run.host.problem_type == "quantile" and holdout is not None:
        match_coverage(student, holdout)
    rows = None if holdout is None else holdout.rows
    match_positives(student, rows, run.host.metric, has_hard_labels=run.options.teacher_preds == "hard")


def match_coverage(student: Student, holdout: SyntheticHoldout) -> None:
    """Shift each quantile until as many labels lie outside it as lie outside the teacher's.

    A label that equals a quantile is inside it. The shift comes before the clip, so a quantile can rest on a bound.
    """
    objective, simulated = student.objective, holdout.simulated
    assert simulated.teachers is not None
    student.objective = replace(objective, shifts=(), lowest=-math.inf, highest=math.inf)
    labels, own = simulated.rows.labels, student.predict_proba(holdout.rows.features)[simulated.groups]
    residuals, shifts = objective.targets(labels) - objective.targets(own), []
    for at, level in enumerate(objective.quantile_levels):
        wanted = holdout.teachers[simulated.groups, at]
        if not (labels < wanted).mean() - CALIBRATED_WITHIN <= level <= (labels <= wanted).mean() + CALIBRATED_WITHIN:
            wanted = simulated.teachers[:, at]  # the blend has mended a poor teacher
        below = (labels < wanted).mean() if level < 0.5 else (labels <= wanted).mean()
        shifts.append(float(np.quantile(residuals[:, at], np.clip(below, LEAST_MISS_RATE, 1 - LEAST_MISS_RATE))))
    student.objective = replace(objective, shifts=tuple(shifts))


def match_positives(student: Student, holdout: LabelledRows | None, metric: Metric, *, has_hard_labels: bool) -> None:
    threshold = metric.threshold
    is_plain_accuracy = metric.name == "accuracy" and threshold == 0.5
    if threshold is None or not 0 < threshold < 1 or is_plain_accuracy:
        return
    own = 0.5 if has_hard_labels else threshold  # hard labels teach the chance that the teacher gives a positive
    if holdout is not None and metric.needs_classes:
        n_positives = int((holdout.labels > threshold).sum())
        if MIN_POSITIVES <= n_positives <= len(holdout) - MIN_POSITIVES:
            # Between two distinct probabilities, since trees give many rows the same one.
            values, counts = np.unique(student.predict_proba(holdout.features), return_counts=True)
            n_above = len(holdout) - counts.cumsum()[:-1]
            if len(n_above):
                cut = np.abs(n_above - n_positives).argmin()
                own = float(values[cut : cut + 2].mean(dtype=np.float64))
    own = min(max(own, SMALLEST_PROBABILITY), 1 - SMALLEST_PROBABILITY)
    student.objective = replace(student.objective, logit_shift=float(logit(threshold) - logit(own)))
