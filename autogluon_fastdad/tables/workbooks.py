"""The one sheet of an xlsx workbook that has a model's columns."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa

from autogluon_fastdad.rows.cells import level_text
from autogluon_fastdad.tables.source import CELLS_PER_CHUNK, MAX_TITLE_ROWS, Chunk, Source, likeness, with_unnamed


def open_workbook(path: Path, names: Sequence[object]) -> Source:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions, which play no part
            values, formulas = (openpyxl.load_workbook(path, read_only=True, data_only=one) for one in (True, False))
    except Exception as error:  # a damaged archive can raise anything
        raise ValueError(f"Cannot read {path} as a workbook: {error}") from error
    headers = {}
    for sheet in values.worksheets:
        sheet.reset_dimensions()  # some programs save wrong ones, which would cut rows off
        rows = [[_text(cell) or "" for cell in row] for row in islice(sheet.values, MAX_TITLE_ROWS)]
        if found := [(likeness(row, names), -at, row) for at, row in enumerate(rows) if any(row)]:
            headers[sheet.title] = max(found)
    if not headers:
        raise ValueError(f"{path} has no header")
    title = max(headers, key=lambda title: headers[title][0])
    fit, above, cells = headers[title]
    if fit[0] and len(rivals := [other for other in headers if headers[other][0][0] == fit[0]]) > 1:
        raise ValueError(f"{path} has the columns on each of the sheets {rivals}. Keep one of them.")
    formulas[title].reset_dimensions()
    pairs = islice(zip(values[title].values, formulas[title].values, strict=False), 1 - above, None)
    return Source(str(path), with_unnamed(cells), _chunks(path, pairs, len(cells), 2 - above), is_text=True)


def _chunks(path: Path, pairs: Iterator[Any], n_columns: int, first: int) -> Iterator[Chunk]:
    while part := list(islice(pairs, max(CELLS_PER_CHUNK // 10 // n_columns, 1))):
        for number, (values, formulas) in enumerate(part, first):
            if any(value is None and str(formula)[:1] == "=" for value, formula in zip_longest(values, formulas)):
                raise ValueError(f"{path}, row {number} has a formula with no saved value. Save its values.")
        rows = [[*values[:n_columns], *[None] * (n_columns - len(values))] for values, _ in part]
        yield Chunk(
            [pa.array(map(_text, cells), pa.string()) for cells in zip(*rows, strict=True)],
            first + np.arange(len(rows)),
            np.array([[isinstance(value, float) for value in row] for row in rows]),
        )
        first += len(rows)


def _text(value: Any) -> str | None:
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    return None if value is None or value == "" else level_text(value)
