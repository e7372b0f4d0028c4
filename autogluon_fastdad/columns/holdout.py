"""Rows held out of training, to decide when to stop."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from autogluon_fastdad.columns.targets import LabelledRows, Objective


class Evaluation(NamedTuple):
    """Higher is better, and the loss breaks ties of a coarse score such as accuracy."""

    score: float
    negative_loss: float


@dataclass(frozen=True)
class Holdout:
    rows: LabelledRows
    score: Callable[[np.ndarray], float] | None = None
    """From predictions to a score where higher is better. Without one, the loss decides."""

    def evaluate(self, raw: np.ndarray, objective: Objective) -> Evaluation:
        if not np.isfinite(raw).all():
            return Evaluation(-math.inf, -math.inf)
        loss = objective.mean_loss(raw, objective.targets(self.rows.labels), self.rows.weights)
        score = -loss if self.score is None else self.score(objective.predictions(raw))
        return Evaluation(-math.inf if math.isnan(score) else score, -loss)
