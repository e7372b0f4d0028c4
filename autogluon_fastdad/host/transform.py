"""AutoGluon's default feature transform, read out of its generators as plain data."""

from __future__ import annotations

import functools
import inspect
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from autogluon.features import generators as ag
from autogluon.tabular.learner import AbstractTabularLearner

from autogluon_fastdad.host.text import (
    NgramCounts,
    TextStatistic,
    made_up_text,
    ngram_counts,
    text_statistics,
    unsupported_text_setting,
)

KNOWN_GENERATORS = (
    ag.AutoMLPipelineFeatureGenerator,
    ag.PipelineFeatureGenerator,
    ag.AsTypeFeatureGenerator,
    ag.FillNaFeatureGenerator,
    ag.IdentityFeatureGenerator,
    ag.CategoryFeatureGenerator,
    ag.CategoryMemoryMinimizeFeatureGenerator,
    ag.DatetimeFeatureGenerator,
    ag.TextSpecialFeatureGenerator,
    ag.TextNgramFeatureGenerator,
    ag.BinnedFeatureGenerator,
    ag.DropUniqueFeatureGenerator,
    ag.DropDuplicatesFeatureGenerator,
)
DATE_PARTS = ("year", "month", "day", "dayofweek", "hour", "minute", "second")
OTHER_VALUE = "another value, which training never had"
OTHER_VALUES = "_fastdad_other_values"
CATEGORY_TYPES = "_fastdad_category_types"


class UnreadableTransform(ValueError):
    """The transform does something that plain data cannot describe."""


@dataclass(frozen=True)
class RawColumn:
    """One column of the user's table, and the features made from it."""

    name: str
    kind: Literal["number", "levels", "flag", "datetime", "text"]
    """A ``"flag"`` is a binary column: it had two values in training. Its feature is 1 only for ``levels[0]``.

    Free text that often repeats itself is also a category, and then its kind is ``"levels"``.
    """
    dtype: Any
    """What AutoGluon casts the column to before anything else."""
    levels: list[Any] = field(default_factory=list)
    date_parts: tuple[str, ...] = ()
    missing_timestamp: int = 0
    """In nanoseconds."""
    text_statistics: tuple[TextStatistic, ...] = ()
    ngram_counts: tuple[NgramCounts, ...] = ()
    """Those that read this column. They may read other columns too."""
    flag_values: dict[int, Any] = field(default_factory=dict)
    """What a binary column's 1 stands for, and its 0 where that is known. ``None`` is a missing value."""
    was_category: bool = False
    category_type: pd.CategoricalDtype | None = None
    """A binary column that was a category has its type here, if that was recorded."""

    @property
    def features(self) -> list[str]:
        return [
            self.name,
            *(f"{self.name}.{part}" for part in self.date_parts),
            *(statistic.feature for statistic in self.text_statistics),
            *(feature for counts in self.ngram_counts for feature in (*counts.ngrams, counts.total)),
        ]

    @property
    def order(self) -> list[Any] | None:
        """Its values from the least up, if it is an ordered category, or has two values that are both known."""
        if self.is_free_text or (self.was_category and self.category_type is None):
            return None
        if getattr(dtype := self.category_type or self.dtype, "ordered", False):
            return list(dtype.categories)
        values = [value for value in self.flag_values.values() if value is not None]
        if len(values) < 2:
            return None
        are_numbers = all(isinstance(value, (Real, Decimal, np.bool_)) for value in values)
        return sorted(values, key=float if are_numbers else lambda value: (str(value).casefold(), str(value)))

    @property
    def is_free_text(self) -> bool:
        return bool(self.text_statistics or self.ngram_counts)

    @property
    def time_unit(self) -> str:
        """What a date's feature counts since 1970. Dates that came as text or as objects are in nanoseconds."""
        if isinstance(self.dtype, np.dtype) and self.dtype.kind == "M":
            return np.datetime_data(self.dtype)[0]
        return getattr(self.dtype, "unit", "ns")


def read_transform(generator: Any) -> list[RawColumn]:
    """Describe a predictor's fitted feature generator, or raise ``UnreadableTransform``."""
    steps = [step for step in _steps(generator) if step.features_in]
    for step in steps:
        if type(step) not in KNOWN_GENERATORS:
            raise UnreadableTransform(
                f"the custom feature generator {type(step).__name__} works on {step.features_in}. Apply it to the "
                "table yourself, and fit again with the default feature_generator."
            )
    casts = next((step for step in steps if isinstance(step, ag.AsTypeFeatureGenerator)), None)
    if casts is None:
        raise UnreadableTransform("its custom feature generator is not a pipeline. Fit again with the default one.")
    columns = _with_text([_column(name, casts, steps) for name in generator.features_in], steps)
    unexplained = set(generator.features_out) - {feature for column in columns for feature in column.features}
    if unexplained:
        raise UnreadableTransform(
            f"the features {sorted(unexplained)} come from a custom feature generator. Fit again with the default one."
        )
    return columns


def input_levels(generator: Any) -> dict[Any, tuple[list[Any], bool]]:
    """Each category's levels, and whether it has one more that is not known. It takes custom generators too."""
    levels: dict[Any, tuple[list[Any], bool]] = {}
    for step in reversed([step for step in _steps(generator) if step.features_in]):  # the first to see a column counts
        if isinstance(step, ag.CategoryFeatureGenerator):
            levels.update({name: (list(known), False) for name, known in step.category_map.items()})
        elif isinstance(step, ag.AsTypeFeatureGenerator):
            others = {name: [value] for name, value in getattr(step, OTHER_VALUES, {}).items() if value is not None}
            levels.update(
                {
                    name: ([value, *others.get(name, [])], name not in others)
                    for name, value in step._bool_features.items()
                }
            )
    return levels


def remember_other_values() -> None:
    """AutoGluon keeps one of a binary column's values. Exports need the other too, and ``monotone`` their order."""
    stock = ag.AsTypeFeatureGenerator._convert_to_bool
    if hasattr(stock, "__wrapped__"):
        return

    @functools.wraps(stock)
    def _convert_to_bool(self: Any, X: pd.DataFrame) -> pd.DataFrame:
        if not self._is_fit:
            others = {
                name: X[name][~(X[name] == true).fillna(False).astype(bool)]
                for name, true in self._bool_features.items()
            }
            setattr(
                self,
                OTHER_VALUES,
                {name: None if cells.isna().all() else cells.iloc[0] for name, cells in others.items()},
            )
            setattr(self, CATEGORY_TYPES, {name: X[name].dtype for name in others if X[name].dtype == "category"})
        return stock(self, X)

    ag.AsTypeFeatureGenerator._convert_to_bool = _convert_to_bool


def refuse_wrapped_integers() -> None:
    """AutoGluon casts a column to its type in training, so 128 becomes -128 in ``int8``. Our models refuse that row."""
    stock = AbstractTabularLearner.predict_proba
    if hasattr(stock, "__wrapped__"):
        return
    signature = inspect.signature(stock)

    @functools.wraps(stock)
    def predict_proba(self: Any, *args: Any, **kwargs: Any) -> Any:
        given = signature.bind(self, *args, **kwargs).arguments
        if given.get("transform_features", True) and _is_ours(self.load_trainer(), given.get("model")):
            check_integers(self.feature_generator, given["X"])
        return stock(self, *args, **kwargs)

    AbstractTabularLearner.predict_proba = predict_proba


def _is_ours(trainer: Any, model: Any) -> bool:
    name = trainer.model_best if model is None else model
    kind = trainer.model_graph.nodes.get(name, {}).get("type") if isinstance(name, str) else type(name)
    return getattr(kind, "__module__", "").startswith("autogluon_fastdad.")


def check_integers(generator: Any, rows: pd.DataFrame) -> None:
    casts = next((step for step in _steps(generator) if isinstance(step, ag.AsTypeFeatureGenerator)), None)
    if casts is None:
        return
    trained = {name: dtype for name, dtype in casts._type_map_real_opt.items() if name not in casts._bool_features}
    for name, given in rows.dtypes.items():
        dtype = trained.get(str(name))
        if not isinstance(dtype, np.dtype) or dtype.kind not in "iu" or given == dtype:
            continue
        values, limits = pd.to_numeric(rows[name], errors="coerce").dropna(), np.iinfo(dtype)
        if len(outside := values[(values < limits.min) | (values > limits.max)]):
            raise ValueError(
                f"Column {name!r} was {dtype} in training, which cannot hold {outside.iloc[0]}, so AutoGluon would "
                "wrap it round. An export takes any number. Or fit again with a wider type."
            )


def has_own_feature_generator(model: Any) -> bool:
    return getattr(model, "_model_specific_feature_generators", None) not in (None, "NOTSET")


def _steps(generator: Any) -> list[Any]:
    inner = [step for stage in getattr(generator, "generators", []) for step in stage]
    return [generator, *(step for child in [*inner, *generator._post_generators] for step in _steps(child))]


def _column(name: str, casts: Any, steps: list[Any]) -> RawColumn:
    dtype = casts._type_map_real_opt[name]
    if name in casts._bool_features:
        true, raw_type = casts._bool_features[name], casts.feature_metadata_in.get_feature_type_raw(name)
        known = {name: False} if raw_type == "bool" else getattr(casts, OTHER_VALUES, {})
        values = {1: true, **({0: known[name]} if name in known else {})}
        flag = RawColumn(name, "flag", dtype, [true], flag_values=values, was_category=raw_type == "category")
        return replace(flag, category_type=getattr(casts, CATEGORY_TYPES, {}).get(name))
    for step in steps:
        if isinstance(step, ag.CategoryFeatureGenerator) and name in step.features_in:
            return RawColumn(name, "levels", dtype, levels=list(step.category_map[name]))
        if isinstance(step, ag.DatetimeFeatureGenerator) and name in step.features_in:
            parts = tuple(part for part in step.features if part in DATE_PARTS)
            return RawColumn(name, "datetime", dtype, date_parts=parts, missing_timestamp=step._fillna_map[name].value)
    return RawColumn(name, "number", dtype)


def _with_text(columns: list[RawColumn], steps: list[Any]) -> list[RawColumn]:
    special = [step for step in steps if isinstance(step, ag.TextSpecialFeatureGenerator)]
    ngram = [step for step in steps if isinstance(step, ag.TextNgramFeatureGenerator)]
    if setting := unsupported_text_setting(special, ngram):
        raise UnreadableTransform(f"its text features use {setting}. Fit again with the default feature_generator.")
    all_counts, described = ngram_counts(ngram), []
    for column in columns:
        statistics = text_statistics(column.name, special)
        counts = tuple(counts for counts in all_counts if column.name in counts.columns)
        kind = "text" if column.kind == "number" and (statistics or counts) else column.kind
        described.append(replace(column, kind=kind, text_statistics=statistics, ngram_counts=counts))
    return described


def raw_rows(columns: list[RawColumn], features: pd.DataFrame) -> pd.DataFrame:
    """Raw rows that transform to ``features``, but for free text, which is made up.

    A level too rare to have been kept comes back as missing.
    """
    rows = pd.DataFrame({column.name: _raw_values(column, features) for column in columns}, index=features.index)
    for seed, column in enumerate(column for column in columns if column.is_free_text):
        ngrams = [words for counts in column.ngram_counts for words in counts.ngrams.values()]
        made_up = np.array(made_up_text(ngrams, len(rows), seed=seed), dtype=object)
        rows[column.name] = np.where(rows[column.name].isna(), made_up, rows[column.name])
    return rows


def _raw_values(column: RawColumn, features: pd.DataFrame) -> Any:
    if column.name not in features:  # dropped as a duplicate, though features made from it are kept
        return None
    feature = features[column.name]
    if column.kind == "levels":
        return pd.Series(np.asarray(pd.Categorical.from_codes(feature.cat.codes, column.levels)), feature.index)
    if column.kind == "flag":
        [true_value] = column.levels
        return feature.map({1: true_value, 0: column.flag_values.get(0, other_than(true_value))})
    if column.kind == "datetime":
        times = pd.Series(feature.to_numpy(np.int64).view(f"datetime64[{column.time_unit}]"), feature.index)
        is_zoned = isinstance(column.dtype, pd.DatetimeTZDtype)
        return times.dt.tz_localize("UTC").dt.tz_convert(column.dtype.tz) if is_zoned else times
    return feature


def other_than(value: Any) -> Any:
    if isinstance(value, (pd.Timestamp, np.datetime64)):
        return pd.Timestamp(value) - pd.Timedelta(days=1)
    return (value == 0) * 1 if isinstance(value, (int, float, np.number, np.bool_)) else OTHER_VALUE
