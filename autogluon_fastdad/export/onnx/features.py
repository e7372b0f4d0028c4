"""The front of the graph: from a few packed inputs to a model's numbers and level codes."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from autogluon_fastdad.columns.features import LARGEST_NUMBER
from autogluon_fastdad.export import spec as form
from autogluon_fastdad.export.onnx.dates import date_part
from autogluon_fastdad.export.onnx.graph import Graph, doubles, integers
from autogluon_fastdad.export.onnx.runner import TEXT_INPUT
from autogluon_fastdad.export.packing import DTYPES
from autogluon_fastdad.export.rows.dates import NOT_A_TIME


@dataclass(frozen=True)
class Features:
    """The numbers and the codes, as tensors. Each is ``None`` without such features."""

    numbers: str | None
    codes: str | None


def text_features(spec: form.Spec) -> list[form.TextStatistic | form.NgramCount]:
    """ONNX has no operator that looks at a string's characters, so these are an input of their own."""
    return [feature for feature in spec.numbers if isinstance(feature, (form.TextStatistic, form.NgramCount))]


def add_features(graph: Graph, spec: form.Spec) -> Features:
    widths = {name: len(columns) for name, columns in spec.inputs.items() if columns}
    for name, width in widths.items():
        graph.input(name, DTYPES[name], width)
    builder = _Builder(graph, widths)
    return Features(builder.in_order(spec.numbers, np.float64), builder.in_order(spec.codes, np.int64))


class _Builder:
    """Features of one kind share their nodes, since every node costs a one-row prediction a microsecond or two."""

    def __init__(self, graph: Graph, widths: dict[str, int]) -> None:
        self._graph, self._widths = graph, widths
        self._times: dict[tuple[tuple[int, int], ...], str] = {}

    def in_order(self, features: list[Any], dtype: type) -> str | None:
        groups = defaultdict(list)
        for at, feature in enumerate(features):
            groups[_group(feature)].append(at)
        if not groups:
            return None
        blocks = [self._block([features[at] for at in members], dtype) for members in groups.values()]
        order = np.argsort(np.concatenate(list(groups.values()))).tolist()
        return self._graph.columns(self._graph.beside(blocks), order, out_of=len(order))

    def _block(self, features: list[Any], dtype: type) -> str:
        graph, first = self._graph, features[0]
        if isinstance(first, form.Number):
            return _cast_numbers(graph, self._select("numbers", features), np.dtype(first.dtype))
        if isinstance(first, form.DatePart):
            times = self._filled_times(features)
            parts = times if first.part == "ticks" else date_part(graph, times, first.part, first.ticks_per_second)
            return graph.cast(parts, np.float64)
        if isinstance(first, form.Lookup):
            found = _look_up(graph, self._select(first.input, features), features)
            return found if dtype is np.int64 else graph.cast(found, dtype)
        return graph.input(TEXT_INPUT, np.float64, len(features))

    def _select(self, name: str, features: list[Any]) -> str:
        return self._graph.columns(name, [feature.position for feature in features], out_of=self._widths[name])

    def _filled_times(self, features: list[form.DatePart]) -> str:
        graph, key = self._graph, tuple((feature.position, feature.missing_ticks) for feature in features)
        if key not in self._times:
            times, fill = self._select("datetimes", features), integers([missing for _, missing in key])
            self._times[key] = graph("Where", graph("Equal", times, integers(NOT_A_TIME)), fill, times)
        return self._times[key]


def _group(feature: form.NumberFeature) -> tuple[Any, ...]:
    if isinstance(feature, form.Number):
        return ("number", feature.dtype)
    if isinstance(feature, form.DatePart):
        return ("date", feature.part, feature.ticks_per_second)
    return ("lookup", feature.input) if isinstance(feature, form.Lookup) else ("text",)


def _cast_numbers(graph: Graph, values: str, dtype: np.dtype) -> str:
    if dtype.kind == "f" and dtype != np.float64:
        values = graph.cast(graph.cast(values, dtype), np.float64)
    values = graph("Clip", values, doubles(-LARGEST_NUMBER), doubles(LARGEST_NUMBER))
    if dtype.kind == "f":
        return values
    values = graph("Sub", values, graph("Mod", values, doubles(1), fmod=1))
    values = graph("Where", graph("IsNaN", values), doubles(0), values)
    if dtype.itemsize == 8:
        return values
    span = doubles(2 ** (8 * dtype.itemsize))
    turns = graph("Floor", graph("Div", graph("Sub", values, doubles(np.iinfo(dtype).min)), span))
    return graph("Sub", values, graph("Mul", turns, span))


def _look_up(graph: Graph, source: str, lookups: list[form.Lookup]) -> str:
    """Look up any number of columns in two nodes: a value's id among all of them, then that id in its column."""
    dtype, n_columns = DTYPES[lookups[0].input], len(lookups)
    tables = [lookup.table or {np.zeros(1, dtype).item() if dtype is not object else "": 0} for lookup in lookups]
    if n_columns == 1:
        return graph.look_up(source, np.array(list(tables[0]), dtype=dtype), list(tables[0].values()), default=0)
    ids: dict[Any, int] = {}
    keys = [ids.setdefault(key, len(ids)) * n_columns + at for at, table in enumerate(tables) for key in table]
    first_keys = graph.look_up(
        source, np.array(list(ids), dtype=dtype), np.arange(len(ids)) * n_columns, default=-n_columns
    )
    values = [value for table in tables for value in table.values()]
    return graph.look_up(graph("Add", first_keys, integers(range(n_columns))), integers(keys), values, default=0)
