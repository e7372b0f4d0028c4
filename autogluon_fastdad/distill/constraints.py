"""A deployment's rules on what a student reads and how it answers, from raw column names to features."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.transform import RawColumn, UnreadableTransform
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Direction

AFFIRMATIVES = ("yes", "y", "true", "t", "on", "1")


def readable_features(host: Host, columns: list[Any] | None) -> list[str] | None:
    """The features that are made from these raw columns alone."""
    if columns is None:
        return None
    chosen, links = {_known(host, "columns", column) for column in columns}, host.feature_links()
    barred = {feature for column, made in links.items() if column not in chosen for feature in made}
    features = [name for name in host.feature_metadata.get_features() if name not in barred]
    lost = sorted(column for column in chosen if not set(links.get(column, ())).intersection(features))
    if not features:
        raise ValueError(f"columns leaves students nothing to read, since AutoGluon makes no feature from {lost} alone")
    if lost:
        logger.warning(
            f"Students cannot read {lost}. AutoGluon dropped them as constant, or as copies of other columns."
        )
    return features


def monotone_features(host: Host, directions: Mapping[Any, int], argument: str = "monotone") -> dict[str, Direction]:
    """A column that AutoGluon dropped moves no answer, so its rule holds without a constraint."""
    if not directions:
        return {}
    if host.problem_type not in ("binary", "regression"):
        raise ValueError(f"{argument} needs a binary or regression problem, not a {host.problem_type} one")
    try:
        raw = {str(column.name): column for column in host.raw_columns()}
    except UnreadableTransform as error:
        raise ValueError(f"{argument} cannot be guaranteed, since {error}") from error
    found = {_known(host, argument, column): direction for column, direction in directions.items()}
    return {raw[name].name: _direction(raw[name], sign, argument) for name, sign in found.items() if name in raw}


def _direction(column: RawColumn, sign: int, argument: str) -> Direction:
    if reason := _why_unordered(column):
        raise ValueError(
            f"{argument} takes numbers, ordered categories and columns of two values, but {column.name!r} {reason}"
        )
    if (order := column.order) is None:
        return Direction(sign)
    meaning = f"The answer may only {'rise' if sign > 0 else 'fall'} as {column.name!r} goes through {order}."
    is_alphabetical = column.kind == "flag" and not getattr(column.category_type, "ordered", False)
    if is_alphabetical and isinstance(order[-1], str) and order[-1].casefold() not in AFFIRMATIVES:
        logger.warning(f"{meaning} That order is alphabetical. For the other, change the sign.")
    else:
        logger.info(meaning)
    if column.kind == "levels":
        return Direction(sign, tuple(map(column.levels.index, order)))
    return Direction(sign if order.index(column.flag_values[1]) > order.index(column.flag_values[0]) else -sign)


def directions_by_name(host: Host, constraints: Any, argument: str) -> dict[Any, int]:
    """Read a tree library's own constraints. Positions count the columns of the user's table, without the label."""
    columns = host.predictor.original_features
    if isinstance(constraints, str):  # "(1,0,-1)", "1,0,-1" or "price:1,2:-1"
        parts = [part.strip().rpartition(":") for part in constraints.strip("()[] ").split(",")]
        if not all(re.fullmatch(r"[+-]?\d", sign.strip()) for _, _, sign in parts):
            raise ValueError(f"{argument} must give each column 1, 0 or -1, not {constraints!r}")
        constraints = (
            {key.strip(): int(sign) for key, _, sign in parts}
            if ":" in constraints
            else [int(sign) for *_, sign in parts]
        )
    if not isinstance(constraints, Mapping):
        if np.ndim(constraints) != 1 or len(constraints) != len(columns):
            raise ValueError(f"{argument} must map names to 1 or -1, or have one entry for each of {columns}")
        constraints = dict(zip(columns, constraints, strict=True))
    by_position = {str(position): column for position, column in enumerate(columns)} | {str(c): c for c in columns}
    if not set(constraints.values()) <= {1, 0, -1}:
        raise ValueError(f"{argument} must give each column 1, 0 or -1, not {constraints!r}")
    return {by_position.get(str(key), key): int(sign) for key, sign in constraints.items() if sign}


def _known(host: Host, argument: str, column: Any) -> str:
    known = [str(name) for name in host.predictor.original_features]
    if str(column) not in known:
        raise ValueError(f"{argument} names {column!r}, which is not one of the predictor's columns, {known}")
    return str(column)


def _why_unordered(column: RawColumn) -> str | None:
    if column.kind == "datetime" or getattr(column.dtype, "kind", "") == "M":
        return "is a date"
    if column.kind == "number":
        return None
    if column.order is not None:
        learnt = column.levels if column.kind == "levels" else list(column.flag_values.values())
        lost = [level for level in column.order if level not in learnt]
        return f"has the levels {lost}, which are too rare to be learnt. Merge or remove them." if lost else None
    if column.kind != "flag":
        return "is text, or a category with no order. Give it one with pandas.CategoricalDtype(..., ordered=True)."
    if column.flag_values.get(0, 0) is None:
        return "had only one value in training, and missing ones"
    # AutoGluon itself reads two numbers as "is it the greater one?", and does not keep the other.
    is_number = isinstance(column.levels[0], (int, float, np.number, np.bool_)) and not column.was_category
    return None if is_number else "has two values, whose order this predictor did not record. Fit it again."
