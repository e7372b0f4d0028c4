"""The largest tables that are taken on, and how many rows of one are worth modelling."""

from __future__ import annotations

import numpy as np

MAX_MODELLED_COLUMNS = 5000
MAX_CLASSES = 2000
MAX_SEED_ROWS = 200_000
MAX_SEED_CELLS = 50_000_000


def check_modelled_columns(n_columns: int) -> None:
    if n_columns > MAX_MODELLED_COLUMNS:
        raise ValueError(
            f"Rows of at most {MAX_MODELLED_COLUMNS:,} columns can be sampled, not {n_columns:,}. Drop some, or "
            'distill with augmentation="none".'
        )


def check_classes(n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise ValueError(f"At most {MAX_CLASSES:,} classes can be distilled, not {n_classes:,}. Merge the rare ones.")


def seed_rows(shape: tuple[int, int], seed: int, *, at_most: int = MAX_SEED_ROWS) -> np.ndarray:
    """The positions of the rows to fit an augmenter to: all, or a random part of a large table."""
    n_rows, n_columns = shape
    n_kept = min(at_most, MAX_SEED_CELLS // max(n_columns, 1))
    if n_rows <= n_kept:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, n_kept, replace=False))
