"""How a model stands on the validation rows: its score and its latency."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.host import Host

MAX_TIMINGS = 7
TIMING_SECONDS = 0.1


@dataclass(frozen=True)
class Standing:
    """Times are of the model alone, on features that are already transformed."""

    model: str
    score: float
    one_row_seconds: float
    batch_seconds_per_row: float


def measure(host: Host, model: str, predict: Callable[[pd.DataFrame], np.ndarray], rows: LabelledRows) -> Standing:
    one_row = rows.features.iloc[:1]
    one_row_seconds = median_seconds(lambda: predict(one_row))
    started = time.perf_counter()
    predictions = predict(rows.features)
    batch_seconds = time.perf_counter() - started
    return Standing(model, host.score(rows, predictions), one_row_seconds, batch_seconds / len(rows))


def median_seconds(call: Callable[[], object]) -> float:
    timings: list[float] = []
    while len(timings) < 2 or (len(timings) < MAX_TIMINGS and sum(timings[1:]) < TIMING_SECONDS):
        started = time.perf_counter()
        call()
        timings.append(time.perf_counter() - started)
    return float(np.median(timings[1:]))  # the first call warms caches


def as_table(teacher: Standing | None, students: Sequence[Standing]) -> str:
    rows = [("student", standing) for standing in students]
    if teacher is not None:
        rows.insert(0, ("teacher", teacher))
    table = pd.DataFrame(
        {
            "role": role,
            "model": standing.model,
            "score": f"{standing.score:.5g}",
            "latency, one row (ms)": f"{standing.one_row_seconds * 1e3:.2f}",
            "latency, batch (ms a row)": f"{standing.batch_seconds_per_row * 1e3:.4f}",
        }
        for role, standing in rows
    )
    return table.to_string(index=False)
