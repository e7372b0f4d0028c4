"""Writing rows as CSV or Parquet, whole or not at all."""

from __future__ import annotations

import csv
import io
import re
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from autogluon_fastdad.files.compression import OPENERS, TAR_ENDINGS
from autogluon_fastdad.files.source import PARQUET_SUFFIXES, STANDARD_STREAM
from autogluon_fastdad.runtime.files import replacing

UNWRITTEN_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".json", ".jsonl", ".feather", ".zip", ".zst")
TAB_SUFFIXES = (".tsv", ".tab")
FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
UNUSUAL_TEXT = r'^$|^[^\pL\pN]|[,\t"\r\n]'
"""Any other text needs neither quotes nor an apostrophe."""
PLAIN_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?", re.ASCII)


def check_format(path: Path | None) -> None:
    if path is not None and path.name.lower().endswith((*UNWRITTEN_SUFFIXES, *TAR_ENDINGS)):
        raise ValueError(f"The output must be a CSV file, which may end in .gz, .bz2 or .xz, or Parquet, not {path}")


def write_rows(chunks: Iterable[pa.Table], path: Path) -> None:
    """There must be at least one chunk, which may be empty. Standard output cannot wait for the last one."""
    if str(path) == STANDARD_STREAM:
        _write_csv(chunks, sys.stdout.buffer, ",")
        return
    suffix = path.suffix.lower()
    content_suffix = Path(path.stem).suffix.lower() if suffix in OPENERS else suffix
    with replacing(path) as partial, OPENERS.get(suffix, open)(partial, "wb") as file:
        if suffix in PARQUET_SUFFIXES:
            _write_parquet(chunks, file)
        else:
            _write_csv(chunks, file, "\t" if content_suffix in TAB_SUFFIXES else ",")


def as_plain_text(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = isinstance(value, str) and FORMULA.match(value) and not PLAIN_NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def _write_csv(chunks: Iterable[pa.Table], file: IO[bytes], separator: str) -> None:
    for at, chunk in enumerate(chunks):
        if at == 0:
            header = io.StringIO()
            # With its default ending of lines, the writer quotes a carriage return too.
            csv.writer(header, delimiter=separator).writerow(map(as_plain_text, chunk.column_names))
            file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
        columns, needs_quotes = zip(*(_as_cells(column.combine_chunks()) for column in chunk.columns), strict=True)
        options = arrow_csv.WriteOptions(
            include_header=False,
            delimiter=separator,
            batch_size=16_384,
            quoting_style="needed" if any(needs_quotes) else "none",
        )
        content = pa.BufferOutputStream()
        arrow_csv.write_csv(pa.table(list(columns), names=chunk.column_names), content, options)
        file.write(content.getvalue())
    file.flush()


def _as_cells(column: pa.Array) -> tuple[pa.Array, bool]:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column, False
    if column.type == pa.string() and not pc.any(pc.match_substring_regex(column, UNUSUAL_TEXT)).as_py():
        return column, False  # a million keys then need no loop
    encoded = column.dictionary_encode()
    texts = [as_plain_text(str(value)) for value in encoded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(encoded.indices), any(re.search('[,\t"\r\n]|^$', text) for text in texts)


def _write_parquet(chunks: Iterable[pa.Table], file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    tables = (pa.table({name: _decoded(chunk[name]) for name in chunk.column_names}) for chunk in chunks)
    first = next(tables)
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
