"""From a column's cells, in a file's own spelling, to what its model reads.

Only the locale is undone here: the marks in numbers, the order in dates, and the words that ``--missing`` names.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from autogluon_fastdad.files.expected import Expected
from autogluon_fastdad.files.numbers import NumberStyle, UnreadableCell
from autogluon_fastdad.files.options import CsvOptions
from autogluon_fastdad.files.typed import Levels, Times
from autogluon_fastdad.rows.cells import level_text

IN_LOCAL_ORDER = r"^\D*(0?[1-9]|[1-9]\d)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d)"
"""Only the file's locale says which of these numbers is the day."""
NO_CERTAIN_DATE = "which is no certain date. Give --date-format or --missing, or write it in ISO 8601."
MAX_UNSEEN_KEPT = 3
MAX_INT64_DIGITS = 18


class ColumnReader:
    def __init__(self, column: Expected, options: CsvOptions, style: NumberStyle) -> None:
        self.column, self._options, self._style = column, options, style
        self.unseen: list[str] = []
        """The first few values that are no level of the model's."""
        self._levels = Levels(column.name, column.levels) if len(column.levels) else None
        self._times = Times(column.name, came_as_text=column.has_placeholders)
        self.reordered: str | None = None
        """A date whose day and month ``--date-format`` reads the other way round than training did."""

    def read(self, cells: pa.Array, place: Callable[[int], str]) -> pa.Array | np.ndarray:
        """An Arrow array, or NumPy's of objects. ``place`` words the position of a cell."""
        if pa.types.is_decimal(cells.type) and self.column.kind in ("number", "as stored"):
            return _from_decimals(cells)
        if self.column.kind == "as stored":
            return cells
        cells = _without_words(decoded(cells), self._options.missing)
        if cells.type != pa.string() and self.column.kind != "text":
            self._check_type(cells)
            return cells
        try:
            if self.column.kind == "number":
                return self._style.read(cells)
            if cells.type == pa.string():
                if self.column.kind == "date":
                    cells = self._without_local_order(cells)
                if self.column.takes_text:
                    return cells
            return _each_distinct(cells, self._date if self.column.kind == "date" else self._text)
        except UnreadableCell as error:
            cell = cells[error.position].as_py()[:60]
            message = f"{place(error.position)}: column {self.column.name!r} holds {cell!r}, {error}"
            raise ValueError(f"{message} {self.column.remedy}".strip()) from None

    def _without_local_order(self, dates: pa.Array) -> pa.Array:
        if self._options.date_format is None and not pc.any(pc.match_substring_regex(dates, IN_LOCAL_ORDER)).as_py():
            return dates
        return pa.array(_each_distinct(dates, self._in_plain_order), pa.string())

    def _in_plain_order(self, cell: str) -> str:
        """A date that fits ``--date-format`` is rewritten in ISO 8601. Any other stays, if its order is not open."""
        parts, date_format = re.match(IN_LOCAL_ORDER, cell), self._options.date_format
        if date_format is None:
            if parts and (len(parts[3]) == 2 or 12 >= int(parts[1]) != int(parts[2]) <= 12):
                raise UnreadableCell("whose day and month could be either way round. Give --date-format.")
            return cell
        try:
            found = pd.to_datetime(cell.strip(), format=date_format)
        except ValueError:
            if parts:
                raise UnreadableCell(f"which does not fit --date-format {date_format}.") from None
            return cell  # another column may be in ISO 8601
        if self.column.has_placeholders and parts and found.month != int(parts[1]) <= 12:
            self.reordered = self.reordered or cell
        return cell if cell.strip() in ("now", "today") else str(found)  # pandas reads these from the clock

    def _check_type(self, cells: pa.Array) -> None:
        holds_dates = pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)
        if holds_dates != (self.column.kind == "date") and cells.null_count < len(cells):
            raise ValueError(f"Column {self.column.name!r} must hold {self.column.kind}s, not {cells.type}")

    def _date(self, cell: str) -> pd.Timestamp | None:
        try:
            return self._times.find(cell)
        except ValueError:
            raise UnreadableCell(NO_CERTAIN_DATE) from None

    def _text(self, cell: str) -> Any:
        text = cell.strip()
        if text in self._options.missing:  # a number that Parquet stores
            return None
        if self._levels is not None:
            with suppress(KeyError):
                return self._levels.find(cell)
            with suppress(KeyError):
                return self._levels.find(self._style.respelt(text))
            if len(self.unseen) < MAX_UNSEEN_KEPT and text not in self.unseen:
                self.unseen.append(text)
        return (text if self.column.is_stripped else cell) if text else None


def _without_words(cells: pa.Array, missing: Sequence[str]) -> pa.Array:
    if not missing or cells.type != pa.string():
        return cells
    words = pa.array([word.strip() for word in missing])
    return pc.if_else(pc.is_in(pc.utf8_trim_whitespace(cells), words), None, cells)


def _each_distinct(cells: pa.Array, read_one: Callable[[str], Any]) -> np.ndarray:
    encoded = cells.dictionary_encode()
    codes = encoded.indices.fill_null(-1).to_numpy()
    values = np.full(len(encoded.dictionary) + 1, None, dtype=object)
    for code, cell in enumerate(encoded.dictionary.to_pylist()):
        try:  # a Parquet file may store as numbers the codes that the model knows as text
            values[code] = read_one(level_text(cell)) if cell == cell else None
        except UnreadableCell as error:
            raise UnreadableCell(str(error), int(np.argmax(codes == code))) from None
    return values[codes]


def _from_decimals(cells: pa.Array) -> pa.Array:
    """They go through text, since Arrow's own cast does not always give the nearest float."""
    is_whole = cells.type.scale == 0 and cells.type.precision <= MAX_INT64_DIGITS
    return cells.cast(pa.string()).cast(pa.int64() if is_whole else pa.float64())


def decoded(cells: pa.Array) -> pa.Array:
    """Every kind of text becomes the plain one."""
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    return cells.cast(pa.string()) if cells.type in (pa.large_string(), pa.string_view(), pa.null()) else cells
