"""The data for ``runtime/features.c``."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autogluon_fastdad.export import spec as form
from autogluon_fastdad.export.c.data import Data
from autogluon_fastdad.export.c.tables import HashTables
from autogluon_fastdad.export.c.text import write_text
from autogluon_fastdad.export.rows.values import INPUTS
from autogluon_fastdad.host.transform import DATE_PARTS

FLOAT_CASTS = ("float64", "float32", "float16")
WHOLE, WRAPPED = 3, 4
PARTS = ("ticks", *DATE_PARTS)


def write_features(data: Data, spec: form.Spec) -> None:
    tables, numbers, dates, lookups = HashTables(), [], [], []
    for target, feature in enumerate(spec.numbers):
        if isinstance(feature, form.Number):
            numbers.append((target, feature.position, *_cast(np.dtype(feature.dtype))))
        elif isinstance(feature, form.DatePart):
            part = PARTS.index(feature.part)
            dates.append((target, feature.position, part, feature.ticks_per_second, feature.missing_ticks))
        elif isinstance(feature, form.Lookup):
            lookups.append((target, False, *_lookup(feature, spec, tables)))
    lookups += [(target, True, *_lookup(feature, spec, tables)) for target, feature in enumerate(spec.codes)]
    data.define(N_NUMBER_FEATURES=len(spec.numbers), N_CODE_FEATURES=len(spec.codes))
    data.define(N_PLAIN_NUMBERS=len(numbers), N_DATE_PARTS=len(dates), N_LOOKUPS=len(lookups))
    data.structs("plain_numbers", "number_feature", sorted(numbers, key=lambda row: row[2]))
    data.structs("date_parts", "date_feature", dates)
    data.structs("lookups", "lookup_feature", lookups)
    write_text(data, spec, tables)
    tables.write(data)


def _cast(dtype: np.dtype) -> tuple[int, float, float]:
    if dtype.kind == "f":
        return FLOAT_CASTS.index(dtype.name) if dtype.name in FLOAT_CASTS else 0, 0.0, 0.0
    return WHOLE if dtype.itemsize == 8 else WRAPPED, float(np.iinfo(dtype).min), 2.0 ** (8 * dtype.itemsize)


def _lookup(lookup: form.Lookup, spec: form.Spec, tables: HashTables) -> tuple[Any, ...]:
    column = [column for column in spec.columns if column.input == lookup.input][lookup.position]
    if_missing = lookup.table.get(column.missing_text if lookup.input == "strings" else math.nan, 0)
    return INPUTS.index(lookup.input), lookup.position, if_missing, tables.add(lookup.table)
