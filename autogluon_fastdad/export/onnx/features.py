"""The front of the graph: from a few packed inputs to a model's numbers and level codes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autogluon_fastdad.columns.features import LARGEST_NUMBER
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.onnx.dates import date_part
from autogluon_fastdad.export.onnx.graph import Graph, doubles, integers
from autogluon_fastdad.export.onnx.runner import TEXT_INPUT
from autogluon_fastdad.rows.tables import NOT_A_TIME
from autogluon_fastdad.values.levels import GRAPH_SEEDS, GRAPH_SHIFT
from autogluon_fastdad.values.reader import DTYPES

OPERATORS = {"-": "Sub", "/": "Div", "*": "Mul"}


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
    builder = _Builder(graph, spec, widths)
    return Features(builder.in_order(spec.numbers, np.float64), builder.in_order(spec.codes, np.int64))


class _Builder:
    """Features of one kind share their nodes, since every node costs a one-row prediction a microsecond or two."""

    def __init__(self, graph: Graph, spec: form.Spec, widths: dict[str, int]) -> None:
        self._graph, self._spec, self._widths = graph, spec, widths
        self._times: dict[tuple[tuple[int, int], ...], str] = {}

    def in_order(self, features: list[Any], dtype: type) -> str | None:
        graph = self._graph
        groups, derived = (defaultdict[tuple[Any, ...], list[int]](list) for _ in range(2))
        for at, feature in enumerate(features):
            (derived if isinstance(feature, (form.Arithmetic, form.Cross)) else groups)[_group(feature)].append(at)
        if not groups:
            return None
        plain = graph.beside([self._block([features[at] for at in members], dtype) for members in groups.values()])
        places = np.concatenate(list(groups.values())).tolist()

        def operands(positions: Sequence[int]) -> str:
            return graph.columns(plain, list(map(places.index, positions)), out_of=len(places))

        blocks = [_derived(graph, [features[at] for at in members], operands) for members in derived.values()]
        order = np.argsort(np.concatenate([places, *derived.values()])).tolist()
        return graph.columns(graph.beside([plain, *blocks]), order, out_of=len(order))

    def _block(self, features: list[Any], dtype: type) -> str:
        graph, first = self._graph, features[0]
        if isinstance(first, form.Number):
            return _cast_numbers(graph, self._select("numbers", features), features)
        if isinstance(first, form.DatePart):
            times = self._filled_times(features)
            parts = times if first.part == "ticks" else date_part(graph, times, first.part, first.ticks_per_second)
            return graph.cast(parts, np.float64)
        if isinstance(first, form.Lookup) and first.sign:
            return _flags(graph, self._select("numbers", features), features)
        if isinstance(first, form.Lookup):
            tables = [self._spec.packed_table(lookup) for lookup in features]
            cells = self._select(first.input, features)
            found = _look_up(graph, cells, DTYPES[first.input], tables)
            if any(any(lookup.rare_in_graph.values()) for lookup in features):
                rare = [{key: code for key, code in lookup.rare_in_graph.items() if code} for lookup in features]
                found = graph("Add", found, _look_up(graph, _digests(graph, cells), np.int64, rare))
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


def _derived(graph: Graph, features: list[Any], operands: Callable[[Sequence[int]], str]) -> str:
    if isinstance(features[0], form.Cross):
        sources = sorted({source for cross in features for source in cross.sources})
        strides = np.zeros((len(sources), len(features)), np.int64)
        for at, cross in enumerate(features):
            strides[list(map(sources.index, cross.sources)), at] = cross.strides
        return _look_up(graph, graph("MatMul", operands(sources), strides), np.int64, [one.table for one in features])
    left, right = operands([one.left for one in features]), operands([one.right for one in features])
    if features[0].operation == "/":
        right = graph("Where", graph("Equal", right, doubles(0)), doubles(np.nan), right)
    found = graph(OPERATORS[features[0].operation], left, right)
    return graph("Clip", found, doubles(-LARGEST_NUMBER), doubles(LARGEST_NUMBER))


def _group(feature: form.NumberFeature | form.CodeFeature) -> tuple[Any, ...]:
    if isinstance(feature, (form.Arithmetic, form.Cross)):
        return ("cross",) if isinstance(feature, form.Cross) else (feature.operation,)
    if isinstance(feature, form.Number):
        return ("number", feature.dtype)
    if isinstance(feature, form.DatePart):
        return ("date", feature.part, feature.ticks_per_second)
    return ("lookup", feature.input, bool(feature.sign)) if isinstance(feature, form.Lookup) else ("text",)


def _cast_numbers(graph: Graph, values: str, features: list[form.Number]) -> str:
    if features[0].dtype != "float64":
        values = graph.cast(graph.cast(values, features[0].dtype), np.float64)
    values = graph("Clip", values, doubles(-LARGEST_NUMBER), doubles(LARGEST_NUMBER))
    fills = doubles([np.nan if feature.if_missing is None else feature.if_missing for feature in features])
    return values if np.isnan(fills).all() else graph("Where", graph("IsNaN", values), fills, values)


def _flags(graph: Graph, values: str, flags: list[form.Lookup]) -> str:
    signs, thresholds, if_missing = (
        doubles([getattr(flag, name) for flag in flags]) for name in ("sign", "threshold", "if_missing")
    )
    signed = values if (signs == 1).all() else graph("Mul", values, signs)
    found = graph.cast(graph("GreaterOrEqual", signed, thresholds), np.float64)
    return graph("Where", graph("IsNaN", values), if_missing, found) if if_missing.any() else found


def _digests(graph: Graph, cells: str) -> str:
    first, second = (
        graph.cast(graph("MurmurHash3", cells, domain="com.microsoft", seed=seed), np.int64) for seed in GRAPH_SEEDS
    )
    return graph("Add", graph("Mul", first, integers(GRAPH_SHIFT)), second)


def _look_up(graph: Graph, source: str, dtype: Any, tables: list[dict[Any, int]]) -> str:
    """Look up any number of columns in two nodes: a value's id among all of them, then that id in its column."""
    n_columns = len(tables)
    tables = [table or {np.zeros(1, dtype).item() if dtype is not object else "": 0} for table in tables]
    if n_columns == 1:
        return graph.look_up(source, np.array(list(tables[0]), dtype=dtype), list(tables[0].values()), default=0)
    ids: dict[Any, int] = {}
    keys = [ids.setdefault(key, len(ids)) * n_columns + at for at, table in enumerate(tables) for key in table]
    first_keys = graph.look_up(
        source, np.array(list(ids), dtype=dtype), np.arange(len(ids)) * n_columns, default=-n_columns
    )
    values = [value for table in tables for value in table.values()]
    return graph.look_up(graph("Add", first_keys, integers(range(n_columns))), integers(keys), values, default=0)
