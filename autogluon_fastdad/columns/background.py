"""The rows that an explanation compares a row with. Each column has its quantiles, paired as the real columns are."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from autogluon_fastdad.columns.copies import row_hashes
from autogluon_fastdad.columns.privacy import MIN_SHOWN_ROWS, shown_numbers
from autogluon_fastdad.columns.targets import LabelledRows

N_ROWS = 16
MAX_SAMPLED_ROWS = 20_000
DRAWS_PER_WEIGHTED_ROW = 10
"""A small table's rows are drawn many times, so that their weights are followed closely."""
MAX_CLUSTERED_CELLS = 1_000_000
MAX_SWAPS = 200

Background = dict[str, list[float]]
"""Each feature's values, or its levels' positions."""


def background_of(rows: LabelledRows, columns: Sequence[Sequence[str]], words: Sequence[str]) -> Background:
    """The result follows the rows' weights, and not their order. A word that none of its rows has is left out.

    ``columns`` lists the features of each raw column, which stay together, and are sorted by the first.
    """
    # Unlike a Generator's, this stream is the same in every NumPy.
    random = np.random.RandomState(0)
    drawn = _fair_sample(rows, [name for names in columns for name in names])
    sample, background = rows.take(drawn), Background()
    if columns:
        keys = np.column_stack([_sort_key(sample.features[names[0]], sample.labels) for names in columns])
        quantiles = _spread(np.argsort(keys, axis=0, kind="stable"), offset=0.5)
        taken = np.take_along_axis(quantiles, _cluster_ranks(keys, drawn, random), axis=0)
        for names, positions in zip(columns, taken.T, strict=True):
            background |= {name: _shown(sample.features[name].iloc[positions], rows.features[name]) for name in names}
        background = unlike_rare_rows(background, columns, rows.features)
    for word in words:  # most are too rare to reach a fixed quantile
        counts = _spread(np.sort(_as_numbers(sample.features[word])), offset=random.random_sample())
        background |= {word: random.permutation(counts).tolist()} if counts.any() else {}
    return background


def unlike_rare_rows(background: Background, columns: Sequence[Sequence[str]], real: pd.DataFrame) -> Background:
    """A row that only a few real ones equal, in these columns, trades a cell with another.

    A table can leave no way out, as one with a single column does.
    """
    names = [name for features in columns for name in features]
    values = {name: pd.Index(background[name]).unique() for name in names}
    if len(columns) < 2 or (rare := _rare_rows(real, values)).empty:
        return background
    owners = [at for at, features in enumerate(columns) for _ in features]
    codes = np.column_stack([values[name].get_indexer(background[name]) for name in names]).astype(np.int8)

    def is_rare(taken: np.ndarray) -> np.ndarray:
        return rare.get_indexer(row_hashes(pd.DataFrame(np.take_along_axis(codes, taken[:, owners], axis=0)))) >= 0

    # Each cell of `taken` says which row of the given background a column's value comes from.
    random, taken = np.random.RandomState(0), np.tile(np.arange(len(codes))[:, None], len(columns))
    for _ in range(min(MAX_SWAPS, 10_000 // len(names))):
        if not (found := is_rare(taken)).any():
            break
        pair, column = [random.choice(np.flatnonzero(found)), random.randint(len(codes))], random.randint(len(columns))
        trial = taken.copy()
        trial[pair, column] = taken[pair[::-1], column]
        if is_rare(trial).sum() < found.sum():
            taken = trial
    traded = {name: np.take(background[name], taken[:, at]).tolist() for name, at in zip(names, owners, strict=True)}
    return background | traded


def _rare_rows(real: pd.DataFrame, values: dict[str, pd.Index]) -> pd.Index:
    """The hashes of the rare rows that these values can make. A cell is hashed as its position among the values."""
    kept, codes = np.arange(len(real)), []
    for name, known in values.items():
        codes.append(np.zeros(len(real), np.int8))
        codes[-1][kept] = known.get_indexer(_as_numbers(real[name].iloc[kept]))
        kept = kept[codes[-1][kept] >= 0]
        if not len(kept):
            return pd.Index([])
    counts = pd.Series(row_hashes(pd.DataFrame(dict(enumerate(column[kept] for column in codes))))).value_counts()
    return counts.index[counts < MIN_SHOWN_ROWS]


def _fair_sample(rows: LabelledRows, names: list[str]) -> np.ndarray:
    """Positions at equal steps of weight, through the rows in the order of their hashes."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    hashes = row_hashes(rows.features[names]) if names else np.zeros(len(rows))
    order = np.lexsort((weights, rows.labels, hashes))
    n_drawn = min(len(rows) * (1 if rows.weights is None else DRAWS_PER_WEIGHTED_ROW), MAX_SAMPLED_ROWS)
    ends = np.cumsum(weights[order])
    return order[np.searchsorted(ends, (np.arange(n_drawn) + 0.5) * ends[-1] / n_drawn)]


def _cluster_ranks(keys: np.ndarray, drawn: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """In each column, the order of the centres that k-means finds among the rows' ranks.

    A small cluster would describe its few rows, so its columns are paired at random.
    """
    centres, step = random.random_sample((N_ROWS, keys.shape[1])), -(-keys.size // MAX_CLUSTERED_CELLS)
    keys, drawn = keys[::step], drawn[::step]
    if len(np.unique(drawn)) >= N_ROWS * MIN_SHOWN_ROWS:
        ranks = pd.DataFrame(keys).rank(pct=True, na_option="bottom").to_numpy()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # of fewer distinct rows than clusters
            found = KMeans(N_ROWS, n_init=1, max_iter=30, random_state=0).fit(ranks)
        distinct = np.unique(drawn, return_index=True)[1]
        is_large = np.bincount(found.labels_[distinct], minlength=N_ROWS) >= MIN_SHOWN_ROWS
        centres[is_large] = found.cluster_centers_[is_large].round(6) + 1e-7 * centres[is_large]
    return centres.argsort(axis=0, kind="stable").argsort(axis=0, kind="stable")


def _shown(taken: pd.Series, every: pd.Series) -> list[float]:
    """A level's position tells nothing of its text, so only numbers are rounded."""
    values = _as_numbers(taken)
    if isinstance(taken.dtype, pd.CategoricalDtype):
        return values.tolist()
    return shown_numbers(values, _as_numbers(every))


def _spread(values: np.ndarray, *, offset: float) -> np.ndarray:
    return values[((np.arange(N_ROWS) + offset) * len(values) / N_ROWS).astype(int)]


def _as_numbers(feature: pd.Series) -> np.ndarray:
    is_category = isinstance(feature.dtype, pd.CategoricalDtype)
    return (feature.cat.codes if is_category else feature).to_numpy(np.float64, na_value=np.nan)


def _sort_key(feature: pd.Series, labels: np.ndarray) -> np.ndarray:
    """Levels go by their mean label, so that a few of them span the column's effect."""
    values = _as_numbers(feature)
    if not isinstance(feature.dtype, pd.CategoricalDtype):
        return values
    means = pd.Series(labels.astype(np.float64)).groupby(values).mean()
    return means.rank(method="first").reindex(values).to_numpy()
