"""Find pairs of columns in a fixed order, such as an arrival and a departure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.codecs import NumberCodec, as_floats, gaps_between, nanoseconds_per_unit
from autogluon_fastdad.columns.evidence import is_rule, n_screened_rows, screened
from autogluon_fastdad.columns.links import linked

CHECKED_CELLS = 2**20
CHECKED_ROWS = (1024, 8192)
CHECKED_PAIRS = 1024
MIN_CHECKS_PER_COLUMN = 3


@dataclass(frozen=True)
class Order:
    """Where both have a value, column ``high`` is no smaller than column ``low``. Times are in nanoseconds."""

    low: int
    high: int
    smallest_gap: float
    median_gap: float
    largest_gap: float
    placeholders: tuple[float, float]
    """For each column, a value that stands for "missing" and is exempt, or NaN."""

    def gaps(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return np.where((low == self.placeholders[0]) | (high == self.placeholders[1]), np.nan, high - low)

    def is_broken(self, gaps: np.ndarray) -> np.ndarray:
        return gaps <= 0 if self.smallest_gap > 0 else gaps < 0


def comparable(floats: np.ndarray, dtype: object) -> np.ndarray:
    """Times in one unit. Infinities, and numbers whose differences would overflow, count as missing."""
    return np.where(np.abs(floats) < 1e290, floats, np.nan) * nanoseconds_per_unit(dtype)


def find_orders(frame: pd.DataFrame, codecs: Mapping[int, NumberCodec], generator: np.random.Generator) -> list[Order]:
    """``codecs`` gives the columns to look at. An order comes after those that its low column depends on."""
    if len(codecs) < 2:
        return []
    n_rows = int(np.clip(CHECKED_CELLS // len(codecs), *CHECKED_ROWS))
    rows, columns = frame.iloc[generator.permutation(len(frame))[:n_rows]], list(codecs)
    values = np.stack([comparable(as_floats(rows.iloc[:, index]), codecs[index].dtype) for index in columns])
    placeholders = np.array([_placeholder(codec) for codec in codecs.values()])
    # Numbers, timestamps and durations are only compared among themselves.
    families = np.array(["Mm".find(pd.api.types.pandas_dtype(codec.dtype).kind) for codec in codecs.values()])

    few = _screened_cells(values, placeholders)
    shuffled, n_checks = np.roll(few, 1, axis=0), max(CHECKED_PAIRS // len(columns), MIN_CHECKS_PER_COLUMN)
    orders = []
    for high, column in enumerate(columns):
        n_broken, by_chance = ((cells > few[:, high, None]).sum(axis=0, dtype=np.int16) for cells in (few, shuffled))
        lows = screened(n_broken, by_chance)
        for low in lows[(lows != high) & (families[lows] == families[high])][:n_checks]:
            for exempt in ((np.nan, np.nan), (placeholders[low], placeholders[high])):
                if order := _checked((columns[low], column), values[low], values[high], exempt, len(columns)):
                    orders.append(order)
                    break
    return _in_sequence(orders, frame.shape[1])


def _placeholder(codec: NumberCodec) -> float:
    """A value that may stand for "missing": one off the grid, as AutoGluon gives such dates, or a very frequent one."""
    firsts = np.flatnonzero(np.append(True, codec.values[1:] != codec.values[:-1]))
    distinct, counts = codec.values[firsts], np.diff(firsts, append=len(codec.values))
    candidates = counts >= 2 * np.partition(counts, -2)[-2]
    if codec.grid is not None:
        is_odd = np.pad(~codec.grid.fits(distinct[:-1], gaps_between(distinct)), 1, constant_values=True)
        is_off_grid = is_odd[:-1] & is_odd[1:]
        candidates = is_off_grid if is_off_grid.any() else candidates
    value = distinct[np.argmax(counts * candidates)] if candidates.any() else np.nan
    return float(comparable(np.array(value, dtype=np.float64), codec.dtype))


def _screened_cells(values: np.ndarray, placeholders: np.ndarray) -> np.ndarray:
    """(rows, columns). A placeholder that fills most of its column is kept, or too few rows would be left."""
    few = values[:, : n_screened_rows(len(values))].T.copy()
    is_placeholder = few == placeholders
    few[is_placeholder & (is_placeholder.mean(axis=0) < 0.75)] = np.nan
    return few


def _checked(
    pair: tuple[int, int], low: np.ndarray, high: np.ndarray, placeholders: tuple[float, float], n_columns: int
) -> Order | None:
    counted = ~np.isnan(high - low) & (low != placeholders[0]) & (high != placeholders[1])
    low, high = low[counted], high[counted]
    gaps = (high - low)[high >= low]
    if len(gaps) <= len(low) / 2:
        return None
    by_chance = np.searchsorted(np.sort(high), np.sort(low)).sum() / len(low)
    if not is_rule(len(low) - len(gaps), float(by_chance), n_columns):
        return None
    return Order(*pair, float(gaps.min()), float(np.median(gaps)), float(gaps.max()), placeholders)


def _in_sequence(orders: list[Order], n_columns: int) -> list[Order]:
    # Equal columns are in order both ways round. One way is enough.
    cycle_of = linked([(order.low, order.high) for order in orders], n_columns, both_ways=True)
    orders = [order for order in orders if cycle_of[order.low] != cycle_of[order.high] or order.low < order.high]
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for order in orders:
        sorter.add(order.high, order.low)
    turn_of = {column: turn for turn, column in enumerate(sorter.static_order())}
    # The tightest order of a column comes last, and so has the last word.
    return sorted(orders, key=lambda order: (turn_of[order.high], order.smallest_gap - order.largest_gap))
