"""A table to learn from, in the types that AutoGluon reads without loss."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from autogluon_fastdad.rows.tables import LARGEST_EXACT_INTEGER

MIN_ROWS = 10
KINDS_OF_NUMBERS = ("integer", "integer-na", "floating", "mixed-integer-float", "decimal")


@dataclass(frozen=True, kw_only=True)
class TrainingTable:
    """Its columns are as the user gave them. The three series are named as later files will name them."""

    columns: pd.DataFrame
    labels: pd.Series
    problem_type: str
    weights: pd.Series | None = None
    groups: pd.Series | None = None
    array_type: np.dtype | None = None
    """The type of the array that the columns came as, if they did."""

    def __post_init__(self) -> None:
        self._check_columns()
        self._check_numbers()
        if self.groups is not None and (self.groups.isna().any() or self.groups.nunique() < 2):
            raise ValueError(f"The groups {self.groups.name!r} must have no missing value, and at least two values")
        if self.classifies:
            self._check_classes()

    @property
    def classifies(self) -> bool:
        return self.problem_type != "regression"

    def for_autogluon(self, n_folds: int) -> pd.DataFrame:
        """AutoGluon makes a fold of each group, so the groups are replaced by their folds."""
        folds = None if self.groups is None else pd.Series(self._folds(self.groups, n_folds), name=self.groups.name)
        return pd.concat([with_plain_types(self.columns), self.labels, self.weights, folds], axis=1)

    def _check_columns(self) -> None:
        if len(self.columns) < MIN_ROWS:
            raise ValueError(f"Fitting needs at least {MIN_ROWS} rows, but n_samples={len(self.columns)}")
        if self.columns.columns.nlevels > 1:
            raise ValueError("The columns' names have several levels. Give each column one name.")
        if len(repeated := (names := self.columns.columns.map(str))[names.duplicated()]):
            raise ValueError(f"The table has the columns {repeated.unique().tolist()} more than once")

    def _check_numbers(self) -> None:
        if self.labels.isna().any():
            raise ValueError(f"The label is missing at position {self.labels.isna().argmax()}")
        if not (self.classifies or _are_finite_numbers(self.labels)):
            raise ValueError(f"The labels {self.labels.name!r} must be finite numbers for a regression")
        weights = self.weights
        if weights is not None and not (_are_finite_numbers(weights) and weights.min() >= 0 and weights.any()):
            raise ValueError(f"The weights {weights.name!r} must be finite, not negative and not all zero")

    def _check_classes(self) -> None:
        """A fold holds some rows out, and must leave two classes to learn."""
        units = self.labels.index.to_series() if self.groups is None else self.groups
        units = units if self.weights is None else units[self.weights > 0]
        sizes = units.groupby(self.labels).nunique()
        if len(sizes) < 2:
            raise ValueError("The labels have only one class, and a classifier needs at least two classes")
        if (sizes > 1).sum() < 2:
            unit = "row" if self.groups is None else "group"
            raise ValueError(f"Two classes need two {unit}s each, but the class {sizes.idxmin()} has one {unit}")

    def _folds(self, groups: pd.Series, n_folds: int) -> np.ndarray:
        codes, labels, folds = pd.factorize(groups)[0], pd.factorize(self.labels)[0], np.zeros(len(groups), np.int64)
        n_folds = min(n_folds, codes.max() + 1)
        can_stratify = self.classifies and np.bincount(labels).min() >= n_folds
        splitter = (StratifiedGroupKFold if can_stratify else GroupKFold)(n_folds)
        for number, (_, held_out) in enumerate(splitter.split(folds, labels, codes)):
            folds[held_out] = number
        return folds


def with_plain_types(frame: pd.DataFrame) -> pd.DataFrame:
    """AutoGluon drops nullable numbers, decimals and periods. Among integers it later cuts fractions and fills gaps."""
    frame = frame.infer_objects()
    changed = {name: plain for name, column in frame.items() if (plain := _plain(column)) is not column}
    return pd.DataFrame({**dict(frame.items()), **changed}) if changed else frame


def free_name(wanted: Hashable, taken: Collection[Hashable]) -> str:
    name, texts = str(wanted), set(map(str, taken))
    while name in texts:
        name += "_"
    return name


def _plain(column: pd.Series) -> pd.Series:
    dtype = column.dtype
    if isinstance(dtype, (pd.CategoricalDtype, pd.DatetimeTZDtype)):
        return column
    if isinstance(dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if types.is_integer_dtype(dtype) and isinstance(dtype, np.dtype):
        return column if (numbers := column.astype(np.float64)).abs().max() >= LARGEST_EXACT_INTEGER else numbers
    if types.infer_dtype(column) in KINDS_OF_NUMBERS:
        return (
            column if dtype in (np.dtype(np.float32), np.dtype(np.float64)) else _with_none(column).astype(np.float64)
        )
    return column if isinstance(dtype, np.dtype) else _with_none(column).infer_objects()


def _with_none(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), None)


def _are_finite_numbers(values: pd.Series) -> bool:
    return types.is_numeric_dtype(values) and bool(np.isfinite(values.astype(np.float64)).all())
