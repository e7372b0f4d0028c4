"""Features that are not sampled, because they follow from others."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

UNITS = ("ns", "us", "ms", "s")


@dataclass(frozen=True)
class DatePart:
    timestamp: str
    part: str
    """Such as ``"month"``."""
    unit: str

    def of(self, frame: pd.DataFrame) -> pd.Series:
        times = frame[self.timestamp].to_numpy().astype(f"datetime64[{self.unit}]")
        return getattr(pd.Series(times, index=frame.index).dt, self.part)


@dataclass(frozen=True)
class DependentFeatures:
    """Text features, which a synthetic row copies from its seed row, and parts of a sampled timestamp."""

    real: pd.DataFrame
    copied: list[str]
    date_parts: dict[str, DatePart]

    @classmethod
    def find(cls, real: pd.DataFrame, *, text: Collection[str], dates: Collection[str]) -> DependentFeatures:
        date_parts: dict[str, DatePart] = {}
        for timestamp in dates:
            parts = {name: name.rpartition(".")[2] for name in dates if name.rpartition(".")[0] == timestamp}
            # A timestamp counts in its raw column's unit. A custom generator could use such names for something else.
            matches = max((_matching(real, timestamp, parts, unit) for unit in UNITS), key=len)
            date_parts.update(matches)
        return cls(real, [name for name in real.columns if name in text], date_parts)

    @property
    def sampled(self) -> pd.DataFrame:
        """The real rows, with only the features that are to be sampled."""
        return self.real.drop(columns=[*self.copied, *self.date_parts])

    def complete(self, sampled: pd.DataFrame, seeds: np.ndarray) -> pd.DataFrame:
        """Give sampled rows all the real rows' features."""
        if not self.copied and not self.date_parts:
            return sampled
        copied = self.real.iloc[seeds][self.copied].set_axis(sampled.index)
        return self.with_date_parts(pd.concat([sampled, copied], axis=1))

    def with_date_parts(self, rows: pd.DataFrame) -> pd.DataFrame:
        parts = {name: source.of(rows).astype(self.real[name].dtype) for name, source in self.date_parts.items()}
        return rows.assign(**parts)[self.real.columns]


def _matching(real: pd.DataFrame, timestamp: str, parts: dict[str, str], unit: str) -> dict[str, DatePart]:
    """The features that are these parts of the timestamp, if it counts in this unit."""
    sources = {name: DatePart(timestamp, part, unit) for name, part in parts.items() if hasattr(pd.DatetimeIndex, part)}
    return {name: source for name, source in sources.items() if (source.of(real) == real[name]).all()}
