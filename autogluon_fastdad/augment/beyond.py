"""Rows with one number past its range, from which a student learns its teacher's trend."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.features import LARGEST_NUMBER
from autogluon_fastdad.columns.kinds import Kind, kind_of


@dataclass(frozen=True)
class Ranges:
    """The least and the greatest real value of each number that has more than two values."""

    ends: dict[str, tuple[float, float]]

    @classmethod
    def of(cls, features: pd.DataFrame) -> Ranges:
        ends = {}
        for name, column in features.items():
            if kind_of(column) in (Kind.INTEGER, Kind.FLOAT):
                values = column[column.abs() < LARGEST_NUMBER]
                if values.between(values.min(), values.max(), inclusive="neither").any():
                    ends[name] = (values.min().item(), values.max().item())
        return cls(ends)

    def among(self, names: Collection[str]) -> Ranges:
        return Ranges({name: ends for name, ends in self.ends.items() if name in names})

    def is_beyond(self, features: pd.DataFrame) -> np.ndarray:
        found = np.zeros(len(features), bool)
        for name, (least, greatest) in self.ends.items():
            values = features[name].to_numpy()
            found |= (values < least) | (values > greatest)
        return found

    def clipped(self, features: pd.DataFrame) -> pd.DataFrame:
        features = features.copy()
        for name, ends in self.ends.items():
            features[name] = features[name].to_numpy().clip(*ends).astype(features[name].dtype)
        return features

    def moved_beyond(self, features: pd.DataFrame, reach: float, generator: np.random.Generator) -> pd.DataFrame:
        """In each row, one number lies past one end of its range, by up to ``reach`` times that range."""
        features, chosen = features.copy(), generator.integers(len(self.ends), size=len(features))
        for position, (name, (least, greatest)) in enumerate(self.ends.items()):
            values, rows = features[name].to_numpy(copy=True), np.flatnonzero(chosen == position)
            steps = generator.uniform(-1, 1, len(rows)) * reach * (greatest - least)
            if values.dtype.kind == "f":
                limits = np.finfo(values.dtype).min, np.finfo(values.dtype).max
            else:
                steps = np.sign(steps) * np.ceil(np.abs(steps))
                limits = np.iinfo(values.dtype).min, np.nextafter(float(np.iinfo(values.dtype).max) + 1, 0)
            values[rows] = (np.where(steps > 0, greatest, least) + steps).clip(*limits)
            features[name] = values
        return features
