"""Work on many rows, cut into chunks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from autogluon_fastdad.runtime.checks import check_choice

ENGINES = ("local",)

Result = TypeVar("Result")


def check_engine(engine: str) -> None:
    check_choice("engine", engine, ENGINES)


def chunk_ranges(n_rows: int, *, size: int, first_size: int | None = None) -> Iterator[range]:
    """Cover ``range(n_rows)``. From a small ``first_size``, which is quick to time, sizes grow to ``size``."""
    start, length = 0, min(first_size or size, size)
    while start < n_rows:
        yield range(start, min(start + length, n_rows))
        start, length = start + length, min(4 * length, size)


def map_chunks(work: Callable[[range], Result], chunks: Iterable[range]) -> Iterator[Result]:
    """Run chunks in order, each only when its result is asked for."""
    return map(work, chunks)
