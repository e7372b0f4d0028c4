"""Columns that fix each other, sampled as one: a position names a real row, and each column copies its cell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.codecs import MAX_BINS, MAX_LEVELS, Codec, NumberCodec, as_floats
from autogluon_fastdad.columns.grids import DAYS
from autogluon_fastdad.columns.kinds import Kind, kind_of


@dataclass(frozen=True)
class TiedCodec:
    """One column of a group. The group's codecs differ only in their cells."""

    cells: pd.api.extensions.ExtensionArray
    """The real cells, in the order of their rows' positions."""
    counts: np.ndarray
    n_ordered: int

    @property
    def dtype(self) -> object:
        return pd.Series(self.cells[:0]).dtype

    @property
    def spans(self) -> np.ndarray:
        return np.zeros(len(self.counts))

    def decode(self, codes: np.ndarray, fractions: np.ndarray, seeds: np.ndarray) -> pd.Series:
        return pd.Series(self.cells.take(self._places(codes, fractions)), dtype=self.dtype)

    def floats_at(self, codes: np.ndarray, fractions: np.ndarray) -> np.ndarray:
        return as_floats(pd.Series(self.cells.take(self._places(codes, fractions))))

    def positions_of(self, floats: np.ndarray, *, round_up: bool) -> np.ndarray:
        """The positions of the nearest real values, or of the nearest that are no smaller."""
        values = as_floats(pd.Series(self.cells))
        places = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        values = values[places]
        above = np.searchsorted(values, floats).clip(max=len(values) - 1)
        below = np.maximum(above - 1, 0)
        goes_up = round_up | (values[above] - floats <= floats - values[below])
        return _positions(self.counts)[places[np.where(goes_up, above, below)]]

    def _places(self, codes: np.ndarray, fractions: np.ndarray) -> np.ndarray:
        return (np.cumsum(self.counts) - self.counts)[codes] + (fractions * self.counts[codes]).astype(np.int64)


def tie(
    columns: Sequence[pd.Series], codecs: Sequence[Codec], positions: Sequence[np.ndarray]
) -> tuple[list[TiedCodec], np.ndarray]:
    """From a group's columns as they were fitted alone, make their new codecs and the positions that they share."""
    levels = [pd.factorize(column, use_na_sentinel=False)[0] for column in columns]
    key = max(range(len(columns)), key=lambda member: (levels[member].max(), codecs[member].n_ordered))
    if _is_a_quantity(columns[key], codecs[key], positions[key], levels):
        codes, n_ordered = positions[key].astype(np.int64), codecs[key].n_ordered
    else:
        codes, n_ordered = _combination_codes(levels), 0
    rows, counts = np.argsort(codes, kind="stable"), np.bincount(codes)
    shared = np.empty(len(rows))
    shared[rows] = _positions(counts)
    return [TiedCodec(column.array.take(rows), counts, n_ordered) for column in columns], shared


def _positions(counts: np.ndarray) -> np.ndarray:
    codes = np.repeat(np.arange(len(counts)), counts)
    return codes + (np.arange(len(codes)) - (np.cumsum(counts) - counts)[codes] + 0.5) / counts[codes]


def _is_a_quantity(column: pd.Series, codec: Codec, positions: np.ndarray, levels: Sequence[np.ndarray]) -> bool:
    """Whether the key's order means something. An age fixes its age band in runs, but a shop's number may not."""
    if not isinstance(codec, NumberCodec):
        return False
    if kind_of(column) is Kind.TIME or np.median(codec.steps) >= min(DAYS):
        return True
    order = np.argsort(positions)
    return all(np.count_nonzero(np.diff(codes[order])) <= 2 * codes.max() for codes in levels)


def _combination_codes(levels: Sequence[np.ndarray]) -> np.ndarray:
    """A code for each common combination. Rare ones share that of a coarser column, as towns do their country's."""
    combinations = np.zeros(len(levels[0]), dtype=np.int64)
    for codes in levels:
        combinations = pd.factorize(combinations * (codes.max() + 1) + codes)[0]
    counts = np.bincount(combinations)
    common = np.argsort(-counts, kind="stable")[: min(MAX_LEVELS, int((counts > 1).sum()))]
    coarse = [codes for codes in levels if codes.max() < MAX_LEVELS]
    pools = max(coarse, key=np.max) if coarse else min(levels, key=np.max) % MAX_BINS
    codes = pd.factorize(np.where(np.isin(combinations, common), combinations, -1 - pools))[0]
    # The largest first, where a float32 position is precise enough to tell its rows apart.
    return np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes]
