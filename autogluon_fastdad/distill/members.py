"""A member of the labeller is anything that labels rows: the teacher, or a bag of models of our own."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd

from autogluon_fastdad.host.folds import Predict


@dataclass(frozen=True)
class Cost:
    """What it takes to ask a member."""

    call_seconds: float
    row_seconds: float
    steady_row_seconds: float
    """A figure that is the same in every run, so that one seed gives one result. It is 0 if none is needed."""
    has_costly_calls: bool = False
    """TabPFN and TabICL have, since they read their training rows again at every call."""


class Member(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def out_of_fold(self) -> np.ndarray:
        """Its predictions for the reference rows that choose the blend. They are NaN where it has learnt a row."""

    @property
    def cost(self) -> Cost: ...

    def __call__(self, features: pd.DataFrame) -> np.ndarray:
        """Its probabilities, values or quantiles."""

    def part(self, index: int) -> Member:
        """A cheaper and noisier stand-in. Over the indices, the parts average to the whole."""

    def one_fold(self) -> Member:
        """The member as its out-of-fold predictions show it. It may be the member itself."""


@dataclass(frozen=True, eq=False)
class Bag:
    """The mean of models that were fitted to different folds."""

    name: str
    models: tuple[Predict, ...]
    out_of_fold: np.ndarray
    cost: Cost
    is_asked_whole: bool
    """Networks are quick to ask, and differ most from each other, so a part still has all of them."""

    def __call__(self, features: pd.DataFrame) -> np.ndarray:
        return np.mean([predict(features) for predict in self.models], axis=0)

    def part(self, index: int) -> Bag:
        if self.is_asked_whole:
            return self
        cost = Cost(0.0, self.cost.row_seconds / len(self.models), self.cost.steady_row_seconds / len(self.models))
        return replace(self, models=(self.models[index % len(self.models)],), cost=cost)

    def one_fold(self) -> Bag:
        return replace(self, models=self.models[:1])
