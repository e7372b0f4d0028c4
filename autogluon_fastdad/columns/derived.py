"""Derived columns: the difference, ratio or product of two numbers, and the cross of a few categories."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.features import LARGEST_NUMBER, UNKNOWN, FeatureLayout
from autogluon_fastdad.columns.privacy import MIN_SHOWN_ROWS

Operation = Literal["-", "/", "*"]
OPERATIONS: tuple[Operation, ...] = ("-", "/", "*")


def combined(left: np.ndarray, operation: Operation, right: np.ndarray) -> np.ndarray:
    """The result is missing where an operand is, and where a divisor is zero."""
    with np.errstate(over="ignore"):
        if operation == "/":
            found = left / np.where(right == 0, np.nan, right)
        else:
            found = left - right if operation == "-" else left * right
    return found.clip(-LARGEST_NUMBER, LARGEST_NUMBER)


@dataclass(frozen=True)
class Arithmetic:
    name: str
    features: tuple[str, str]
    operation: Operation

    def values(self, frame: pd.DataFrame) -> np.ndarray:
        left, right = (
            frame[name].to_numpy(np.float64, na_value=np.nan).clip(-LARGEST_NUMBER, LARGEST_NUMBER)
            for name in self.features
        )
        return combined(left, self.operation, right)


@dataclass(frozen=True, eq=False)
class Cross:
    """A category whose levels are combinations of other categories' levels. Any other combination is missing."""

    name: str
    layout: FeatureLayout
    keys: np.ndarray
    """Each combination of the layout's codes, as one number. They rise."""

    @classmethod
    def fit(cls, name: str, categories: pd.DataFrame) -> Cross:
        """An export lists the combinations, so those that few rows have are left out."""
        layout = FeatureLayout.fit(categories)
        codes = layout.codes(categories)
        known = codes[(codes != UNKNOWN).all(axis=1)]
        keys, counts = np.unique(np.ravel_multi_index(tuple(known.T), layout.n_codes), return_counts=True)
        return cls(name, layout, keys[counts >= MIN_SHOWN_ROWS])

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.layout.levels)

    @property
    def combinations(self) -> list[pd.Index]:
        """For each feature, its level in each combination."""
        codes = np.unravel_index(self.keys, self.layout.n_codes)
        return [levels[own - 1] for levels, own in zip(self.layout.levels.values(), codes, strict=True)]

    def values(self, frame: pd.DataFrame) -> pd.Categorical:
        """A level is its combination's position."""
        keys = np.ravel_multi_index(tuple(self.layout.codes(frame).T), self.layout.n_codes)
        return pd.Categorical.from_codes(pd.Index(self.keys).get_indexer(keys), pd.RangeIndex(len(self.keys)))


DerivedColumn = Arithmetic | Cross


def with_derived(frame: pd.DataFrame, columns: Sequence[DerivedColumn]) -> pd.DataFrame:
    if not columns:
        return frame
    derived = pd.DataFrame({column.name: column.values(frame) for column in columns}, index=frame.index)
    return pd.concat([frame, derived], axis=1)
