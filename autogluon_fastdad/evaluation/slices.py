"""The parts of a table where two models differ most."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any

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
        codes, names = _slices_of(values, int(np.clip(len(rows) // (1.5 * min_rows), 2, N_BINS)))
        sizes, sums = np.bincount(codes), np.bincount(codes, disagreement)
        for code in np.flatnonzero((sizes >= min_rows) & (sizes < len(rows))):
            found.append((column, names[code], sizes[code], 1 - sums[code] / sizes[code]))
    frame = pd.DataFrame(found, columns=["column", "slice", "n_rows", "agreement"])
    return frame.sort_values(["agreement", "n_rows"], ascending=[True, False], kind="stable", ignore_index=True)


def _slices_of(values: pd.Series, n_bins: int) -> tuple[np.ndarray, list[str]]:
    """Each row's slice, and the slices' names. The first is for missing values."""
    if kind_of(values) is Kind.LEVELS or values.nunique() <= N_BINS:
        codes, levels = pd.factorize(values)
        return codes + 1, ["missing", *map(str, levels)]
    if not (edges := _edges(values.dropna(), n_bins)):
        return values.notna().to_numpy(int), ["missing", "given"]
    codes = sum((values >= edge).fillna(False).to_numpy(int) for edge in edges) + values.notna().to_numpy(int)
    texts = list(map(_as_text, edges))
    between = [f"{low} to under {high}" for low, high in pairwise(texts)]
    return codes, ["missing", f"under {texts[0]}", *between, f"{texts[-1]} or more"]


def _edges(values: pd.Series, n_bins: int) -> list[Any]:
    """Round values near the quantiles. None is a value that only a few rows have, since a page shows them."""
    quantiles = values.quantile(np.arange(1, n_bins) / n_bins, interpolation="lower")
    if kind_of(values) is Kind.TIME:
        choices = [[edge, edge - pd.Timedelta(hours=12)] for edge in quantiles.dt.floor("D", "NaT", "NaT").dropna()]
    else:
        quantiles = quantiles[np.isfinite(quantiles.astype(float))].astype(float)
        gaps = np.diff(quantiles.unique())
        digits = -math.floor(math.log10(np.median(gaps) if len(gaps) else 1))
        choices = [
            [round(edge, digits), round(round(edge, digits) - 10**-digits / 2, digits + 1)] for edge in quantiles
        ]
    safe = ([edge for edge in own if not 0 < (values == edge).sum() < MIN_SHOWN_ROWS] for own in choices)
    return sorted({own[0] for own in safe if own})


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value + 0.0:.15g}"  # a small negative edge rounds to -0.0
    return str(value).removesuffix(" 00:00:00")
