"""What the tree libraries' front ends share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from autogluon_fastdad.columns.tree_input import TreeInput
from autogluon_fastdad.export.form import spec as form

MAX_TREE_CELLS = 16_000_000
"""Nodes and leaf values together. With more, ONNX's builder and C compilers each need several gigabytes."""

AnyTrees = TypeVar("AnyTrees", form.Trees, form.SymmetricTrees)


@dataclass(frozen=True)
class Tree:
    """Arrays over one tree's nodes, the root first. A row goes left if its value is at most the threshold."""

    column: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    """``LEAF`` for a leaf."""
    right: np.ndarray
    missing_goes_left: np.ndarray
    values: np.ndarray
    """(nodes, outputs that this tree adds to)."""
    first_output: int = 0


def check_size(n_nodes: int, n_values: int) -> None:
    if n_nodes + n_values > MAX_TREE_CELLS:
        raise form.NotExportable(
            f"its trees have {n_nodes:,} nodes and {n_values:,} leaf values, and an export holds at most "
            f"{MAX_TREE_CELLS:,} of the two together. Distill with fewer trees, or with fewer leaves."
        )


def tree_columns(tree_input: TreeInput) -> list[form.TreeColumn]:
    """``TreeInput.transform``."""
    offsets = tree_input.offsets
    offsets = np.zeros(len(tree_input.layout.number_columns)) if offsets is None else offsets
    return [form.TreeColumn(source, float(offset)) for source, offset in enumerate(offsets)] + [
        form.TreeColumn(source, table=values) for source, table in enumerate(tree_input.tables) for values in table.T
    ]


def in_order_of_depth(tree: Tree) -> np.ndarray:
    levels = [np.zeros(1, np.int64)]
    while len(splits := levels[-1][tree.left[levels[-1]] != form.LEAF]):
        levels.append(np.column_stack([tree.left[splits], tree.right[splits]]).ravel())
    return np.concatenate(levels)


def joined(trees: Iterable[Tree], columns: list[form.TreeColumn], base: np.ndarray) -> form.Trees:
    parts, roots, first_outputs, n_nodes, n_leaves = [], [], [], 0, 0
    for tree in trees:
        order = in_order_of_depth(tree)
        is_leaf = tree.left[order] == form.LEAF
        child = np.where(is_leaf, n_leaves + is_leaf.cumsum() - 1, n_nodes + 2 * (~is_leaf).cumsum() - 1)
        parts.append(
            (
                np.where(is_leaf, form.LEAF, tree.column[order]).astype(np.int32),
                rounded_down(tree.threshold[order]),
                ~tree.missing_goes_left[order].astype(bool),
                child.astype(np.int32),
                tree.values[order[is_leaf]].astype(np.float32),
            )
        )
        roots.append(n_nodes)
        first_outputs.append(tree.first_output)
        n_nodes, n_leaves = n_nodes + len(order), n_leaves + int(is_leaf.sum())
    column, threshold, missing, child, values = map(np.concatenate, zip(*parts, strict=True))
    return form.Trees(
        columns, np.array(roots), np.array(first_outputs), column, threshold, missing, child, values, base
    )


def rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """The float32 that splits float32 inputs exactly as each float64 threshold does."""
    largest = np.finfo(np.float32).max
    thresholds = thresholds.astype(np.float64).clip(-largest, largest)
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, -largest), nearest)


def without_unread_columns(trees: AnyTrees) -> tuple[AnyTrees, list[int], list[int]]:
    """Also return the numbers and the codes that are still read, which the result counts anew."""
    linear = trees.linear if isinstance(trees, form.Trees) else None
    read = np.union1d(trees.column, [] if linear is None else linear.columns).astype(np.int64)
    read = read[read >= 0] if read.max() >= 0 else np.zeros(1, np.int64)
    renumbered = np.full(len(trees.columns) + 1, form.LEAF, dtype=np.int32)
    renumbered[read] = np.arange(len(read))
    columns = [trees.columns[at] for at in read]
    numbers = sorted({column.source for column in columns if column.table is None})
    codes = sorted({column.source for column in columns if column.table is not None})
    columns = [
        replace(column, source=int(np.searchsorted(numbers if column.table is None else codes, column.source)))
        for column in columns
    ]
    changes: dict[str, Any] = {"columns": columns, "column": renumbered[trees.column]}
    if linear is not None:
        changes["linear"] = replace(linear, columns=renumbered[linear.columns])
    return replace(trees, **changes), numbers, codes
