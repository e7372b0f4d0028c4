"""A model's input frame as two arrays: numbers and level codes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.kinds import Kind, kind_of

UNKNOWN = 0
"""The code of a missing value, and of a level that training did not see."""

LARGEST_NUMBER = 1e30
"""Larger numbers and infinities are clipped to this, so that sums of them still fit a float32."""


@dataclass(frozen=True)
class FeatureLayout:
    """Which columns are numbers, and which levels each of the others had in training."""

    number_columns: list[str]
    levels: dict[str, pd.Index]

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> FeatureLayout:
        levels = {
            name: pd.Index(np.asarray(column.dropna().unique()))
            for name, column in frame.items()
            if kind_of(column) is Kind.LEVELS
        }
        return cls([name for name in frame.columns if name not in levels], levels)

    @property
    def n_codes(self) -> list[int]:
        """For each level column, its number of codes, ``UNKNOWN`` included."""
        return [len(levels) + 1 for levels in self.levels.values()]

    def numbers(self, frame: pd.DataFrame) -> np.ndarray:
        """(rows, number columns) float64, finite but for NaN where a value is missing."""
        if list(frame.columns) != self.number_columns:
            frame = frame[self.number_columns]
        return np.clip(frame.to_numpy(dtype=np.float64, na_value=np.nan), -LARGEST_NUMBER, LARGEST_NUMBER)

    def codes(self, frame: pd.DataFrame) -> np.ndarray:
        """(rows, level columns) int32: ``UNKNOWN``, or one more than the level's position."""
        codes = np.empty((len(frame), len(self.levels)), dtype=np.int32)
        for position, (name, levels) in enumerate(self.levels.items()):
            values = frame[name].array
            if isinstance(values, pd.Categorical):
                # Look each category up once. A missing value's code, -1, picks the appended entry.
                codes[:, position] = np.append(levels.get_indexer(values.categories) + 1, UNKNOWN)[values.codes]
            else:
                codes[:, position] = levels.get_indexer(values) + 1
        return codes
