"""A moment by which work must end. Nothing else in the package reads the clock."""

from __future__ import annotations

import math
import time


class OutOfTime(ValueError):
    """The time limit left no room for a usable result."""


class Deadline:
    """Counts down from its creation. ``None`` seconds never run out."""

    def __init__(self, seconds: float | None = None) -> None:
        self._started = time.perf_counter()
        self.seconds = math.inf if seconds is None else seconds

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._started

    @property
    def remaining(self) -> float:
        return max(self.seconds - self.elapsed, 0.0)

    @property
    def passed(self) -> bool:
        return self.remaining == 0

    @property
    def used_share(self) -> float:
        return 1.0 if self.passed else self.elapsed / self.seconds

    @property
    def time_limit(self) -> float | None:
        """What remains, as a ``time_limit`` argument."""
        return None if math.isinf(self.seconds) else self.remaining

    def share(self, fraction: float) -> Deadline:
        """A nearer deadline, after this fraction of what remains."""
        return Deadline(self.remaining * fraction)
