"""Finding rows that copy other rows."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.targets import LabelledRows

ROUNDINGS = (None, 6, 5, 4, 3, 2, 1, 0)
"""The numbers of decimals to which a row may have been rounded on its way through a file."""
CHANCE_DEVIATIONS = 3
MOST_CHANCE_OF_ROUNDED_ROWS = 0.5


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
    """Which rows are among the known ones, as they were or rounded. None counts if chance would repeat as many."""
    known_cells, cells = with_labels(known), with_labels(rows)
    floats = [name for name in known_cells.select_dtypes("floating") if cells[name].dtype.kind == "f"]
    is_learnt, last_hashes = np.zeros(len(rows), bool), np.zeros(0, np.uint64)
    for decimals in ROUNDINGS:
        coarse_known, coarse = (_rounded(frame, floats, decimals) for frame in (known_cells, cells[~is_learnt]))
        hashes = row_hashes(coarse_known)
        if coarse.empty or np.array_equal(hashes, last_hashes):
            continue
        is_match, by_chance, last_hashes = positions_among(coarse_known, coarse) >= 0, repeat_share(hashes), hashes
        # Both shares are estimates, and the known rows repeat in pairs.
        noise = math.sqrt(by_chance * (1 - by_chance) * (1 / len(coarse) + 2 / len(known)))
        if decimals is not None:  # rounding also brings unrelated rows together
            if by_chance > MOST_CHANCE_OF_ROUNDED_ROWS:
                break
            is_match &= _look_rounded(cells[~is_learnt], known_cells, floats, decimals)
            noise = max(noise, 1 / len(coarse))
        if is_match.mean() > by_chance + CHANCE_DEVIATIONS * noise:
            is_learnt[np.flatnonzero(~is_learnt)[is_match]] = True
    return is_learnt


def _look_rounded(cells: pd.DataFrame, known: pd.DataFrame, floats: list[str], decimals: int) -> np.ndarray:
    """Which rows have no further digits in some column where most known rows have."""

    def is_round(frame: pd.DataFrame) -> np.ndarray:
        values = frame[floats].to_numpy(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.isclose(values, values.round(decimals), rtol=1e-7, atol=0)

    return np.any(is_round(cells)[:, is_round(known).mean(axis=0) < 0.5], axis=1)


def _rounded(frame: pd.DataFrame, floats: list[str], decimals: int | None) -> pd.DataFrame:
    if decimals is None:
        return frame
    frame = frame.copy()
    with np.errstate(over="ignore", invalid="ignore"):
        frame[floats] = frame[floats].astype(np.float64).round(decimals) + 0.0  # -0.0 would hash as another value
    return frame


def positions_among(known: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    """Where each row stands in ``known``, or -1. A known row matches at most once."""

    def keys(frame: pd.DataFrame) -> pd.MultiIndex:
        # In float32, since a trip through a CSV file can change a float's last digit.
        with np.errstate(over="ignore"):
            hashes = pd.Series(row_hashes(frame.astype(dict.fromkeys(frame.select_dtypes("floating"), np.float32))))
        return pd.MultiIndex.from_arrays([hashes, hashes.groupby(hashes).cumcount()])

    return keys(known).get_indexer(keys(rows[known.columns].astype(known.dtypes, errors="ignore")))
