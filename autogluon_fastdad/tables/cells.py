"""From a column's cells, in a file's own spelling, to values of its kind. Each distinct cell is read once."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.export.levels import MISSING_WORDS, folded_level, spellings
from autogluon_fastdad.export.rows.cells import level_text
from autogluon_fastdad.tables.expected import Expected
from autogluon_fastdad.tables.options import CsvOptions

BOOLEANS = {"true": True, "false": False}
DAY_AND_MONTH = r"(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d)(?:[ T,].*)?"
MAX_UNSEEN_KEPT = 3


class UnreadableCell(ValueError):
    """The message says what to do."""


class ColumnReader:
    def __init__(self, column: Expected, options: CsvOptions) -> None:
        self.column, self._options = column, options
        self.unseen: list[str] = []
        """The first few values that are no level of the model's."""
        self._missing = {word.strip() for word in options.missing}
        self._number_pattern = re.compile(number_pattern(options), re.IGNORECASE | re.ASCII)
        self._levels = {
            level_text(level): level for level in sorted(column.levels, key=lambda level: type(level) is str)
        }
        self._spellings = spellings(self._levels)
        self.reordered: str | None = None
        """A date whose day and month ``--date-format`` reads the other way round than training did."""

    def read(self, cells: pd.Series, place: Callable[[Any], str]) -> pd.Series:
        """``place`` words the position of a cell, from its index."""
        if self.column.kind == "as stored":
            return cells
        holds_text = pd.api.types.infer_dtype(cells, skipna=True) in ("string", "categorical", "empty")
        if not holds_text and self.column.kind != "text":
            self._check_type(cells)
            return cells
        codes, distinct = pd.factorize(cells)
        read_one = {"number": self._number, "date": self._date, "text": self._text}[self.column.kind]
        values = []
        for cell in distinct:
            try:
                values.append(read_one(cell) if isinstance(cell, str) else self._typed(cell))
            except UnreadableCell as error:
                where = place(cells.index[np.argmax(codes == len(values))])
                message = f"{where}: column {self.column.name!r} holds {cell[:60]!r}, {error} {self.column.remedy}"
                raise ValueError(message.strip()) from None
        values += [None] * bool((codes < 0).any())  # the code of a missing cell, -1, then finds it
        found = pd.Series(values, dtype=object)
        if self.column.kind == "number":
            found = found.astype(float) if found.isna().any() else found.infer_objects()
        return found.take(codes).set_axis(cells.index)

    def _check_type(self, cells: pd.Series) -> None:
        holds_dates = pd.api.types.infer_dtype(cells, skipna=True) in ("datetime64", "datetime", "date")
        if cells.notna().any() and holds_dates != (self.column.kind == "date"):
            raise ValueError(f"Column {self.column.name!r} must hold {self.column.kind}s, not {cells.dtype}")

    def _typed(self, value: Any) -> Any:
        """A Parquet file may store as numbers the codes that the model knows as text."""
        return self._text(level_text(value)) if self.column.kind == "text" else value

    def _is_missing(self, text: str) -> bool:
        return text in self._missing or text.casefold() in MISSING_WORDS

    def _number(self, cell: str) -> Any:
        text = cell.strip()
        if text not in self._missing and self._number_pattern.fullmatch(text):
            text = self._plain_number(text)
            is_whole = text.lstrip("+-").isdigit() and len(text) < 20 and abs(int(text)) < 2**63
            return int(text) if is_whole else float(text)
        if self._is_missing(text):
            return None
        if text.casefold() in BOOLEANS:
            return int(BOOLEANS[text.casefold()])
        raise UnreadableCell("which is not a number. Give --decimal, --thousands or --missing, or mend the cell.")

    def _date(self, cell: str) -> Any:
        text, date_format = cell.strip(), self._options.date_format
        if self._is_missing(text) or (self.column.has_placeholders and not re.search("[1-9]", text)):
            return None
        if date_format is not None:
            try:
                found = pd.to_datetime(text, format=date_format)
            except ValueError:
                pass  # another column may be in ISO 8601
            else:
                parts = re.fullmatch(DAY_AND_MONTH, text)
                if self.column.has_placeholders and parts and found.month != int(parts[1]) <= 12:
                    self.reordered = self.reordered or text
                return found
        if parts := re.fullmatch(DAY_AND_MONTH, text):
            first, second = int(parts[1]), int(parts[2])
            if date_format is not None:
                raise UnreadableCell(f"which does not fit --date-format {date_format}.")
            if len(parts[3]) == 2 or (max(first, second) <= 12 and first != second):
                raise UnreadableCell("whose day and month could be either way round. Give --date-format.")
        try:
            if re.search(r"\d{4}|\d.*[a-zA-Z]{3}.*\d", text):  # pandas would fill in a missing year with today's
                return pd.Timestamp(text)
        except (ValueError, OverflowError):
            pass
        raise UnreadableCell("which is not a date. Give --date-format or --missing, or mend the cell.")

    def _text(self, cell: str) -> Any:
        text = cell.strip()
        if text in self._missing:
            return None
        if cell in self._levels:
            return self._levels[cell]
        if not text:
            return None
        is_number = self._levels and self._options.decimal != "." and self._number_pattern.fullmatch(text)
        for spelt in (text, self._plain_number(text)) if is_number else (text,):
            if (level := self._spellings.get(folded_level(spelt) or "")) is not None:
                return self._levels[level]
        if self._levels and len(self.unseen) < MAX_UNSEEN_KEPT and text not in self.unseen:
            self.unseen.append(text)
        return text if self.column.is_stripped else cell

    def _plain_number(self, text: str) -> str:
        thousands = self._options.thousands
        return (text.replace(thousands, "") if thousands else text).replace(self._options.decimal, ".")


def number_pattern(options: CsvOptions) -> str:
    """Groups of thousands must have three digits, so that 11.03.2024 is no number."""
    decimal, whole = re.escape(options.decimal), r"\d+"
    if options.thousands:
        whole = rf"(?:[1-9]\d{{0,2}}(?:{re.escape(options.thousands)}\d{{3}})+|\d+)"
    return rf"[-+]?(?:(?:{whole}(?:{decimal}\d*)?|{decimal}\d+)(?:e[-+]?\d+)?|inf|infinity)"
