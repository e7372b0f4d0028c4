"""Work on many rows, cut into chunks. The cuts depend on the number of rows alone, so any engine gives the same."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from autogluon_fastdad.runtime.deadline import Deadline

Result = TypeVar("Result")


class Engine(Protocol):
    def map(
        self, work: Callable[..., Result], shared: Sequence[Any], chunks: Iterable[Any], deadline: Deadline
    ) -> Iterator[Result]:
        """Yield ``work(*shared, chunk)`` in order. The deadline can cut off any chunk but the first.

        A chunk is a range of rows or a frame: it has a length, and can be sliced.
        """


def chunk_ranges(n_rows: int, *, size: int, first_size: int | None = None) -> Iterator[range]:
    """Cover ``range(n_rows)``. From a small ``first_size``, which is quick to time, sizes grow to ``size``."""
    start, length = 0, min(first_size or size, size)
    while start < n_rows:
        yield range(start, min(start + length, n_rows))
        start, length = start + length, min(4 * length, size)
