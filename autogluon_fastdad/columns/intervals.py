"""Prediction intervals, from the errors of predictions for rows that were not learnt.

    bound(p) = p + middle(p) + z * spread(p)

The middle and the spread of each side follow the prediction p. Each coverage has its own two z, which all rows share.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from autogluon_fastdad.columns.privacy import MIN_SHOWN_ROWS, rounded

COVERAGES = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.97, 0.98, 0.99)
USUAL_COVERAGE = 0.9
FEWEST_ROWS = 30
ROWS_OF_A_KNOT = 100
MOST_KNOTS = 14
TAILS = np.geomspace(0.5, 0.0005, 240)
"""These shares of the rows are tried on each side, until enough of them lie between."""
SPREAD_LEVELS = (0.05, 0.5, 0.95)
MEANS_OF_A_SPREAD = 2.5
"""Where fewer rows than a spread's level have any error on a side, their mean error gives the spread."""
SHARE_AT_A_LIMIT = 0.005
"""So many labels at the least or the greatest value show that none can lie beyond it."""
ROUNDED_SHARE = 0.02
"""Every number is rounded to within a small part of the least spread, so none is a label."""


@dataclass(frozen=True)
class Intervals:
    knots: np.ndarray
    """Rising predictions."""
    bounds: np.ndarray
    """(knots, coverages, 2). Between these, a bound is linear in the prediction and in the coverage."""
    limits: tuple[float, float]
    """What the labels allow."""
    n_rows: int

    def around(self, predictions: np.ndarray, coverage: float) -> np.ndarray:
        """(rows, 2)."""
        at_knots = np.apply_along_axis(lambda own: np.interp(coverage, COVERAGES, own), 1, self.bounds)
        return _between(self.knots, at_knots, predictions).clip(*self.limits)

    def saved(self) -> dict[str, Any]:
        return {**vars(self), "knots": self.knots.tolist(), "bounds": self.bounds.tolist()}

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> Intervals:
        return cls(np.array(saved["knots"]), np.array(saved["bounds"]), saved["limits"], saved["n_rows"])

    @classmethod
    def largest(cls) -> Intervals:
        """No real ones take more room in an export, so these stand in while a student's size is measured."""
        generator, n_knots = np.random.default_rng(0), MOST_KNOTS + 2
        bounds = generator.random((n_knots, len(COVERAGES), 2))
        return cls(np.sort(generator.random(n_knots)), bounds, (-math.inf, math.inf), 10**6)

    @classmethod
    def fit(
        cls,
        predictions: np.ndarray,
        labels: np.ndarray,
        groups: np.ndarray | None,
        answer_range: tuple[float, float],
        limits: tuple[float, float],
    ) -> Intervals:
        """The model answers nothing outside ``answer_range``."""
        order = np.argsort(predictions, kind="stable")
        predictions, labels = predictions[order].astype(np.float64), labels[order].astype(np.float64)
        groups, errors = (
            None if groups is None else np.unique(groups[order], return_inverse=True)[1],
            labels - predictions,
        )
        knots, shapes = _shapes(predictions, labels, limits)
        knots, shapes = _with_outer_knots(knots, shapes, answer_range)
        middles, spreads, at_the_limits = shapes[:, :1], shapes[:, 1:3], shapes[:, 3:]
        own = _between(knots, shapes[:, :3], predictions)
        scores = (errors - own[:, 0]) / np.where(errors < own[:, 0], own[:, 1], own[:, 2])
        found: list[np.ndarray] = []
        for tail, z in zip(TAILS, np.quantile(scores, np.column_stack([TAILS, 1 - TAILS])), strict=True):
            bounds = knots[:, None] + middles + z * spreads[:, (z > 0).astype(int)]
            bounds = np.where(at_the_limits >= tail, _further_out(bounds, limits), bounds)
            low, high = _between(knots, bounds, predictions).clip(*limits).T
            covered = _surely_covered((low <= labels) & (labels <= high), groups)
            found += [bounds] * sum(covered >= wanted for wanted in COVERAGES[len(found) :])
        found += [bounds] * (len(COVERAGES) - len(found))
        show = np.vectorize(lambda value: value if value in limits else rounded(value, ROUNDED_SHARE * spreads.min()))
        shown_knots, firsts = np.unique(show(knots), return_index=True)
        return cls(shown_knots, show(np.stack(found, axis=1))[firsts], limits, len(labels))


def limits_of(labels: np.ndarray) -> tuple[float, float]:
    """A value that many labels rest on, and otherwise 0 where they keep their sign."""

    def upper(values: np.ndarray) -> float:
        greatest = float(values.max())
        is_a_limit = (values == greatest).sum() >= max(SHARE_AT_A_LIMIT * len(values), MIN_SHOWN_ROWS)
        return greatest if is_a_limit else 0.0 if greatest <= 0 else math.inf

    return 0.0 - upper(-labels.astype(np.float64)), upper(labels)


def _between(knots: np.ndarray, values: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(predictions, knots, column) for column in values.T])


def _further_out(bounds: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return np.column_stack([bounds[:, 0].clip(max=limits[0]), bounds[:, 1].clip(min=limits[1])])


def _shapes(predictions: np.ndarray, labels: np.ndarray, limits: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """The rows rise by prediction, and each knot has those near it.

    Its shape is their middle error, their spread below and above that, and their shares at the two limits.
    """
    n_knots, shapes, knots = int(np.clip(len(labels) // ROWS_OF_A_KNOT, 1, MOST_KNOTS)), [], []
    least_spread = 1e-6 * (float(np.abs(labels - predictions).mean()) or float(np.abs(labels).max()) or 1.0)
    for centre in (np.arange(n_knots) + 0.5) / n_knots:
        start, stop = (np.clip([centre - 1 / n_knots, centre + 1 / n_knots], 0, 1) * len(labels)).astype(int)
        errors = labels[start:stop] - predictions[start:stop]
        low, middle, high = np.quantile(errors, SPREAD_LEVELS)
        means = [(sign * (errors - middle)).clip(min=0).mean() for sign in (-1, 1)]
        spreads = np.maximum([middle - low, high - middle], MEANS_OF_A_SPREAD * np.array(means)).clip(min=least_spread)
        knots.append(np.median(predictions[start:stop]))
        shapes.append([middle, *spreads, *((labels[start:stop] == limit).mean() for limit in limits)])
    distinct, firsts = np.unique(knots, return_index=True)
    return distinct, np.array(shapes)[firsts]


def _with_outer_knots(
    knots: np.ndarray, shapes: np.ndarray, answer_range: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """Out to the least and the greatest answer, a spread goes on growing as it has, and never shrinks."""
    slopes = (shapes[-1, 1:3] - shapes[0, 1:3]) / (np.ptp(knots) or 1)
    for end, answer in zip((0, -1), answer_range, strict=True):
        if (distance := answer - knots[end]) * (1 if end else -1) > 0:
            outer = shapes[end] + np.pad((slopes * distance).clip(min=0), (1, 2))
            at = len(knots) if end else 0
            knots, shapes = np.insert(knots, at, answer), np.insert(shapes, at, outer, axis=0)
    return knots, shapes


def _surely_covered(is_covered: np.ndarray, groups: np.ndarray | None) -> float:
    """A new row counts as one more miss. Where a group's rows are missed together, the share is less sure still."""
    share = is_covered.mean()
    further_error = 0.0
    if groups is not None:
        of_rows, of_groups = (
            np.sqrt(np.square(sums).sum()) for sums in (is_covered - share, np.bincount(groups, is_covered - share))
        )
        further_error = max(of_groups - of_rows, 0) / len(is_covered)
    return float(is_covered.sum() / (len(is_covered) + 1) - further_error)
