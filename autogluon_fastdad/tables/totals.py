"""Telling a spreadsheet's row of totals from an observation."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
MIN_SUMMED_VALUES = 10
"""Among fewer, a value can be the sum of the others by chance."""


class TotalsCheck:
    """Sees every chunk, and then judges the last row: by its first word, or by its numbers."""

    def __init__(self) -> None:
        self._sums, self._counts = pd.Series(dtype=float), pd.Series(dtype=float)
        self._largest_before_last = pd.Series(dtype=float)
        self._last_numbers, self._new_word = pd.Series(dtype=float), ""

    def see(self, cells: pd.DataFrame, values: pd.DataFrame) -> None:
        numbers = values.select_dtypes("number").astype(float).rename(columns=repr)  # pandas sorts the names
        self._sums = self._sums.add(numbers.sum(), fill_value=0)
        self._counts = self._counts.add(numbers.abs().gt(0).sum(), fill_value=0)
        earlier = [self._largest_before_last, self._last_numbers.abs(), numbers.iloc[:-1].abs().max()]
        self._largest_before_last, self._last_numbers = pd.DataFrame(earlier).max(), numbers.iloc[-1]
        at, first = next(((at, cell) for at, cell in cells.iloc[-1].items() if cell.strip()), (0, ""))
        self._new_word = first.strip() if cells[at].eq(first).sum() == 1 else ""

    def summary_row(self, levels: set[str]) -> int | None:
        """``levels`` are words that the model knows as real values."""
        last = self._last_numbers[np.isfinite(self._last_numbers)]
        is_sum = np.isclose(2 * last, self._sums[last.index], rtol=1e-6, atol=0)
        is_sum &= last.abs() > self._largest_before_last[last.index]  # signed counts often add up to one of them
        has_sums = (is_sum & (self._counts[last.index] > MIN_SUMMED_VALUES)).any()
        has_title = TOTAL.fullmatch(self._new_word) and self._new_word not in levels
        return self._last_numbers.name if has_sums or has_title else None
