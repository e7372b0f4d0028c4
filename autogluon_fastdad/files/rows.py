"""Rows of a CSV file or a workbook that are no observations: empty ones, and a last row of totals."""

from __future__ import annotations

import re
import warnings
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autogluon_fastdad.files.source import Chunk, Source

TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt):?", re.IGNORECASE)


class TableWarning(UserWarning):
    """A file was read, but perhaps not as it was meant."""


def without_empty_rows(source: Source) -> Iterator[Chunk]:
    for chunk in source.chunks:
        is_filled = ~_is_empty(chunk)
        yield chunk if is_filled.all() else chunk.part(is_filled)


def without_last_empty_rows(source: Source) -> Iterator[Chunk]:
    """An empty row between others is kept, so that answers line up."""
    waiting: list[np.ndarray] = []
    first_kept = None
    for chunk in source.chunks:
        is_empty = _is_empty(chunk)
        end = 0 if is_empty.all() else len(chunk) - int(is_empty[::-1].argmin())
        if end:
            empty_rows = [*waiting, chunk.rows[:end][is_empty[:end]]]
            first_kept = first_kept or next((rows[0] for rows in empty_rows if len(rows)), None)
            yield from (Chunk([pa.nulls(len(rows), pa.string())] * len(chunk.columns), rows) for rows in waiting)
            yield chunk.part(slice(end))
            waiting = []
        waiting += [chunk.rows[end:]] * (end < len(chunk))
    if first_kept:
        message = f"{source.place(first_kept)} is empty, and is answered as a row whose values are all missing"
        warnings.warn(message, TableWarning, stacklevel=1)


def check_for_totals(source: Source, last: Chunk, levels: Collection[str]) -> None:
    """``levels`` are words that the model knows as real values."""
    column = next((column for column in last.columns if (column[-1].as_py() or "").strip()), None)
    if column is None or not TOTAL.fullmatch(word := column[-1].as_py().strip()) or word in levels:
        return
    if pc.sum(pc.equal(column, column[-1])).as_py() == 1:
        raise ValueError(f"{source.place(last.rows[-1])} holds totals, and is not an observation. Delete it.")


def _is_empty(chunk: Chunk) -> np.ndarray:
    is_empty = np.ones(len(chunk), bool)
    for column in chunk.columns:
        is_empty &= pc.utf8_is_space(column).fill_null(True).to_numpy(zero_copy_only=False)
        if not is_empty.any():
            break
    return is_empty
