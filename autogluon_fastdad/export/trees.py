"""Tree students as ONNX nodes.

The libraries' converters do not serve here: they refuse custom and multi-output losses, and round
thresholds to the nearest float32, which can flip a split.
"""

from __future__ import annotations

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from autogluon_fastdad.columns.tree_input import TreeInput
from autogluon_fastdad.export.features import Features
from autogluon_fastdad.export.graph import Graph, floats, integers

LEAF = -1
MAX_DEPTH_IN_A_BYTE = 8


@dataclass(frozen=True)
class Tree:
    """Arrays over nodes, the root first. A row goes left if its value is at most the threshold."""

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    missing_goes_left: np.ndarray
    values: np.ndarray
    """(nodes, outputs that this tree adds to)."""
    first_output: int = 0


def add_matrix(graph: Graph, features: Features, tree_input: TreeInput) -> str:
    """``TreeInput.transform``."""
    parts = [] if features.numbers is None else [graph.cast(features.numbers, np.float32)]
    if features.codes is not None:
        lookups = [(position, values) for position, table in enumerate(tree_input.tables) for values in table.T]
        sizes = [len(values) for _, values in lookups]
        codes = graph.columns(features.codes, [position for position, _ in lookups], out_of=len(tree_input.tables))
        slots = graph("Add", codes, integers(np.cumsum(sizes) - sizes))
        parts.append(graph("Gather", np.concatenate([values for _, values in lookups]), slots))
    return graph.beside(parts)


def add_lightgbm(graph: Graph, matrix: str, booster: Any, base_output: np.ndarray) -> str:
    dumped = booster.dump_model()["tree_info"]
    trees = [_lightgbm_tree(tree["tree_structure"], index % len(base_output)) for index, tree in enumerate(dumped)]
    return _add_ensemble(graph, matrix, trees, base_output)


def add_forest(graph: Graph, matrix: str, forest: Any) -> str:
    grown = [estimator.tree_ for estimator in forest.estimators_]
    trees = [
        Tree(
            t.feature,
            t.threshold,
            t.children_left,
            t.children_right,
            t.missing_go_to_left,
            t.value[:, :, 0] / len(grown),
        )
        for t in grown
    ]
    return _add_ensemble(graph, matrix, trees, np.zeros(forest.n_outputs_))


def _lightgbm_tree(root: dict[str, Any], output: int) -> Tree:
    nodes, rows = [root], []
    for node in nodes:  # the list grows as it is read
        if "split_feature" not in node:
            rows.append((0, 0, LEAF, LEAF, False, node["leaf_value"]))
            continue
        # Where training saw no missing value, LightGBM reads one as zero.
        missing_goes_left = node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] >= 0
        rows.append((node["split_feature"], node["threshold"], len(nodes), len(nodes) + 1, missing_goes_left, 0))
        nodes += [node["left_child"], node["right_child"]]
    feature, threshold, left, right, missing_left, values = map(np.array, zip(*rows, strict=True))
    return Tree(feature, threshold, left, right, missing_left, values[:, None], output)


def _add_ensemble(graph: Graph, matrix: str, trees: list[Tree], base_output: np.ndarray) -> str:
    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    sizes = [len(tree.left) for tree in trees]
    tree_ids, node_ids = np.repeat(np.arange(len(trees)), sizes), np.concatenate([np.arange(size) for size in sizes])
    is_leaf = joined("left") == LEAF
    values = joined("values")[is_leaf]
    outputs = np.array([tree.first_output for tree in trees])[tree_ids[is_leaf], None] + np.arange(values.shape[1])
    return graph(
        "TreeEnsembleRegressor",
        matrix,
        domain="ai.onnx.ml",
        n_targets=len(base_output),
        base_values=base_output.astype(float).tolist(),
        nodes_treeids=tree_ids.tolist(),
        nodes_nodeids=node_ids.tolist(),
        nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=joined("feature").clip(min=0).tolist(),
        nodes_values=_rounded_down(joined("threshold")).tolist(),
        nodes_truenodeids=joined("left").clip(min=0).tolist(),
        nodes_falsenodeids=joined("right").clip(min=0).tolist(),
        nodes_missing_value_tracks_true=joined("missing_goes_left").astype(int).tolist(),
        target_treeids=np.repeat(tree_ids[is_leaf], values.shape[1]).tolist(),
        target_nodeids=np.repeat(node_ids[is_leaf], values.shape[1]).tolist(),
        target_ids=outputs.ravel().tolist(),
        target_weights=values.astype(float).ravel().tolist(),
    )


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """The float32 that splits float32 inputs exactly as each float64 threshold does."""
    largest = np.finfo(np.float32).max
    nearest = thresholds.astype(np.float64).clip(-largest, largest).astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, -largest), nearest)


def add_catboost(graph: Graph, matrix: str, model: Any) -> str:
    """A symmetric tree asks every row the same questions, and the answers are the bits of its leaf's number.

    So whole-array operations evaluate it, far faster than a walk through nodes.
    """
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(f"{folder}/model.json", format="json")
        dumped = json.loads(Path(folder, "model.json").read_text())
    trees, (scale, bias) = dumped["oblivious_trees"], dumped["scale_and_bias"]
    depth = max(1, *(len(tree["splits"] or ()) for tree in trees))
    never = (0, float("inf"))
    questions = {never: 0}
    asked, leaves = (
        np.zeros((depth, len(trees)), dtype=np.int64),
        np.zeros((len(trees), 2**depth, len(bias)), np.float32),
    )
    for index, tree in enumerate(trees):
        for level, split in enumerate(tree["splits"] or ()):
            asked[level, index] = questions.setdefault((split["float_feature_index"], split["border"]), len(questions))
        values = np.reshape(tree["leaf_values"], (-1, len(bias)))
        leaves[index, : len(values)] = scale * values

    # Rows run along the last axis, so that a Gather copies whole runs of them. NaN is above no border.
    features, borders = zip(*questions, strict=True)
    asked_values = graph("Gather", graph("Transpose", matrix), integers(features))
    bit_type = np.uint8 if depth <= MAX_DEPTH_IN_A_BYTE else np.int32
    answers = graph.cast(graph("Greater", asked_values, floats(borders)[:, None]), bit_type)
    leaf = graph("Gather", answers, asked[-1])
    for level in asked[-2::-1]:
        leaf = graph("Add", graph("Add", leaf, leaf), graph("Gather", answers, level))
    leaf = graph.cast(leaf, np.int32)
    ones = np.ones((1, len(trees)), dtype=np.float32)
    sums = [graph("MatMul", ones, graph("GatherElements", leaves[:, :, k], leaf, axis=1)) for k in range(len(bias))]
    return graph("Add", graph("Transpose", graph.beside(sums, axis=0)), floats(bias))
