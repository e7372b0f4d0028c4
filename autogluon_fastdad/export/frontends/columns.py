"""AutoGluon's feature transform, as packed columns and the features made from them."""

from __future__ import annotations

import math
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.export import spec as form
from autogluon_fastdad.export.rows.dates import NANOSECONDS, NOT_A_TIME, TICKS_PER_SECOND
from autogluon_fastdad.export.rows.tables import LARGEST_EXACT_INTEGER
from autogluon_fastdad.export.rows.values import INPUTS, NO_LEVEL_NUMBER, NO_LEVEL_TEXT, Column, level_text
from autogluon_fastdad.host.transform import RawColumn


class Features:
    """The columns that some features need, and each feature in the plain form."""

    def __init__(self, raw_columns: list[RawColumn], needed: set[str]) -> None:
        read = [(_column(raw), raw) for raw in raw_columns if needed.intersection(raw.features)]
        read.sort(key=lambda pair: INPUTS.index(pair[0].input))
        self.columns = [column for column, _ in read]
        self._read = {raw.name: (column, raw) for column, raw in read}
        self._positions = {
            column.name: position
            for name in INPUTS
            for position, column in enumerate(column for column in self.columns if column.input == name)
        }
        self._counts = list({counts.total: counts for _, raw in read for counts in raw.ngram_counts}.values())
        self._numbers: dict[str, form.NumberFeature] = {}
        for column, raw in read:
            self._numbers.update(self._numbers_of(column, raw))

    def numbers(self, names: list[str]) -> tuple[list[form.NumberFeature], list[form.Vocabulary]]:
        """The named features, and as much of each vocabulary as they need."""
        features, wanted = dict(self._numbers), set(names)
        vocabularies: list[form.Vocabulary] = []
        for counts in self._counts:
            ngrams = {name: words for name, words in counts.ngrams.items() if name in wanted or counts.total in wanted}
            if ngrams:
                index, positions = len(vocabularies), tuple(self._positions[name] for name in counts.columns)
                features.update({name: form.NgramCount(index, words) for name, words in ngrams.items()})
                features[counts.total] = form.NgramCount(index, None)
                vocabularies.append(form.Vocabulary(positions, tuple(ngrams.values()), counts.count_bits))
        return [features[name] for name in names], vocabularies

    def codes(self, name: str, known: pd.Index) -> form.Lookup:
        # AutoGluon renames each level to its position, and a model knows it by that name.
        column, raw = self._read[name]
        return self._lookup(column, raw, (known.get_indexer(range(len(raw.levels))) + 1).tolist())

    def _numbers_of(self, column: Column, raw: RawColumn) -> dict[str, form.NumberFeature]:
        position = self._positions[raw.name]
        if raw.kind == "number":
            is_plain = isinstance(raw.dtype, np.dtype) and raw.dtype.kind in "iuf"
            return {raw.name: form.Number(position, raw.dtype.name if is_plain else "float64")}
        if raw.kind == "flag":
            return {raw.name: self._lookup(column, raw, [1])}
        if raw.kind == "datetime":
            per_second = TICKS_PER_SECOND[column.unit]
            missing = raw.missing_timestamp // (NANOSECONDS // per_second)
            parts = {raw.name: "ticks", **{f"{raw.name}.{part}": part for part in raw.date_parts}}
            return {name: form.DatePart(position, part, per_second, missing) for name, part in parts.items()}
        return {
            found.feature: form.TextStatistic(position, found.statistic, found.symbol, found.bin_edges)
            for found in raw.text_statistics
        }

    def _lookup(self, column: Column, raw: RawColumn, values: list[int]) -> form.Lookup:
        keys = [_key(level, column) for level in raw.levels]
        table = {key: value for key, value in zip(keys, values, strict=True) if value}
        return form.Lookup(column.input, self._positions[column.name], table)


def _column(raw: RawColumn) -> Column:
    if raw.kind == "number":
        return Column(raw.name, "numbers", "number")
    if raw.kind == "datetime":
        came_as_text = getattr(raw.dtype, "kind", "O") != "M"
        zone = _zone_name(raw.name, getattr(raw.dtype, "tz", None))
        return Column(
            raw.name, "datetimes", "datetime", unit=raw.time_unit, zone=zone, unreadable_is_missing=came_as_text
        )
    if raw.is_free_text or (raw.kind == "levels" and isinstance(raw.dtype, pd.StringDtype)):
        return Column(raw.name, "strings", "text")
    return _category(raw)


def _category(raw: RawColumn) -> Column:
    # AutoGluon fills the gaps of an object column with empty text, but only after it has made the flags.
    fills_gaps = raw.kind == "levels" and not isinstance(raw.dtype, pd.CategoricalDtype)
    levels = [level for level in raw.levels if not (fills_gaps and _is_empty_text(level))]
    if levels and all(map(_fits_a_float, levels)):
        matches = raw.kind != "flag" or (pd.Series([Decimal(float(levels[0]))]) == levels[0]).all()
        return Column(raw.name, "numbers", "category", matches_decimals=bool(matches))
    if levels and all(isinstance(level, (pd.Timestamp, np.datetime64)) for level in levels):
        return Column(raw.name, "datetimes", "category")
    texts = [level_text(level) for level in levels]
    if len({NO_LEVEL_TEXT, *texts}) <= len(levels):
        raise form.NotExportable(f"{raw.name!r} has different levels that read alike. Make them all text.")
    non_text = tuple(text for text, level in zip(texts, levels, strict=True) if not isinstance(level, str))
    column = Column(raw.name, "strings", "category", non_text_levels=non_text)
    return replace(column, missing_text=NO_LEVEL_TEXT) if "" in texts else column


def _key(level: Any, column: Column) -> Any:
    if column.input == "strings":
        return level_text(level)
    if column.input == "datetimes":
        return NOT_A_TIME if _is_empty_text(level) else pd.Timestamp(level).value
    return math.nan if _is_empty_text(level) else float(level) + 0.0


def _is_empty_text(level: Any) -> bool:
    return isinstance(level, str) and not level


def _fits_a_float(level: Any) -> bool:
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
