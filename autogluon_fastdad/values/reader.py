"""How raw values are parsed, in Python, for ``load_onnx`` and to check the C runtime's reader against.

A value like those of training gets the predictor's answer. Another value with one clear meaning gets that meaning.
Any other is an error that names the column.
"""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from autogluon_fastdad.rows.cells import FAR, FILLED, UNSEEN, cell_text, refusal, warn
from autogluon_fastdad.rows.spellings import MISSING_WORDS, folded, folded_level, spellings
from autogluon_fastdad.rows.tables import NOT_A_TIME, Table
from autogluon_fastdad.values.dates import NOT_A_DATE, TimeParsing
from autogluon_fastdad.values.levels import digest, packed_digest, roundings

INPUTS = ("numbers", "strings", "datetimes")
DTYPES: dict[str, Any] = {"numbers": np.float64, "strings": object, "datetimes": np.int64}
MAX_TEXT_BYTES = 2**20
NO_LEVEL_TEXT = "\x01"
NO_LEVEL_NUMBER = sys.float_info.max
NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity)", re.ASCII)
TRUTHS = {"true": 1.0, "false": 0.0}

Packed = dict[str, np.ndarray]
"""From each input's name to its (rows, columns) array."""


@dataclass(frozen=True, kw_only=True)
class Column(TimeParsing):
    """One raw column. docs/exports.md describes the fields, as keys of its description."""

    name: str
    input: str
    kind: str
    missing_text: str = ""
    levels: Sequence[Any] = ()
    rare_levels: Sequence[int] = ()
    is_flag: bool = False
    lists_all_levels: bool = False
    typical: Any = None
    range: Sequence[float] | None = None
    margins: Sequence[float | None] | None = None
    renamed: dict[str, str] | None = None
    """For a file of format 2, whose graph knows some levels by other text."""

    @classmethod
    def from_description(cls, described: dict[str, Any]) -> Column:
        return cls(**{field.name: described[field.name] for field in fields(cls) if field.name in described})

    def read(self, value: Any) -> tuple[Any, int]:
        """The packed value, and what to note of it. Raise ``ValueError`` for a value that has no meaning here."""
        try:
            if type(value) is float and self.input == "numbers":
                return self._found(value + 0.0)
            text = value if type(value) is str else cell_text(value, self.input)
            if self.input == "strings":
                return self._string(text)
            short = "" if text is None else folded(text)
            return self._found(self._number(short) if self.input == "numbers" else self._time(short))
        except (TypeError, ValueError, ArithmeticError) as error:
            raise refusal(self.name, self.input, value, error) from error

    def _number(self, text: str | None) -> float:
        if text in MISSING_WORDS:
            return math.nan
        if text is not None and (text in TRUTHS or NUMBER.fullmatch(text)):
            return TRUTHS[text] if text in TRUTHS else float(text) + 0.0
        if self.kind == "number" or self.is_flag:
            raise ValueError("it is not a number")
        return NO_LEVEL_NUMBER

    def _time(self, text: str | None) -> int:
        if text is None:
            raise ValueError(NOT_A_DATE)
        return NOT_A_TIME if text in MISSING_WORDS else self.ticks(text, is_level=self.kind == "category")

    def _found(self, key: Any) -> tuple[Any, int]:
        if key != key or (self.input == "datetimes" and key == NOT_A_TIME):
            return key, self._note_of_a_gap
        if self.kind != "category":
            return key, FAR * self.is_far(float(key))
        if key in self._known:
            return key, 0
        if key in self._roundings:
            return self._roundings[key], 0
        return self._rare(key) or (key, UNSEEN * self.lists_all_levels)

    def _string(self, text: str | None) -> tuple[str, int]:
        if text is None:
            return self.missing_text, self._note_of_a_gap
        if text in self._known:
            return text, 0
        if len(text if text.isascii() else text.encode()) > MAX_TEXT_BYTES:
            raise ValueError(f"text may have at most {MAX_TEXT_BYTES:,} bytes")
        if self.kind != "category":
            return text, 0
        if self.renamed and text in self.renamed:
            return self.renamed[text], 0
        if rare := self._rare(text):
            return rare
        short = folded_level(text)
        if short in self._spellings:
            return self._spellings[short], 0
        if short is not None and (rare := self._rare(short, is_folded=True)):
            return rare
        if short in MISSING_WORDS or text == NO_LEVEL_TEXT:  # which is how some columns pack a gap
            return self.missing_text, self._note_of_a_gap
        return f"{NO_LEVEL_TEXT}?" if text.startswith(NO_LEVEL_TEXT) else text, UNSEEN * self.lists_all_levels

    def _rare(self, key: Any, *, is_folded: bool = False) -> tuple[Any, int] | None:
        if not self.rare_levels or (found := digest(key, is_folded=is_folded)) not in self._digests:
            return None
        return key if self.packs_rare_levels_as_they_are else packed_digest(found, self.input), 0

    @cached_property
    def usual(self) -> tuple[float, float]:
        """The least and the greatest packed value that is not unusual."""
        if self.range is None or self.margins is None:
            return -math.inf, math.inf
        below, above = (math.inf if margin is None else margin for margin in self.margins)
        return self.range[0] - below, self.range[1] + above

    def is_far(self, packed: Any) -> Any:
        """For a number, or for an array of packed values. A missing one is not far."""
        is_outside = (packed < self.usual[0]) | (packed > self.usual[1])
        return is_outside & (packed != NOT_A_TIME) if self.input == "datetimes" else is_outside

    @property
    def packs_rare_levels_as_they_are(self) -> bool:
        """The words of a text are still to be counted, and one of two numbers is compared with a threshold."""
        return self.kind == "text" or (self.is_flag and self.input == "numbers")

    @property
    def _note_of_a_gap(self) -> int:
        return FILLED * (self.typical is not None)

    @cached_property
    def _known(self) -> frozenset[Any]:
        return frozenset(self.levels)

    @cached_property
    def _digests(self) -> frozenset[int]:
        return frozenset(self.rare_levels)

    @cached_property
    def _spellings(self) -> dict[Any, str]:
        return spellings(self.levels)

    @cached_property
    def _roundings(self) -> dict[float, float]:
        return roundings(self.levels) if self.input == "numbers" else {}


class Reader:
    """Packs rows, and warns once of each thing that it notes of a column."""

    def __init__(self, columns: Sequence[Column], *, is_silent: bool = False) -> None:
        self.columns, self._is_silent, self._noted = columns, is_silent, set[tuple[str, int]]()

    def pack_row(self, cells: Sequence[Any]) -> Packed:
        packed: dict[str, list[Any]] = {}
        for column, cell in zip(self.columns, cells, strict=True):
            is_plain = type(cell) is float and column.kind == "number" and column.usual[0] <= cell <= column.usual[1]
            packed.setdefault(column.input, []).append(cell if is_plain else self._read(column, cell))
        return {name: np.array([values], dtype=DTYPES[name]) for name, values in packed.items()}

    def pack(self, table: Table) -> Packed:
        packed = {}
        for name, dtype in DTYPES.items():
            members = [pair for pair in zip(self.columns, table.cells, strict=True) if pair[0].input == name]
            packed[name] = np.empty((table.n_rows, len(members)), dtype)
            for position, (column, cells) in enumerate(members):
                packed[name][:, position] = self._cells(column, cells)
        return packed

    def unusual(self, table: Table) -> np.ndarray:
        """(rows, columns). It says whether each cell is far from training's range, or is an unseen level."""
        return np.column_stack(list(map(_unusual_cells, self.columns, table.cells)))

    def _cells(self, column: Column, cells: Any) -> Any:
        if isinstance(cells, list):
            # Text repeats, so each distinct one is read once. Other values can be equal and be read differently.
            texts = {cell: self._read(column, cell) for cell in {cell for cell in cells if type(cell) is str}}
            return [texts[cell] if type(cell) is str else self._read(column, cell) for cell in cells]
        if column.kind != "category":
            if column.typical is not None and np.isnan(cells).any():
                self._note(column, FILLED)
            if column.is_far(cells).any():
                self._note(column, FAR)
            return cells
        distinct, codes = np.unique(cells, return_inverse=True)
        found = [column._found(key + 0) for key in distinct.tolist()]  # noqa: SLF001
        for note in {note for _, note in found} - {0}:
            self._note(column, note)
        return np.array([key for key, _ in found], cells.dtype)[codes]

    def _read(self, column: Column, cell: Any) -> Any:
        packed, note = column.read(cell)
        if note:
            self._note(column, note)
        return packed

    def _note(self, column: Column, note: int) -> None:
        if not self._is_silent and (column.name, note) not in self._noted:
            warn(column.name, note)  # first, so that a warning which is raised as an error is raised every time
            self._noted.add((column.name, note))


def _unusual_cells(column: Column, cells: Any) -> np.ndarray:
    if isinstance(cells, list):
        texts = {cell: column.read(cell) for cell in {cell for cell in cells if type(cell) is str}}
        notes = np.array([(texts[cell] if type(cell) is str else column.read(cell))[1] for cell in cells], int)
        return notes & (UNSEEN | FAR) > 0
    if column.kind != "category":
        return column.is_far(cells)
    distinct, codes = np.unique(cells, return_inverse=True)
    return np.array([column._found(key + 0)[1] == UNSEEN for key in distinct.tolist()], bool)[codes]  # noqa: SLF001
