"""Trees in the shape that vector code wants: whole numbers to compare, numbered leaves, and groups of like depth."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.form.reference import LARGEST_ZERO

GREATEST_KEY = 2**32 - 1


def keys_of(values: np.ndarray) -> np.ndarray:
    """Unsigned integers in the same order as the float32s."""
    bits = (values.astype(np.float32) + np.float32(0)).view(np.uint32)
    return np.where(bits >> 31, ~bits, bits | np.uint32(2**31))


@dataclass(frozen=True)
class Input:
    """A column, with the way that its missing values go. Their key is the least or the greatest."""

    column: form.TreeColumn
    missing_goes_right: bool

    def keys_of_codes(self) -> np.ndarray | None:
        """Each code's key, if the column is a category's."""
        if (table := self.column.table) is None:
            return None
        is_missing = self.column.zero_is_missing & (np.abs(table) <= LARGEST_ZERO)
        return np.where(is_missing, np.uint32(GREATEST_KEY * self.missing_goes_right), keys_of(table))


@dataclass(frozen=True)
class Inputs:
    """With these in place of columns, a split is one comparison. Leaves ask input 0, whose value does not matter."""

    each: list[Input]
    of_splits: np.ndarray
    """It has the shape of the trees' ``column``."""
    of_terms: np.ndarray
    """It has the shape of the linear leaves' ``columns``."""


def inputs_of(spec: form.Spec, trees: form.Trees | form.SymmetricTrees) -> Inputs:
    can_be_missing = np.array([_can_be_missing(column, spec) for column in trees.columns])
    goes_right = trees.missing_goes_right & can_be_missing[trees.column]
    # An input is numbered as twice its column, plus 1 if its missing values go right.
    wanted = np.where(trees.column < 0, -1, 2 * trees.column + goes_right)
    terms = trees.linear.columns if isinstance(trees, form.Trees) and trees.linear else np.zeros(0, int)
    numbers = np.union1d(np.append(wanted, -1), 2 * terms[terms >= 0])
    each = [Input(trees.columns[number // 2], bool(number % 2)) for number in numbers.clip(min=0)]
    return Inputs(each, np.searchsorted(numbers, wanted).astype(np.uint32), np.searchsorted(numbers, 2 * terms))


def _can_be_missing(column: form.TreeColumn, spec: form.Spec) -> bool:
    feature = None if column.table is not None else spec.numbers[column.source]
    is_unfilled = isinstance(feature, form.Number) and feature.if_missing is None
    return column.zero_is_missing or is_unfilled or isinstance(feature, form.Arithmetic)


def node_shapes(is_leaf: np.ndarray, child: np.ndarray, roots: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each node's depth, the place of its leftmost leaf in its tree, and how many leaves it has."""
    depths, leftmost = np.zeros((2, len(child)), np.int32)
    n_leaves, levels, nodes = is_leaf.astype(np.int32), [], roots
    while len(splits := nodes[~is_leaf[nodes]]):
        levels.append(splits)
        nodes = np.concatenate([child[splits], child[splits] + 1])
        depths[nodes] = len(levels)
    for splits in reversed(levels):
        n_leaves[splits] = n_leaves[child[splits]] + n_leaves[child[splits] + 1]
    for splits in levels:
        leftmost[child[splits]] = leftmost[splits]
        leftmost[child[splits] + 1] = leftmost[splits] + n_leaves[child[splits]]
    return depths, leftmost, n_leaves


def in_groups(outputs: np.ndarray, depths: np.ndarray, size: int) -> np.ndarray:
    """(groups, size) trees, the deepest first. The number after the last tree's fills up a group.

    A group adds to one output, and takes as many steps as its deepest tree, so trees of like depth go together.
    """
    order = []
    for output in np.unique(outputs):
        members = np.flatnonzero(outputs == output)
        members = members[np.argsort(-depths[members], kind="stable")]
        order.append(np.pad(members, (0, -len(members) % size), constant_values=len(outputs)))
    return np.concatenate(order).reshape(-1, size)


@dataclass(frozen=True)
class Bins:
    """A row's bin in a column is the number of that column's borders below its key."""

    inputs: list[int]
    """Each binned column's input."""
    borders: list[np.ndarray]
    """Each binned column's rising keys."""
    column: np.ndarray
    """Each split's binned column."""
    border: np.ndarray
    """Each split's position among those borders. A row goes right if its bin is above that."""


def bins_of(asked: np.ndarray, keys: np.ndarray, max_borders: int) -> Bins:
    """Take each split's input and key. An input with too many borders becomes several columns."""
    inputs: list[int] = []
    borders: list[np.ndarray] = []
    column, border = np.zeros((2, len(keys)), np.int64)
    by_input = np.argsort(asked, kind="stable")
    for members in np.split(by_input, np.flatnonzero(np.diff(asked[by_input])) + 1):
        own, ranks = np.unique(keys[members], return_inverse=True)
        column[members], border[members] = len(inputs) + ranks // max_borders, ranks % max_borders
        for start in range(0, len(own), max_borders):
            inputs.append(int(asked[members[0]]))
            borders.append(own[start : start + max_borders])
    return Bins(inputs, borders, column, border)
