"""Students sized to ``infer_limit``."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.evaluation.measure import median_seconds
from autogluon_fastdad.host.transform import UnreadableTransform, raw_rows
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Student

BATCH_ROWS = 10_000
"""``infer_limit`` is seconds a row in a batch of this size, as in ``fit``."""
SMALL_BATCH_ROWS = 2000
SLOW_SECONDS_PER_ROW = 1e-5
"""A slower model is timed on the small batch alone, where the fixed cost of a call is already lost in the rest."""


class LatencyLimit:
    """Times students in batches. With no ``infer_limit`` it allows everything."""

    def __init__(self, run: Run, features: pd.DataFrame) -> None:
        self._limit = math.inf if run.options.infer_limit is None else run.options.infer_limit
        self._batch = _repeated(features, BATCH_ROWS if self.is_set else 0)
        self._transform_seconds = _transform_seconds_per_row(run, features) if self.is_set else 0.0
        if self._transform_seconds >= self._limit:
            raise self.out_of_reach("the feature transform alone", 0.0)

    @property
    def is_set(self) -> bool:
        return math.isfinite(self._limit)

    def seconds_per_row(self, student: Student) -> float:
        def timed(batch: pd.DataFrame) -> float:
            return median_seconds(lambda: student.predict_proba(batch)) / len(batch)

        seconds = timed(self._batch.iloc[:SMALL_BATCH_ROWS])
        return timed(self._batch) if seconds < SLOW_SECONDS_PER_ROW else seconds

    def allows(self, seconds_per_row: float) -> bool:
        return seconds_per_row <= self._limit - self._transform_seconds

    def network_width(self, briefly_fitted: Callable[[float], Student]) -> float:
        """The largest share of its width at which a network is fast enough, or else the smallest."""
        fitting = (
            share
            for share in RECIPE.width_shares
            if self.allows(self.seconds_per_row(briefly_fitted(share)) / RECIPE.latency_headroom)
        )
        return next(fitting, RECIPE.width_shares[-1])

    def trim(self, student: Student) -> float:
        """Drop a tree student's last trees until it is fast enough. Return its seconds a row, or 0 with no limit."""
        if not self.is_set:
            return 0.0
        seconds = self.seconds_per_row(student)
        while not self.allows(seconds / RECIPE.latency_headroom):
            room = RECIPE.latency_headroom * (self._limit - self._transform_seconds)
            if not student.drop_rounds(min(room / seconds, 0.9)):
                break
            seconds = self.seconds_per_row(student)
        return seconds

    def out_of_reach(self, fastest: str, seconds_per_row: float) -> ValueError:
        return ValueError(
            f"No student can meet infer_limit={self._limit:g}. The fastest found is {fastest}, at "
            f"{seconds_per_row + self._transform_seconds:.2g} seconds a row in batches of {BATCH_ROWS:,}."
        )


def _repeated(frame: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    return frame.iloc[np.arange(n_rows) % len(frame)].reset_index(drop=True)


def _transform_seconds_per_row(run: Run, features: pd.DataFrame) -> float:
    options = run.options
    given = [data for data in (options.tuning_data, options.train_data, options.augmentation_data) if data is not None]
    try:
        rows = run.host.rows.raw(given[0], "data") if given else raw_rows(run.host.raw_columns(), features)
    except UnreadableTransform:
        logger.warning(
            "infer_limit will not count this predictor's feature transform, which can be timed only on raw rows. "
            "Pass tuning_data or train_data to count it."
        )
        return 0.0
    batch = _repeated(rows, BATCH_ROWS)
    return median_seconds(lambda: run.host.predictor.transform_features(batch)) / BATCH_ROWS
