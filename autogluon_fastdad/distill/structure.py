"""Finding the groups or the order in time that a teacher's own splits respect.

AutoGluon keeps the splits that ``validation_structure`` gave, but not the column that it named.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

MIN_EXPECTED_CROSSINGS = 20
"""Random splits that should part this many values, and part none, are no accident."""
MIN_ROWS_IN_ORDER = 40


@dataclass(frozen=True)
class Structure:
    column: Any
    is_time: bool

    def groups(self, features: pd.DataFrame) -> np.ndarray:
        """A code for each row. Codes of time rise with it."""
        codes = pd.factorize(features[self.column], sort=self.is_time)[0]
        return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)  # a missing value joins no rows


def find_structure(features: pd.DataFrame, parts: list[np.ndarray]) -> Structure | None:
    """``parts`` are the positions of rows that the teacher kept apart, such as each fold's held-out rows."""
    rows = features.iloc[np.concatenate(parts)]
    part_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    shares, found = np.bincount(part_of) / len(part_of), []
    for name, column in rows.items():
        if pd.api.types.is_numeric_dtype(column) and len(rows) >= MIN_ROWS_IN_ORDER:
            ranges = column.groupby(part_of).agg(["min", "max"]).sort_values("min")
            if (ranges["max"].to_numpy()[:-1] < ranges["min"].to_numpy()[1:]).all():
                return Structure(name, is_time=True)
        codes = pd.factorize(column)[0]
        is_known = codes >= 0
        sizes = np.bincount(codes[is_known])
        n_crossings = len(pd.unique(codes[is_known] * len(parts) + part_of[is_known])) - len(sizes)
        if n_crossings == 0:
            by_chance = sum(1 - (1 - share) ** sizes for share in shares) - 1
            if np.sum(by_chance) >= MIN_EXPECTED_CROSSINGS:
                found.append((len(sizes), name))
    # The coarsest column holds the others' groups whole.
    return Structure(min(found, key=lambda pair: pair[0])[1], is_time=False) if found else None
