"""The parts of a table where two models differ most."""

from __future__ import annotations

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.kinds import Kind, kind_of
from autogluon_fastdad.columns.summary import MIN_SHOWN_ROWS

N_BINS = 10
MIN_ROWS = 30
"""A smaller slice would be the worst by chance."""
MAX_SLICES_PER_COLUMN = 200


def worst_slices(rows: pd.DataFrame, disagreement: np.ndarray) -> pd.DataFrame:
    """A row for each range or level of each raw column, with the least agreement first."""
    min_rows = max(min(MIN_ROWS, len(rows) // 4), len(rows) // MAX_SLICES_PER_COLUMN, MIN_SHOWN_ROWS)
    found = []
    for column, values in rows.items():
        codes, names = _slices_of(values)
        sizes, sums = np.bincount(codes), np.bincount(codes, disagreement)
        for code in np.flatnonzero((sizes >= min_rows) & (sizes < len(rows))):
            found.append((column, names[code], sizes[code], 1 - sums[code] / sizes[code]))
    frame = pd.DataFrame(found, columns=["column", "slice", "n_rows", "agreement"])
    return frame.sort_values(["agreement", "n_rows"], ascending=[True, False], kind="stable", ignore_index=True)


def _slices_of(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's slice, and the slices' names. The first is for missing values."""
    if kind_of(values) is Kind.LEVELS or values.nunique() <= N_BINS:
        codes, levels = pd.factorize(values)
        return codes + 1, ["missing", *map(str, levels)]
    bins = np.ceil(values.rank(method="max", pct=True).to_numpy(dtype=np.float64, na_value=np.nan) * N_BINS)
    codes, _ = pd.factorize(bins, sort=True)
    ranges = values[codes >= 0].groupby(codes[codes >= 0]).agg(["min", "max"]).map(_as_text)
    return codes + 1, ["missing", *(low if low == high else f"{low} to {high}" for low, high in ranges.to_numpy())]


def _as_text(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, (float, np.floating)) else str(value).removesuffix(" 00:00:00")
