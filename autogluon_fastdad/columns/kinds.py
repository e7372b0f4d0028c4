"""The one place that decides what kind of column a column is."""

from __future__ import annotations

from enum import Enum

import pandas as pd


class Kind(Enum):
    INTEGER = "integer"
    FLOAT = "float"
    TIME = "time"
    """Timestamps and durations."""
    LEVELS = "levels"
    """Categories, strings, booleans and whatever else has no arithmetic."""


def kind_of(column: pd.Series) -> Kind:
    """Classify NumPy, nullable and Arrow dtypes alike."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return Kind.LEVELS
    if dtype.kind in "iu":
        return Kind.INTEGER
    if dtype.kind == "f":
        return Kind.FLOAT
    return Kind.TIME if dtype.kind in "mM" else Kind.LEVELS
