"""Chunks run one after another, in this process."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from autogluon_fastdad.engines.chunks import Result
from autogluon_fastdad.runtime.deadline import Deadline


class LocalEngine:
    def map(
        self, work: Callable[..., Result], shared: Sequence[Any], chunks: Iterable[Any], deadline: Deadline
    ) -> Iterator[Result]:
        """Time each chunk, and cut the last one to fit. With time to spare the clock changes nothing."""
        seconds_per_row = 0.0
        for rows in chunks:
            if len(rows) * seconds_per_row > deadline.remaining:
                if len(last := rows[: int(deadline.remaining / seconds_per_row)]):
                    yield work(*shared, last)
                return
            timer = Deadline()
            yield work(*shared, rows)
            seconds_per_row = timer.elapsed / max(len(rows), 1)
