"""The parts of a table where two models differ most."""

from __future__ import annotations

import math
from collections.abc import Iterator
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


def worst_slices(rows: pd.DataFrame, disagreement: np.ndarray, differences: np.ndarray | None = None) -> pd.DataFrame:
    """A row for each slice, with the least agreement first. ``differences`` are between two models' values."""
    sizes = (
        np.full(len(rows), np.nan) if differences is None else np.abs(differences).reshape(len(rows), -1).mean(axis=1)
    )
    frame = pd.DataFrame(
        [
            (column, name, len(at), 1 - disagreement[at].mean(), sizes[at].mean())
            for column, name, at in slices_of(rows)
        ],
        columns=["column", "slice", "n_rows", "agreement", "difference"],
    )
    frame = frame.sort_values(["agreement", "n_rows"], ascending=[True, False], kind="stable", ignore_index=True)
    return frame.assign(agreement=frame["agreement"].clip(lower=0))  # an R² far below 0 tells a reader nothing


def slices_of(rows: pd.DataFrame) -> Iterator[tuple[Any, str, np.ndarray]]:
    """Each range or level of each raw column that has enough rows: its column, its name and its rows' positions."""
    min_rows = max(min(MIN_ROWS, len(rows) // 4), len(rows) // MAX_SLICES_PER_COLUMN, MIN_SHOWN_ROWS)
    for column, values in rows.items():
        codes, names = _coded(values, int(np.clip(len(rows) // (1.5 * min_rows), 2, N_BINS)))
        for code, positions in pd.Series(codes).groupby(codes).indices.items():
            if min_rows <= len(positions) < len(rows):
                yield column, names[code], positions


def _coded(values: pd.Series, n_bins: int) -> tuple[np.ndarray, list[str]]:
    """Each row's slice, and the slices' names. The first is for missing values."""
    if kind_of(values) is Kind.LEVELS or values.nunique() <= N_BINS:
        codes, levels = pd.factorize(values)
        return codes + 1, ["missing", *map(str, levels)]
    present, codes = values.dropna(), values.notna().to_numpy(int)
    if not (edges := _edges(present, n_bins)):
        return codes, ["missing", "given"]
    codes[codes == 1] += sum(np.asarray(present.array >= edge, int) for edge in edges)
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
    safe = ([edge for edge in own if not 0 < (values.array == edge).sum() < MIN_SHOWN_ROWS] for own in choices)
    return sorted({own[0] for own in safe if own})


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value + 0.0:.15g}"  # a small negative edge rounds to -0.0
    return str(value).removesuffix(" 00:00:00")
