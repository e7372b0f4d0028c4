"""A student's derived columns, in the model form."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from autogluon_fastdad.columns.derived import Arithmetic, Cross, DerivedColumn
from autogluon_fastdad.columns.features import FeatureLayout
from autogluon_fastdad.export.form import spec as form


def with_operands(names: list[str], derived: Mapping[str, DerivedColumn]) -> list[str]:
    """Trees may read a derived column and none of its operands. Those then follow the features that they do read."""
    operands = (operand for name in names if name in derived for operand in derived[name].features)
    return list(dict.fromkeys([*names, *operands]))


def read_arithmetic(column: Arithmetic, number_names: list[str]) -> form.Arithmetic:
    left, right = map(number_names.index, column.features)
    return form.Arithmetic(left, right, column.operation)


def read_cross(column: Cross, code_names: list[str], layout: FeatureLayout) -> form.Cross:
    """``layout`` is the model's. It knows each level of every combination that it knows."""
    known = layout.levels[column.name].to_numpy(np.int64)
    sizes = [len(layout.levels[name]) + 1 for name in column.features]
    strides = np.cumprod([1, *sizes[:-1]]).tolist()
    keys = sum(
        stride * (layout.levels[name].get_indexer(levels[known]) + 1)
        for stride, name, levels in zip(strides, column.features, column.combinations, strict=True)
    )
    table = {key: code for code, key in enumerate(np.asarray(keys).tolist(), start=1)}
    return form.Cross(tuple(map(code_names.index, column.features)), tuple(strides), table)
