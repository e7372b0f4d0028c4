"""What an export must know of the training rows: typical values, ranges, what it may show, and a background."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.background import Background, background_of
from autogluon_fastdad.columns.privacy import MIN_SHOWN_ROWS, common_ends, rounded_among
from autogluon_fastdad.columns.ranges import range_of
from autogluon_fastdad.columns.targets import LabelledRows

MAX_COPIED_CLASS_ROWS = 10
"""AutoGluon copies the rows of a rare class until it has at most this many."""


@dataclass(frozen=True)
class Summary:
    """A student's record holds these fields, as a dict."""

    typical: dict[str, float]
    """For each feature that was never missing, its median, or its commonest level's position."""
    common: dict[str, list[int]]
    """For a category, the positions of the levels that may be shown. For a binary column, which of 0 and 1. For a
    count of words, nothing, but it is here only if they may be shown."""
    background: Background = field(default_factory=dict)
    common_labels: list[float] | None = None
    """The codes of the classes that may be shown. For values, the least and the greatest, if they may be shown. It is
    ``None`` if the labels were not counted."""
    ranges: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each number and date, as ``range_of`` gives it."""

    @classmethod
    def of(
        cls, rows: LabelledRows, *, columns: list[list[str]], flags: list[str], words: list[str], classifies: bool
    ) -> Summary:
        """``columns`` lists the features of each raw column, without the counts of words."""
        rows, is_binary, is_word = without_copies(rows) if classifies else rows, set(flags), set(words)
        common_words = [word for word in words if (rows.features[word].to_numpy() > 0).sum() >= MIN_SHOWN_ROWS]
        background = background_of(rows, columns, common_words)
        typical: dict[str, float] = {}
        common: dict[str, list[int]] = {word: [] for word in common_words}
        for name, column in rows.features.items():
            is_category = isinstance(column.dtype, pd.CategoricalDtype)
            if is_category or name in is_binary:
                codes = column.cat.codes.to_numpy() if is_category else column.to_numpy(np.int64)
                n_missing, *counts = np.bincount(codes + 1, minlength=2)
                common[name] = np.flatnonzero(np.array(counts) >= MIN_SHOWN_ROWS).tolist()
                typical |= {} if n_missing else {name: float(np.argmax(counts))}
            elif name not in is_word and pd.api.types.is_numeric_dtype(column) and column.notna().all():
                median = _shown_median(column.to_numpy(np.float64), background.get(name, []))
                typical |= {name: median} if np.isfinite(median) else {}
        numbers = (
            name for name in rows.features.select_dtypes("number") if name not in is_binary and name not in is_word
        )
        ranges = {name: range_of(rows.features[name].to_numpy(np.float64, na_value=np.nan)) for name in numbers}
        common_labels = _common_classes(rows) if classifies else common_ends(rows.labels)
        return cls(typical, common, background, common_labels, {name: found for name, found in ranges.items() if found})


def without_copies(rows: LabelledRows) -> LabelledRows:
    """Leave out the copies that AutoGluon made of a rare class's rows, which would make their values look common."""
    few = np.flatnonzero(pd.Series(rows.labels).groupby(rows.labels).transform("size") <= MAX_COPIED_CLASS_ROWS)
    copies = few[rows.features.iloc[few].duplicated().to_numpy(bool)]
    return rows.take(np.delete(np.arange(len(rows)), copies)) if len(copies) else rows


def _shown_median(values: np.ndarray, quantiles: list[float]) -> float:
    median = float(np.quantile(values, 0.5, method="lower"))
    return median if (values == median).sum() >= MIN_SHOWN_ROWS else rounded_among(median, quantiles)


def _common_classes(rows: LabelledRows) -> list[float]:
    codes, counts = np.unique(rows.labels, return_counts=True)
    return codes[counts >= MIN_SHOWN_ROWS].tolist()
