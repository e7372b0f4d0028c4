"""AutoGluon's default feature transform, read out of its generators as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from autogluon.features import generators as ag

TEXT_GENERATORS = (ag.TextSpecialFeatureGenerator, ag.TextNgramFeatureGenerator)
KNOWN_GENERATORS = (
    ag.AutoMLPipelineFeatureGenerator,
    ag.PipelineFeatureGenerator,
    ag.AsTypeFeatureGenerator,
    ag.FillNaFeatureGenerator,
    ag.IdentityFeatureGenerator,
    ag.CategoryFeatureGenerator,
    ag.CategoryMemoryMinimizeFeatureGenerator,
    ag.DatetimeFeatureGenerator,
    ag.DropUniqueFeatureGenerator,
    ag.DropDuplicatesFeatureGenerator,
)
DATE_PARTS = ("year", "month", "day", "dayofweek", "hour", "minute", "second")
OTHER_VALUE = "\0another value"


class UnreadableTransform(ValueError):
    """The transform does something that plain data cannot describe."""


@dataclass(frozen=True)
class RawColumn:
    """One column of the user's table, and the features made from it."""

    name: str
    kind: Literal["number", "levels", "flag", "datetime"]
    """A flag had two values in training. Its feature is 1 for ``levels[0]``, and 0 for anything else."""
    dtype: Any
    """What AutoGluon casts the column to before anything else."""
    levels: list[Any] = field(default_factory=list)
    date_parts: tuple[str, ...] = ()
    missing_timestamp: int = 0

    @property
    def features(self) -> list[str]:
        return [self.name, *(f"{self.name}.{part}" for part in self.date_parts)]


def read_transform(generator: Any) -> list[RawColumn]:
    """Describe a predictor's fitted feature generator, or raise ``UnreadableTransform``."""
    steps = [step for step in _steps(generator) if step.features_in]
    for step in steps:
        if isinstance(step, TEXT_GENERATORS):
            raise UnreadableTransform(
                f"{step.features_in} is free text, whose features need AutoGluon. Drop the column, or give it the "
                "category dtype, and fit again."
            )
        if type(step) not in KNOWN_GENERATORS:
            raise UnreadableTransform(
                f"the custom feature generator {type(step).__name__} works on {step.features_in}. Apply it to the "
                "table yourself, and fit again with the default feature_generator."
            )
    casts = next((step for step in steps if isinstance(step, ag.AsTypeFeatureGenerator)), None)
    if casts is None:
        raise UnreadableTransform("its custom feature generator is not a pipeline. Fit again with the default one.")
    columns = [_column(name, casts, steps) for name in generator.features_in]
    unexplained = set(generator.features_out) - {feature for column in columns for feature in column.features}
    if unexplained:
        raise UnreadableTransform(
            f"the features {sorted(unexplained)} come from a custom feature generator. Fit again with the default one."
        )
    return columns


def _steps(generator: Any) -> list[Any]:
    inner = [step for stage in getattr(generator, "generators", []) for step in stage]
    return [generator, *(step for child in [*inner, *generator._post_generators] for step in _steps(child))]


def _column(name: str, casts: Any, steps: list[Any]) -> RawColumn:
    dtype = casts._type_map_real_opt[name]
    if name in casts._bool_features:
        return RawColumn(name, "flag", dtype, levels=[casts._bool_features[name]])
    for step in steps:
        if isinstance(step, ag.CategoryFeatureGenerator) and name in step.features_in:
            return RawColumn(name, "levels", dtype, levels=list(step.category_map[name]))
        if isinstance(step, ag.DatetimeFeatureGenerator) and name in step.features_in:
            parts = tuple(part for part in step.features if part in DATE_PARTS)
            return RawColumn(name, "datetime", dtype, date_parts=parts, missing_timestamp=step._fillna_map[name].value)
    return RawColumn(name, "number", dtype)


def raw_rows(columns: list[RawColumn], features: pd.DataFrame) -> pd.DataFrame:
    """Raw rows that transform to ``features``. A level too rare to have been kept comes back as missing."""
    return pd.DataFrame({column.name: _raw_values(column, features) for column in columns}, index=features.index)


def _raw_values(column: RawColumn, features: pd.DataFrame) -> Any:
    if column.name not in features:  # dropped as a duplicate, though its date parts are kept
        return None
    feature = features[column.name]
    if column.kind == "levels":
        return pd.Series(np.asarray(pd.Categorical.from_codes(feature.cat.codes, column.levels)), feature.index)
    if column.kind == "flag":
        [true_value] = column.levels
        other = (true_value == 0) * 1 if isinstance(true_value, (int, float, np.number, np.bool_)) else OTHER_VALUE
        return feature.map({1: true_value, 0: other})
    if column.kind == "datetime":
        times = pd.to_datetime(feature, utc=True)
        return times if isinstance(column.dtype, pd.DatetimeTZDtype) else times.dt.tz_localize(None)
    return feature
