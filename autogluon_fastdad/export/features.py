"""The front of the graph: from a few packed inputs to a model's numbers and level codes."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.features import LARGEST_NUMBER, UNKNOWN, FeatureLayout
from autogluon_fastdad.export.dates import NOT_A_TIME, date_part
from autogluon_fastdad.export.graph import Graph, doubles, integers
from autogluon_fastdad.export.runner import as_string
from autogluon_fastdad.host.transform import RawColumn, UnreadableTransform

INPUT_DTYPES = {"numbers": np.float64, "strings": object, "datetimes": np.int64}
LARGEST_EXACT_INTEGER = 2**53


@dataclass(frozen=True)
class Features:
    """``FeatureLayout.numbers`` and ``FeatureLayout.codes``, as tensors. Each is ``None`` without such columns."""

    numbers: str | None
    codes: str | None
    input_columns: dict[str, list[str]]


def input_of(column: RawColumn) -> str:
    """The packed input that a column goes in."""
    if column.kind in ("number", "datetime"):
        return f"{column.kind}s"
    levels = [level for level in column.levels if not _is_missing_text(level)]
    if levels and all(isinstance(level, (Real, np.bool_)) for level in levels):
        is_exact = all(
            isinstance(level, (float, np.floating)) or abs(int(level)) <= LARGEST_EXACT_INTEGER for level in levels
        )
        return "numbers" if is_exact else "strings"
    if levels and all(isinstance(level, (pd.Timestamp, np.datetime64)) for level in levels):
        return "datetimes"
    if len({as_string(level) for level in levels}) < len(levels):
        raise UnreadableTransform(f"{column.name!r} has different levels that read alike. Make them all text.")
    return "strings"


def add_features(graph: Graph, raw_columns: list[RawColumn], layout: FeatureLayout) -> Features:
    needed = {*layout.number_columns, *layout.levels}
    columns = [column for column in raw_columns if needed & set(column.features)]
    packed = {name: [column for column in columns if input_of(column) == name] for name in INPUT_DTYPES}
    numbers, codes = _Parts(graph), _Parts(graph)
    for name, members in packed.items():
        if not members:
            continue
        source = _Input(graph, graph.input(name, INPUT_DTYPES[name], len(members)), members)
        _add_plain_numbers(graph, source, numbers)
        _add_dates(graph, source, numbers, needed)
        if flags := source.of_kind("flag"):
            found = _look_up(graph, source, flags, [{column.levels[0]: 1} for column in flags], default=0)
            numbers.add(graph.cast(found, np.float64), [column.name for column in flags])
        if levelled := source.of_kind("levels"):
            tables = [_codes_of_levels(column, layout) for column in levelled]
            codes.add(_look_up(graph, source, levelled, tables, default=UNKNOWN), [column.name for column in levelled])

    input_columns = {name: [column.name for column in members] for name, members in packed.items() if members}
    return Features(numbers.in_order(layout.number_columns), codes.in_order(list(layout.levels)), input_columns)


@dataclass(frozen=True)
class _Input:
    graph: Graph
    name: str
    members: list[RawColumn]

    def of_kind(self, kind: str) -> list[RawColumn]:
        return [column for column in self.members if column.kind == kind]

    def select(self, columns: list[RawColumn]) -> str:
        position = {column.name: index for index, column in enumerate(self.members)}
        return self.graph.columns(self.name, [position[column.name] for column in columns], out_of=len(position))


class _Parts:
    """Blocks of named columns, to be joined in another order."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._blocks: list[str] = []
        self._names: list[str] = []

    def add(self, block: str, names: list[str]) -> None:
        self._blocks.append(block)
        self._names += names

    def in_order(self, names: list[str]) -> str | None:
        if not names:
            return None
        position = {name: index for index, name in enumerate(self._names)}
        return self._graph.columns(
            self._graph.beside(self._blocks), [position[name] for name in names], out_of=len(position)
        )


def _add_plain_numbers(graph: Graph, source: _Input, numbers: _Parts) -> None:
    """AutoGluon casts each number to its training dtype, and a missing integer to 0."""
    by_cast: dict[str, list[RawColumn]] = {}
    for column in source.of_kind("number"):
        dtype = column.dtype if isinstance(column.dtype, np.dtype) else np.dtype(np.float64)
        by_cast.setdefault("integer" if dtype.kind in "iu" else dtype.name, []).append(column)
    for cast, columns in by_cast.items():
        values = source.select(columns)
        if cast not in ("integer", "float64"):
            values = graph.cast(graph.cast(values, cast), np.float64)
        values = graph("Clip", values, doubles(-LARGEST_NUMBER), doubles(LARGEST_NUMBER))
        if cast == "integer":
            values = graph("Sub", values, graph("Mod", values, doubles(1), fmod=1))
            values = graph("Where", graph("IsNaN", values), doubles(0), values)
        numbers.add(values, [column.name for column in columns])


def _add_dates(graph: Graph, source: _Input, numbers: _Parts, needed: set[str]) -> None:
    columns = source.of_kind("datetime")
    if not columns:
        return
    times = source.select(columns)
    times = graph(
        "Where", graph("Equal", times, integers(NOT_A_TIME)), integers([c.missing_timestamp for c in columns]), times
    )
    numbers.add(graph.cast(times, np.float64), [column.name for column in columns])
    for part in dict.fromkeys(part for column in columns for part in column.date_parts):
        names = [f"{column.name}.{part}" for column in columns]
        if needed & set(names):
            numbers.add(graph.cast(date_part(graph, times, part), np.float64), names)


def _codes_of_levels(column: RawColumn, layout: FeatureLayout) -> dict[Any, int]:
    # AutoGluon renames each level to its position, and the layout knows it by that name.
    return dict(zip(column.levels, layout.levels[column.name].get_indexer(range(len(column.levels))) + 1, strict=True))


def _look_up(
    graph: Graph, source: _Input, columns: list[RawColumn], tables: list[dict[Any, int]], *, default: int
) -> str:
    """Look up any number of columns in two nodes: a value's id among all of them, then that id in its column."""
    if len(columns) == 1:
        known = np.array([_key(level, source.name) for level in tables[0]], dtype=INPUT_DTYPES[source.name])
        return graph.look_up(source.select(columns), known, list(tables[0].values()), default=default)
    ids: dict[Any, int] = {}
    keys, values = [], []
    for position, table in enumerate(tables):
        for level, value in table.items():
            keys.append(ids.setdefault(_key(level, source.name), len(ids)) * len(columns) + position)
            values.append(value)
    known = np.array(list(ids), dtype=INPUT_DTYPES[source.name])
    first_keys = graph.look_up(source.select(columns), known, np.arange(len(ids)) * len(columns), default=-len(columns))
    return graph.look_up(
        graph("Add", first_keys, integers(range(len(columns)))), integers(keys), values, default=default
    )


def _key(level: Any, input_name: str) -> Any:
    if input_name == "strings":
        return as_string(level)
    if input_name == "datetimes":
        return NOT_A_TIME if _is_missing_text(level) else pd.Timestamp(level).value
    return np.nan if _is_missing_text(level) else float(level)


def _is_missing_text(level: Any) -> bool:
    """AutoGluon fills the gaps of an object column with empty text, which can then be a level."""
    return isinstance(level, str) and not level
