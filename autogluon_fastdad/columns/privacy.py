"""The numbers that an export shows in place of those which only a few training rows have."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np
import pandas as pd

MIN_SHOWN_ROWS = 5
"""No export shows a text that fewer training rows have, and it rounds a number that it takes from fewer."""
BOUND_DIGITS = 3


def rounded(value: float, gap: float) -> float:
    """Drop every digit that is not needed to stay within an eighth of ``gap`` of the value."""
    return round(value, -math.floor(math.log10(gap) - math.log10(4))) + 0.0 if 0 < gap < math.inf else value


def shown_numbers(values: Sequence[float] | np.ndarray, every: np.ndarray) -> list[float]:
    """Round each value that is rare in ``every``, as far as its distance from the other values allows."""
    common = _common(values, every)
    return [value if value in common else rounded_among(value, values) for value in map(float, values)]


def rounded_among(value: float, others: Sequence[float] | np.ndarray) -> float:
    """With no other value to measure by, it keeps one or two digits."""
    gaps = [abs(other - value) for other in map(float, others) if other != value and math.isfinite(other)]
    return rounded(value, min(gaps, default=abs(value)))


def common_ends(labels: np.ndarray) -> list[float]:
    """The least and the greatest label, where enough rows have them."""
    return sorted(_common([labels.min(), labels.max()], labels))


def shown_bounds(lowest: float, highest: float, common_labels: Collection[float]) -> tuple[float, float]:
    """A model's bounds are often one row's label, so each is rounded outwards unless it is a common one."""

    def shown(bound: float, rounding: str) -> float:
        # A student may have learnt its labels in float32.
        if any(math.isclose(bound, label, rel_tol=1e-7) for label in common_labels):
            return bound
        return float(Context(BOUND_DIGITS, rounding).create_decimal(repr(float(bound))))

    return shown(lowest, ROUND_FLOOR), shown(highest, ROUND_CEILING)


def _common(values: Sequence[float] | np.ndarray, every: np.ndarray) -> set[float]:
    column = pd.Series(every, dtype=np.float64)
    counts = column[column.isin(np.asarray(values, np.float64))].value_counts()
    return set(counts.index[counts >= MIN_SHOWN_ROWS])
