"""Tables in which a new row is often a training row again, with the same label."""

from __future__ import annotations

import numpy as np

from autogluon_fastdad.columns.copies import repeat_share, row_hashes
from autogluon_fastdad.columns.targets import LabelledRows


def duplicate_share(rows: LabelledRows, predictions: np.ndarray) -> float:
    """The share of rows that are one record entered again. ``predictions`` are by models that have not learnt them.

    Equal rows can also be unrelated, where a table has few distinct ones. Their labels then agree only as often as
    those of any two rows with like predictions.
    """
    hashes = row_hashes(rows.features)
    by_hash = np.argsort(hashes, kind="stable")
    is_twin = hashes[by_hash[1:]] == hashes[by_hash[:-1]]
    if not is_twin.any():
        return 0.0
    among_twins = (rows.labels[by_hash[1:]] == rows.labels[by_hash[:-1]])[is_twin].mean()
    answers = predictions if predictions.ndim == 1 else predictions.argmax(axis=1) + predictions.max(axis=1) / 2
    in_order = rows.labels[np.argsort(answers, kind="stable")]
    by_chance = (in_order[1:] == in_order[:-1]).mean()
    return repeat_share(hashes) * max(among_twins - by_chance, 0) / (1 - by_chance) if by_chance < 1 else 0.0
