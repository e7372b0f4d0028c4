"""A table as positions, with the rules between its columns that sampled rows must obey."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.codecs import (
    Codec,
    NumberCodec,
    fit_codec,
    nanoseconds_per_unit,
    narrowed,
    split_positions,
    widened,
)
from autogluon_fastdad.columns.dependencies import find_dependencies
from autogluon_fastdad.columns.links import linked
from autogluon_fastdad.columns.orders import Order, comparable, find_orders
from autogluon_fastdad.columns.tied import TiedCodec, tie


@dataclass(frozen=True)
class Rules:
    source_of: np.ndarray
    """For each column, the column whose positions it takes: itself, or the first of those that it is tied to."""
    orders: tuple[Order, ...]

    def apply(self, codecs: Sequence[Codec], positions: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Mend (columns, rows) ``positions``. ``starts`` are the narrowed positions of their seed rows."""
        if self.orders:
            self._put_in_order(_Cells(codecs, self.source_of, positions), _Cells(codecs, self.source_of, starts))
        return positions[self.source_of]

    def _put_in_order(self, cells: _Cells, seeds: _Cells) -> None:
        for source in {self.source_of[column] for order in self.orders for column in (order.low, order.high)}:
            seeds.positions[source] = widened(seeds.codecs[source], seeds.positions[source])
        for high, group in groupby(self.orders, key=lambda order: order.high):
            orders = list(group)
            for order in orders:
                # A gap unlike any real one gives way to the seed row's own.
                gaps, own = cells.gaps(order), seeds.gaps(order)
                own = np.where(np.isnan(own) | order.is_broken(own), order.median_gap, own)
                is_odd = (gaps < np.minimum(order.smallest_gap, own)) | (gaps > np.maximum(order.largest_gap, own))
                cells.move(high, is_odd, cells[order.low] + own, round_up=False)
            for order in orders:
                low = cells[order.low]
                least = np.nextafter(low, np.inf) if order.smallest_gap > 0 else low
                cells.move(high, order.is_broken(cells.gaps(order)), least, round_up=True)

        # At the top of a column's range there may be no room. Then all the linked columns go back to the seed row.
        pairs = [(self.source_of[order.low], self.source_of[order.high]) for order in self.orders]
        group_of, goes_back = linked(pairs, len(self.source_of)), np.zeros(cells.positions.shape, dtype=bool)
        for order, (low, _) in zip(self.orders, pairs, strict=True):
            goes_back[group_of[low]] |= order.is_broken(cells.gaps(order))
        np.copyto(cells.positions, seeds.positions, where=goes_back[group_of])


class _Cells:
    """Reads and writes (columns, rows) positions as numbers that can be compared."""

    def __init__(self, codecs: Sequence[Codec], source_of: np.ndarray, positions: np.ndarray) -> None:
        self.codecs, self.source_of, self.positions = codecs, source_of, positions
        self._read: dict[int, np.ndarray] = {}

    def __getitem__(self, column: int) -> np.ndarray:
        if column not in self._read:
            self._read[column] = self._at(column, self.positions[self.source_of[column]])
        return self._read[column]

    def gaps(self, order: Order) -> np.ndarray:
        return order.gaps(self[order.low], self[order.high])

    def move(self, column: int, rows: np.ndarray, targets: np.ndarray, *, round_up: bool) -> None:
        if not rows.any():
            return
        codec, source = self._codec(column), self.source_of[column]
        moved = codec.positions_of(targets[rows] / nanoseconds_per_unit(codec.dtype), round_up=round_up)
        self.positions[source, rows] = moved
        for tied in np.flatnonzero(self.source_of == source).tolist():
            if tied in self._read:
                self._read[tied][rows] = self._at(tied, moved)

    def _at(self, column: int, positions: np.ndarray) -> np.ndarray:
        codec = self._codec(column)
        return comparable(codec.floats_at(*split_positions(codec, positions)), codec.dtype)

    def _codec(self, column: int) -> NumberCodec | TiedCodec:
        codec = self.codecs[column]
        assert isinstance(codec, (NumberCodec, TiedCodec))
        return codec


def encode_table(frame: pd.DataFrame, seed: int) -> tuple[list[Codec], dict[int, np.ndarray], Rules]:
    """Return each column's codec, the narrowed positions of the columns that are to be drawn, and the rules."""
    codecs: list[Codec] = []
    positions = {}
    for index, (_, column) in enumerate(frame.items()):
        codec, cells = fit_codec(column)
        codecs.append(codec)
        if len(codec.counts) > 1:  # with one code there is nothing to draw
            positions[index] = narrowed(cells)
    # A network learns at once how two flags relate.
    numbers = {
        index: codec for index, codec in enumerate(codecs) if isinstance(codec, NumberCodec) and codec.n_ordered > 2
    }
    orders = find_orders(frame, numbers, np.random.default_rng(seed))
    equal = [(order.low, order.high) for order in orders if order.largest_gap == 0]
    group_of = linked([*find_dependencies(frame, np.random.default_rng(seed)), *equal], len(codecs))

    source_of = np.arange(len(codecs))
    for label in np.flatnonzero(np.bincount(group_of) > 1):
        group = np.flatnonzero(group_of == label).tolist()
        columns, alone = [frame.iloc[:, index] for index in group], [positions.pop(index) for index in group]
        tied, shared = tie(columns, [codecs[index] for index in group], alone)
        for index, member in zip(group, tied, strict=True):
            codecs[index] = member
        source_of[group], positions[group[0]] = group[0], narrowed(shared)
    untied = tuple(order for order in orders if source_of[order.low] != source_of[order.high])
    return codecs, dict(sorted(positions.items())), Rules(source_of, untied)
