"""How much of a model's out-of-fold residuals a column explains.

Every gain here is about the square of a standard normal variable if the column explains nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from autogluon_fastdad.columns.privacy import MIN_SHOWN_ROWS

N_BINS = 32
PRIOR_ROWS = 10
"""A group's mean residual is shrunk as if it had this many more rows, with none."""


def quantile_bins(values: np.ndarray) -> np.ndarray:
    """Bins of equal size. Missing values come last, and ties are split, so the rows must be in random order."""
    bins = np.empty(len(values), np.int64)
    bins[np.argsort(values)] = np.arange(len(values)) * N_BINS // len(values)
    return bins


@dataclass(frozen=True)
class Residuals:
    """Both parts are (outputs, rows), on a scale where each output's variances average 1."""

    values: np.ndarray
    variances: np.ndarray

    @classmethod
    def scaled(cls, values: np.ndarray, variances: np.ndarray) -> Residuals:
        unit = variances.mean(axis=1, keepdims=True).clip(min=1e-30)
        return cls(values / np.sqrt(unit), variances / unit)

    def without_bins(self, bins: np.ndarray) -> Residuals:
        """One Newton step in each bin."""
        steps = _sums(bins, self.values) / (_sums(bins, self.variances) + PRIOR_ROWS)
        return Residuals(self.values - self.variances * steps[:, bins], self.variances)

    def without_groups(self, groups: np.ndarray) -> Residuals:
        """Each group's mean is shrunk until its rows agree no more than chance has it.

        A whole step would also take out the noise of a small group, and so hide what any overlapping one explains.
        """
        sums, sizes = _sums(groups, self.values), _sums(groups, self.variances).clip(min=1e-30)
        weights = 1 / (sizes + PRIOR_ROWS)
        agreement = (weights * (np.square(sums) - _sums(groups, np.square(self.values)))).sum(axis=1, keepdims=True)
        n_pairs = (weights * (np.square(sizes) - _sums(groups, np.square(self.variances)))).sum(axis=1, keepdims=True)
        variance_of_effects = agreement.clip(min=0) / n_pairs.clip(min=1e-9)
        steps = sums / sizes * (1 - 1 / np.sqrt(1 + sizes * variance_of_effects))
        return Residuals(self.values - self.variances * steps[:, groups], self.variances)

    def gain_of_bins(self, bins: np.ndarray) -> float:
        """That of the best run of neighbouring bins against the rest.

        A run's variance is the greater of the expected one and the seen one, so a few wild rows prove nothing.
        """
        sums, expected, seen = (
            _of_each_run(_sums(bins, part)) for part in (self.values, self.variances, np.square(self.values))
        )
        share = expected / expected[:, :1, -1:].clip(min=1e-30)
        inside = np.maximum(expected, seen)
        outside = np.maximum(expected[:, :1, -1:] - expected, seen[:, :1, -1:] - seen)
        variances = (1 - share) ** 2 * inside + share**2 * outside + 1
        return float((np.square(sums - share * sums[:, :1, -1:]) / variances).max())

    def gain_of_groups(self, groups: np.ndarray) -> float:
        """How far the residuals of a group's rows agree, over all pairs of them. There may be any number of groups."""
        counts, squares = np.bincount(groups), np.square(self.values)
        weights = (counts >= MIN_SHOWN_ROWS) / (counts + PRIOR_ROWS)
        sums_of_squares = _sums(groups, squares)
        agreement = (np.square(_sums(groups, self.values)) - sums_of_squares) @ weights
        variance = 2 * (np.square(sums_of_squares) - _sums(groups, np.square(squares))).clip(min=0) @ weights**2
        # With few groups the agreement is skewed, as a chi-square is. Its cube root is near normal.
        mean = (sums_of_squares @ weights).clip(min=1e-30)
        spread = (variance / mean**2 / 9).clip(min=1e-30)
        scores = (np.cbrt(1 + agreement / mean) - 1 + spread) / np.sqrt(spread)
        return float(np.square(scores.clip(min=0)).max())


def _sums(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(groups, of_an_output) for of_an_output in values])


def _of_each_run(sums: np.ndarray) -> np.ndarray:
    """(outputs, first bin, last bin). A run that would end before it starts is empty."""
    through = sums.cumsum(axis=1)
    return np.triu(through[:, None, :] - (through - sums)[:, :, None])
