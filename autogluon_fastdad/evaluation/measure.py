"""A model's latency. Times are of the model alone, on features that are already transformed."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from autogluon_fastdad.runtime.deadline import Deadline

MAX_TIMINGS = 7
TIMING_SECONDS = 0.05
SLOW_CALL_SECONDS = 1.0
"""A call that takes this long is timed once."""

Predict = Callable[[pd.DataFrame], np.ndarray]


class Latency(NamedTuple):
    one_row: float
    batch: float
    """Seconds a row."""


def predict_and_time(predict: Predict, features: pd.DataFrame) -> tuple[np.ndarray, Latency]:
    one_row = one_row_seconds(predict, features)
    timer = Deadline()
    predictions = predict(features)
    return predictions, Latency(one_row, timer.elapsed / len(features))


def one_row_seconds(predict: Predict, features: pd.DataFrame) -> float:
    row = features.iloc[:1]
    return median_seconds(lambda: predict(row))


def median_seconds(call: Callable[[], object]) -> float:
    timings: list[float] = []
    while len(timings) < 2 or (len(timings) < MAX_TIMINGS and sum(timings[1:]) < TIMING_SECONDS):
        timer = Deadline()
        call()
        timings.append(timer.elapsed)
        if timings[0] > SLOW_CALL_SECONDS:
            return timings[0]
    return float(np.median(timings[1:]))  # the first call warms caches
