"""The rows that an explanation compares a row with. Each column has its quantiles, paired as the real columns are."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from autogluon_fastdad.columns.copies import row_hashes
from autogluon_fastdad.columns.targets import LabelledRows

N_ROWS = 16
MAX_SORTED_ROWS = 20_000
MAX_CLUSTERED_CELLS = 1_000_000
MIN_CLUSTER_ROWS = 5
"""A smaller cluster would describe its few rows, so its columns are paired at random."""
MAX_SWAPS = 200


def background_of(rows: LabelledRows, columns: Sequence[Sequence[str]], words: Sequence[str]) -> dict[str, list[float]]:
    """Each feature's values, or its levels' positions. A word that none of these rows has is left out.

    ``columns`` lists the features of each raw column, which stay together, and are sorted by the first.
    """
    # Unlike a Generator's, this stream is the same in every NumPy.
    random = np.random.RandomState(0)
    every = rows.features
    kept = np.arange(len(rows)) if rows.weights is None else np.flatnonzero(rows.weights > 0)
    rows, background = rows.take(kept[:: -(-len(kept) // MAX_SORTED_ROWS)]), dict[str, list[float]]()
    if columns:
        keys = pd.DataFrame({at: _sort_key(rows.features[names[0]], rows.labels) for at, names in enumerate(columns)})
        quantiles = _spread(np.argsort(keys.to_numpy(), axis=0, kind="stable"), offset=0.5)
        taken = np.take_along_axis(quantiles, _cluster_ranks(keys, random), axis=0)
        features = _unlike_real_rows(rows.features, taken, columns, every, random)
        background = {name: _as_numbers(values).tolist() for name, values in features.items()}
    for word in words:  # most are too rare to reach a fixed quantile
        counts = _spread(np.sort(_as_numbers(rows.features[word])), offset=random.random_sample())
        background |= {word: random.permutation(counts).tolist()} if counts.any() else {}
    return background


def _cluster_ranks(keys: pd.DataFrame, random: np.random.RandomState) -> np.ndarray:
    """In each column, the order of the centres that k-means finds among the rows' ranks."""
    centres = random.random_sample((N_ROWS, keys.shape[1]))
    if len(keys) >= N_ROWS * MIN_CLUSTER_ROWS:
        ranks = keys[:: -(-keys.size // MAX_CLUSTERED_CELLS)].rank(pct=True, na_option="bottom").to_numpy()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # of fewer distinct rows than clusters
            found = KMeans(N_ROWS, n_init=1, max_iter=30, random_state=0).fit(ranks)
        is_large = np.bincount(found.labels_, minlength=N_ROWS) >= MIN_CLUSTER_ROWS
        centres[is_large] = found.cluster_centers_[is_large].round(6) + 1e-7 * centres[is_large]
    return centres.argsort(axis=0, kind="stable").argsort(axis=0, kind="stable")


def _unlike_real_rows(
    features: pd.DataFrame,
    taken: np.ndarray,
    columns: Sequence[Sequence[str]],
    real: pd.DataFrame,
    random: np.random.RandomState,
) -> pd.DataFrame:
    """A row that equals a real one trades a cell with another. A table can leave no way out, as one column does."""

    def assembled() -> pd.DataFrame:
        cells = {name: features[name].array.take(taken[:, at]) for at, names in enumerate(columns) for name in names}
        return pd.DataFrame(cells)

    found = assembled()
    hashes = pd.Index(row_hashes(real[found.columns])).unique()
    is_real = hashes.get_indexer(row_hashes(found)) >= 0
    for _ in range(min(MAX_SWAPS, 10_000 // found.shape[1])):
        if not is_real.any():
            break
        pair, column = [random.choice(np.flatnonzero(is_real)), random.randint(N_ROWS)], random.randint(len(columns))
        taken[pair, column] = taken[pair[::-1], column]
        if (now := hashes.get_indexer(row_hashes(trial := assembled())) >= 0).sum() < is_real.sum():
            found, is_real = trial, now
        else:
            taken[pair, column] = taken[pair[::-1], column]
    return found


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
