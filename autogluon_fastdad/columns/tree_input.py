"""A frame as one float32 matrix, for tree libraries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.features import LARGEST_NUMBER, UNKNOWN, FeatureLayout

MAX_ONE_HOT_CODES = 8
MAX_TARGET_COLUMNS = 8
PRIOR_ROWS = 10
N_FOLDS = 5
OFFSET_ROWS = 5000
SMALLEST_RELATIVE_GAP = 1e-6


@dataclass(frozen=True)
class TreeInput:
    """Numbers as they are, then a few looked-up values for each level column.

    Few levels become one-hot columns. Many become the level's frequency and its mean targets. The
    libraries' own handling of categories needs hard labels, and does not survive an export.
    """

    layout: FeatureLayout
    tables: list[np.ndarray]
    """For each level column, (codes, values)."""
    offsets: np.ndarray | None = None
    """Subtracted from the numbers in float64, so that large ones, such as 20240131, keep their last digits."""

    @classmethod
    def fit_transform(
        cls, frame: pd.DataFrame, targets: np.ndarray, *, seed: int, orders: Mapping[str, Sequence[int]] | None = None
    ) -> tuple[TreeInput, np.ndarray]:
        """The matrix has each row's mean targets from other rows only, so that no label leaks into it.

        A column in ``orders``, which lists its levels from the least up, becomes their rank alone.
        """
        layout = FeatureLayout.fit(frame)
        targets = targets[:, np.argsort(-targets.var(axis=0), kind="stable")[:MAX_TARGET_COLUMNS]]
        folds = np.random.default_rng(seed).integers(N_FOLDS, size=len(frame))
        offsets = _offsets(layout.numbers(frame.iloc[:: max(len(frame) // OFFSET_ROWS, 1)]))
        tables, blocks = [], [_numbers(layout, frame, offsets).astype(np.float32)]
        for name, codes, n_codes in zip(layout.levels, layout.codes(frame).T, layout.n_codes, strict=True):
            if orders and name in orders:
                ranks = pd.Index(orders[name]).get_indexer(layout.levels[name])
                table = np.append((len(orders[name]) - 1) / 2, ranks).astype(np.float32)[:, None]
                block = table[codes]
            elif n_codes <= MAX_ONE_HOT_CODES:
                table = np.eye(n_codes, dtype=np.float32)[:, int(UNKNOWN not in codes) :]
                block = table[codes]
            else:
                table, block = _level_statistics(codes, n_codes, targets, folds)
            tables.append(table)
            blocks.append(block)
        return cls(layout, tables, offsets), np.hstack(blocks)

    @property
    def column_names(self) -> list[str]:
        """The feature behind each column of the matrix."""
        widths = zip(self.layout.levels, (table.shape[1] for table in self.tables), strict=True)
        return [*self.layout.number_columns, *(name for name, width in widths for _ in range(width))]

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        looked_up = [table[codes] for table, codes in zip(self.tables, self.layout.codes(frame).T, strict=True)]
        return np.hstack([_numbers(self.layout, frame, self.offsets), *looked_up], dtype=np.float32)


def _numbers(layout: FeatureLayout, frame: pd.DataFrame, offsets: np.ndarray | None) -> np.ndarray:
    return layout.numbers(frame) if offsets is None else layout.numbers(frame) - offsets


def _offsets(numbers: np.ndarray) -> np.ndarray | None:
    """The middle of each column's values that lie too close together for a float32, if most of its values do."""
    offsets = np.zeros(numbers.shape[1])
    for position, column in enumerate(numbers.T):
        values = np.unique(column[np.abs(column) < LARGEST_NUMBER])
        is_close = np.diff(values) < SMALLEST_RELATIVE_GAP * np.abs(values[1:])
        if 2 * is_close.sum() > len(is_close):
            offsets[position] = values[1:][is_close][is_close.sum() // 2]
    return offsets if offsets.any() else None


def _level_statistics(
    codes: np.ndarray, n_codes: int, targets: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the table of frequency and smoothed mean targets, and the rows' out-of-fold values of the same."""
    cells, shape = folds * n_codes + codes, (N_FOLDS, n_codes, -1)
    counts = np.bincount(cells, minlength=N_FOLDS * n_codes).reshape(shape)
    sums = np.column_stack([np.bincount(cells, target, N_FOLDS * n_codes) for target in targets.T]).reshape(shape)
    smoothed_sums, smoothed_counts = sums.sum(0) + PRIOR_ROWS * targets.mean(axis=0), counts.sum(0) + PRIOR_ROWS
    frequency = counts.sum(0) / len(codes)
    table = np.hstack([frequency, smoothed_sums / smoothed_counts], dtype=np.float32)
    out_of_fold = (smoothed_sums - sums) / (smoothed_counts - counts)
    return table, np.hstack([frequency[codes], out_of_fold[folds, codes]], dtype=np.float32)
