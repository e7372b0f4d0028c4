"""Scores on real rows, each with its resamples, for any metric."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.host.scoring import Metric
from autogluon_fastdad.recipe import Recipe

MIN_GROUPS = 20
MAX_RESAMPLED_ROWS = 10_000
MAX_RESAMPLED_CELLS = 300_000


@dataclass(frozen=True)
class Reference:
    """Labelled rows, and the teacher's predictions for them."""

    rows: LabelledRows
    teachers: np.ndarray | None
    groups: np.ndarray | None = None
    """Rows of one group are not independent, so they are resampled together."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """Estimates from one ``Bootstrap`` share their resamples, so the error of their difference is a paired one."""

    score: float
    deviations: np.ndarray
    """From the score, with a row for each way of resampling. NaN where the metric could not be computed."""
    further_error: float = 0.0
    """A standard error that does not come from the choice of rows."""

    def __add__(self, other: Estimate) -> Estimate:
        return Estimate(
            self.score + other.score,
            self.deviations + other.deviations,
            math.hypot(self.further_error, other.further_error),
        )

    def __sub__(self, other: Estimate) -> Estimate:
        return self + other * -1

    def __mul__(self, factor: float) -> Estimate:
        return Estimate(self.score * factor, self.deviations * factor, self.further_error * abs(factor))

    @property
    def standard_error(self) -> float:
        found = [np.std(row[np.isfinite(row)], ddof=1) for row in self.deviations if np.isfinite(row).sum() > 1]
        return math.hypot(max(found, default=math.inf), self.further_error)


class Bootstrap:
    """Of many rows it draws fewer, and scales the deviations."""

    def __init__(
        self,
        metric: Metric,
        rows: LabelledRows,
        groups: np.ndarray | None,
        n_outputs: int,
        n_resamples: int = Recipe.n_resamples,
    ) -> None:
        self.metric, self.rows = metric, rows.without_features()
        units = [np.arange(len(rows)) if groups is None else np.unique(groups, return_inverse=True)[1]]
        if groups is not None and units[0].max() + 1 < MIN_GROUPS:  # a few groups can agree by chance
            units.append(np.arange(len(rows)))
        most_rows = min(MAX_RESAMPLED_ROWS, MAX_RESAMPLED_CELLS // n_outputs)
        self._draws = [_resamples(codes, n_resamples, most_rows) for codes in units]

    def score(self, predictions: np.ndarray, positions: np.ndarray | None = None) -> Estimate:
        """``positions`` are those of the rows that were predicted, if not all were."""
        positions = np.arange(len(self.rows)) if positions is None else positions
        rows, predicted_at = self.rows.take(positions), np.full(len(self.rows), -1)
        predicted_at[positions] = np.arange(len(positions))
        score = self.metric.score(rows, predictions)

        def deviation(drawn: np.ndarray) -> float:
            some = predicted_at[drawn]
            some = some[some >= 0]
            return self.metric.score_or_nan(rows.take(some), predictions[some]) - score if len(some) else math.nan

        deviations = [[scale * deviation(drawn) for drawn in draws] for draws, scale in self._draws]
        return Estimate(score, np.array(deviations))


def _resamples(codes: np.ndarray, n_resamples: int, most_rows: int) -> tuple[list[np.ndarray], float]:
    """The positions of each draw of whole units, and the factor from their spread to that of all the rows."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    starts, generator, draws = np.cumsum(sizes) - sizes, np.random.default_rng(0), []
    n_drawn = min(len(sizes), max(len(sizes) * most_rows // len(codes), 2))
    for _ in range(n_resamples):
        drawn = generator.integers(len(sizes), size=n_drawn)
        lengths = sizes[drawn]
        draws.append(order[np.repeat(starts[drawn] - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())])
    return draws, math.sqrt(n_drawn / (len(sizes) - 1)) if len(sizes) > 1 else math.nan
