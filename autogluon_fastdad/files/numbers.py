"""How a file spells its numbers, which its own cells settle, and reading a column of them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autogluon_fastdad.files.options import CsvOptions
from autogluon_fastdad.rows.spellings import MISSING_WORDS

OTHER_MARK = {".": ",", ",": "."}
MINUS_SIGN = "\u2212"
"""Swedish and Finnish spreadsheets write it."""
SPACES = "'\u2019 \u00a0\u202f"
"""Between groups of digits, these mean the same everywhere."""


class UnreadableCell(ValueError):
    """The message says what to do."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


class NumberStyle:
    """The first cells that can be read in only one way decide the decimal mark, unless a flag has."""

    def __init__(self, options: CsvOptions, separator: str | None) -> None:
        self.decimal = options.decimal or OTHER_MARK.get(options.thousands or "")
        self._thousands, self._is_comma_separated = options.thousands, separator == ","
        self._guesses_thousands = self.decimal is None

    def settle(self, columns: Sequence[pa.Array]) -> None:
        if self.decimal is not None:
            return
        marked = [pc.utf8_trim_whitespace(one) for one in columns if _holds(one, b".") or _holds(one, b",")]
        for mark, other in OTHER_MARK.items():
            if any(pc.any(pc.and_not(self._fits(one, mark), self._fits(one, other))).as_py() for one in marked):
                self.decimal = mark
                return
        if marked and self._is_comma_separated and not any(_holds(one, b",") for one in marked):
            self.decimal, self._guesses_thousands = ".", False  # cells such as 1.234 have been taken for fractions

    def read(self, cells: pa.Array) -> pa.Array:
        """As whole numbers, if all are."""
        has_marks = _holds(cells, b".") or _holds(cells, b",")
        if (self.decimal == "." or not has_marks) and not _holds(cells, b"x", b"X"):
            with suppress(pa.ArrowInvalid):
                return cells.cast(pa.float64() if has_marks else pa.int64())
        text = pc.ascii_lower(pc.utf8_trim_whitespace(cells))
        text = pc.if_else(pc.is_in(text, pa.array(sorted(MISSING_WORDS))), None, text)
        for word, digit in (("true", "1"), ("false", "0")):
            text = pc.if_else(pc.equal(text, word), digit, text)
        self._check(text)
        text = self._plain(text)
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.int64())
        return text.cast(pa.float64())

    def _plain(self, text: pa.Array) -> pa.Array:
        """With a point, and nothing between groups."""
        decimal = self.decimal or "."
        text = pc.replace_substring_regex(text, f"^\\+|[{self._group_marks(decimal)}]", "")
        return pc.replace_substring(pc.replace_substring(text, MINUS_SIGN, "-"), decimal, ".")

    def respelt(self, text: str) -> str:
        """One cell with a point, if it is a number with another decimal mark."""
        if self.decimal in (".", None) or not self._fits(cell := pa.array([text]), self.decimal)[0].as_py():
            return text
        return self._plain(cell)[0].as_py()

    def _check(self, text: pa.Array) -> None:
        fits = [self._fits(text, mark) for mark in ([self.decimal] if self.decimal else OTHER_MARK)]
        is_read = fits[0] if self.decimal else pc.and_not(fits[0], pc.match_substring_regex(text, "[.,]"))
        if (at := pc.index(is_read, False).as_py()) < 0:
            return
        if not self.decimal and fits[0][at].as_py():
            raise UnreadableCell("which may be a fraction or a whole number. Give --decimal or --thousands.", at)
        raise UnreadableCell("which is not a number. Give --decimal, --thousands or --missing, or mend the cell.", at)

    def _group_marks(self, decimal: str) -> str:
        mark = self._thousands or (OTHER_MARK[decimal] if self._guesses_thousands else "")
        return SPACES + (mark if mark in SPACES else re.escape(mark))

    def _fits(self, text: pa.Array, decimal: str) -> pa.Array:
        """Groups of thousands must have three digits, so that 11.03.2024 is no number."""
        whole, point = rf"(?:[1-9]\d{{0,2}}(?:[{self._group_marks(decimal)}]\d{{3}})+|\d+)", re.escape(decimal)
        pattern = rf"^[-+{MINUS_SIGN}]?(?:(?:{whole}(?:{point}\d*)?|{point}\d+)(?:e[-+]?\d+)?|inf|infinity)$"
        return pc.match_substring_regex(text, pattern, ignore_case=True)


def without_marks(cells: pa.Array, is_stored_number: np.ndarray) -> pa.Array:
    """A stored 1.234 becomes 1234e-3, which every style reads alike, and which settles none."""
    texts = cells.to_pylist()
    for at in np.flatnonzero(is_stored_number):
        digits, _, exponent = texts[at].partition("e")
        whole, point, fraction = digits.partition(".")
        if point:
            texts[at] = f"{whole}{fraction}e{int(exponent or 0) - len(fraction)}"
    return pa.array(texts, pa.string())


def _holds(cells: pa.Array, *marks: bytes) -> bool:
    """A search of the column's bytes, which is far quicker than one of its cells."""
    data = cells.buffers()[2]
    content = b"" if data is None else data.to_pybytes()
    return any(mark in content for mark in marks)
