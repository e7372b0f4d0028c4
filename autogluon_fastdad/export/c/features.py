"""The data for ``runtime/cells.c``, ``runtime/levels.c`` and ``runtime/features.c``."""

from __future__ import annotations

from typing import Any

from autogluon_fastdad.columns.features import LARGEST_NUMBER
from autogluon_fastdad.export.c.data import Data, Name
from autogluon_fastdad.export.c.tables import HashTables
from autogluon_fastdad.export.c.text import write_text
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.rows.spellings import spellings
from autogluon_fastdad.rows.tables import TICKS_PER_SECOND
from autogluon_fastdad.values.dates import zone_periods
from autogluon_fastdad.values.levels import roundings
from autogluon_fastdad.values.reader import Column

OPERATIONS = {"-": "DIFFERENCE", "/": "RATIO", "*": "PRODUCT"}


def write_features(data: Data, spec: form.Spec) -> None:
    tables, numbers, dates, lookups = HashTables(), [], [], []
    for target, feature in enumerate(spec.numbers):
        if isinstance(feature, form.Number):
            filling = {} if feature.if_missing is None else {"is_filled": True, "if_missing": feature.if_missing}
            own = {"target": target, "cast": Name(feature.dtype.upper()), **filling}
            numbers.append({**own, **_usual(spec.columns[feature.position], feature.position)})
        elif isinstance(feature, form.DatePart):
            units = {"ticks_per_second": feature.ticks_per_second, "missing_ticks": feature.missing_ticks}
            dates.append({"target": target, "column": feature.position, "part": Name(feature.part.upper()), **units})
        elif isinstance(feature, form.Lookup):
            lookups.append({"target": target, "use": Name("AS_NUMBER"), **_lookup(feature, spec, tables)})
    lookups += [
        {"target": at, "use": Name("AS_CODE"), **_lookup(one, spec, tables)}
        for at, one in enumerate(spec.codes)
        if isinstance(one, form.Lookup)
    ]
    lookups += [{"use": Name("ONLY_TO_NOTE"), **_lookup(one, spec, tables)} for one in spec.unread_lookups]
    read = {number["column"] for number in numbers}
    numbers += [
        {"is_unread": True, "cast": Name("FLOAT64"), **_usual(column, position)}
        for position, column in enumerate(spec.columns)
        if column.kind == "number" and position not in read
    ]
    for number in numbers:
        number["least_plain"] = max(number["least_usual"], -LARGEST_NUMBER)
        number["greatest_plain"] = min(number["greatest_usual"], LARGEST_NUMBER)
    times = [column for column in spec.columns if column.input == "datetimes"]
    time_ranges = [_usual(column, position) for position, column in enumerate(times) if column.range]
    data.define(N_TIME_RANGES=len(time_ranges))
    data.structs("time_ranges", "time_range", time_ranges)
    data.define(N_NUMBER_FEATURES=len(spec.numbers), N_CODE_FEATURES=len(spec.codes))
    data.define(N_PLAIN_NUMBERS=len(numbers), N_DATE_PARTS=len(dates), N_LOOKUPS=len(lookups))
    data.structs("plain_numbers", "number_feature", sorted(numbers, key=lambda row: str(row["cast"])))
    data.structs("date_parts", "date_feature", dates)
    data.structs("lookups", "lookup_feature", lookups)
    _write_derived(data, spec, tables)
    _write_parsings(data, spec.columns)
    write_text(data, spec, tables)
    tables.write(data)


def _usual(column: Column, position: int) -> dict[str, Any]:
    return {"column": position, "least_usual": float(column.usual[0]), "greatest_usual": float(column.usual[1])}


def _write_derived(data: Data, spec: form.Spec, tables: HashTables) -> None:
    arithmetic = [
        {"target": at, "left": one.left, "right": one.right, "operation": Name(OPERATIONS[one.operation])}
        for at, one in enumerate(spec.numbers)
        if isinstance(one, form.Arithmetic)
    ]
    crosses = [(at, one) for at, one in enumerate(spec.codes) if isinstance(one, form.Cross)]
    sources = [{"source": s, "stride": k} for _, one in crosses for s, k in zip(one.sources, one.strides, strict=True)]
    data.define(N_ARITHMETIC=len(arithmetic), N_CROSSES=len(crosses), N_CROSS_SOURCES=len(sources))
    data.structs("arithmetic", "arithmetic_feature", arithmetic)
    data.structs("cross_sources", "cross_source", sources)
    data.structs(
        "crosses",
        "cross_feature",
        [{"target": at, "n_sources": len(one.sources), "table": tables.add(one.table)} for at, one in crosses],
    )


def _write_parsings(data: Data, columns: list[Column]) -> None:
    periods: list[dict[str, int]] = []
    starts, parsings = {}, []
    for column in columns:
        parsings.append(
            parsing := dict[str, Any](
                is_level=column.kind == "category" and not (column.is_flag and column.input == "numbers")
            )
        )
        if column.input == "datetimes":
            if column.zone not in starts:
                starts[column.zone] = len(periods)
                periods += [{"start": start, "offset": offset} for start, offset in zone_periods(column.zone)]
            parsing.update(
                ticks_per_second=TICKS_PER_SECOND[column.unit],
                takes_zones=column.takes_zones,
                unreadable_is_missing=column.unreadable_is_missing,
                earliest_year=column.earliest_year or 0,
                periods_at=starts[column.zone],
                n_periods=len(zone_periods(column.zone)),
            )
    data.structs("column_parsings", "column_parsing", parsings)
    data.structs("zone_periods", "zone_period", periods)


def _lookup(lookup: form.Lookup, spec: form.Spec, tables: HashTables) -> dict[str, Any]:
    column = spec.column_of(lookup)
    folds = column.input == "strings" and column.kind == "category"
    others: dict[Any, Any] = (
        spellings(lookup.table) if folds else roundings(lookup.table) if column.input == "numbers" else {}
    )
    table = {other: 2 * lookup.table[level] + 2 for other, level in others.items()}
    table |= {level: 2 * code + 2 + (folds and others.get(level) != level) for level, code in lookup.table.items()}
    rare = {digest: 2 * code + 2 for digest, code in lookup.rare.items()}
    return {
        "input": Name(lookup.input.upper()),
        "column": lookup.position,
        "if_missing": lookup.if_missing,
        "is_filled": column.typical is not None,
        "lists_all_levels": column.lists_all_levels,
        "folds": folds,
        "table": tables.add(table),
        **({"rare": tables.add(rare)} if rare else {}),
        **({"sign": float(lookup.sign), "threshold": lookup.threshold} if lookup.sign else {}),
    }
