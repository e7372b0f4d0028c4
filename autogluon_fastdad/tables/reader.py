"""The one reader. A model's columns decide how a file is read, and without a model the cells do."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from autogluon_fastdad.tables.cells import ColumnReader
from autogluon_fastdad.tables.expected import Expected, positions_of
from autogluon_fastdad.tables.inference import infer_columns
from autogluon_fastdad.tables.options import CsvOptions
from autogluon_fastdad.tables.source import LAYOUT_HINT, Source, open_source
from autogluon_fastdad.tables.totals import TotalsCheck

MAX_NAMED = 8


class TableWarning(UserWarning):
    """A file was read, but perhaps not as it was meant."""


def stream_rows(path: Path, columns: Sequence[Expected], options: CsvOptions) -> Iterator[pd.DataFrame]:
    """Chunks with the model's names and types. An empty row between others is kept, so that answers line up."""
    source = _open_for(columns, path, options)
    chunks = _without_last_empty_rows(source) if source.is_csv else source.chunks
    return _converted(replace(source, chunks=chunks), _matched(source, columns), options)


def read_rows(path: Path, columns: Sequence[Expected], options: CsvOptions) -> pd.DataFrame:
    """A whole file with the model's names and types."""
    source = _open_for(columns, path, options)
    matched = _matched(source, columns)
    return _whole(source, _without_empty_rows(source), matched, options)


def read_table(path: Path, label: str | None, options: CsvOptions) -> tuple[pd.DataFrame, str]:
    """A whole file to learn from, and the label's name as its header spells it."""
    source = open_source(path, options)
    if label is None:
        raise ValueError(f"Give --label, as one of {_some(source.headers)}")
    [label_position] = _matched(source, [Expected(label, "text")])
    as_text = _matched(source, [Expected(name, "text") for name in options.text])
    cells = _without_empty_rows(source)
    matched = infer_columns(source, cells, options, as_text=set(as_text), label_position=label_position)
    table, label = _whole(source, cells, matched, options), matched[label_position].name
    if table[label].isna().any():
        raise ValueError(f"{source.place(cells.index[table[label].isna().argmax()])} has no value for {label!r}")
    return table, label


def _open_for(columns: Sequence[Expected], path: Path, options: CsvOptions) -> Source:
    """In a header of one name, pandas would take a letter for the separator."""
    may_have_one = sum(column.is_required for column in columns) == 1
    return open_source(path, replace(options, sep=options.sep or ",") if may_have_one else options)


def _whole(source: Source, cells: pd.DataFrame, matched: dict[int, Expected], options: CsvOptions) -> pd.DataFrame:
    [table] = _converted(replace(source, chunks=iter([cells])), matched, options)
    return table.reset_index(drop=True).infer_objects()


def _matched(source: Source, columns: Iterable[Expected]) -> dict[int, Expected]:
    """From each position in the file to the column that is there."""
    matched: dict[int, Expected] = {}
    missing, own_position = [], {header: [at] for at, header in enumerate(source.headers)}
    has_repeats = len(own_position) < len(source.headers)
    for column in columns:
        found = (not has_repeats and own_position.get(column.name)) or positions_of(column.name, source.headers)
        if len(found) > 1:
            raise ValueError(f"{source.name} has the column {column.name!r} {len(found)} times")
        if found and found[0] in matched:
            both = [matched[found[0]].name, column.name]
            raise ValueError(f"{source.name} needs a column for each of {both}, spelt exactly so")
        if found:
            matched[found[0]] = column
        elif column.is_required:
            missing.append(column.name)
    if missing:
        hint = f" {LAYOUT_HINT}" if source.is_csv and not matched else ""
        raise ValueError(f"{source.name} lacks the columns {_some(missing)}. It has {_some(source.headers)}.{hint}")
    return matched


def _converted(source: Source, matched: dict[int, Expected], options: CsvOptions) -> Iterator[pd.DataFrame]:
    readers, totals = {at: ColumnReader(column, options) for at, column in matched.items()}, TotalsCheck()
    for cells in filter(len, source.chunks):
        read = {reader.column.name: reader.read(cells[at], source.place) for at, reader in readers.items()}
        values = pd.DataFrame(read, index=cells.index)
        if source.is_csv:
            totals.see(cells, values)
        yield values
    levels = {str(level).strip() for column in matched.values() for level in column.levels}
    if (row := totals.summary_row(levels)) is not None:
        raise ValueError(f"{source.place(row)} holds totals, and is not an observation. Delete it.")
    for reader in readers.values():
        if reader.reordered:
            message = (
                f"Column {reader.column.name!r} was text in training, where AutoGluon reads a date such as "
                f"{reader.reordered!r} month first. If the training rows were day first too, the model has learnt "
                "wrong dates: convert the column with pandas.to_datetime, and fit again."
            )
            warnings.warn(message, TableWarning, stacklevel=1)
        if len(reader.unseen) > reader.column.is_flag:
            message = f"Column {reader.column.name!r} has values that the model does not know, such as {reader.unseen}"
            warnings.warn(message, TableWarning, stacklevel=1)


def _is_empty(cells: pd.DataFrame) -> pd.Series:
    is_empty = pd.Series(True, cells.index)
    for at in cells:
        is_empty[is_empty] = cells.loc[is_empty, at].str.strip().eq("").to_numpy()
        if not is_empty.any():
            break
    return is_empty


def _without_empty_rows(source: Source) -> pd.DataFrame:
    chunks = [chunk[~_is_empty(chunk)] if source.is_csv else chunk for chunk in source.chunks]
    if not sum(map(len, chunks)):
        raise ValueError(f"{source.name} has no rows of data")
    return pd.concat(chunks)


def _without_last_empty_rows(source: Source) -> Iterator[pd.DataFrame]:
    waiting: list[pd.Index] = []
    first_kept = None
    for chunk in source.chunks:
        is_empty = _is_empty(chunk)
        if not is_empty.all():
            last = is_empty.index[~is_empty][-1]
            empty_rows = [*waiting, chunk.index[is_empty & (chunk.index < last)]]
            first_kept = first_kept or next((rows[0] for rows in empty_rows if len(rows)), None)
            yield from (pd.DataFrame("", rows, chunk.columns) for rows in waiting)
            yield chunk.loc[:last]
            waiting, chunk = [], chunk.loc[last + 1 :]
        waiting.append(chunk.index)
    if first_kept:
        message = f"{source.place(first_kept)} is empty, and is answered as a row whose values are all missing"
        warnings.warn(message, TableWarning, stacklevel=1)


def _some(names: Sequence[object]) -> str:
    shown = [name[:40] if isinstance(name, str) else name for name in names[:MAX_NAMED]]
    return f"{shown} and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else str(shown)
