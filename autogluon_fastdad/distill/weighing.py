"""The weights of a blend, chosen on predictions for rows that no member has learnt."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.runtime.deadline import Deadline


def weights_of(run: Run, rows: LabelledRows, predictions: Sequence[np.ndarray], deadline: Deadline) -> np.ndarray:
    most_rows = max(run.recipe.most_weighed_cells // predictions[0][0].size, run.recipe.fewest_weighed_rows)
    some = np.random.default_rng(0).permutation(len(rows))[:most_rows]
    return run.host.loss.blend_weights(rows.take(some), [found[some] for found in predictions], deadline.time_limit)


def blended(weights: np.ndarray, predictions: Sequence[np.ndarray]) -> np.ndarray:
    return np.tensordot(weights, np.stack(predictions), axes=1).astype(predictions[0].dtype)


def cross_fitted(
    run: Run, rows: LabelledRows, predictions: Sequence[np.ndarray], groups: np.ndarray | None, deadline: Deadline
) -> np.ndarray:
    """Each half of the rows is blended by the weights that the other half chooses, so no row favours itself."""
    found = predictions[0].copy()
    if len(rows) < 2:
        return found
    units = np.arange(len(rows))
    if groups is not None and len(np.unique(groups)) > 1:
        units = np.unique(groups, return_inverse=True)[1]
    is_first = np.random.default_rng(0).permutation(units.max() + 1)[units] % 2 == 0
    for chooses in (is_first, ~is_first):
        weights = weights_of(run, rows.take(np.flatnonzero(chooses)), [own[chooses] for own in predictions], deadline)
        found[~chooses] = blended(weights, [own[~chooses] for own in predictions])
    return found
