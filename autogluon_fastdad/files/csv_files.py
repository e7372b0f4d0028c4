"""A CSV file, in blocks of whole rows that Arrow parses.

Arrow's streaming reader, as of version 24, cannot cut the blocks itself. It drops the line feed of a quoted CR LF that
lies across two blocks, and it aborts the process on the way out if its thread still waits on a pipe.
"""

from __future__ import annotations

import codecs
import csv
import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain, islice, repeat, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from autogluon_fastdad.files.compression import DAMAGE, decompressed
from autogluon_fastdad.files.options import CsvOptions
from autogluon_fastdad.files.source import MAX_TITLE_ROWS, STANDARD_STREAM, Chunk, Source, likeness, with_unnamed

SEPARATORS = ",;\t|"
BLOCK_BYTES = 2**21
MAX_ROW_CHARACTERS = 2**23
MAX_HEAD_CHARACTERS = 2**20
LAST_CELL = "\x1f\x1e"
LAYOUT_HINT = "If the cells are cut wrongly, give --sep."


def open_csv(path: Path, name: str, names: Sequence[object], options: CsvOptions) -> Source:
    texts = _texts(path, name, options)
    head = next(texts, "").removeprefix("\ufeff")
    separator, n_rows, end, headers = _header(head[:MAX_HEAD_CHARACTERS], names, options)
    if not headers:
        raise ValueError(f"{name} has no header")
    chunks = _Parser(name, separator, len(headers), n_rows + 1).chunks(head[end:], texts)
    return Source(name, with_unnamed(headers), chunks, is_text=True, separator=separator)


def _texts(path: Path, name: str, options: CsvOptions) -> Iterator[str]:
    opened = nullcontext(sys.stdin.buffer) if str(path) == STANDARD_STREAM else decompressed(path)
    with _named(name, options), opened as file:
        sizes = chain([max(BLOCK_BYTES, MAX_HEAD_CHARACTERS)], repeat(BLOCK_BYTES))
        yield from codecs.iterdecode(takewhile(len, map(file.read, sizes)), options.encoding)


@contextmanager
def _named(name: str, options: CsvOptions) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        message = f"{name} is not {options.encoding} text. Give --encoding, such as cp1252 or utf-16."
        raise ValueError(message) from error
    except DAMAGE as error:
        raise ValueError(f"Cannot read {name}: {error}") from error


def _header(head: str, names: Sequence[object], options: CsvOptions) -> tuple[str, int, int, list[str]]:
    """The separator, the header's number and its end, and its cells."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_HEAD_CHARACTERS))
    best, found = (-1, 0, 0), (",", 0, 0, list[str]())
    for separator in options.sep or SEPARATORS:
        lines = io.StringIO(head.replace("\0", " "), newline="")
        for _ in range(options.skip_rows):
            lines.readline()
        rows = islice(csv.reader(iter(lines.readline, ""), delimiter=separator), MAX_TITLE_ROWS)
        for number, cells in enumerate(rows, options.skip_rows + 1):
            fit = likeness(cells, names)
            if cells and (own := (*fit, len(cells) * (number == options.skip_rows + 1))) > best:
                best, found = own, (separator, number, lines.tell(), cells)
            if fit[0] == len(names) > 1:
                break
    return found


class _Parser:
    def __init__(self, name: str, separator: str, n_columns: int, first_row: int) -> None:
        self._name, self._separator, self._next_row = name, separator, first_row
        self._keys = list(map(str, range(n_columns)))

    def chunks(self, waiting: str, texts: Iterator[str]) -> Iterator[Chunk]:
        while True:
            for end in _likely_ends(waiting):
                if (chunk := self._parsed(waiting[:end])) is not None:
                    yield chunk
                    waiting = waiting[end:]
                    break
            if len(waiting) > MAX_ROW_CHARACTERS:
                raise self._error(f"row {self._next_row} has over {MAX_ROW_CHARACTERS:,} characters, or an open quote")
            if not (more := next(texts, "")):
                break
            waiting += more
        if waiting:
            if (chunk := self._parsed(waiting if waiting[-1] in "\r\n" else waiting + "\n")) is None:
                raise self._error(f"a quote from row {self._next_row} on is never closed")
            yield chunk

    def _parsed(self, text: str) -> Chunk | None:
        """``None`` if the text ends inside quotes. Arrow does not say so, but then swallows a row that is added."""
        odd_rows: list[arrow_csv.InvalidRow] = []

        def keep_odd(row: arrow_csv.InvalidRow) -> str:
            odd_rows.extend([row] if row.text.strip() and not odd_rows else [])
            return "skip"

        content = f"{text}{self._separator.join([LAST_CELL] * len(self._keys))}\n".encode()
        table = arrow_csv.read_csv(
            pa.py_buffer(content),
            arrow_csv.ReadOptions(column_names=self._keys, use_threads=False, block_size=len(content) + 1),
            arrow_csv.ParseOptions(
                delimiter=self._separator,
                newlines_in_values=True,
                ignore_empty_lines=len(self._keys) > 1,  # with one column, an empty line is a missing value
                invalid_row_handler=keep_odd,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(self._keys, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        if not len(table) or table.column(0)[-1].as_py() != LAST_CELL:
            return None
        for row in odd_rows:
            number = self._next_row + row.number - 1
            raise self._error(f"row {number} has {row.actual_columns} cells, but the header has {len(self._keys)}")
        first, self._next_row = self._next_row, self._next_row + len(table) - 1
        columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
        return Chunk([column[:-1] for column in columns], np.arange(first, self._next_row))

    def _error(self, cause: str) -> ValueError:
        return ValueError(f"Cannot read {self._name}: {cause}. {LAYOUT_HINT}")


def _likely_ends(text: str) -> list[int]:
    """Of the last whole row: after an even number of quotes, or if one of them is stray after an odd number."""
    mark = "\n" if "\n" in text else "\r"
    if not (last := text.rfind(mark, 0, len(text) - (mark == "\r")) + 1):
        return []
    end, n_quotes = last, text.count('"', 0, last) if '"' in text else 0
    is_odd = n_quotes % 2
    for _ in range(1000 * bool(n_quotes)):
        start = text.rfind(mark, 0, end - 1) + 1
        if not start:
            break
        if text.count('"', start, end) % 2:
            return [start, last] if is_odd else [last, start]
        end = start
    return [last]
