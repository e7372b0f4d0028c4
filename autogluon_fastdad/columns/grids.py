"""The grid that a column's numbers lie on, such as cents or local midnights."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

MAX_DECIMALS = 12
OFF_GRID_SHARE = 0.01
"""A few values may lie off a decimal grid, as does a mean that fills the gaps of a column."""
MIN_STEP_IN_ERRORS = 16
"""Any float lies within its rounding error of a grid that is fine enough."""
N_TRIED_VALUES = 256
DAYS = tuple(86_400 * per_second for per_second in (10**9, 10**6, 10**3, 1))
"""A day in each unit of time, since a timestamp can arrive as a plain integer."""
MAX_TIMES_OF_DAY = 4
"""In UTC: winter's midnight, summer's, that of an older zone, and a value that stands for missing dates."""
MAX_SPAN_DAYS = 200_000
MAX_FILLED_DAYS = 28
"""In a longer gap, the clocks could have changed and changed back."""


@dataclass(frozen=True)
class Grid:
    """New values lie a whole number of steps above a real one, in a gap that is itself a whole number of steps."""

    step: float
    precision: float = 0.0
    """The relative rounding error of the column's floats."""
    decimals: int | None = None
    widest_gap: float = math.inf

    def fits(self, low: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """Which gaps, each above a value in ``low``, may be filled."""
        if gaps.dtype.kind != "f":
            return (gaps % np.uint64(self.step) == 0) & (gaps <= self.widest_gap)
        with np.errstate(invalid="ignore", over="ignore"):
            error = np.abs(gaps - np.rint(gaps / self.step) * self.step)
            return error <= 4 * self.precision * (np.abs(low) + gaps)

    def between(self, low: np.ndarray, high: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The floats on the grid that are nearest to ``low + offsets``. At either end, that is the real value."""
        with np.errstate(over="ignore", invalid="ignore"):
            n_steps = np.rint(offsets / self.step)
            moved = low + n_steps * self.step
            rounded = moved if self.decimals is None else moved.round(self.decimals)
            return np.where(n_steps == 0, low, np.where(high - moved < self.step / 2, high, np.maximum(rounded, low)))


def find_grid(values: np.ndarray) -> Grid | None:
    """``values`` are sorted floats or 64-bit integers. Integers with one common step need no ``Grid``."""
    distinct = values[np.append(True, values[1:] != values[:-1])]
    if distinct.dtype.kind != "f":
        return _local_days(distinct)
    distinct = distinct[np.abs(distinct) < 2.0**53]
    if len(distinct) < 3:
        return None
    is_single = (distinct.astype(np.float32) == distinct).all()
    precision = float(np.finfo(np.float32 if is_single else np.float64).eps)
    decimal, even = _decimal_grid(distinct, precision), _even_grid(distinct, precision)
    return even if decimal is None or (even is not None and even.step > 1.5 * decimal.step) else decimal


def _decimal_grid(distinct: np.ndarray, precision: float) -> Grid | None:
    tried = distinct[:: len(distinct) // N_TRIED_VALUES + 1]
    finest_step = MIN_STEP_IN_ERRORS * precision * np.median(np.abs(tried))
    for decimals in range(MAX_DECIMALS + 1):
        # Below the finest step, only an exact match says anything.
        tolerance = precision if 10.0**-decimals > finest_step else precision / 4
        if _is_round(tried, decimals, tolerance).mean() < 0.5:
            continue
        is_round = _is_round(distinct, decimals, tolerance)
        units = np.rint(distinct[is_round] * 10.0**decimals)
        if np.abs(units).max() >= 2.0**53:
            return None
        if (~is_round).sum() <= max(OFF_GRID_SHARE * len(distinct), len(distinct) > 20):
            step = int(np.gcd.reduce(np.diff(units.astype(np.int64)))) or 1
            return Grid(step / 10.0**decimals, precision, decimals)
    return None


def _is_round(values: np.ndarray, decimals: int, tolerance: float) -> np.ndarray:
    return np.abs(values - values.round(decimals)) <= tolerance * np.abs(values)


def _even_grid(distinct: np.ndarray, precision: float) -> Grid | None:
    """Steps that no decimal gives, such as the 1/255 of pixels."""
    gaps = np.diff(distinct)
    if gaps.min() <= MIN_STEP_IN_ERRORS * 4 * precision * np.abs(distinct).max():
        return None
    grid = Grid(float(gaps.sum() / np.rint(gaps / gaps.min()).sum()), precision)
    return grid if grid.fits(distinct[:-1], gaps).all() else None


def _local_days(distinct: np.ndarray) -> Grid | None:
    """Whole days in a zone with summer time. The zone is not needed: no gap in which the clocks change is filled."""
    offsets = distinct.astype(np.uint64) - distinct[:1].astype(np.uint64)
    for day in DAYS:
        if not day <= offsets[-1] <= day * MAX_SPAN_DAYS:
            continue
        n_times_of_day = len(np.unique(offsets % np.uint64(day)))
        if n_times_of_day == 1:
            return None
        if n_times_of_day <= min(MAX_TIMES_OF_DAY, len(distinct) // 2):
            gaps = np.diff(offsets)
            step = int(np.gcd.reduce(gaps[gaps % np.uint64(day) == 0])) or day
            return Grid(step, widest_gap=day * MAX_FILLED_DAYS)
    return None
