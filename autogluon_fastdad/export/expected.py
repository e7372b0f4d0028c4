"""What an export expects of a file's columns."""

from __future__ import annotations

from collections.abc import Sequence

from autogluon_fastdad.files.expected import Expected, Kind
from autogluon_fastdad.values.reader import Column

KINDS_OF_INPUTS: dict[str, Kind] = {"numbers": "number", "datetimes": "date", "strings": "text"}


def columns_of_export(columns: Sequence[Column]) -> list[Expected]:
    """The export's own reader finds the levels, and warns of unseen ones."""
    return [
        Expected(
            column.name,
            KINDS_OF_INPUTS[column.input],
            has_placeholders=column.unreadable_is_missing,
            takes_text=True,
            known_words=column.levels,
        )
        for column in columns
    ]
