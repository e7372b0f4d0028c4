"""What an export must know of the training rows: typical values, the common levels, and a background."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.background import background_of
from autogluon_fastdad.columns.targets import LabelledRows

MIN_SHOWN_ROWS = 5
"""No export shows a text that fewer training rows have."""
MAX_COPIED_CLASS_ROWS = 10
"""AutoGluon copies the rows of a rare class until it has at most this many."""


@dataclass(frozen=True)
class Summary:
    typical: dict[str, float]
    """For each feature that was never missing, its median, or its commonest level's position."""
    common: dict[str, list[int]]
    """For a category, the positions of the levels that may be shown. For a flag, which of 0 and 1. For a count of
    words, nothing, but it is here only if they may be shown."""
    background: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, rows: LabelledRows, *, columns: list[list[str]], flags: list[str], words: list[str], classifies: bool
    ) -> Summary:
        """``columns`` lists the features of each raw column, without the counts of words."""
        features, is_flag, is_word = rows.features, set(flags), set(words)
        typical: dict[str, float] = {}
        common: dict[str, list[int]] = {}
        is_copy = np.zeros(len(rows), bool)
        if classifies:
            few = np.flatnonzero(pd.Series(rows.labels).groupby(rows.labels).transform("size") <= MAX_COPIED_CLASS_ROWS)
            is_copy[few] = features.iloc[few].duplicated()
        for name, column in features.items():
            is_category = isinstance(column.dtype, pd.CategoricalDtype)
            if name in is_word:
                common |= {name: []} if (column.to_numpy()[~is_copy] > 0).sum() >= MIN_SHOWN_ROWS else {}
            elif is_category or name in is_flag:
                codes = column.cat.codes.to_numpy() if is_category else column.to_numpy(np.int64)
                counts = np.bincount(codes[~is_copy] + 1, minlength=2)
                common[name] = np.flatnonzero(counts[1:] >= MIN_SHOWN_ROWS).tolist()
                typical |= {} if counts[0] else {name: float(counts[1:].argmax())}
            elif pd.api.types.is_numeric_dtype(column) and column.notna().all():
                median = float(np.quantile(column.to_numpy(np.float64), 0.5, method="lower"))
                typical |= {name: median} if np.isfinite(median) else {}
        return cls(typical, common, background_of(rows, columns, [word for word in words if word in common]))
