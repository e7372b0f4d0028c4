"""How far each column's values have moved from those that a student learnt."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency, hypergeom

from autogluon_fastdad.columns.kinds import Kind, kind_of
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.record import Record
from autogluon_fastdad.host.transform import UnreadableTransform

N_BINS = 10
MAX_ROWS = 20_000
MOVED_DISTANCE = 0.1
MOVED_P_VALUE = 0.001
FALSE_ALARM_RATE = 0.01
"""The chance that any column of a wide table seems to have moved when none has."""
MOVED_RATIO, MOVED_SHARE = 3, 0.01
"""One bin has moved if it has grown or shrunk by this factor, and by this share of the rows."""
EDGE_QUANTILES = (0, 0.01, *np.arange(1, N_BINS) / N_BINS, 0.99, 1)
SPIKE_SHARE = 0.1
"""A value that this share of the rows have gets a bin of its own, so that it hides no change in the others."""
MAX_LEVELS = 1000
Profile = dict[str, dict[str, Any]]
"""For each feature: its column, its bins and their counts. It is plain data, since students keep it."""


def profile_of(features: pd.DataFrame, columns: dict[str, str]) -> Profile:
    """``columns`` maps the features to watch to the raw columns that they come from."""
    some, profile = features[list(columns)].sample(min(len(features), MAX_ROWS), random_state=0), {}
    for name, column in columns.items():
        bins: dict[str, list[Any]]
        if kind_of(some[name]) is Kind.LEVELS:
            bins, counts = _levels_and_counts(some[name], features[name].value_counts())
        else:
            bins = {"edges": _edges(some[name].dropna().to_numpy(dtype=np.float64))}
            counts = _counts(some[name], bins)
        profile[name] = {"column": column, **bins, "counts": counts.tolist()}
    return profile


def _levels_and_counts(values: pd.Series, sizes: pd.Series) -> tuple[dict[str, list[Any]], np.ndarray]:
    """Each row is counted as it would be if it were new, and so with one row fewer in its level."""
    least_size = sizes.iloc[MAX_LEVELS] + 1 if len(sizes) > MAX_LEVELS else 0
    # In order of size, merged levels would shrink or grow in new rows by chance alone.
    bins = {"levels": sizes.index[sizes >= least_size].sort_values().tolist()}
    seen = values.mask(values.isin(sizes.index[sizes == 2]))  # AutoGluon drops a level that one row has
    is_unlisted = seen.isin(sizes.index[sizes <= least_size])
    counts = _counts(seen[~is_unlisted], bins)
    counts[0] += is_unlisted.sum()
    return bins, counts


def _edges(numbers: np.ndarray) -> list[float]:
    """A bin ends at each. The ranges that training left empty, at both ends and beside a spike, are bins too."""
    if not len(numbers):
        return []
    values, counts = np.unique(numbers, return_counts=True)
    spikes = np.flatnonzero(counts >= SPIKE_SHARE * len(numbers))
    ends = [np.quantile(some, EDGE_QUANTILES, method="lower") for some in (numbers, values)]
    ends.append(values[np.append(spikes, spikes - 1).clip(min=0)])
    starts = values[np.concatenate([[0], spikes, spikes + 1]).clip(max=len(values) - 1)]
    return np.unique(np.concatenate([*ends, np.nextafter(starts, -np.inf)])).tolist()


def shift_since_training(host: Host, raw: pd.DataFrame, record: Record | None) -> pd.DataFrame:
    features, by_name = host.rows.unlabelled(raw, "data")[0], raw.rename(columns=str)
    profile = (record and record.profile) or profile_of(host.rows.stored("data")[0].features, host.watched_features())
    filled = set(host.whole_numbers())
    with suppress(UnreadableTransform):
        filled |= {column.name for column in host.raw_columns() if column.flag_values.get(0) is not None}
    for name in filled & profile.keys() & set(by_name):  # AutoGluon has put 0 in their gaps
        features[name] = features[name].mask(by_name[name].isna())
    return shift_of(features, profile)


def shift_of(features: pd.DataFrame, profile: Profile) -> pd.DataFrame:
    """A row for each raw column, the moved ones first. ``distance`` is the share of rows in another bin."""
    rows, p_value = [], min(MOVED_P_VALUE, FALSE_ALARM_RATE / max(len(profile), 1))
    for name, bins in profile.items():
        counts = np.array([bins["counts"], _counts(features[name], bins)])
        merged = _in_few_bins(counts)
        distance = float(np.abs(np.diff(merged / merged.sum(axis=1, keepdims=True), axis=0)).sum() / 2)
        has_moved = distance > MOVED_DISTANCE and chi2_contingency(merged[:, merged.any(axis=0)])[1] < p_value
        missing = counts[:, -1] / counts.sum(axis=1)
        rows.append((bins["column"], distance, bool(has_moved or _has_a_moved_bin(counts, p_value)), *missing))
    frame = pd.DataFrame(rows, columns=["column", "distance", "has_moved", "missing_before", "missing_now"])
    frame = frame.sort_values(["has_moved", "distance"], ascending=False, kind="stable")
    return frame.drop_duplicates("column", ignore_index=True)


def _in_few_bins(counts: np.ndarray) -> np.ndarray:
    """Many small bins would all differ by chance. Neighbours are merged, but for the first bin and the last two."""
    inner = counts[:, 1:-2]
    groups = N_BINS * (inner[0].cumsum() - inner[0] / 2) // max(inner[0].sum(), 1)
    merged = [inner[:, groups == group].sum(axis=1) for group in np.unique(groups)]
    return np.column_stack([counts[:, 0], *merged, counts[:, max(counts.shape[1] - 2, 1) :]])


def _has_a_moved_bin(counts: np.ndarray, p_value: float) -> bool:
    """By Fisher's exact test, with Bonferroni's correction. It sees a change in a tail or in a rare value."""
    totals, shares = counts.sum(axis=1), counts / counts.sum(axis=1, keepdims=True)
    smaller, larger = np.sort(shares, axis=0)
    changed = counts[:, (larger > MOVED_RATIO * smaller) & (larger - smaller > MOVED_SHARE)]
    by_chance = (totals.sum(), totals[1], changed.sum(axis=0))
    tails = np.minimum(hypergeom.cdf(changed[1], *by_chance), hypergeom.sf(changed[1] - 1, *by_chance))
    return bool((tails < p_value / counts.shape[1]).any())


def _counts(values: pd.Series, bins: dict[str, Any]) -> np.ndarray:
    """The last bin is for missing values, which unseen levels have become."""
    if "levels" in bins:
        n_bins, codes = len(bins["levels"]) + 1, pd.Index(bins["levels"]).get_indexer(values) + 1
    else:
        n_bins = len(bins["edges"]) + 1
        codes = np.searchsorted(bins["edges"], values.to_numpy(dtype=np.float64, na_value=np.nan))
    return np.bincount(np.where(values.isna(), n_bins, codes), minlength=n_bins + 1)
