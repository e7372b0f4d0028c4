"""The teacher and the plain models, weighed on rows that none of them saw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.host.folds import Predict
from autogluon_fastdad.host.scoring import Metric
from autogluon_fastdad.runtime.deadline import Deadline

MAX_WEIGHED_CELLS = 100_000
PROBABILITY_FLOOR = 1e-4
"""A ratio of smaller probabilities is noise."""


@dataclass(frozen=True)
class Bag:
    """A plain model's part of a blend."""

    name: str
    weight: float
    members: tuple[Predict, ...]
    has_trees: bool


@dataclass(frozen=True)
class Blend:
    """By default, the teacher alone."""

    teacher_weight: float = 1.0
    bags: tuple[Bag, ...] = ()

    def __call__(self, features: pd.DataFrame, teachers: np.ndarray) -> np.ndarray:
        blended = self.teacher_weight * teachers if self.bags else teachers
        for bag in self.bags:
            blended = blended + bag.weight * np.mean([predict(features) for predict in bag.members], axis=0)
        return blended.astype(teachers.dtype)

    def with_one_fold(self) -> Blend:
        return replace(self, bags=tuple(replace(bag, members=bag.members[:1]) for bag in self.bags))

    def in_turn(self, turn: int) -> Blend:
        """Networks are quick, and differ most from each other, so all of them answer."""
        own = [
            replace(bag, members=(bag.members[turn % len(bag.members)],)) if bag.has_trees else bag for bag in self.bags
        ]
        return replace(self, bags=tuple(own))


def with_trend(blended: np.ndarray, at_the_edge: np.ndarray, beyond: np.ndarray, classifies: bool) -> np.ndarray:
    """The blend's answers, changed as the teacher's change from the edge of the range to the rows beyond it."""
    if not classifies:
        moved = blended + (beyond - at_the_edge)
        return np.where((blended > 0) & (beyond > 0), np.maximum(moved, np.minimum(blended, beyond) / 2), moved)
    own, before, after = (
        (np.column_stack([1 - found, found]) if found.ndim == 1 else found).astype(np.float64) + PROBABILITY_FLOOR
        for found in (blended, at_the_edge, beyond)
    )
    moved = own * after / before
    moved /= moved.sum(axis=1, keepdims=True)
    return moved[:, 1] if blended.ndim == 1 else moved


def weights_of(loss: Metric, rows: LabelledRows, predictions: Sequence[np.ndarray], deadline: Deadline) -> np.ndarray:
    some = np.random.default_rng(0).permutation(len(rows))[: max(MAX_WEIGHED_CELLS // predictions[0][0].size, 1000)]
    return loss.blend_weights(
        rows.without_features().take(some), [found[some] for found in predictions], deadline.share(0.1).time_limit
    )


def blended(weights: np.ndarray, predictions: Sequence[np.ndarray]) -> np.ndarray:
    return np.tensordot(weights, np.stack(predictions), axes=1).astype(predictions[0].dtype)


def cross_fitted(
    loss: Metric, rows: LabelledRows, predictions: Sequence[np.ndarray], groups: np.ndarray | None, deadline: Deadline
) -> np.ndarray:
    """Each half of the rows is blended by the weights that the other half chooses, so no row favours itself."""
    units = np.arange(len(rows)) if groups is None else np.unique(groups, return_inverse=True)[1]
    units = units if units.any() else np.arange(len(rows))
    is_first = np.random.default_rng(0).permutation(units.max() + 1)[units] % 2 == 0
    found = predictions[0].copy()
    for chooses in (is_first, ~is_first) if len(rows) > 1 else ():
        weights = weights_of(
            loss, rows.without_features().take(np.flatnonzero(chooses)), [p[chooses] for p in predictions], deadline
        )
        found[~chooses] = blended(weights, [p[~chooses] for p in predictions])
    return found
