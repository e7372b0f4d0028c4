"""Writing rows as CSV or Parquet, whole or not at all."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from autogluon_fastdad.runtime.files import replacing
from autogluon_fastdad.tables.source import PARQUET_SUFFIXES, STANDARD_STREAM

FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
PLAIN_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?", re.ASCII)


def write_rows(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    """There must be at least one chunk, which may be empty. Standard output cannot wait for the last one."""
    if str(path) == STANDARD_STREAM:
        _write_csv(chunks, sys.stdout.buffer)
        return
    write = _write_parquet if path.suffix.lower() in PARQUET_SUFFIXES else _write_csv
    with replacing(path) as partial, partial.open("wb") as file:
        write(chunks, file)


def as_plain_text(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = isinstance(value, str) and FORMULA.match(value) and not PLAIN_NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def _write_csv(chunks: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    for at, chunk in enumerate(chunks):
        safe = chunk.rename(columns=as_plain_text)
        for name in safe.select_dtypes(["object", "string", "category"]):
            safe[name] = safe[name].astype("category").map(as_plain_text, na_action="ignore")
        # With this ending, which is RFC 4180's, a carriage return inside a cell is quoted too.
        safe.to_csv(file, index=False, header=at == 0, lineterminator="\r\n")
    file.flush()


def _write_parquet(chunks: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    tables = (pa.Table.from_pandas(chunk, preserve_index=False) for chunk in chunks)
    first = next(tables)
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
