"""What a model expects of each column, which decides how a file's cells are read."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from autogluon_fastdad.export.metadata import columns_of
from autogluon_fastdad.export.reader import Column

if TYPE_CHECKING:
    from autogluon_fastdad.host.predictor import Host

Kind = Literal["number", "date", "text", "as stored"]
KINDS_OF_INPUTS: dict[str, Kind] = {"numbers": "number", "datetimes": "date", "strings": "text"}
KINDS_OF_RAW_TYPES: dict[str, Kind] = {"int": "number", "float": "number", "bool": "number", "datetime": "date"}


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
    """The model itself reads the text of a level or of a date in ISO 8601."""
    known_words: Sequence[Any] = field(default=(), repr=False)
    """The levels of such a model."""
    remedy: str = ""
    """Added to the message about a cell that is not of this kind."""


def columns_of_predictor(host: Host) -> list[Expected]:
    known, metadata = host.input_levels(), host.predictor.feature_metadata_in
    columns = []
    for name in host.predictor.features("original"):
        levels, is_flag = known.get(name, ([], False))
        is_written = "datetime_as_object" in metadata.get_feature_types_special(name) and not levels
        kind = "date" if is_written else KINDS_OF_RAW_TYPES.get(metadata.get_feature_type_raw(name), "text")
        columns.append(Expected(name, kind, levels if kind == "text" else (), is_flag, has_placeholders=is_written))
    return columns


def label_columns(host: Host, *, needs_label: bool) -> list[Expected]:
    """The label, and any columns of weights and groups."""
    predictor = host.predictor
    kind: Kind = "text" if host.classifies else "number"
    columns = [Expected(predictor.label, kind, predictor.class_labels or (), is_required=needs_label)]
    weights, groups = host.rows.weight_and_group_columns()
    columns += [] if weights is None else [Expected(weights, "number", is_required=False)]
    return columns + ([] if groups is None else [Expected(groups, "text", is_required=False)])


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
