"""How much closer a student is to its teacher on rows that it has learnt than on new ones."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import entr

from autogluon_fastdad.columns.targets import LabelledRows, Objective
from autogluon_fastdad.students.interface import Job

SAMPLE_ROWS = 2000

RawOutputs = Callable[[pd.DataFrame], np.ndarray]


class GapMeter:
    """Train on its ``later_rows``, so that it can keep a sample of the last window."""

    def __init__(self, job: Job) -> None:
        self._held_out = job.holdout.rows if job.is_mostly_synthetic else None
        self._learnt: LabelledRows | None = None
        self.later_rows = map(self._sampling, job.later_rows)

    def gap(self, first: LabelledRows, n_real: int, objective: Objective, raw_outputs: RawOutputs) -> float:
        """Near 0, more rows cannot help. Near 1, they are all that can. NaN without teacher-labelled rows."""
        learnt = self._learnt or _sample(first, n_real)
        if self._held_out is None or not learnt:
            return math.nan
        on_new, on_learnt = (_divergence(rows, objective, raw_outputs) for rows in (self._held_out, learnt))
        return (on_new - on_learnt) / on_new if on_new > 0 else 0.0

    def _sampling(self, window: LabelledRows) -> LabelledRows:
        self._learnt = _sample(window, 0) or self._learnt
        return window


def _sample(rows: LabelledRows, start: int) -> LabelledRows:
    n_rows = max(len(rows) - start, 0)
    return rows.take(start + np.random.default_rng(0).choice(n_rows, min(n_rows, SAMPLE_ROWS), replace=False))


def _divergence(rows: LabelledRows, objective: Objective, raw_outputs: RawOutputs) -> float:
    """The loss, less what the teacher itself would lose: Kullback-Leibler divergence, or squared distance."""
    targets = objective.targets(rows.labels)
    loss = objective.mean_loss(raw_outputs(rows.features), targets, rows.weights)
    if not objective.classifies:
        return loss
    classes = np.column_stack([1 - targets, targets]) if objective.loss == "binary" else targets
    return loss - float(np.average(entr(classes.astype(np.float64).clip(0, 1)).sum(axis=1), weights=rows.weights))
