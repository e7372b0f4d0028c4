"""How often a model's intervals hold their labels, and how many of the rows it would call unusual."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom

from autogluon_fastdad.columns.intervals import USUAL_COVERAGE
from autogluon_fastdad.evaluation.labels import Labels
from autogluon_fastdad.rows.tables import Table
from autogluon_fastdad.values.reader import Column, Reader

SLACK = 0.02
"""An interval that is so little short still serves."""
CHANCE_OF_A_FALSE_FAILURE = 0.01


def coverage_of(bounds: np.ndarray, labels: Labels, n_rows_behind: int) -> dict[str, Any]:
    """``bounds`` are for the scored rows. The intervals were made from the errors of ``n_rows_behind`` others."""
    is_covered = (bounds[:, 0] <= labels.rows.labels) & (labels.rows.labels <= bounds[:, 1])
    variance = USUAL_COVERAGE * (1 - USUAL_COVERAGE)
    own_variance = variance / len(bounds)
    if labels.groups is not None:  # a group's rows are often missed together
        sums = pd.Series(is_covered - is_covered.mean()).groupby(labels.groups).sum()
        own_variance = max(own_variance, float(np.square(sums).sum()) / len(bounds) ** 2)
    n_independent = max(round(variance / (own_variance + variance / n_rows_behind)), 1)
    fewest_covered = binom.ppf(CHANCE_OF_A_FALSE_FAILURE, n_independent, USUAL_COVERAGE - SLACK)
    return {
        "asked": USUAL_COVERAGE,
        "covered": float(is_covered.mean()),
        "least_allowed": float(fewest_covered / n_independent),
        "median_width": float(np.median(bounds[:, 1] - bounds[:, 0])),
    }


def by_coverage(coverage: dict[str, Any] | None) -> Iterator[str]:
    if coverage is not None and coverage["covered"] < coverage["least_allowed"]:
        yield f"The {coverage['asked']:.0%} intervals hold only {coverage['covered']:.1%} of the labels."


def unusual_shares(columns: Sequence[Column], raw: pd.DataFrame) -> pd.DataFrame:
    """The columns that have an unusual value in any row, the most often first."""
    shares = pd.DataFrame([(one.name, _unusual_share(one, raw)) for one in columns], columns=["column", "share"])
    return shares[shares["share"] != 0].sort_values("share", ascending=False, kind="stable", ignore_index=True)


def _unusual_share(column: Column, raw: pd.DataFrame) -> float:
    """It is not known where the predictor reads values that an export refuses, such as durations."""
    try:
        return float(Reader([column]).unusual(Table(raw, [column])).mean())
    except ValueError:
        return np.nan
