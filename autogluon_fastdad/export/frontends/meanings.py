"""The predictor's features for raw rows, with each number and level read as an export reads it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.export.form.spec import NotExportable
from autogluon_fastdad.export.frontends.columns import Reading, nearer_value, readings_of
from autogluon_fastdad.export.frontends.training import training_summary
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.transform import OTHER_VALUE, UnreadableTransform, other_than
from autogluon_fastdad.rows.tables import NOT_A_TIME, Table
from autogluon_fastdad.values.levels import packed_digest
from autogluon_fastdad.values.reader import Reader


def readings_of_model(host: Host, name: str) -> list[Reading]:
    """There are none for a custom feature generator, which gets the values as they are."""
    try:
        summary = training_summary(host, host.models.distillation_records().get(name), None)
        return readings_of(host.raw_columns(), summary, year=0)
    except (UnreadableTransform, NotExportable):
        return []


class Meanings:
    def __init__(self, readings: list[Reading], *, is_silent: bool = False) -> None:
        self._readings = [one for one in readings if one.column.kind in ("number", "category")]
        self._reader = Reader([one.column for one in self._readings], is_silent=is_silent)

    def features(self, predictor: TabularPredictor, rows: pd.DataFrame) -> pd.DataFrame:
        if not self._readings:
            return predictor.transform_features(rows)
        packed = self._reader.pack(Table(rows, self._reader.columns))
        cells = [column for matrix in packed.values() for column in matrix.T]
        meant = {one.raw.name: _values(one, found) for one, found in zip(self._readings, cells, strict=True)}
        # The transform casts these to their type in training, which would cut a fraction or wrap a large number round.
        whole = {one.raw.name: meant[one.raw.name] for one in self._readings if _is_whole(one)}
        meant |= {name: np.zeros(len(rows), np.int8) for name in whole}
        raw = pd.DataFrame({name: meant.get(str(name), column.array) for name, column in rows.items()})
        features = predictor.transform_features(raw.set_axis(rows.index))
        for name in whole.keys() & set(features.columns):
            features[name] = whole[name]
        return features


def _is_whole(reading: Reading) -> bool:
    dtype = reading.raw.dtype
    return reading.column.kind == "number" and isinstance(dtype, np.dtype) and dtype.kind in "iu"


def _values(reading: Reading, packed: np.ndarray) -> Any:
    column = reading.column
    if column.kind == "number":
        return packed if column.typical is None else np.where(np.isnan(packed), column.typical, packed)
    positions = {key: at for at, key in reading.keys.items()}
    positions |= {packed_digest(found, column.input): at for at, found in reading.digests.items()}
    if column.packs_rare_levels_as_they_are:
        positions |= {float(reading.raw_value(at)): at for at in reading.digests}
    nearer = nearer_value(reading) if column.is_flag else {}

    def raw_value(key: Any) -> Any:
        is_missing = key != key or key == {"strings": column.missing_text, "datetimes": NOT_A_TIME}.get(column.input)
        position = reading.if_missing if is_missing else positions.get(key)
        if position is None and nearer and not is_missing:
            position = int(nearer["sign"] * key >= nearer["threshold"])
        if column.is_flag:
            return reading.raw.levels[0] if position else other_than(reading.raw.levels[0])
        if position is None:
            return None if is_missing else OTHER_VALUE
        return reading.raw_value(position)

    codes, distinct = pd.factorize(packed, use_na_sentinel=False)
    return pd.Series([raw_value(key) for key in distinct.tolist()], dtype=object).to_numpy()[codes]
