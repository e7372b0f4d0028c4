"""How one raw value becomes a number, a string or a time, so that the answer is the predictor's."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass, fields
from datetime import date
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

from .dates import NOT_A_TIME, TICKS_PER_SECOND, OutOfRange, UnknownSpelling, read_time

INPUTS = ("numbers", "strings", "datetimes")
MAX_TEXT_BYTES = 2**20
NO_LEVEL_TEXT = "\x01"
NO_LEVEL_NUMBER = sys.float_info.max
NO_LEVEL_TIME = NOT_A_TIME + 1
"""These three stand for a value of the wrong type, which is neither a level nor missing."""
MAX_DIGITS = 1100
"""Every float has fewer."""

WANTED = {"number": "numbers", "datetime": "dates"}


@dataclass(frozen=True)
class Column:
    """One raw column, and how its values are packed."""

    name: str
    input: str
    kind: str
    """``"number"``, ``"category"``, ``"datetime"`` or ``"text"``. In a file of format 1 a string is an ``"any"``."""
    missing_text: str = ""
    """What a missing string is packed as."""
    non_text_levels: tuple[str, ...] = ()
    """The levels of a string category that were numbers or other objects in training, and not text."""
    matches_decimals: bool = True
    """False of a flag whose value is one of NumPy's integers, which pandas finds unequal to every ``Decimal``."""
    unit: str = "ns"
    zone: str | None = None
    """Where times without a zone are local. ``None`` is UTC."""
    unreadable_is_missing: bool = False
    """True of dates that came as text in training."""

    @classmethod
    def from_description(cls, described: dict[str, Any]) -> Column:
        return cls(**{field.name: described[field.name] for field in fields(cls) if field.name in described})

    def pack(self, value: Any) -> Any:
        """Raise ``ValueError``, with the column's name, for a value that has no meaning here."""
        try:
            if self.input == "numbers":
                return value if type(value) is float else self._number(value)
            return self._string(value) if self.input == "strings" else self._time(value)
        except (TypeError, ValueError, ArithmeticError) as error:
            wanted = WANTED.get(self.kind, "single values")
            raise ValueError(f"Column {self.name!r} must hold {wanted}, not {_shortened(value)}: {error}") from error

    def _number(self, value: Any) -> float:
        if is_missing(value) or (isinstance(value, str) and not value):
            return math.nan
        if self.kind == "number":
            if _type_code(value) in "Mmc":
                raise TypeError("it is not a real number")
            return float(value)
        number: Any = None if isinstance(value, Decimal) and not self.matches_decimals else _plain_number(value)
        is_exact = number is not None and (abs(number) <= NO_LEVEL_NUMBER or isinstance(number, float))
        return float(number) if is_exact and float(number) == number else NO_LEVEL_NUMBER

    def _string(self, value: Any) -> str:
        if isinstance(value, str):
            text = NO_LEVEL_TEXT if value in self._non_text_levels else str.__str__(value)
        elif is_missing(value):
            return self.missing_text
        elif self.kind == "category":
            text = level_text(value)
            return text if text in self._non_text_levels else NO_LEVEL_TEXT
        else:
            is_whole = self.kind == "any" and isinstance(value, float) and value.is_integer()
            text = str(int(value) if is_whole else value)
        if len(text if text.isascii() else text.encode()) > MAX_TEXT_BYTES:
            raise ValueError(f"text may have at most {MAX_TEXT_BYTES:,} bytes")
        return text

    def _time(self, value: Any) -> int:
        if is_missing(value) or (isinstance(value, str) and not value):
            return NOT_A_TIME
        if self.kind == "category" and not (isinstance(value, date) or _type_code(value) == "M"):
            return NO_LEVEL_TIME
        try:
            return read_time(value, TICKS_PER_SECOND[self.unit], self.zone)
        except (TypeError, UnknownSpelling):
            raise
        except ValueError as error:
            if self.kind == "category" and isinstance(error, OutOfRange):
                return NO_LEVEL_TIME
            if self.unreadable_is_missing:
                return NOT_A_TIME
            raise

    @cached_property
    def _non_text_levels(self) -> frozenset[str]:
        return frozenset(self.non_text_levels)


def is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ == "NAType":
        return True
    if is_many(value) or isinstance(value, (set, dict)):
        raise TypeError("it is not a single value")
    return bool(value != value)


def is_many(value: Any) -> bool:
    """Whether this is a column of values, and not one value."""
    is_single = isinstance(value, (str, bytes, set, dict)) or getattr(value, "ndim", None) == 0
    return hasattr(value, "__len__") and not is_single


def level_text(value: Any) -> str:
    """Equal numbers get the same text, whatever their types, and unequal ones do not."""
    number = _plain_number(value)
    if number is None:
        return str(value)
    exact = Decimal(number)
    if not exact.is_finite() or abs(exact.adjusted()) > MAX_DIGITS:
        return str(exact)
    text = format(exact, "f")
    return "0" if not exact else text.rstrip("0").rstrip(".") if "." in text else text


def _plain_number(value: Any) -> Any:
    """A Python int, float or Decimal, or ``None`` if the value is no number."""
    if _type_code(value) in "biuf":
        return value.item()
    if isinstance(value, (int, float, Decimal)):
        return value
    return float(value) if isinstance(value, Real) and _type_code(value) != "m" else None


def _type_code(value: Any) -> str:
    """The kind of a NumPy scalar, found without importing NumPy."""
    return getattr(getattr(value, "dtype", None), "kind", "O")


def _shortened(value: Any) -> str:
    if is_many(value):
        return f"a {type(value).__name__}"
    text = "a huge integer" if isinstance(value, int) and value.bit_length() > 1024 else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
