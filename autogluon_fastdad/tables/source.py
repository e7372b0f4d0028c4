"""A file's headers and its rows, in chunks. A CSV file's cells stay text here."""

from __future__ import annotations

import codecs
import csv
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from autogluon_fastdad.export.reader import MAX_TEXT_BYTES
from autogluon_fastdad.tables.options import CsvOptions

STANDARD_STREAM = "-"
PARQUET_SUFFIXES = (".parquet", ".pq")
CELLS_PER_CHUNK = 1_000_000
LAYOUT_HINT = "If the header is not the first line, give --skip-rows. If the cells are cut wrongly, give --sep."


@dataclass(frozen=True)
class Source:
    name: str
    headers: list[str]
    chunks: Iterator[pd.DataFrame]
    """Columns are numbered from 0. A row's index is its number in the file, as a spreadsheet shows it."""
    is_csv: bool

    def place(self, row: int) -> str:
        return f"{self.name}, row {row}"


def open_source(path: Path, options: CsvOptions) -> Source:
    name = "standard input" if str(path) == STANDARD_STREAM else str(path)
    if str(path) != STANDARD_STREAM and (path.is_dir() or not path.exists()):
        raise ValueError(f"There is no file {path}")
    if path.suffix.lower() in (".xls", ".xlsx", ".ods", ".json", ".jsonl"):
        raise ValueError(f"{path} must be a CSV or Parquet file. Save it as one.")
    if path.suffix.lower() in PARQUET_SUFFIXES:
        with _parquet_errors(name):
            file = pq.ParquetFile(path)
        return Source(name, file.schema_arrow.names, _parquet_chunks(file, name), is_csv=False)
    chunks = _csv_chunks(path, name, options)
    headers = [cell if cell.strip() else f"Unnamed: {at}" for at, cell in enumerate(next(chunks).iloc[0].fillna(""))]
    return Source(name, headers, chunks, is_csv=True)


def _csv_chunks(path: Path, name: str, options: CsvOptions) -> Iterator[pd.DataFrame]:
    """The header's row alone, and then the others."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))
    with (
        _csv_errors(name, options),
        pd.read_csv(
            sys.stdin.buffer if str(path) == STANDARD_STREAM else path,
            sep=options.sep,
            encoding="utf-8-sig" if codecs.lookup(options.encoding).name == "utf-8" else options.encoding,
            skiprows=options.skip_rows,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            engine="python",
            iterator=True,
        ) as reader,
    ):
        yield (header := reader.get_chunk(1))
        reader.chunksize = max(CELLS_PER_CHUNK // max(header.shape[1], 1), 1)
        for chunk in reader:
            chunk.index += options.skip_rows + 1
            if header.shape[1] > 1:  # with one column, an empty line is a missing value
                chunk = chunk[chunk[0].notna() & (chunk[1].notna() | chunk[0].str.strip().ne(""))]
            if len(short := chunk.index[chunk.iloc[:, -1].isna()]) and header.shape[1] > 1:
                n_cells = chunk.loc[short[0]].notna().sum()
                raise csv.Error(f"row {short[0]} has {n_cells} cells, but the header has {header.shape[1]}")
            yield chunk.fillna("")


@contextmanager
def _csv_errors(name: str, options: CsvOptions) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{name} is not {options.encoding} text. Give --encoding, such as cp1252 or utf-16."
        ) from error
    except pd.errors.EmptyDataError as error:
        raise ValueError(f"{name} has no header in its first line. {LAYOUT_HINT}") from error
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(f"Cannot read {name}: {str(error).strip().rstrip('.')}. {LAYOUT_HINT}") from error


def _parquet_chunks(file: pq.ParquetFile, name: str) -> Iterator[pd.DataFrame]:
    first = 1
    with file, _parquet_errors(name):
        for batch in file.iter_batches(max(CELLS_PER_CHUNK // max(len(file.schema_arrow), 1), 1)):
            chunk = batch.to_pandas(ignore_metadata=True)
            yield chunk.set_axis(range(chunk.shape[1]), axis="columns").set_axis(range(first, first + len(chunk)))
            first += len(chunk)


@contextmanager
def _parquet_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"Cannot read {name} as Parquet: {error}") from error
