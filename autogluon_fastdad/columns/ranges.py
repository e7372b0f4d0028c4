"""The range of a number or a date in training, and how far beyond it a value is still usual."""

from __future__ import annotations

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

import numpy as np

from autogluon_fastdad.columns.privacy import MIN_SHOWN_ROWS

TAIL_ROWS = 20
"""A tail is as long as the distance from the end of the range to the value that so many rows reach."""
SPAN_SHARE, TAIL_LENGTHS = 0.25, 3.0
"""A margin is the greater of this share of the range and so many of the tail's lengths."""
STEPS_OF_A_RANGE = 100


def range_of(values: np.ndarray) -> dict[str, Any] | None:
    """``range`` has two ends that five rows each reach, and ``margins`` what is allowed below and above them.

    A margin is ``None`` on a side where infinity is usual. With few values there is no range.
    """
    ordered = np.sort(values[np.isfinite(values)])
    if len(ordered) < TAIL_ROWS:
        return None
    span = float(ordered[-MIN_SHOWN_ROWS] / 2 - ordered[MIN_SHOWN_ROWS - 1] / 2) * 2
    if not math.isfinite(span):
        return None
    (low, below), (high, above) = _upper_end(-ordered[::-1], span), _upper_end(ordered, span)
    low = 0.0 - low
    # A column that keeps its sign is unusual as soon as it changes it.
    below, above = min(below, low) if low >= 0 else below, min(above, 0.0 - high) if high <= 0 else above
    n_infinite = [(values == -math.inf).sum(), (values == math.inf).sum()]
    margins = [None if n >= MIN_SHOWN_ROWS else margin for n, margin in zip(n_infinite, (below, above), strict=True)]
    return {"range": [low, high], "margins": margins}


def _upper_end(ordered: np.ndarray, span: float) -> tuple[float, float]:
    """The end is rounded inwards unless many rows have it, so that it gives no one row's value away."""
    end = float(ordered[-MIN_SHOWN_ROWS])
    margin = min(max(SPAN_SHARE * span, TAIL_LENGTHS * (end - float(ordered[-TAIL_ROWS]))), np.finfo(float).max)
    if not span:
        return end, 0.0
    step = Decimal(10) ** math.floor(math.log10(span) - math.log10(STEPS_OF_A_RANGE))

    def rounded(value: float, rounding: str) -> float:
        return float((Decimal(repr(float(value))) / step).to_integral_value(rounding) * step)

    is_common = (ordered == end).sum() >= MIN_SHOWN_ROWS
    return end if is_common else rounded(end, ROUND_FLOOR), rounded(margin, ROUND_CEILING)
