"""Finding rows that copy other rows."""

from __future__ import annotations

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.targets import LabelledRows


def row_hashes(features: pd.DataFrame) -> np.ndarray:
    return pd.util.hash_pandas_object(features, index=False).to_numpy()


def distinct_rows(features: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The rising positions of the distinct rows, and for each row which of those it equals."""
    codes, _ = pd.factorize(row_hashes(features))
    return np.unique(codes, return_index=True)[1], codes


def repeat_share(hashes: np.ndarray) -> float:
    """The share of rows that have a copy, which estimates how often a new row will be one."""
    return float(pd.Index(hashes).duplicated(keep=False).mean())


def with_labels(rows: LabelledRows) -> pd.DataFrame:
    return rows.features.assign(**{"\0label": rows.labels.astype(np.float64)})


def learnt_rows(known: LabelledRows, rows: LabelledRows) -> np.ndarray:
    """Which rows are among the known ones. None counts if chance would repeat as many."""
    is_known = positions_among(with_labels(known), with_labels(rows)) >= 0
    by_chance = repeat_share(row_hashes(with_labels(known)))
    return is_known & (is_known.mean() > by_chance + 0.1 * (1 - by_chance))


def positions_among(known: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    """Where each row stands in ``known``, or -1. A known row matches at most once."""

    def keys(frame: pd.DataFrame) -> pd.MultiIndex:
        # In float32, since a trip through a CSV file can change a float's last digit.
        with np.errstate(over="ignore"):
            hashes = pd.Series(row_hashes(frame.astype(dict.fromkeys(frame.select_dtypes("floating"), np.float32))))
        return pd.MultiIndex.from_arrays([hashes, hashes.groupby(hashes).cumcount()])

    return keys(known).get_indexer(keys(rows[known.columns].astype(known.dtypes, errors="ignore")))
