"""A LightGBM booster, read from its model text."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.frontends.trees import Tree, check_size, in_order_of_depth, joined

DEFAULT_LEFT = 2
NOTHING_IS_MISSING, ZERO_IS_MISSING = 0, 1


def read_lightgbm(booster: Any, base: np.ndarray, columns: list[form.TreeColumn]) -> form.Trees:
    blocks = booster.model_to_string().partition("end of trees")[0].split("\nTree=")[1:]
    described = [dict(line.split("=") for line in block.splitlines() if "=" in line) for block in blocks]
    described = described or [{"num_leaves": "1", "leaf_value": "0"}]
    n_leaves = sum(int(fields["num_leaves"]) for fields in described)
    check_size(2 * n_leaves, n_leaves)
    trees = [_tree(fields, index % len(base), len(columns)) for index, fields in enumerate(described)]
    with_zero_missing = [replace(column, zero_is_missing=True) for column in columns]
    model = joined(trees, columns + with_zero_missing, base)
    if not any(fields.get("leaf_features", "").strip() for fields in described):
        return model
    return replace(model, linear=_linear_leaves(described, trees))


def _numbers(fields: dict[str, str], name: str, dtype: type = float) -> np.ndarray:
    return np.array(fields.get(name, "").split(), dtype=dtype)


def _tree(fields: dict[str, str], output: int, n_columns: int) -> Tree:
    """The splits come first, and then the leaves."""
    values, threshold = _numbers(fields, "leaf_value"), _numbers(fields, "threshold")
    decision, n_splits = _numbers(fields, "decision_type", int), len(threshold)
    missing_type = decision >> 2 & 3
    # Where training saw no missing value, LightGBM reads one as zero.
    missing_goes_left = np.where(missing_type == NOTHING_IS_MISSING, threshold >= 0, decision & DEFAULT_LEFT)
    column = _numbers(fields, "split_feature", int) + n_columns * (missing_type == ZERO_IS_MISSING)
    left, right = (_numbers(fields, name, int) for name in ("left_child", "right_child"))
    left, right = (np.where(child < 0, n_splits + ~child, child) for child in (left, right))
    arrays = (column, threshold, left, right, missing_goes_left)
    column, threshold, left, right, missing_goes_left = (np.append(a, np.full(len(values), form.LEAF)) for a in arrays)
    return Tree(column, threshold, left, right, missing_goes_left, np.pad(values, (n_splits, 0))[:, None], output)


def _linear_leaves(described: list[dict[str, str]], trees: list[Tree]) -> form.LinearLeaves:
    n_terms = max(_numbers(fields, "num_features", int).max(initial=0) for fields in described)
    parts = []
    for fields, tree in zip(described, trees, strict=True):
        n_leaves = int(fields["num_leaves"])
        is_linear = "leaf_const" in fields
        counts = _numbers(fields, "num_features", int) if is_linear else np.zeros(n_leaves)
        is_term = np.arange(n_terms) < counts[:, None]
        columns, weights = np.full(is_term.shape, -1), np.zeros(is_term.shape)
        columns[is_term], weights[is_term] = _numbers(fields, "leaf_features", int), _numbers(fields, "leaf_coeff")
        leaves = in_order_of_depth(tree) - (n_leaves - 1)
        leaves = leaves[leaves >= 0]
        constants = _numbers(fields, "leaf_const" if is_linear else "leaf_value")
        parts.append((constants[leaves], columns[leaves], weights[leaves]))
    return form.LinearLeaves(*map(np.concatenate, zip(*parts, strict=True)))
