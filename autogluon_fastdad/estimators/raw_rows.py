"""The rows that a user's estimator reads, recovered from the features that AutoGluon has made of them.

Numbers and dates are their own features. Any other value is copied from a training row with the same features for
that column. So a level that was too rare to keep, or a free text, is always a real one, in its own type.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from autogluon_fastdad.columns.copies import row_hashes
from autogluon_fastdad.columns.features import LARGEST_NUMBER
from autogluon_fastdad.estimators.tables import TrainingTable, with_plain_types
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.transform import RawColumn


@dataclass(frozen=True)
class Numbers:
    feature: str
    dtype: Any

    def values(self, features: pd.DataFrame, own_rows: np.ndarray, hashes: np.ndarray) -> pd.Series:
        values = features[self.feature]
        if types.is_integer_dtype(self.dtype):
            limits = np.iinfo(getattr(self.dtype, "numpy_dtype", self.dtype))
            values = values.round().clip(limits.min, limits.max)
        return values.astype(self.dtype)


@dataclass(frozen=True)
class Dates:
    feature: str
    dtype: Any
    unit: str
    missing_ticks: int | None
    """What AutoGluon has put in the gaps, if there were any."""

    def values(self, features: pd.DataFrame, own_rows: np.ndarray, hashes: np.ndarray) -> pd.Series:
        ticks = features[self.feature].to_numpy(np.int64)
        times = pd.Series(ticks.view(f"datetime64[{self.unit}]")).mask(ticks == self.missing_ticks)
        is_zoned = getattr(getattr(self.dtype, "pyarrow_dtype", self.dtype), "tz", None) is not None
        return (times.dt.tz_localize("UTC") if is_zoned else times).astype(self.dtype)


@dataclass(frozen=True, eq=False)
class Copies:
    """A column whose values are copied from the training rows that have the same key."""

    real: pd.Series
    features: list[str]
    """They make the key. A column that AutoGluon has dropped has none."""
    takes_the_nearest: bool
    """Dates and numbers that came as text or as objects do, since nothing says how another would be spelt."""
    sorted_keys: np.ndarray
    order: np.ndarray

    @classmethod
    def of(cls, real: pd.Series, features: pd.DataFrame, *, takes_the_nearest: bool = False) -> Copies:
        keys = _keys(features, takes_the_nearest)
        order = np.argsort(keys, kind="stable")
        return cls(real, list(features), takes_the_nearest, keys[order], order)

    def values(self, features: pd.DataFrame, own_rows: np.ndarray, hashes: np.ndarray) -> pd.Series:
        keys = _keys(features[self.features], self.takes_the_nearest)
        keys = self._nearest(keys) if self.takes_the_nearest else keys
        starts, ends = (np.searchsorted(self.sorted_keys, keys, side) for side in ("left", "right"))
        if (starts == ends).any():
            raise ValueError(
                f"The teacher needs the raw values of {self.real.name!r}, and the predictor hands on only those that "
                "training had. Ask the teacher yourself, or compare it with audit or distill_report."
            )
        # The row's content picks among equal keys, so that its answer does not depend on the rows around it.
        picked = self.order[starts + (hashes >> np.uint64(1)).astype(np.int64) % (ends - starts)]
        return self.real.iloc[np.where(own_rows >= 0, own_rows, picked)]

    def _nearest(self, keys: np.ndarray) -> np.ndarray:
        after = np.searchsorted(self.sorted_keys, keys).clip(1, len(self.sorted_keys) - 1)
        lower, upper = self.sorted_keys[after - 1], self.sorted_keys[after]
        return np.where(keys - lower <= upper - keys, lower, upper)


@dataclass(frozen=True, eq=False)
class RawRows:
    columns: dict[Hashable, Numbers | Dates | Copies]
    features: list[str]
    training_hashes: np.ndarray
    array_type: np.dtype | None

    @classmethod
    def of(cls, host: Host, table: TrainingTable) -> RawRows:
        features = host.rows.unlabelled(with_plain_types(table.columns), "X")[0]
        known = {column.name: column for column in host.raw_columns()}
        of_text = features[host.text_features()]
        columns = {name: _source(real, known.get(str(name)), features, of_text) for name, real in table.columns.items()}
        return cls(columns, list(features), row_hashes(features), table.array_type)

    def own_rows(self, features: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Each row's position in training or -1, and its hash. AutoGluon keeps the positions as the index."""
        hashes, positions = row_hashes(features[self.features]), np.full(len(features), -1)
        if types.is_integer_dtype(features.index):
            claimed = features.index.to_numpy(np.int64).clip(0, len(self.training_hashes) - 1)
            positions = np.where(self.training_hashes[claimed] == hashes, claimed, -1)
        return positions, hashes

    def from_features(self, features: pd.DataFrame) -> pd.DataFrame:
        found = self.own_rows(features)
        return pd.DataFrame(
            {name: source.values(features, *found).reset_index(drop=True) for name, source in self.columns.items()}
        )

    def from_new_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The estimator's columns of raw rows, in its order. A file has no categories, and no column that is unread."""
        given, found = rows.rename(columns=str), {}
        for name, source in self.columns.items():
            real = source.real if isinstance(source, Copies) else None
            if str(name) in given:
                is_category = real is not None and real.dtype == "category"
                found[name] = given[str(name)].astype("category") if is_category else given[str(name)]
            elif real is not None and real.nunique(dropna=False) == 1:
                found[name] = real.iloc[np.zeros(len(rows), np.int64)].set_axis(rows.index)
            else:
                raise ValueError(f"The teacher was given the column {name!r}. Pass the rows as a frame that has it.")
        return pd.DataFrame(found)

    def as_given(self, rows: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        return rows if self.array_type is None else rows.to_numpy(self.array_type)


def _source(
    real: pd.Series, column: RawColumn | None, features: pd.DataFrame, of_text: pd.DataFrame
) -> Numbers | Dates | Copies:
    if column is not None and column.is_free_text:
        return Copies.of(real, of_text)
    if column is None or column.name not in features:
        return Copies.of(real, features[[]])
    feature = features[column.name]
    if column.kind == "number" and types.is_numeric_dtype(real):
        return Numbers(column.name, real.dtype)
    if column.kind == "datetime" and types.is_datetime64_any_dtype(real):
        gaps = feature[real.isna()]
        return Dates(column.name, real.dtype, column.time_unit, int(gaps.iloc[0]) if len(gaps) else None)
    return Copies.of(real, features[[column.name]], takes_the_nearest=column.kind in ("number", "datetime"))


def _keys(features: pd.DataFrame, are_ordered: bool) -> np.ndarray:
    if are_ordered:
        return np.nan_to_num(features.iloc[:, 0].to_numpy(np.float64), nan=-LARGEST_NUMBER)
    return row_hashes(features) if features.shape[1] else np.zeros(len(features), np.uint64)
