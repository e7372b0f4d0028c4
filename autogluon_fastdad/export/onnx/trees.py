"""Trees as ONNX nodes.

The libraries' converters do not serve here: they refuse custom and multi-output losses, and round
thresholds to the nearest float32, which can flip a split.
"""

from __future__ import annotations

import numpy as np

from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.form.reference import LARGEST_ZERO
from autogluon_fastdad.export.onnx.features import Features
from autogluon_fastdad.export.onnx.graph import Graph, doubles, floats, integers

MAX_DEPTH_IN_A_BYTE = 8


def add_matrix(graph: Graph, features: Features, columns: list[form.TreeColumn], spec: form.Spec) -> str:
    plain = [at for at, column in enumerate(columns) if column.table is None]
    tables = {at: column.table for at, column in enumerate(columns) if column.table is not None}
    parts = []
    if features.numbers is not None:
        numbers = graph.columns(features.numbers, [columns[at].source for at in plain], out_of=len(spec.numbers))
        if any(offsets := [columns[at].offset for at in plain]):
            numbers = graph("Sub", numbers, doubles(offsets))
        parts.append(graph.cast(numbers, np.float32))
    if features.codes is not None:
        sizes = [len(table) for table in tables.values()]
        codes = graph.columns(features.codes, [columns[at].source for at in tables], out_of=len(spec.codes))
        slots = graph("Add", codes, integers(np.cumsum(sizes) - sizes))
        parts.append(graph("Gather", floats(np.concatenate(list(tables.values()))), slots))
    matrix = graph.columns(graph.beside(parts), np.argsort([*plain, *tables]).tolist(), out_of=len(columns))
    if not any(column.zero_is_missing for column in columns):
        return matrix
    limits = floats([LARGEST_ZERO if column.zero_is_missing else -1 for column in columns])
    return graph("Where", graph("LessOrEqual", graph("Abs", matrix), limits), floats(np.nan), matrix)


def add_trees(graph: Graph, matrix: str, trees: form.Trees) -> str:
    if (linear := trees.linear) is None:
        return _add_ensemble(graph, matrix, trees, trees.values, trees.first_outputs, trees.base)
    # Here each tree has an output of its own, which is the number of its leaf.
    n_trees, leaf_numbers = len(trees.roots), floats(range(len(trees.values)))[:, None]
    found = _add_ensemble(graph, matrix, trees, leaf_numbers, np.arange(n_trees), np.zeros(n_trees))
    leaves = graph.cast(found, np.int64)
    with_zeros = graph("Pad", graph.cast(matrix, np.float64), integers([0, 0, 0, 1]))
    read = graph("Flatten", graph("Gather", integers(linear.columns % (len(trees.columns) + 1)), leaves))
    terms = graph.reshape(graph("GatherElements", with_zeros, read, axis=1), 0, n_trees, linear.columns.shape[1])
    products = graph("Mul", terms, graph("Gather", doubles(linear.weights), leaves))
    sums = graph("ReduceSum", products, integers([2]), keepdims=0)
    sums = graph("Add", sums, graph("Gather", doubles(linear.constants), leaves))
    values = graph("Where", graph("IsNaN", sums), graph("Gather", doubles(trees.values[:, 0]), leaves), sums)
    totals = graph("MatMul", values, np.eye(len(trees.base))[trees.first_outputs])
    return graph.cast(graph("Add", totals, doubles(trees.base)), np.float32)


def _add_ensemble(
    graph: Graph, matrix: str, trees: form.Trees, values: np.ndarray, first_outputs: np.ndarray, base: np.ndarray
) -> str:
    sizes = np.diff(trees.roots, append=len(trees.child))
    tree_ids, roots = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), np.repeat(trees.roots, sizes)
    node_ids, is_leaf, width = np.arange(len(roots)) - roots, trees.column == form.LEAF, values.shape[1]
    arrays = {
        "base_values": floats(base),
        "nodes_treeids": tree_ids,
        "nodes_nodeids": node_ids,
        "nodes_modes": np.where(is_leaf, b"LEAF", b"BRANCH_LEQ"),
        "nodes_featureids": trees.column.clip(min=0),
        "nodes_values": trees.threshold,
        "nodes_truenodeids": np.where(is_leaf, 0, trees.child - roots),
        "nodes_falsenodeids": np.where(is_leaf, 0, trees.child - roots + 1),
        "nodes_missing_value_tracks_true": (~trees.missing_goes_right).astype(np.int8),
        "target_treeids": np.repeat(tree_ids[is_leaf], width),
        "target_nodeids": np.repeat(node_ids[is_leaf], width),
        "target_ids": (first_outputs[tree_ids[is_leaf], None] + np.arange(width)).ravel(),
        "target_weights": values.ravel(),
    }
    return graph.with_arrays("TreeEnsembleRegressor", matrix, arrays, n_targets=len(base))


def add_symmetric_trees(graph: Graph, matrix: str, trees: form.SymmetricTrees) -> str:
    """Whole-array operations evaluate these, far faster than a walk through nodes."""
    n_trees, depth = trees.column.shape
    splits = np.stack([trees.column, trees.threshold, trees.missing_goes_right], axis=2, dtype=np.float64)
    questions, asked = np.unique(splits.reshape(-1, 3), axis=0, return_inverse=True)
    asked = integers(asked.reshape(n_trees, depth).T)
    columns, borders, missing_goes_right = questions.T

    # Rows run along the last axis, so that a Gather copies whole runs of them. NaN is above no border.
    values = graph("Gather", graph("Transpose", matrix), integers(columns))
    answers = graph("Greater", values, floats(borders)[:, None])
    if missing_goes_right.any():
        answers = graph("Or", answers, graph("And", graph("IsNaN", values), missing_goes_right.astype(bool)[:, None]))
    answers = graph.cast(answers, np.uint8 if depth <= MAX_DEPTH_IN_A_BYTE else np.int32)
    leaf = graph("Gather", answers, asked[-1])
    for level in asked[-2::-1]:
        leaf = graph("Add", graph("Add", leaf, leaf), graph("Gather", answers, level))
    leaf, ones = graph.cast(leaf, np.int32), np.ones((1, n_trees), dtype=np.float32)
    by_output = np.moveaxis(trees.values, 2, 0)
    sums = [graph("MatMul", ones, graph("GatherElements", leaves, leaf, axis=1)) for leaves in by_output]
    return graph("Add", graph("Transpose", graph.beside(sums, axis=0)), floats(trees.base))
