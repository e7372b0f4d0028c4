"""The rows that an explanation compares a row with. Each column has its quantiles, in an order of its own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.targets import LabelledRows

N_ROWS = 16
MAX_SORTED_ROWS = 20_000


def background_of(rows: LabelledRows, columns: Sequence[Sequence[str]], words: Sequence[str]) -> dict[str, list[float]]:
    """Each feature's values, or its levels' positions. A word that none of these rows has is left out.

    ``columns`` lists the features of each raw column, which stay together, and are sorted by the first.
    """
    # Unlike a Generator's, this stream is the same in every NumPy.
    random = np.random.RandomState(0)
    kept = np.arange(len(rows)) if rows.weights is None else np.flatnonzero(rows.weights > 0)
    rows = rows.take(kept[:: -(-len(kept) // MAX_SORTED_ROWS)])
    background: dict[str, list[float]] = {}
    for names in columns:
        order = np.argsort(_sort_key(rows.features[names[0]], rows.labels), kind="stable")
        taken = _spread(order, offset=0.5)[random.permutation(N_ROWS)]
        background |= {name: _as_numbers(rows.features[name])[taken].tolist() for name in names}
    for word in words:  # most are too rare to reach a fixed quantile
        counts = _spread(np.sort(_as_numbers(rows.features[word])), offset=random.random_sample())
        background |= {word: random.permutation(counts).tolist()} if counts.any() else {}
    return background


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
