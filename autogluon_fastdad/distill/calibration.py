"""Shifting a student's answers, so that it covers and flags as many rows as its teacher does."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import logit

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.evaluation.estimate import Reference
from autogluon_fastdad.host.scoring import Metric
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.students.interface import Student

SMALLEST_PROBABILITY = 1e-7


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
        if RECIPE.min_flags <= n_flags <= len(fresh) - RECIPE.min_flags:
            # Between two distinct probabilities, since trees give many rows the same one.
            values, counts = np.unique(student.predict_proba(fresh.features), return_counts=True)
            n_above = len(fresh) - counts.cumsum()[:-1]
            if len(n_above):
                cut = np.abs(n_above - n_flags).argmin()
                own = float(values[cut : cut + 2].mean(dtype=np.float64))
    own = min(max(own, SMALLEST_PROBABILITY), 1 - SMALLEST_PROBABILITY)
    student.objective = replace(student.objective, logit_shift=float(logit(threshold) - logit(own)))
