"""The data for ``runtime/trees.c``."""

from __future__ import annotations

import math

import numpy as np

from autogluon_fastdad.export.c.data import Data, Pool, padded_for_search
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.form.passes.trees import (
    GREATEST_KEY,
    Inputs,
    bins_of,
    in_groups,
    inputs_of,
    keys_of,
    node_shapes,
)

GROUP = 8
BUNDLE = 64
BLOCK_ROWS = 256
"""Four of the widest vectors of bytes."""
MAX_BORDERS = 255
MAX_LEAVES_IN_A_BYTE = 256


def write_trees(data: Data, spec: form.Spec, trees: form.Trees | form.SymmetricTrees) -> tuple[int, int]:
    """Return the rows in a block, and the floats that each has for its raw outputs."""
    data.files.update({"model.c": "trees.c", "kernels.c": "tree_kernels.c", "walk.c": "walk_bins.c"})
    width = trees.values.shape[-1]
    padding = -width % 4 if width > 2 else 0  # whole vectors add faster
    inputs = inputs_of(spec, trees)
    if isinstance(trees, form.Trees):
        _write_general(data, spec, trees, inputs, padding)
    else:
        _write_symmetric(data, spec, trees, inputs, padding)
    _write_inputs(data, inputs)
    data.define(IS_SYMMETRIC=isinstance(trees, form.SymmetricTrees), LEAF_WIDTH=width + padding)
    data.array("base_outputs", np.pad(trees.base, (0, padding)), np.float32)
    return BLOCK_ROWS, spec.n_raw + padding


def _write_inputs(data: Data, inputs: Inputs) -> None:
    tables, rows = Pool(np.float32), []
    for one in inputs.each:
        column = one.column
        table_at = 0 if column.table is None else tables.add(column.table)
        source = {"source": column.source, "is_code": column.table is not None, "table_at": table_at}
        missing = {"zero_is_missing": column.zero_is_missing, "missing_goes_right": one.missing_goes_right}
        rows.append({**source, **missing, "offset": column.offset})
    data.define(N_INPUTS=len(rows))
    data.needs(integers=len(rows) * BLOCK_ROWS)
    data.structs("tree_inputs", "tree_input", rows)
    tables.write(data, "code_values")


def _write_symmetric(data: Data, spec: form.Spec, trees: form.SymmetricTrees, inputs: Inputs, padding: int) -> None:
    n_added, depth = -len(trees.values) % GROUP, trees.column.shape[1]
    n_trees = len(trees.values) + n_added
    # The highest bit is asked first.
    asked, keys = (
        np.pad(a[:, ::-1], ((0, n_added), (0, 0))).ravel() for a in (inputs.of_splits, keys_of(trees.threshold))
    )
    data.define(DEPTH=depth, N_GROUPS=n_trees // GROUP, N_LINEAR_TERMS=0)
    data.many_structs("nodes", "tree_node", threshold=keys, link=asked)
    data.structs("tree_groups", "tree_group", [{"output": 0, "depth": depth}] * (n_trees // GROUP))
    data.array("leaf_values", np.pad(trees.values, ((0, n_added), (0, 0), (0, padding))), np.float32)
    data.array("first_leaves", np.arange(n_trees) << depth, np.uint32)
    n_splits = len(keys) if 2**depth <= MAX_LEAVES_IN_A_BYTE else 0
    starts = np.arange(n_trees + 1) * depth
    splits = _write_byte_splits(data, spec, inputs, asked[:n_splits], keys[:n_splits], starts)
    _write_bundles(data, splits, starts, [], n_walked=len(keys) / 2)  # these steps do not wait for each other


def _write_general(data: Data, spec: form.Spec, trees: form.Trees, inputs: Inputs, padding: int) -> None:
    """One more node, a leaf of zeros, is the whole of the trees that fill up a group."""
    is_leaf, child = np.append(trees.column == form.LEAF, True), np.append(trees.child, len(trees.values))
    roots, asked = np.append(trees.roots, len(trees.child)), np.append(inputs.of_splits, np.uint32(0))
    tree_of = np.repeat(np.arange(len(roots)), np.diff(roots, append=len(child)))
    node_depths, leftmost, n_leaves = node_shapes(is_leaf, child, roots)
    depths = np.maximum.reduceat(node_depths, roots)
    grouped = in_groups(trees.first_outputs, depths, GROUP)
    order = grouped.ravel()
    groups = [{"output": trees.first_outputs[deepest], "depth": depths[deepest]} for deepest in grouped[:, 0]]

    # Each tree's leaves are stored from left to right.
    first_leaves = np.cumsum(n_leaves[roots]) - n_leaves[roots]
    leaf_numbers = first_leaves[tree_of] + leftmost
    by_number = child[is_leaf][np.argsort(leaf_numbers[is_leaf])]

    def of_leaves(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, np.zeros_like(values[:1])])[by_number]

    values, linear = of_leaves(trees.values), trees.linear
    holds_values = values.shape[1] == 1 and linear is None
    fits_bytes = n_leaves.max() <= MAX_LEAVES_IN_A_BYTE and linear is None
    keys = np.append(keys_of(trees.threshold), np.uint32(0))
    keys[is_leaf] = values[leaf_numbers[is_leaf], 0].view(np.uint32) if holds_values else leaf_numbers[is_leaf]
    input_bits, distances = len(inputs.each).bit_length(), np.where(is_leaf, 0, child - np.arange(len(child)))
    if int(distances.max()).bit_length() + input_bits > 32:
        raise form.NotExportable(f"one of its trees has {n_leaves.max():,} leaves. Distill with fewer.")
    data.define(INPUT_BITS=input_bits, N_GROUPS=len(groups), N_LINEAR_TERMS=inputs.of_terms.shape[-1])
    data.define(STOPS_EARLY=not fits_bytes)
    data.many_structs("nodes", "tree_node", threshold=keys, link=(distances << input_bits | asked).astype(np.uint32))
    data.array("roots", roots[order], np.uint32)
    data.structs("tree_groups", "tree_group", groups)
    data.array("first_leaves", first_leaves[order], np.uint32)
    data.array(
        "leaf_values", [] if holds_values and not fits_bytes else np.pad(values, ((0, 0), (0, padding))), np.float32
    )
    if linear is not None:
        data.array("leaf_constants", of_leaves(linear.constants), np.float64)
        data.array("term_inputs", of_leaves(inputs.of_terms), np.uint32)
        data.array("term_weights", of_leaves(linear.weights), np.float64)

    splits, place = np.flatnonzero(~is_leaf & fits_bytes), np.empty(len(roots), int)
    place[order] = np.arange(len(order))
    splits = splits[np.lexsort((node_depths[splits], leftmost[splits], place[tree_of[splits]]))]
    leaves, starts = [leftmost[splits], n_leaves[child[splits]]], np.cumsum([0, *(n_leaves[roots[order]] - 1)])
    with data.only_if("HAS_VECTORS"):
        data.array("split_leaves", np.column_stack(leaves), np.uint8)
    byte_splits = _write_byte_splits(data, spec, inputs, asked[splits], keys[splits], starts)
    _write_bundles(data, byte_splits, starts, leaves, n_walked=GROUP * sum(group["depth"] for group in groups))


def _write_byte_splits(
    data: Data, spec: form.Spec, inputs: Inputs, asked: np.ndarray, keys: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """Return each split's byte column, shifted past its border."""
    bins, borders, columns = bins_of(asked, keys, MAX_BORDERS), Pool(np.uint32), []
    for at, own in zip(bins.inputs, bins.borders, strict=True):
        padded, half = padded_for_search(own, GREATEST_KEY)
        if (of_codes := inputs.each[at].keys_of_codes()) is not None:
            padded = np.searchsorted(padded, of_codes) ^ 0x80
        columns.append({"input": at, "borders_at": borders.add(padded), "n_borders": len(own), "half": half})
    splits = bins.column << 8 | bins.border
    data.define(N_BYTE_COLUMNS=len(columns))
    data.needs(bytes=(GROUP + len(columns)) * BLOCK_ROWS)
    data.structs("byte_columns", "byte_column", columns)
    borders.write(data, "borders")
    _write_walk(data, spec, [inputs.each[at].column for at in bins.inputs])
    with data.only_if("HAS_VECTORS"):
        data.array("byte_splits", splits, np.uint32)
        data.array("split_starts", starts, np.uint32)
    return splits


def _write_walk(data: Data, spec: form.Spec, byte_columns: list[form.TreeColumn]) -> None:
    """The byte columns of each feature, and the memory in which an explanation keeps their bins."""
    features = np.array([one.source + len(spec.numbers) * (one.table is not None) for one in byte_columns], int)
    counts = np.bincount(features, minlength=len(spec.numbers) + len(spec.codes))
    data.array("feature_byte_columns", np.argsort(features, kind="stable"), np.uint32)
    data.array("feature_byte_starts", np.cumsum([0, *counts]), np.uint32)
    data.needs(floats=math.ceil((BLOCK_ROWS + 2) * len(byte_columns) / np.dtype(np.float32).itemsize))


def _write_bundles(
    data: Data, splits: np.ndarray, starts: np.ndarray, leaves: list[np.ndarray], *, n_walked: float
) -> None:
    """The splits of 64 trees side by side, if one row gets through them sooner than through ``n_walked`` nodes."""
    sizes, n_pages = np.diff(starts), (splits.max(initial=0) >> 8) // 16 + 1
    first_steps = np.cumsum([0, *np.maximum.reduceat(sizes, np.arange(0, len(sizes), BUNDLE))])
    # A step for 64 trees takes about as long as walking one node, and as long again for each 16 columns.
    is_faster = len(splits) > 0 and n_pages <= 16 and first_steps[-1] * (1 + n_pages) < 0.8 * n_walked
    data.define(N_BUNDLES=len(first_steps) - 1 if is_faster else 0)
    if is_faster:
        trees = np.repeat(np.arange(len(sizes)), sizes)
        steps = np.zeros((first_steps[-1], 2 + len(leaves), BUNDLE), np.uint8)
        fields = np.column_stack([splits >> 8, splits & 0xFF ^ 0x80, *leaves])
        steps[first_steps[trees // BUNDLE] + np.arange(len(splits)) - starts[trees], :, trees % BUNDLE] = fields
        with data.only_if("HAS_X86_PATHS || HAS_NARROW_SHUFFLE"):
            data.array("bundle_starts", first_steps, np.uint32)
            data.array("bundle_steps", steps.view("<u4"), np.uint32)  # words compile faster than bytes
