"""Rows with one number past its range, from which a student learns its teacher's trend."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.features import LARGEST_NUMBER
from autogluon_fastdad.columns.kinds import Kind, kind_of

TAIL_SHARE = 0.01
OUTLIER_DISTANCE = 3
"""An end that lies this many times the spread of the other values away from them is no edge of a trend."""


class Range(NamedTuple):
    least: float
    greatest: float
    rooms: tuple[float, float]
    """How far a number may be moved below the range, and above it."""


@dataclass(frozen=True)
class Ranges:
    """The range of each number that has more than two real values."""

    ranges: dict[str, Range]

    @classmethod
    def of(cls, features: pd.DataFrame, reach: float) -> Ranges:
        """A number may be moved by up to ``reach`` times its range."""
        ranges = {}
        for name, column in features.items():
            if kind_of(column) in (Kind.INTEGER, Kind.FLOAT):
                values = column.to_numpy()[(column.astype(np.float64).abs() < LARGEST_NUMBER).to_numpy()]
                if len(values) and ((values.min() < values) & (values < values.max())).any():
                    ranges[name] = Range(values.min().item(), values.max().item(), _rooms(values, reach))
        return cls(ranges)

    def movable(self, names: Collection[str]) -> Ranges:
        return Ranges({name: one for name, one in self.ranges.items() if name in names and any(one.rooms)})

    def is_beyond(self, features: pd.DataFrame) -> np.ndarray:
        found = np.zeros(len(features), bool)
        for name, (least, greatest, _) in self.ranges.items():
            values = features[name].to_numpy()
            found |= (values < least) | (values > greatest)
        return found

    def clipped(self, features: pd.DataFrame) -> pd.DataFrame:
        features = features.copy()
        for name, (least, greatest, _) in self.ranges.items():
            features[name] = features[name].to_numpy().clip(least, greatest).astype(features[name].dtype)
        return features

    def at_the_furthest(self, features: pd.DataFrame, name: str) -> pd.DataFrame:
        """Each row comes twice, with this number as far below its range as it may go, and as far above it."""
        least, greatest, (below, above) = self.ranges[name]
        values = np.repeat([least - below, greatest + above], len(features)).astype(features[name].dtype)
        return pd.concat([features, features], ignore_index=True).assign(**{name: values})

    def moved_beyond(self, features: pd.DataFrame, generator: np.random.Generator) -> pd.DataFrame:
        """In each row, one number lies past one end of its range."""
        features, chosen = features.copy(), generator.integers(len(self.ranges), size=len(features))
        for position, (name, (least, greatest, (below, above))) in enumerate(self.ranges.items()):
            values, rows = features[name].to_numpy(copy=True), np.flatnonzero(chosen == position)
            steps = generator.uniform(-below, above, len(rows))
            if values.dtype.kind != "f":
                steps = np.sign(steps) * np.ceil(np.abs(steps))
            values[rows] = np.where(steps > 0, greatest, least) + steps
            features[name] = values
        return features


def _rooms(values: np.ndarray, reach: float) -> tuple[float, float]:
    """A number stays within its type, and one that was never negative keeps its sign."""
    least, low, high, greatest = np.quantile(values.astype(np.float64), [0, TAIL_SHARE, 1 - TAIL_SHARE, 1])
    limits = np.finfo(values.dtype) if values.dtype.kind == "f" else np.iinfo(values.dtype)
    floor, ceiling = 0.0 if least >= 0 else float(limits.min), np.nextafter(float(limits.max) + 1, 0)
    if low - least > OUTLIER_DISTANCE * (high - low):
        least, floor = low, low
    if greatest - high > OUTLIER_DISTANCE * (high - low):
        greatest, ceiling = high, high
    rooms = np.minimum(reach * (greatest - least), [least - floor, ceiling - greatest]).clip(min=0)
    below, above = rooms if values.dtype.kind == "f" else np.floor(rooms)
    return float(below), float(above)
