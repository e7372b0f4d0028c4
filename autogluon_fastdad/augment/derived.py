"""Features that are not sampled, because they follow from others."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class DerivedFeatures:
    """Text features, which a synthetic row copies from its seed row, and parts of a sampled timestamp."""

    real: pd.DataFrame
    copied: list[str]
    date_parts: dict[str, tuple[str, str]]
    """From a feature to its timestamp feature and the part that it is, such as ``"month"``."""

    @classmethod
    def find(cls, real: pd.DataFrame, *, text: Collection[str], dates: Collection[str]) -> DerivedFeatures:
        date_parts = {}
        for name in dates:
            timestamp, _, part = name.rpartition(".")
            if timestamp in dates and hasattr(pd.DatetimeIndex, part):
                date_parts[name] = (timestamp, part)
        # A custom feature generator could use such names for something else.
        date_parts = {name: source for name, source in date_parts.items() if (_part(real, *source) == real[name]).all()}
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
        parts = {
            name: _part(sampled, *source).astype(self.real[name].dtype) for name, source in self.date_parts.items()
        }
        return pd.concat([sampled, copied, pd.DataFrame(parts, index=sampled.index)], axis=1)[self.real.columns]


def _part(frame: pd.DataFrame, timestamp: str, part: str) -> pd.Series:
    return getattr(pd.to_datetime(frame[timestamp], utc=True).dt, part)
