"""The one reader. A model's columns decide how a file is read, and without a model the cells do."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from autogluon_fastdad.files.cells import ColumnReader, decoded
from autogluon_fastdad.files.csv_files import LAYOUT_HINT, open_csv
from autogluon_fastdad.files.expected import Expected, positions_of
from autogluon_fastdad.files.inference import infer_columns
from autogluon_fastdad.files.numbers import NumberStyle, without_marks
from autogluon_fastdad.files.options import CsvOptions
from autogluon_fastdad.files.rows import TableWarning, check_for_totals, without_empty_rows, without_last_empty_rows
from autogluon_fastdad.files.source import PARQUET_SUFFIXES, STANDARD_STREAM, Chunk, Source

MAX_NAMED = 8
Columns = dict[Any, Any]
"""From the model's names to Arrow arrays, or to NumPy's of objects."""


@dataclass(frozen=True)
class Kept:
    """The key of a column that is handed on as the file has it. A model may read the same column under its name."""

    name: str


def stream_columns(
    path: Path, columns: Sequence[Expected], options: CsvOptions, kept: Sequence[str] = ()
) -> Iterator[Columns]:
    """Chunks with the model's names and types, and one row for each answer that is due."""
    source = _open(path, [*(column.name for column in columns), *kept], options)
    chunks = without_last_empty_rows(source) if source.is_text else source.chunks
    copied = _matched(source, [Expected(name, "as stored") for name in kept])
    converted = _converted(replace(source, chunks=chunks), _matched(source, columns), options, copied)
    yield from _read_ahead(converted) if path.is_file() else converted  # a thread that waits on a pipe cannot stop


def _read_ahead(chunks: Iterator[Columns]) -> Iterator[Columns]:
    """Arrow parses the next chunk, without the GIL, while this one is answered."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = thread.submit(next, chunks, None)
            yield chunk


def as_frame(columns: Columns) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: cells.to_pandas() if isinstance(cells, pa.Array) else pd.Series(cells, dtype=object)
            for name, cells in columns.items()
        }
    )


def read_rows(path: Path, columns: Sequence[Expected], options: CsvOptions) -> pd.DataFrame:
    """A whole file with the model's names and types."""
    source = _open(path, [column.name for column in columns], options)
    matched = _matched(source, columns)
    return _whole(source, _every_row(source), matched, options)


def read_table(path: Path, label: str | None, options: CsvOptions) -> tuple[pd.DataFrame, str]:
    """A whole file to learn from, and the label's name as its header spells it."""
    source = _open(path, [label], options)
    if label is None:
        raise ValueError(f"Give --label, as one of {_some(source.headers)}")
    [label_position] = _matched(source, [Expected(label, "text")])
    as_text = _matched(source, [Expected(name, "text") for name in options.text])
    source, cells = replace(source, headers=_numbered(source.headers)), _every_row(source)
    matched = infer_columns(source, cells, options, as_text=set(as_text), label_position=label_position)
    table, label = _whole(source, cells, matched, options), matched[label_position].name
    if table[label].isna().any():
        raise ValueError(f"{source.place(cells.rows[table[label].isna().argmax()])} has no value for {label!r}")
    return table, label


def _open(path: Path, names: Sequence[Any], options: CsvOptions) -> Source:
    is_stream, suffix = str(path) == STANDARD_STREAM, path.suffix.lower()
    if not (is_stream or path.exists()):
        raise ValueError(f"There is no file {path}")
    if suffix in (".xls", ".ods", ".json", ".jsonl"):
        raise ValueError(f"{path} must be a CSV, xlsx or Parquet file. Save it as one.")
    # Each library takes a while to import.
    if suffix in PARQUET_SUFFIXES or (not is_stream and path.is_dir()):
        from autogluon_fastdad.files.parquet_files import open_parquet

        source = open_parquet(path)
    elif suffix in (".xlsx", ".xlsm"):
        from autogluon_fastdad.files.workbooks import open_workbook

        source = open_workbook(path, names)
    else:
        source = open_csv(path, "standard input" if is_stream else str(path), names, options)
    numbered = _numbered(source.headers)
    was_fitted_so = not set(numbered).difference(source.headers).isdisjoint(names)
    return replace(source, headers=numbered) if was_fitted_so else source


def _numbered(headers: Sequence[str]) -> list[str]:
    """As pandas names the repeats of a header, for ``fit``."""
    seen, found = Counter[str](), []
    for header in headers:
        found.append(f"{header}.{seen[header]}" if seen[header] else header)
        seen[header] += 1
    return found


def _every_row(source: Source) -> Chunk:
    chunks = list(without_empty_rows(source) if source.is_text else source.chunks)
    if not sum(map(len, chunks)):
        raise ValueError(next(iter(source.faults.values()), f"{source.name} has no rows of data"))
    return Chunk.join(chunks)


def _whole(source: Source, cells: Chunk, matched: dict[int, Expected], options: CsvOptions) -> pd.DataFrame:
    [columns] = _converted(replace(source, chunks=iter([cells])), matched, options, {})
    return as_frame(columns).infer_objects()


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
        hint = f" {LAYOUT_HINT}" if source.separator and not matched else ""
        raise ValueError(f"{source.name} lacks the columns {_some(missing)}. It has {_some(source.headers)}.{hint}")
    return matched


def _converted(
    source: Source, matched: dict[int, Expected], options: CsvOptions, copied: dict[int, Expected]
) -> Iterator[Columns]:
    if faults := [fault for at, fault in source.faults.items() if at in matched or at in copied]:
        raise ValueError(faults[0])
    style, last = NumberStyle(options, source.separator), None
    readers = {at: ColumnReader(column, options, style) for at, column in matched.items()}
    for last in filter(len, source.chunks):
        numbers = {at: _number_cells(last, at) for at, column in matched.items() if column.kind == "number"}
        style.settle([cells for cells in numbers.values() if cells.type == pa.string()])

        def place(position: int, rows: np.ndarray = last.rows) -> str:
            return source.place(rows[position])

        yield {
            reader.column.name: reader.read(numbers.get(at, last.columns[at]), place) for at, reader in readers.items()
        } | {Kept(column.name): decoded(last.columns[at]) for at, column in copied.items()}
    if source.is_text and last is not None:
        known = [level for column in matched.values() for level in (*column.levels, *column.known_words)]
        check_for_totals(source, last, {str(level).strip() for level in known})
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


def _number_cells(chunk: Chunk, at: int) -> pa.Array:
    cells = decoded(chunk.columns[at])
    return cells if chunk.is_stored_number is None else without_marks(cells, chunk.is_stored_number[:, at])


def _some(names: Sequence[object]) -> str:
    shown = [name[:40] if isinstance(name, str) else name for name in names[:MAX_NAMED]]
    return f"{shown} and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else str(shown)
