"""A user's own augmenter, checked and given the seed rows that it does not report."""

from __future__ import annotations

import numpy as np
import pandas as pd

from autogluon_fastdad.augment.protocol import Augmenter
from autogluon_fastdad.columns.distances import RowSpace


class ForeignRows:
    """Samples once, since a seeded augmenter would repeat itself. A row's seed is the nearest real row."""

    def __init__(self, augmenter: Augmenter, real: pd.DataFrame, n_rows: int) -> None:
        self._real = real
        self._rows = _checked(augmenter.sample(n_rows), real, n_rows, f"{type(augmenter).__name__}.sample({n_rows})")

    def sample_chunk(self, rows: range) -> tuple[pd.DataFrame, np.ndarray]:
        chunk, n_real = self._rows.iloc[rows.start : rows.stop], len(self._real)
        shuffled = np.random.default_rng(0).permutation(n_real)
        return chunk, RowSpace.of(self._real, chunk).nearest(n_real + np.arange(len(chunk)), among=shuffled)


def _checked(rows: pd.DataFrame, real: pd.DataFrame, n_rows: int, call: str) -> pd.DataFrame:
    if not isinstance(rows, pd.DataFrame):
        raise TypeError(f"{call} must return a DataFrame, not {type(rows).__name__}")
    if len(rows) != n_rows or set(rows.columns) != set(real.columns):
        raise ValueError(f"{call} must return the columns {list(real)}, but gave {len(rows)} rows of {list(rows)}")
    rows = rows[real.columns].reset_index(drop=True)
    for name, dtype in real.dtypes.items():
        given = rows[name]
        try:
            cast = (given.astype(float).round() if dtype.kind in "iu" and given.dtype.kind == "f" else given).astype(
                dtype
            )
        except (TypeError, ValueError) as error:
            raise ValueError(f"{call} gave values that column {name!r}, of {dtype}, cannot hold: {error}") from error
        is_lost = cast.isna() != given.isna()
        if dtype.kind in "iu":
            is_lost |= (cast.astype(float) - given.astype(float)).abs() > 1  # wrapped round
        if is_lost.any():
            raise ValueError(f"{call} gave {given[is_lost].iloc[0]!r}, which column {name!r} cannot hold")
        rows[name] = cast
    return rows
