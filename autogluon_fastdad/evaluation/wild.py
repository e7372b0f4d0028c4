"""Labels so far from every answer, such as a placeholder of 99999, that they would drown every comparison."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

FEW_LABELS = 3
ROWS_PER_FURTHER_LABEL = 1000
WILD_FACTOR = 5
"""The long tail of real costs seldom reaches this many times the largest errors of training."""
MOST_WILD_SHARE = 0.02
"""More than this are no accident of a few rows, so they are scored."""


def wild_distance(labels: np.ndarray, predictions: Sequence[np.ndarray]) -> float:
    """A multiple of the largest error, once the very few that may be wild themselves are set aside."""
    distances = np.sort(_distances(labels, predictions))[::-1]
    return float(WILD_FACTOR * distances[min(FEW_LABELS + len(labels) // ROWS_PER_FURTHER_LABEL, len(labels) - 1)])


def wild_labels(labels: np.ndarray, predictions: Sequence[np.ndarray], distance: float | None) -> np.ndarray:
    """Which labels are wild. A model that recorded no ``distance`` in training takes it from these rows."""
    is_wild = _distances(labels, predictions) > (wild_distance(labels, predictions) if distance is None else distance)
    return is_wild & (is_wild.sum() <= min(max(FEW_LABELS, MOST_WILD_SHARE * len(labels)), len(labels) / 10))


def _distances(labels: np.ndarray, predictions: Sequence[np.ndarray]) -> np.ndarray:
    """From each label to the nearest of any model's answers, so that one model's own blunder is never excused."""
    return np.abs(np.column_stack(predictions) - labels.astype(np.float64)[:, None]).min(axis=1)
