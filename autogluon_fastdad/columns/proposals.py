"""The derived columns that explain more of a model's residuals than chance would."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.derived import OPERATIONS, Arithmetic, Cross, DerivedColumn, Operation, combined
from autogluon_fastdad.columns.features import FeatureLayout
from autogluon_fastdad.columns.privacy import MIN_SHOWN_ROWS
from autogluon_fastdad.columns.residuals import Residuals, quantile_bins
from autogluon_fastdad.runtime.deadline import Deadline

TRIED_CELLS = 40_000_000
"""The rows times the candidates of one kind, which take about a second to score."""
MOST_CANDIDATES = 6000
WORK_OF_A_CROSS = 2
CHANCES_OF_BINS, CHANCES_OF_GROUPS = 300, 20
"""A gain is like the best of so many independent draws, with room for one false find in over ten searches."""
LEAST_GAIN_OF_A_COLUMN = 12.0
"""What one column explains is taken out first, if it is this much. Any function of it would seem to explain that."""
USUAL_BINS = 255
MOST_RESCORED = 60
MOST_CROSSED_COLUMNS = 3


@dataclass(frozen=True, eq=False)
class _Pair:
    features: tuple[str, str]
    operation: Operation
    left: np.ndarray
    right: np.ndarray

    @property
    def name(self) -> str:
        return f" {self.operation} ".join(self.features)

    def evidence(self, residuals: Residuals) -> float:
        return residuals.gain_of_bins(self._bins()) - 2 * math.log(CHANCES_OF_BINS)

    def taken_from(self, residuals: Residuals) -> Residuals:
        return residuals.without_bins(self._bins())

    def built(self, name: str, frame: pd.DataFrame) -> DerivedColumn:
        return Arithmetic(name, self.features, self.operation)

    def _bins(self) -> np.ndarray:
        return quantile_bins(combined(self.left, self.operation, self.right))


@dataclass(frozen=True, eq=False)
class _Crossing:
    """It may explain by each combination's own effect, or by how common the combination is."""

    codes: dict[str, np.ndarray]

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.codes)

    @property
    def name(self) -> str:
        return " & ".join(self.features)

    def evidence(self, residuals: Residuals) -> float:
        groups, by_size = self._groups()
        return max(
            residuals.gain_of_groups(groups) - 2 * math.log(CHANCES_OF_GROUPS),
            residuals.gain_of_bins(by_size) - 2 * math.log(CHANCES_OF_BINS),
        )

    def taken_from(self, residuals: Residuals) -> Residuals:
        groups, by_size = self._groups()
        return residuals.without_bins(by_size).without_groups(groups)

    def built(self, name: str, frame: pd.DataFrame) -> DerivedColumn:
        return Cross.fit(name, frame[list(self.codes)])

    def _groups(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's combination, and the bin of that combination's size."""
        codes = tuple(self.codes.values())
        groups = pd.factorize(np.ravel_multi_index(codes, [own.max() + 1 for own in codes]))[0]
        sizes = np.bincount(groups)
        return groups, quantile_bins(np.where(sizes >= MIN_SHOWN_ROWS, sizes, 0)[groups])


def propose(
    features: pd.DataFrame,
    residuals: Residuals,
    importances: pd.Series,
    *,
    known: Sequence[DerivedColumn],
    taken_names: Collection[str],
    at_most: int,
    deadline: Deadline,
) -> list[DerivedColumn]:
    """The best comes first. Each must still explain something once those before it have had their effect.

    The rows must be in random order. ``importances`` has the model's gain from each feature.
    """
    features = features[importances.reindex(features.columns, fill_value=0).sort_values(ascending=False).index]
    layout = FeatureLayout.fit(features)
    numbers, codes = np.ascontiguousarray(layout.numbers(features).T), layout.codes(features).T.astype(np.int64)
    for bins in map(quantile_bins, numbers):
        if residuals.gain_of_bins(bins) > LEAST_GAIN_OF_A_COLUMN:
            residuals = residuals.without_bins(bins)
    for groups in codes:
        residuals = residuals.without_groups(groups)

    n_tried = min(TRIED_CELLS // residuals.values.size, MOST_CANDIDATES)
    candidates: list[_Pair | _Crossing] = [
        *_pairs(layout.number_columns, numbers, residuals, n_tried // len(OPERATIONS)),
        *islice(_crossings(dict(zip(layout.levels, codes, strict=True))), n_tried // WORK_OF_A_CROSS),
    ]
    by_chance = 2 * math.log(max(len(candidates), 1) * len(residuals.values))
    meanings = set(map(_meaning, known))
    candidates, found = [one for one in candidates if _meaning(one) not in meanings], list[DerivedColumn]()
    while len(found) < at_most:
        evidence = {one: one.evidence(residuals) for one in candidates if not deadline.passed}
        if not (clear := sorted((one for one in evidence if evidence[one] > by_chance), key=lambda c: -evidence[c])):
            break
        best, *candidates = clear[:MOST_RESCORED]
        taken = {*taken_names, *(column.name for column in (*known, *found))}
        found.append(best.built(_unused(best.name, taken), features))
        residuals = best.taken_from(residuals)
    return found


def has_fine_structure(features: pd.DataFrame, residuals: Residuals, n_bins: int) -> bool:
    """Whether rows in one of ``n_bins`` bins of some number share an error, as those of one day may."""
    ranks = features.select_dtypes("number").rank(method="min", pct=True).fillna(0)
    bins = [(own * n_bins).to_numpy(np.int64) for _, own in ranks.items() if own.nunique() > USUAL_BINS]
    by_chance = 2 * math.log(max(len(bins), 1) * len(residuals.values) * CHANCES_OF_BINS)
    return n_bins > USUAL_BINS and any(residuals.gain_of_groups(own) > by_chance for own in bins)


def _meaning(column: DerivedColumn | _Pair | _Crossing) -> tuple[frozenset[str], Operation | None]:
    """The order of the features makes no difference to a model."""
    return frozenset(column.features), column.operation if isinstance(column, (Arithmetic, _Pair)) else None


def _unused(name: str, taken: Collection[str]) -> str:
    return _unused(f"{name}'", taken) if name in taken else name


def _pairs(names: list[str], numbers: np.ndarray, residuals: Residuals, n_pairs: int) -> Iterator[_Pair]:
    n_zeros = (numbers == 0).sum(axis=1)
    for pair in _promising_pairs(numbers, residuals, n_pairs):
        left, right = sorted(pair, key=lambda column: -n_zeros[column])  # the divisor has the fewer zeros
        for operation in OPERATIONS:
            yield _Pair((names[left], names[right]), operation, numbers[left], numbers[right])


def _promising_pairs(numbers: np.ndarray, residuals: Residuals, n_pairs: int) -> list[tuple[int, int]]:
    """All pairs, if they are few. Otherwise three screens take turns, and each costs one product of matrices at most.

    They look for two important columns, for two whose product matters, and for two alike whose difference matters.
    """
    left, right = np.triu_indices(len(numbers), 1)
    if len(left) > n_pairs:
        ranks = pd.DataFrame(numbers.T).rank(pct=True).fillna(0.5).to_numpy(np.float32)
        ranks = (ranks - ranks.mean(axis=0)) / ranks.std(axis=0).clip(min=1e-6)
        values = residuals.values.astype(np.float32)
        products = sum(np.square((ranks.T * of_an_output) @ ranks) for of_an_output in values)
        slopes, distances = values @ ranks, (1 - ranks.T @ ranks / len(ranks)).clip(min=1e-4)
        differences = np.square(slopes[:, left] - slopes[:, right]).sum(axis=0) / distances[left, right]
        screens = (right, -np.asarray(products)[left, right], -differences)  # the columns are in order of importance
        best = np.column_stack([np.argsort(screen, kind="stable")[:n_pairs] for screen in screens])
        kept = pd.unique(best.ravel())[:n_pairs]
        left, right = left[kept], right[kept]
    return list(zip(left.tolist(), right.tolist(), strict=True))


def _crossings(codes: dict[str, np.ndarray]) -> Iterator[_Crossing]:
    """Those of the most important columns come first."""
    names = list(codes)
    for position, last in enumerate(names):
        for n_others in range(1, MOST_CROSSED_COLUMNS):
            for others in combinations(names[:position], n_others):
                yield _Crossing({name: codes[name] for name in (*others, last)})
