"""What a model expects of each column, which decides how a file's cells are read."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["number", "date", "text", "as stored"]


@dataclass(frozen=True)
class Expected:
    name: Any
    kind: Kind
    levels: Sequence[Any] = field(default=(), repr=False)
    """The values that the model tells apart, where the column is a category."""
    is_flag: bool = False
    """A flag has one level, and one other value that the model does not record."""
    has_placeholders: bool = False
    """Dates that came as text in training may hold words such as "unknown"."""
    is_required: bool = True
    is_stripped: bool = False
    """Text that is no level keeps its padding for a model, which may count characters. Text to learn from loses it."""
    takes_text: bool = False
    """The model itself reads the text of a level or of a date."""
    known_words: Sequence[Any] = field(default=(), repr=False)
    """The levels of such a model."""
    remedy: str = ""
    """Added to the message about a cell that is not of this kind."""


def as_it_looks(text: str) -> str:
    """One spelling for text that looks the same, whatever its spaces and however its accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def positions_of(name: object, headers: Iterable[object]) -> list[int]:
    """The headers that are spelt as ``name`` is, or failing that those that differ only in case and padding."""
    texts = [str(header) for header in headers]
    for spelling in (str, as_it_looks, lambda text: as_it_looks(text).casefold()):
        wanted = spelling(str(name))
        if found := [at for at, text in enumerate(texts) if spelling(text) == wanted]:
            return found
    return []
