"""From a column's cells, in a file's own spelling, to values of its kind."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from autogluon_fastdad.rows.cells import level_text
from autogluon_fastdad.rows.spellings import MISSING_WORDS, folded_level, spellings
from autogluon_fastdad.tables.expected import Expected
from autogluon_fastdad.tables.numbers import NumberStyle, UnreadableCell
from autogluon_fastdad.tables.options import CsvOptions

DAY_AND_MONTH = r"(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d)(?:[ T,].*)?"
IS_CERTAIN = r"(?i)^\d{4}[-/.]|^(?:19|20)\d{6}|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
IN_LOCAL_ORDER = r"^\D*(0?[1-9]|[1-9]\d)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d)"
"""Only the file's locale says which of these numbers is the day."""
MAX_UNSEEN_KEPT = 3
MAX_INT64_DIGITS = 18


class ColumnReader:
    def __init__(self, column: Expected, options: CsvOptions, style: NumberStyle) -> None:
        self.column, self._options, self._style = column, options, style
        self.unseen: list[str] = []
        """The first few values that are no level of the model's."""
        self._levels = {
            level_text(level): level for level in sorted(column.levels, key=lambda level: type(level) is str)
        }
        self._spellings = spellings(self._levels)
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

    def _date(self, cell: str) -> Any:
        text = cell.strip()
        is_placeholder = self.column.has_placeholders and not re.search("[1-9]", text)
        if text.casefold() in MISSING_WORDS or is_placeholder:
            return None
        try:
            if re.search(IS_CERTAIN, text) and re.search(r"\d{4}|\d.*[a-zA-Z]{3}.*\d", text):
                return pd.Timestamp(text)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                found, other = (pd.to_datetime(text, dayfirst=first) for first in (False, True))
        except (ValueError, OverflowError):
            pass
        else:  # pandas would fill in a missing year with today's
            if found == other and re.search(r"\b\d{4}\b", text) and not text.isdigit():
                return found
            if found != other:
                raise UnreadableCell("whose day and month could be either way round. Give --date-format.")
        raise UnreadableCell("which is not a date. Give --date-format or --missing, or mend the cell.")

    def _text(self, cell: str) -> Any:
        text = cell.strip()
        if text in self._options.missing:
            return None
        if cell in self._levels:
            return self._levels[cell]
        if not text:
            return None
        if not self._levels:
            return text if self.column.is_stripped else cell
        is_respelt = self._style.decimal not in (".", None) and self._style.is_number(text)
        for spelt in (text, self._style.plain(pa.array([text]))[0].as_py()) if is_respelt else (text,):
            if (level := self._spellings.get(folded_level(spelt) or "")) is not None:
                return self._levels[level]
        if text.casefold() in MISSING_WORDS:
            return None
        if len(self.unseen) < MAX_UNSEEN_KEPT and text not in self.unseen:
            self.unseen.append(text)
        return text if self.column.is_stripped else cell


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
