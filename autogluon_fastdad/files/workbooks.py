"""The one visible sheet of an xlsx workbook that has a model's columns."""

from __future__ import annotations

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from openpyxl.reader.excel import ExcelReader
from openpyxl.worksheet.cell_range import CellRange

from autogluon_fastdad.files.sheet_marks import awaits_calculation, read_marks
from autogluon_fastdad.files.source import CELLS_PER_CHUNK, MAX_TITLE_ROWS, Chunk, Source, likeness, with_unnamed
from autogluon_fastdad.rows.cells import level_text

PADDED_WITH_ZEROS = re.compile("00+")


def open_workbook(path: Path, names: Sequence[object]) -> Source:
    with _named(path), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of styles and extensions, which play no part
        book = ExcelReader(path, read_only=True, data_only=True)
        book.read()
        heads = {sheet.title: _head(sheet) for sheet in book.wb.worksheets if sheet.sheet_state == "visible"}
        parts = {sheet.name: link.target for sheet, link in book.parser.find_sheets()}
    title, first, headers = _header(path, heads, names)
    with _named(path), book.archive.open(parts[title]) as xml:
        # XlsxWriter saves 0 for every formula, and asks the spreadsheet that opens the file to work them out.
        is_stale = awaits_calculation(book.archive.read(book.parser.workbook_part_name))
        marks = read_marks(xml, first, zero_is_unsaved=is_stale)
    faults = {
        column - 1: f"{path}, row {row} has a formula with no saved value. Save its values."
        for column, row in marks.unsaved.items()
        if column <= len(headers)
    }
    # Stopping at the last value also keeps openpyxl from the extensions that follow, of which it would warn.
    rows = islice(book.wb[title].iter_rows(min_row=first, max_col=len(headers)), max(marks.last_row + 1 - first, 0))
    chunks = _chunks(path, _unmerged(rows, marks.merged, first), len(headers), first)
    return Source(str(path), with_unnamed(headers), chunks, is_text=True, faults=faults)


@contextmanager
def _named(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a damaged archive can raise anything
        raise ValueError(f"Cannot read {path} as a workbook: {error}") from error


def _head(sheet: Any) -> list[list[str]]:
    """The first rows, each up to its last value."""
    sheet.reset_dimensions()  # some programs save wrong ones, which would cut rows off
    rows = [[_text(cell) or "" for cell in row] for row in islice(sheet.rows, MAX_TITLE_ROWS)]
    return [row[: max((at + 1 for at, text in enumerate(row) if text), default=0)] for row in rows]


def _header(path: Path, heads: dict[str, list[list[str]]], names: Sequence[object]) -> tuple[str, int, list[str]]:
    """The sheet's title, the number of the row after its header, and the header's cells."""
    headers = {
        title: max((likeness(row, names), -at, row) for at, row in enumerate(rows) if row)
        for title, rows in heads.items()
        if any(rows)
    }
    if not headers:
        raise ValueError(f"{path} has no header")
    title = max(headers, key=lambda title: headers[title][0])
    fit, above, cells = headers[title]
    if fit[0] and len(rivals := [other for other in headers if headers[other][0][0] == fit[0]]) > 1:
        raise ValueError(f"{path} has the columns on each of the sheets {rivals}. Keep one of them.")
    return title, 2 - above, cells


def _unmerged(rows: Iterable[Sequence[Any]], merged: list[CellRange], first: int) -> Iterator[list[Any]]:
    """Each cell of a merged range becomes its first one, which holds the value."""
    starting = defaultdict(list)
    for cells in merged:
        starting[cells.min_row].append(cells)
    covering: dict[int, tuple[int, Any]] = {}  # from a column's position to the last row of its range, and the cell
    for number, row in enumerate(rows, first):
        for cells in starting.pop(number, ()):
            for at in range(cells.min_col - 1, min(cells.max_col, len(row))):
                covering[at] = cells.max_row, row[cells.min_col - 1]
        filled = list(row)
        for at, (last, cell) in covering.items():
            if number <= last:
                filled[at] = cell
        yield filled


def _chunks(path: Path, rows: Iterator[list[Any]], n_columns: int, first: int) -> Iterator[Chunk]:
    with _named(path):
        while part := list(islice(rows, max(CELLS_PER_CHUNK // 10 // n_columns, 1))):
            yield Chunk(
                [pa.array(map(_text, cells), pa.string()) for cells in zip(*part, strict=True)],
                first + np.arange(len(part)),
                np.array([[isinstance(cell.value, float) for cell in row] for row in part]),
            )
            first += len(part)


def _text(cell: Any) -> str | None:
    value = cell.value
    if value is None or value == "":
        return None
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    text = level_text(value)
    is_code = cell.data_type == "n" and text.isdigit() and PADDED_WITH_ZEROS.fullmatch(cell.number_format)
    return text.zfill(len(cell.number_format)) if is_code else text
