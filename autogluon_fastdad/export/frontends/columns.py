"""AutoGluon's feature transform, as packed columns and the features made from them."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.privacy import MIN_SHOWN_ROWS, rounded
from autogluon_fastdad.columns.summary import Summary
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.host.transform import RawColumn
from autogluon_fastdad.rows.cells import level_text
from autogluon_fastdad.rows.spellings import folded_level
from autogluon_fastdad.rows.tables import LARGEST_EXACT_INTEGER, TICKS_PER_SECOND
from autogluon_fastdad.values.dates import NANOSECONDS
from autogluon_fastdad.values.levels import digest, graph_digest, roundings
from autogluon_fastdad.values.reader import INPUTS, NO_LEVEL_NUMBER, NO_LEVEL_TEXT, Column

YEARS_BEFORE = 50
"""pandas puts a year of two digits within this many of the present one."""


@dataclass(frozen=True)
class Reading:
    """A raw column, and how an export reads it."""

    raw: RawColumn
    column: Column
    keys: dict[int, Any]
    """From a level's position, or a binary column's 0 or 1, to its packed value."""
    digests: dict[int, int]
    graph_digests: dict[int, int]
    """The same for the rare ones."""
    if_missing: int | None
    """The position that a missing value takes."""

    def raw_value(self, position: int) -> Any:
        return self.raw.levels[position] if self.raw.kind == "levels" else self.raw.flag_values.get(position)


def readings_of(raw_columns: list[RawColumn], summary: Summary, year: int) -> list[Reading]:
    """In the order of the packed inputs. ``year`` is that of training."""
    found = [
        _category(raw, summary) if raw.kind in ("levels", "flag") else _other(raw, summary, year) for raw in raw_columns
    ]
    return sorted(found, key=lambda reading: INPUTS.index(reading.column.input))


class Features:
    """The columns that some features need, and each feature in the model form."""

    def __init__(self, readings: list[Reading], needed: set[str], summary: Summary) -> None:
        self._read = {one.raw.name: one for one in readings if needed.intersection(one.raw.features)}
        self._positions = {
            name: position
            for packed in INPUTS
            for position, name in enumerate(name for name, one in self._read.items() if one.column.input == packed)
        }
        self._counts = list({c.total: c for one in self._read.values() for c in one.raw.ngram_counts}.values())
        self._numbers = {name: found for one in self._read.values() for name, found in self._numbers_of(one).items()}
        self._summary = summary

    def columns(self, read: list[str]) -> list[Column]:
        """Nothing need be said of a gap in a number that the model does not read."""
        columns = [one.column for one in self._read.values()]
        return [replace(c, typical=None) if c.kind == "number" and c.name not in read else c for c in columns]

    def unread_lookups(self, read: list[str]) -> list[form.Lookup]:
        unread = [one for name, one in self._read.items() if name not in read and one.column.kind == "category"]
        return [self._lookup(one, dict.fromkeys([*one.keys, *one.digests], 0)) for one in unread]

    def numbers(
        self, names: list[str], derived: dict[str, form.Arithmetic]
    ) -> tuple[list[form.NumberFeature], list[form.Vocabulary], list[list[str]]]:
        """The named features, as much of each vocabulary as they need, and the features' names for its n-grams."""
        features, wanted, word_features = {**self._numbers, **derived}, set(names), []
        vocabularies: list[form.Vocabulary] = []
        for counts in self._counts:
            ngrams = {name: words for name, words in counts.ngrams.items() if name in wanted or counts.total in wanted}
            if ngrams and counts.fewest_rows < MIN_SHOWN_ROWS and ngrams.keys() - self._summary.common.keys():
                raise form.NotExportable(
                    f"it counts words that under {MIN_SHOWN_ROWS} training rows have, which an export would show. "
                    f"Fit again with a vectorizer whose min_df is at least {MIN_SHOWN_ROWS}."
                )
            if ngrams:
                index, positions = len(vocabularies), tuple(self._positions[name] for name in counts.columns)
                features.update({name: form.NgramCount(index, words) for name, words in ngrams.items()})
                features[counts.total] = form.NgramCount(index, None)
                vocabularies.append(form.Vocabulary(positions, tuple(ngrams.values()), counts.count_bits))
                word_features.append(list(ngrams))
        return [features[name] for name in names], vocabularies, word_features

    def codes_of_positions(self, name: str, known: pd.Index) -> np.ndarray:
        # AutoGluon renames each level to its position, and a model knows it by that name.
        return known.get_indexer(range(len(self._read[name].raw.levels))) + 1

    def codes(self, name: str, of_positions: np.ndarray) -> form.Lookup:
        return self._lookup(self._read[name], dict(enumerate(of_positions.tolist())))

    def _numbers_of(self, reading: Reading) -> dict[str, form.NumberFeature]:
        raw, column, position = reading.raw, reading.column, self._positions[reading.raw.name]
        if raw.kind == "number":
            is_narrow = isinstance(raw.dtype, np.dtype) and raw.dtype.name in ("float16", "float32")
            return {raw.name: form.Number(position, raw.dtype.name if is_narrow else "float64", column.typical)}
        if raw.kind == "flag":
            return {raw.name: replace(self._lookup(reading, {0: 0, 1: 1}), **nearer_value(reading))}
        if raw.kind == "datetime":
            per_second = TICKS_PER_SECOND[column.unit]
            missing = raw.missing_timestamp // (NANOSECONDS // per_second)
            parts = {raw.name: "ticks", **{f"{raw.name}.{part}": part for part in raw.date_parts}}
            return {name: form.DatePart(position, part, per_second, missing) for name, part in parts.items()}
        return {
            found.feature: form.TextStatistic(position, found.statistic, found.symbol, found.bin_edges)
            for found in raw.text_statistics
        }

    def _lookup(self, reading: Reading, codes: dict[int, int]) -> form.Lookup:
        keys = (reading.keys, reading.digests, reading.graph_digests)
        table, rare, rare_in_graph = ({key: codes[at] for at, key in some.items()} for some in keys)
        if_missing = 0 if reading.if_missing is None else codes.get(reading.if_missing, 0)
        return form.Lookup(
            reading.column.input, self._positions[reading.raw.name], table, rare, rare_in_graph, if_missing
        )


def nearer_value(binary: Reading) -> dict[str, Any]:
    """The ``sign`` and ``threshold`` of a column of two numbers. The threshold must not give a rare one away."""
    if binary.column.input != "numbers":
        return {}
    values = {at: float(value) for at, value in binary.raw.flag_values.items() if value is not None}
    true, other = values[1], values.get(0)
    if other is not None and math.isfinite(middle := true / 2 + other / 2):
        middle = rounded(middle, abs(true / 2 - other / 2)) if binary.digests else middle
        return {"sign": 1, "threshold": middle} if true > other else {"sign": -1, "threshold": -middle}
    if other is None and binary.column.lists_all_levels:  # the other value was a missing one
        return {"sign": 1, "threshold": -math.inf}
    # AutoGluon tests for the greater value, but in a category for the later one.
    if binary.raw.was_category or 1 in binary.digests:
        return {}
    return {"sign": 1, "threshold": min([true, *roundings([true])])}


def _other(raw: RawColumn, summary: Summary, year: int) -> Reading:
    column = Column(name=raw.name, input="strings", kind="text")
    if raw.kind == "number":
        column = Column(name=raw.name, input="numbers", kind="number", typical=summary.typical.get(raw.name))
    elif raw.kind == "datetime":
        came_as_text, zone = getattr(raw.dtype, "kind", "O") != "M", getattr(raw.dtype, "tz", None)
        column = Column(
            name=raw.name,
            input="datetimes",
            kind="datetime",
            unit=raw.time_unit,
            zone=_zone_name(raw.name, zone),
            takes_zones=came_as_text or zone is not None,
            unreadable_is_missing=came_as_text,
            earliest_year=year - YEARS_BEFORE if came_as_text else None,
        )
    if raw.kind in ("number", "datetime") and (found := summary.ranges.get(raw.name)):
        column = replace(column, range=tuple(found["range"]), margins=tuple(found["margins"]))
    return Reading(raw, column, {}, {}, {}, None)


def _category(raw: RawColumn, summary: Summary) -> Reading:
    is_flag = raw.kind == "flag"
    levels = dict(raw.flag_values) if is_flag else dict(enumerate(raw.levels))
    # AutoGluon fills the gaps of an object column with empty text, but only after it has made the binary columns.
    fills_gaps = not is_flag and not isinstance(raw.dtype, pd.CategoricalDtype)
    gap = next((at for at, level in levels.items() if level is None or (fills_gaps and _is_empty_text(level))), None)
    knows_all = not is_flag or len(levels) == 2
    levels.pop(-1 if gap is None else gap, None)
    column = replace(_packing(raw, list(levels.values())), is_flag=is_flag)
    keys = {at: _key(level, column) for at, level in levels.items()}
    if len({NO_LEVEL_TEXT, *keys.values()}) <= len(keys):
        raise form.NotExportable(f"{raw.name!r} has different levels that read alike. Make them all text.")

    shown = set(summary.common.get(raw.name, ()))
    if is_flag and column.input == "numbers":  # 0 and 1 say nothing of a row
        shown |= {at for at, key in keys.items() if key in (0, 1)}
    typical = summary.typical.get(raw.name) if gap is None and knows_all and column.kind == "category" else None
    typical = int(typical) if typical in shown else None
    folds = Counter(map(folded_level, keys.values())) if column.input == "strings" and column.kind == "category" else {}
    digests = {
        at: digest(short, is_folded=True)
        if folds and (short := folded_level(key)) and folds[short] == 1
        else digest(key)
        for at, key in keys.items()
        if at not in shown
    }
    column = replace(
        column,
        levels=tuple(key for at, key in keys.items() if at in shown),
        rare_levels=tuple(sorted(digests.values())),
        lists_all_levels=knows_all and column.kind == "category",
        typical=None if typical is None else keys[typical],
        missing_text=NO_LEVEL_TEXT if "" in keys.values() else "",
    )
    common, in_graph = {at: keys[at] for at in keys if at in shown}, {at: graph_digest(keys[at]) for at in digests}
    return Reading(raw, column, common, digests, in_graph, gap if typical is None else typical)


def _packing(raw: RawColumn, levels: list[Any]) -> Column:
    if raw.is_free_text:
        return Column(name=raw.name, input="strings", kind="text")
    if levels and all(map(_fits_a_float, levels)):
        return Column(name=raw.name, input="numbers", kind="category")
    if levels and all(isinstance(level, (pd.Timestamp, np.datetime64)) for level in levels):
        zone = pd.Timestamp(levels[0]).tz
        return Column(
            name=raw.name,
            input="datetimes",
            kind="category",
            zone=_zone_name(raw.name, zone),
            takes_zones=zone is not None,
        )
    return Column(name=raw.name, input="strings", kind="category")


def _key(level: Any, column: Column) -> Any:
    if column.input == "strings":
        return level_text(level)
    return pd.Timestamp(level).value if column.input == "datetimes" else float(level) + 0.0


def _is_empty_text(level: Any) -> bool:
    return isinstance(level, str) and not level


def _fits_a_float(level: Any) -> bool:
    if isinstance(level, Decimal):
        return Decimal(repr(float(level))) == level
    if isinstance(level, (float, np.floating)):
        return float(level) != NO_LEVEL_NUMBER
    is_whole = isinstance(level, (int, np.integer, np.bool_)) and not isinstance(level, np.timedelta64)
    return is_whole and abs(int(level)) < LARGEST_EXACT_INTEGER


def _zone_name(column: str, zone: Any) -> str | None:
    if zone is None:
        return None
    if (offset := zone.utcoffset(None)) is not None:
        hours, minutes = divmod(abs(offset) // timedelta(minutes=1), 60)
        return f"{'-' if offset < timedelta() else '+'}{hours:02}:{minutes:02}" if offset else None
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return name
    raise form.NotExportable(f"the time zone of {column!r} has no name. Convert it to one such as 'Europe/Berlin'.")
