"""A LightGBM model, asked about many rows without a branch, after QuickScorer (Lucchese et al., 2015).

A tree's leaves are the bits of a word or a few. For each bin of a column, a table has the leaves that a row in that bin
can still reach. The AND of a row's entries leaves one bit in each tree, and NumPy does that for many trees at once.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from lightgbm.basic import _data_from_pandas
from scipy.special import expit, softmax

IS_CATEGORICAL, DEFAULT_LEFT = 1, 2
"""These are bits of a split's ``decision_type``. The next two bits hold one of the types below."""
NOTHING_IS_MISSING, ZERO_IS_MISSING = 0, 1
LARGEST_ZERO = np.float32(1e-35)
"""LightGBM counts a value up to this as zero."""
LINKS = (np.asarray, expit, partial(softmax, axis=-1), np.exp)
WORD_BITS = 32
BLOCK_WORDS, BLOCK_ROWS = 256, 256
"""A block's words stay in the cache."""
MIN_ROWS = 2048
ROWS_OF_A_BIN = 4
"""With fewer rows for each bin of a column, making the tables would cost more than they save."""
COLUMNS_OF_A_LEAF, COLUMNS_OF_A_STEP = 20, 40
"""Finding a word's leaf costs as much as so many columns, and so does one of LightGBM's own steps down a tree."""
N_CHECKED_ROWS = 16


@dataclass(frozen=True)
class _Column:
    """The splits on one column, in the order of their trees."""

    position: int
    trees: np.ndarray
    kept: np.ndarray
    """(splits, 2, words): the leaves that can still be reached after going right, and after going left."""
    thresholds: np.ndarray | None
    """They are distinct, and rise. A category has none."""
    goes_left: np.ndarray
    """(splits, bins), packed as bits. The last bin is for a missing value."""
    n_bins: int

    def bins(self, values: np.ndarray) -> np.ndarray:
        if self.thresholds is None:
            return np.where((values > -1) & (values < self.n_bins), values, self.n_bins - 1).astype(np.intp)
        found = np.searchsorted(self.thresholds, np.where(np.abs(values) <= LARGEST_ZERO, 0, values))
        return np.where(np.isnan(values), self.n_bins - 1, found)

    def table(self, trees: range) -> np.ndarray | None:
        """(bins, words of these trees). There is none if they do not split on the column."""
        own = slice(*np.searchsorted(self.trees, [trees.start, trees.stop]))
        if own.start == own.stop:
            return None
        goes_left = np.unpackbits(self.goes_left[own], axis=1, count=self.n_bins).view(bool)[:, None]
        kept = np.where(goes_left, self.kept[own, 1, :, None], self.kept[own, 0, :, None])
        found, starts = np.unique(self.trees[own], return_index=True)
        table = np.full((len(trees), *kept.shape[1:]), ~np.uint32(0))
        table[found - trees.start] = np.bitwise_and.reduceat(kept, starts)
        return np.ascontiguousarray(table.reshape(-1, self.n_bins).T)


@dataclass(frozen=True)
class _Masks:
    columns: list[_Column]
    every_leaf: np.ndarray
    """(trees, words)."""
    values: np.ndarray
    """(trees, words, 1 + WORD_BITS). The first is 0, for a word with no bit left."""
    n_outputs: int

    def are_faster_for(self, n_rows: int) -> bool:
        n_words, n_splits = self.values.shape[1], sum(len(column.trees) for column in self.columns)
        n_cells, depth = sum(len(c.trees) * c.n_bins for c in self.columns), np.log2(1 + n_splits / len(self.values))
        is_narrow = n_words * (len(self.columns) + COLUMNS_OF_A_LEAF) < COLUMNS_OF_A_STEP * depth
        return is_narrow and n_rows * n_splits > ROWS_OF_A_BIN * n_words * n_cells

    def raw_outputs(self, matrix: np.ndarray) -> np.ndarray:
        bins = [column.bins(matrix[:, column.position].astype(np.float64)) for column in self.columns]
        (n_trees, n_words, n_values), raw = self.values.shape, np.zeros((len(matrix), self.n_outputs))
        step = max(BLOCK_WORDS // (n_words * self.n_outputs), 1) * self.n_outputs
        for first in range(0, n_trees, step):
            trees = range(first, min(first + step, n_trees))
            tables = [(t, own) for c, own in zip(self.columns, bins, strict=True) if (t := c.table(trees)) is not None]
            every_leaf, values = self.every_leaf[trees].ravel(), self.values[trees].ravel()
            starts = np.arange(len(every_leaf), dtype=np.int32) * n_values
            outputs = np.eye(self.n_outputs)[np.repeat(trees, n_words) % self.n_outputs]
            for start in range(0, len(matrix), BLOCK_ROWS):
                rows = slice(start, start + BLOCK_ROWS)
                words = np.tile(every_leaf, (len(raw[rows]), 1))
                for table, own in tables:
                    words &= table.take(own[rows], axis=0, mode="clip")
                raw[rows] += values.take(starts + _bit_lengths(words), mode="clip") @ outputs
        return raw[:, 0] if self.n_outputs == 1 else raw


@dataclass(frozen=True)
class MaskedBooster:
    """It stands in for the booster, which still answers wherever that is faster or the masks would differ."""

    booster: lightgbm.Booster

    def predict(self, rows: Any, num_threads: int = 0, *, raw_score: bool = False) -> Any:
        own = partial(self.booster.predict, num_threads=num_threads, raw_score=raw_score)
        is_table = isinstance(rows, (pd.DataFrame, np.ndarray))
        if not is_table or len(rows) < MIN_ROWS or self._masks is None or not self._masks.are_faster_for(len(rows)):
            return own(rows)
        if isinstance(rows, pd.DataFrame):
            rows = _data_from_pandas(rows, "auto", "auto", self.booster.pandas_categorical)[0]
        raw, expected = self._masks.raw_outputs(rows), np.asarray(own(rows[:N_CHECKED_ROWS]))
        with np.errstate(over="ignore"):
            links = [link for link in LINKS if np.allclose(link(raw[:N_CHECKED_ROWS]), expected, rtol=1e-9, atol=0)]
        return links[0](raw) if len(links) == 1 else own(rows)

    @cached_property
    def _masks(self) -> _Masks | None:
        text = self.booster.model_to_string()

        def numbers(field: str, dtype: type) -> np.ndarray:
            return np.array(" ".join(_of_each_tree(field, text)).split(), dtype)

        decisions, n_leaves = numbers("decision_type", np.int64), numbers("num_leaves", np.int64)
        if not len(decisions) or numbers("is_linear", np.int64).any() or (decisions >> 2 & 3 == ZERO_IS_MISSING).any():
            return None
        trees, n_words = np.repeat(np.arange(len(n_leaves)), n_leaves - 1), -(-int(n_leaves.max()) // WORD_BITS)
        is_leaf = np.arange(n_words * WORD_BITS) < n_leaves[:, None]
        values = np.zeros(is_leaf.shape)
        values[is_leaf] = numbers("leaf_value", np.float64)
        children = np.column_stack([numbers("left_child", np.int64), numbers("right_child", np.int64)])
        kept = ~_leaves_under(children, trees, n_words)
        features, thresholds = numbers("split_feature", np.int64), numbers("threshold", np.float64)
        level_sets = np.empty(len(trees), object)
        level_sets[decisions & IS_CATEGORICAL > 0] = _level_sets(text)
        columns = [
            _column(position, trees[own], kept[own], thresholds[own], decisions[own], level_sets[own])
            for position, own in pd.Series(features).groupby(features).indices.items()
        ]
        values = np.pad(values.reshape(len(values), n_words, WORD_BITS), ((0, 0), (0, 0), (1, 0)))
        return _Masks(columns, _as_words(is_leaf), values, self.booster.num_model_per_iteration())


def _of_each_tree(field: str, text: str) -> list[str]:
    """A field's numbers in each tree that has it, as the model's text spells them."""
    return re.findall(rf"\n{field}=(.*)", text)


def _as_words(bits: np.ndarray) -> np.ndarray:
    return np.packbits(bits, axis=-1, bitorder="little").view("<u4")


def _bit_lengths(words: np.ndarray) -> np.ndarray:
    """Each word has one bit at most, which becomes a float's exponent."""
    exponents = words.view(np.int32).astype(np.float32).view(np.int32) >> 23 & 0xFF
    return np.maximum(exponents - 126, 0)


def _leaves_under(children: np.ndarray, trees: np.ndarray, n_words: int) -> np.ndarray:
    """(splits, 2, words). A child is a later split of the same tree, or the complement of a leaf's number."""
    roots = np.searchsorted(trees, trees)
    under = _as_words(np.eye(n_words * WORD_BITS, dtype=bool))[(~children).clip(min=0)]
    numbers = np.arange(len(trees)) - roots
    for _, splits in sorted(pd.Series(numbers).groupby(numbers).indices.items(), reverse=True):
        at, side = np.nonzero(children[splits] >= 0)
        below = under[roots[splits[at]] + children[splits[at], side]]
        under[splits[at], side] = below[:, 0] | below[:, 1]
    return under


def _level_sets(text: str) -> pd.Series:
    """For each split on a category, the bits of the levels that go left. A tree lists them in its splits' order."""
    found: list[np.ndarray] = []
    for ends, words in zip(_of_each_tree("cat_boundaries", text), _of_each_tree("cat_threshold", text), strict=True):
        found += np.split(np.array(words.split(), "<u4"), np.array(ends.split()[1:-1], np.int64))
    return pd.Series(found, dtype=object)


def _column(
    position: Any, trees: np.ndarray, kept: np.ndarray, thresholds: np.ndarray, decisions: np.ndarray, sets: np.ndarray
) -> _Column:
    distinct = None
    goes_left: np.ndarray
    if decisions[0] & IS_CATEGORICAL:
        words = np.zeros((len(sets), max(map(len, sets))), "<u4")
        words[np.arange(words.shape[1]) < np.array([*map(len, sets)])[:, None]] = np.concatenate(list(sets))
        goes_left = np.unpackbits(words.view(np.uint8), axis=1, count=WORD_BITS * words.shape[1] + 1, bitorder="little")
    else:
        distinct, ranks = np.unique(thresholds, return_inverse=True)
        goes_left = np.arange(len(distinct) + 2) <= ranks[:, None]
        goes_left[:, -1] = missing_goes_left(decisions, thresholds)
    return _Column(position, trees, kept, distinct, np.packbits(goes_left, axis=1), goes_left.shape[1])


def missing_goes_left(decisions: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Where training saw no missing value, LightGBM reads one as zero."""
    return np.where(decisions >> 2 & 3 == NOTHING_IS_MISSING, thresholds >= 0, decisions & DEFAULT_LEFT > 0)
