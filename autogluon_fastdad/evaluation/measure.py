"""A model's predictions, score and latency on some rows."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.host.predictor import Host

MAX_TIMINGS = 7
TIMING_SECONDS = 0.1

Predict = Callable[[pd.DataFrame], np.ndarray]


@dataclass(frozen=True)
class Measurement:
    """Times are of the model alone, on features that are already transformed."""

    model: str
    predictions: np.ndarray
    score: float
    one_row_seconds: float
    batch_seconds_per_row: float
    is_out_of_fold: bool = False


def measure(host: Host, model: str, predict: Predict, rows: LabelledRows) -> Measurement:
    one_row = rows.features.iloc[:1]
    one_row_seconds = median_seconds(lambda: predict(one_row))
    started = time.perf_counter()
    predictions = predict(rows.features)
    batch_seconds = time.perf_counter() - started
    return Measurement(
        model, predictions, host.metric.score(rows, predictions), one_row_seconds, batch_seconds / len(rows)
    )


def median_seconds(call: Callable[[], object]) -> float:
    timings: list[float] = []
    while len(timings) < 2 or (len(timings) < MAX_TIMINGS and sum(timings[1:]) < TIMING_SECONDS):
        started = time.perf_counter()
        call()
        timings.append(time.perf_counter() - started)
    return float(np.median(timings[1:]))  # the first call warms caches
