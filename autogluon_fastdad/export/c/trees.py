"""The data for ``runtime/trees.c``."""

from __future__ import annotations

from typing import Any

import numpy as np

from autogluon_fastdad.export import spec as form
from autogluon_fastdad.export.c.data import Data, Pool, padded_for_search
from autogluon_fastdad.export.reference import LARGEST_ZERO

GROUP = 8
BUNDLE = 64
BLOCK_ROWS = 256
"""Four of the widest vectors of bytes."""
MAX_BORDERS = 255
MAX_LEAVES_IN_A_BYTE = 256
GREATEST_KEY = 2**32 - 1


def write_trees(data: Data, spec: form.Spec, trees: form.Trees | form.SymmetricTrees) -> tuple[int, int]:
    """Return the rows in a block, and the floats that each has for its raw outputs."""
    data.files.update({"model.c": "trees.c", "kernels.c": "tree_kernels.c"})
    width = trees.values.shape[-1]
    padding = -width % 4 if width > 2 else 0  # whole vectors add faster
    inputs = _Inputs(spec, trees)
    if isinstance(trees, form.Trees):
        _write_general(data, trees, inputs, padding)
    else:
        _write_symmetric(data, trees, inputs, padding)
    inputs.write(data)
    data.define(IS_SYMMETRIC=isinstance(trees, form.SymmetricTrees), LEAF_WIDTH=width + padding)
    data.array("base_outputs", np.pad(trees.base, (0, padding)), np.float32)
    return BLOCK_ROWS, spec.n_raw + padding


def keys_of(values: np.ndarray) -> np.ndarray:
    """Unsigned integers in the same order as the float32s."""
    bits = (values.astype(np.float32) + np.float32(0)).view(np.uint32)
    return np.where(bits >> 31, ~bits, bits | np.uint32(2**31))


class _Inputs:
    """A column, and the way that its missing values go."""

    def __init__(self, spec: form.Spec, trees: form.Trees | form.SymmetricTrees) -> None:
        self._columns = trees.columns
        can_be_missing = np.array([_can_be_missing(column, spec) for column in trees.columns])
        wanted = np.where(
            trees.column < 0, -1, 2 * trees.column + (trees.missing_goes_right & can_be_missing[trees.column])
        )
        terms = trees.linear.columns if isinstance(trees, form.Trees) and trees.linear else np.zeros(0, int)
        self._pairs = np.union1d(np.append(wanted, -1), 2 * terms[terms >= 0])
        self.of_splits = np.searchsorted(self._pairs, wanted).astype(np.uint32)
        self.of_terms = np.searchsorted(self._pairs, 2 * terms)
        self.count = len(self._pairs)

    def keys_of_codes(self, at: int) -> np.ndarray | None:
        """Each code's key, if the input is a code's. Input 0 counts as the first column, as it does in the C."""
        column, goes_right = divmod(max(self._pairs[at], 0), 2)
        if (table := self._columns[column].table) is None:
            return None
        is_missing = self._columns[column].zero_is_missing & (np.abs(table) <= LARGEST_ZERO)
        return np.where(is_missing, np.uint32(GREATEST_KEY * goes_right), keys_of(table))

    def write(self, data: Data) -> None:
        tables, rows = Pool(np.float32), []
        for pair in self._pairs.clip(min=0):
            column = self._columns[pair // 2]
            table_at = 0 if column.table is None else tables.add(column.table)
            source = {"source": column.source, "is_code": column.table is not None, "table_at": table_at}
            missing = {"zero_is_missing": column.zero_is_missing, "missing_goes_right": pair % 2}
            rows.append({**source, **missing, "offset": column.offset})
        data.define(N_INPUTS=self.count)
        data.needs(integers=self.count * BLOCK_ROWS)
        data.structs("tree_inputs", "tree_input", rows)
        tables.write(data, "code_values")


def _can_be_missing(column: form.TreeColumn, spec: form.Spec) -> bool:
    feature = None if column.table is not None else spec.numbers[column.source]
    return column.zero_is_missing or (isinstance(feature, form.Number) and feature.if_missing is None)


def _write_symmetric(data: Data, trees: form.SymmetricTrees, inputs: _Inputs, padding: int) -> None:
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
    splits = _write_byte_splits(data, inputs, asked[:n_splits], keys[:n_splits], starts)
    _write_bundles(data, splits, starts, [], n_walked=len(keys) / 2)  # these steps do not wait for each other


def _write_general(data: Data, trees: form.Trees, inputs: _Inputs, padding: int) -> None:
    """One more node, a leaf of zeros, is the whole of the trees that fill up a group."""
    is_leaf, child = np.append(trees.column == form.LEAF, True), np.append(trees.child, len(trees.values))
    roots, asked = np.append(trees.roots, len(trees.child)), np.append(inputs.of_splits, np.uint32(0))
    tree_of = np.repeat(np.arange(len(roots)), np.diff(roots, append=len(child)))
    node_depths, leftmost, n_leaves = _shapes(is_leaf, child, roots)
    depths = np.maximum.reduceat(node_depths, roots)
    order, groups = _grouped(trees.first_outputs, depths)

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
    input_bits, distances = inputs.count.bit_length(), np.where(is_leaf, 0, child - np.arange(len(child)))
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
    byte_splits = _write_byte_splits(data, inputs, asked[splits], keys[splits], starts)
    _write_bundles(data, byte_splits, starts, leaves, n_walked=GROUP * sum(group["depth"] for group in groups))


def _shapes(is_leaf: np.ndarray, child: np.ndarray, roots: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each node's depth, the place of its leftmost leaf in its tree, and how many leaves it has."""
    depths, leftmost, n_leaves = (
        np.zeros(len(child), np.int32),
        np.zeros(len(child), np.int32),
        is_leaf.astype(np.int32),
    )
    levels, nodes = [], roots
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


def _grouped(outputs: np.ndarray, depths: np.ndarray) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """A group takes as many steps as its deepest tree, so trees of like depth go together."""
    order, groups = [], []
    for output in np.unique(outputs):
        members = np.flatnonzero(outputs == output)
        members = members[np.argsort(-depths[members], kind="stable")]
        order.append(np.pad(members, (0, -len(members) % GROUP), constant_values=len(outputs)))
        groups += [{"output": output, "depth": depths[first]} for first in members[::GROUP]]
    return np.concatenate(order), groups


def _write_byte_splits(
    data: Data, inputs: _Inputs, asked: np.ndarray, keys: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """Return each split's byte column, shifted past its border. An input with many borders is several columns."""
    borders, splits = Pool(np.uint32), np.zeros(len(keys), np.int64)
    columns: list[dict[str, int]] = []
    by_input = np.argsort(asked, kind="stable")
    for members in np.split(by_input, np.flatnonzero(np.diff(asked[by_input])) + 1):
        own, ranks = np.unique(keys[members], return_inverse=True)
        splits[members] = (len(columns) + ranks // MAX_BORDERS) << 8 | ranks % MAX_BORDERS
        for start in range(0, len(own), MAX_BORDERS):
            padded, half = padded_for_search(own[start : start + MAX_BORDERS], GREATEST_KEY)
            if (of_codes := inputs.keys_of_codes(asked[members[0]])) is not None:
                padded = np.searchsorted(padded, of_codes) ^ 0x80
            sizes = {"n_borders": min(len(own) - start, MAX_BORDERS), "half": half}
            columns.append({"input": asked[members[0]], "borders_at": borders.add(padded), **sizes})
    data.define(N_BYTE_COLUMNS=len(columns))
    data.needs(bytes=(GROUP + len(columns)) * BLOCK_ROWS)
    data.structs("byte_columns", "byte_column", columns)
    borders.write(data, "borders")
    with data.only_if("HAS_VECTORS"):
        data.array("byte_splits", splits, np.uint32)
        data.array("split_starts", starts, np.uint32)
    return splits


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
