"""What an export expects of a file's columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from autogluon_fastdad.export.form.reader import Column
from autogluon_fastdad.export.metadata import columns_of
from autogluon_fastdad.tables.expected import Expected, Kind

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


def columns_of_older_wheel(metadata: dict[str, Any]) -> list[Expected]:
    """A wheel of format 2 has a reader of its own, which tells a level that was text from one that was not."""
    columns = zip(columns_of_export(columns_of(metadata)), metadata["columns"], strict=True)
    return [
        replace(
            column,
            levels=[_NotText(text) if text in own["non_text_levels"] else text for text in own.get("levels", ())],
            takes_text=False,
            is_flag=own.get("is_flag", False),
        )
        for column, own in columns
    ]


@dataclass(frozen=True)
class _NotText:
    text: str

    def __str__(self) -> str:
        return self.text
