"""From a column's cells to the values of its kind. Each distinct cell is read once."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.export.rows.values import level_text
from autogluon_fastdad.tables.expected import Expected, as_it_looks
from autogluon_fastdad.tables.options import CsvOptions

MISSING_WORDS = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"])
"""Among numbers and dates. Among text they may be real, as the region NA is."""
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
        self._by_text = {str(level): level for level in sorted(column.levels, key=lambda level: type(level) is str)}
        self._by_look = {as_it_looks(text): level for text, level in self._by_text.items()}
        self._by_value = {level_text(level): level for level in column.levels if not isinstance(level, str)}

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
        if self.column.kind != "text":
            return value
        text = level_text(value)
        if text in self._by_value:
            return self._by_value[text]
        return self._text(str(value) if str(value) in self._by_text or isinstance(value, (bool, np.bool_)) else text)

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
                return pd.to_datetime(text, format=date_format)
            except ValueError:
                pass  # another column may be in ISO 8601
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
        if cell in self._by_text:
            return self._by_text[cell]
        if not text:
            return None
        if self._by_look and (look := as_it_looks(text)) in self._by_look:
            return self._by_look[look]
        if (level := self._equal_level(text)) is not None:
            return level
        if self._by_text and len(self.unseen) < MAX_UNSEEN_KEPT and text not in self.unseen:
            self.unseen.append(text)
        return text if self.column.is_stripped else cell

    def _equal_level(self, text: str) -> Any:
        """The level that ``text`` spells in another way, as a spreadsheet writes TRUE for true and 7.0 for 7."""
        if (truth := BOOLEANS.get(text.casefold())) is not None:
            words = [self._by_text.get(word) for word in (text.lower(), text.title(), text.upper())]
            return next((word for word in words if word is not None), self._by_value.get(level_text(truth)))
        if not (self._by_value and self._number_pattern.fullmatch(text)):
            return None
        plain = self._plain_number(text)
        return self._by_value.get(level_text(Decimal(plain)), self._by_value.get(level_text(float(plain))))

    def _plain_number(self, text: str) -> str:
        thousands = self._options.thousands
        return (text.replace(thousands, "") if thousands else text).replace(self._options.decimal, ".")


def number_pattern(options: CsvOptions) -> str:
    """Groups of thousands must have three digits, so that 11.03.2024 is no number."""
    decimal, whole = re.escape(options.decimal), r"\d+"
    if options.thousands:
        whole = rf"(?:[1-9]\d{{0,2}}(?:{re.escape(options.thousands)}\d{{3}})+|\d+)"
    return rf"[-+]?(?:(?:{whole}(?:{decimal}\d*)?|{decimal}\d+)(?:e[-+]?\d+)?|inf|infinity)"
