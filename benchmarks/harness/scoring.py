"""Errors computed outside AutoGluon, so that every model is judged by the same code."""

from __future__ import annotations

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

from benchmarks.harness.tables import LABEL

SMALLEST_PROBABILITY = 1e-6
"""Stock students can answer outside [0, 1]. Clipping gives them a finite loss."""


def error_of(predictor: TabularPredictor, model: str, rows: pd.DataFrame) -> float:
    """RMSE for regression, log loss otherwise."""
    predict = predictor.predict_proba if predictor.can_predict_proba else predictor.predict
    return error_of_answers(predict(rows, model=model), rows)


def error_of_answers(answers: pd.Series | pd.DataFrame, rows: pd.DataFrame) -> float:
    if answers.ndim == 1:
        return float(np.sqrt(np.mean((answers - rows[LABEL]) ** 2)))
    probabilities = answers.clip(SMALLEST_PROBABILITY, 1)
    of_true_class = probabilities.to_numpy()[np.arange(len(rows)), probabilities.columns.get_indexer(rows[LABEL])]
    return float(-np.log(of_true_class / probabilities.sum(axis=1)).mean())
