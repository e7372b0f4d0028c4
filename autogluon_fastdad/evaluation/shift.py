"""How far each column's values have moved from those that a student learnt."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from autogluon_fastdad.columns.kinds import Kind, kind_of
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.record import Record
from autogluon_fastdad.host.transform import UnreadableTransform

N_BINS = 10
MAX_ROWS = 20_000
MOVED_DISTANCE = 0.1
MOVED_P_VALUE = 0.001
Profile = dict[str, dict[str, Any]]
"""For each feature: its column, its bins and their counts. It is plain data, since students keep it."""


def profile_of(features: pd.DataFrame, columns: dict[str, str]) -> Profile:
    """``columns`` maps the features to watch to the raw columns that they come from."""
    features, profile = features[list(columns)].sample(min(len(features), MAX_ROWS), random_state=0), {}
    for name, column in columns.items():
        values = features[name]
        bins: dict[str, list[Any]]
        if kind_of(values) is Kind.LEVELS:
            bins = {"levels": values.value_counts().index[:N_BINS].tolist()}
        else:
            numbers = np.sort(values.dropna().to_numpy(dtype=np.float64))
            ranks = np.linspace(0, len(numbers) - 1, N_BINS + 1 if len(numbers) else 0).astype(int)
            # Values under the least and over the greatest get bins of their own.
            bins = {"edges": np.unique([*np.nextafter(numbers[:1], -np.inf), *numbers[ranks]]).tolist()}
        profile[name] = {"column": column, **bins, "counts": _counts(values, bins).tolist()}
    return profile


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
    """A row for each raw column, most moved first. ``distance`` is the share of rows that would have to change bin."""
    rows = []
    for name, bins in profile.items():
        counts = np.array([bins["counts"], _counts(features[name], bins)])
        before, now = counts / counts.sum(axis=1, keepdims=True)
        distance = float(np.abs(now - before).sum() / 2)
        has_moved = distance > MOVED_DISTANCE and chi2_contingency(counts[:, counts.any(axis=0)])[1] < MOVED_P_VALUE
        rows.append((bins["column"], distance, bool(has_moved), before[-1], now[-1]))
    frame = pd.DataFrame(rows, columns=["column", "distance", "has_moved", "missing_before", "missing_now"])
    return frame.sort_values("distance", ascending=False, kind="stable").drop_duplicates("column", ignore_index=True)


def _counts(values: pd.Series, bins: dict[str, Any]) -> np.ndarray:
    """The last bin is for missing values, which unseen levels have become."""
    if "levels" in bins:
        n_bins, codes = len(bins["levels"]) + 1, pd.Index(bins["levels"]).get_indexer(values) + 1
    else:
        n_bins = len(bins["edges"]) + 1
        codes = np.searchsorted(bins["edges"], values.to_numpy(dtype=np.float64, na_value=np.nan))
    return np.bincount(np.where(values.isna(), n_bins, codes), minlength=n_bins + 1)
