"""Distances between rows of mixed columns: Euclidean on standardised numbers, plus Hamming on the rest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from autogluon_fastdad.columns.features import LARGEST_NUMBER
from autogluon_fastdad.columns.kinds import Kind, kind_of

BLOCK_ROWS = 256
MAX_CANDIDATES = 10_000
"""A neighbour is the nearest of this many rows, which keeps the search linear in a large table."""


@dataclass(frozen=True)
class RowSpace:
    numbers: np.ndarray
    codes: np.ndarray
    """Levels, and whether each number is missing."""

    @classmethod
    def of(cls, real: pd.DataFrame, synthetic: pd.DataFrame | None = None) -> RowSpace:
        """Real rows, then synthetic ones, on the real rows' scale."""
        return cls(*_encode(real, real.iloc[:0] if synthetic is None else synthetic))

    def squared_distances(self, rows: np.ndarray | slice, others: np.ndarray | slice, *, mismatch: float) -> np.ndarray:
        a, b = self.numbers[rows], self.numbers[others]
        distances = ((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T).clip(min=0)
        if self.codes.shape[1]:
            distances += mismatch * self.codes.shape[1] * cdist(self.codes[rows], self.codes[others], "hamming")
        return distances

    def nearest(self, rows: np.ndarray, *, among: np.ndarray) -> np.ndarray:
        """For each of ``rows``, the nearest other row. ``among`` must be shuffled, since only its start is searched."""
        candidates, found = among[:MAX_CANDIDATES], np.empty_like(rows)
        for start in range(0, len(rows), BLOCK_ROWS):
            block = rows[start : start + BLOCK_ROWS]
            distances = self.squared_distances(block, candidates, mismatch=1)
            distances[block[:, None] == candidates] = np.inf
            found[start : start + BLOCK_ROWS] = candidates[distances.argmin(axis=1)]
        return found


def _encode(real: pd.DataFrame, synthetic: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    numbers, codes = [], []
    for (name, real_column), (_, synthetic_column) in zip(real.items(), synthetic.items(), strict=True):
        if kind_of(real_column) is Kind.LEVELS:
            levels, _ = pd.factorize(np.concatenate([real_column.astype(object), synthetic_column.astype(object)]))
            frequencies = np.bincount(levels + 1)
            # Coded in order of frequency over both frames, so that a code does not tell which one a level is from.
            tie_breaks = np.random.default_rng(0).random(len(frequencies))
            codes.append(np.argsort(np.argsort(frequencies + tie_breaks))[levels + 1])
            continue
        if (kind_of(real_column) is Kind.TIME) != (kind_of(synthetic_column) is Kind.TIME):
            raise ValueError(
                f"Column {name!r} is {real_column.dtype} in real but {synthetic_column.dtype} in synthetic"
            )
        values = np.concatenate([_as_floats(real_column), _as_floats(synthetic_column)])
        is_missing = np.isnan(values)
        known = values[: len(real)][np.abs(values[: len(real)]) < LARGEST_NUMBER]
        center, scale = (known.mean(), known.std() or 1.0) if len(known) else (0.0, 1.0)
        numbers.append(np.where(is_missing, 0, ((values - center) / scale).clip(-1e4, 1e4)))
        if is_missing.any():
            codes.append(is_missing)
    n_rows = len(real) + len(synthetic)
    return np.array(numbers, dtype=float).reshape(-1, n_rows).T, np.array(codes, dtype=float).reshape(-1, n_rows).T


def _as_floats(column: pd.Series) -> np.ndarray:
    if kind_of(column) is Kind.TIME:
        present, microseconds = column.notna().to_numpy(), np.full(len(column), np.nan)
        microseconds[present] = column[present].to_numpy(dtype=f"{column.dtype.kind}8[us]").view(np.int64)
        return microseconds
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan).clip(-LARGEST_NUMBER, LARGEST_NUMBER)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {column.name!r} is numeric in real, but not in synthetic: {error}") from error
