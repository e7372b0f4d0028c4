"""What ``distill(augmentation=...)`` asks of an object."""

from __future__ import annotations

from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd


@runtime_checkable
class Augmenter(Protocol):
    """Makes rows for the teacher to label.

    The frames hold the predictor's transformed features, without the label, the weights, text features
    and date parts. ``distill`` fills those in.

    Examples
    --------
    >>> class Resampler:
    ...     def fit(self, frame, time_limit=None):
    ...         self.frame = frame
    ...     def sample(self, n):
    ...         return self.frame.sample(n, replace=True, random_state=0)
    >>> isinstance(Resampler(), Augmenter)
    True
    """

    def fit(self, frame: pd.DataFrame, time_limit: float | None = None) -> object:
        """Learn from the real training rows, in about ``time_limit`` seconds at most."""

    def sample(self, n: int) -> pd.DataFrame:
        """Return ``n`` rows with the fitted frame's columns. ``distill`` calls this once."""


@runtime_checkable
class SeededAugmenter(Augmenter, Protocol):
    """Ours also make any stretch of their rows on demand, and know the real row that each came from."""

    def sample_chunk(self, rows: range) -> tuple[pd.DataFrame, np.ndarray]: ...
