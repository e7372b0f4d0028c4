"""A CatBoost model, read from its JSON form."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.frontends.trees import Tree, check_size, joined


def read_catboost(model: Any, columns: list[form.TreeColumn]) -> form.Trees | form.SymmetricTrees:
    n_outputs, leaf_counts = len(np.atleast_1d(model.get_scale_and_bias()[1])), model.get_tree_leaf_counts()
    check_size(0, len(leaf_counts) * int(leaf_counts.max()) * n_outputs)
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(f"{folder}/model.json", format="json")
        dumped = json.loads(Path(folder, "model.json").read_text(encoding="utf-8"))
    scale, bias = dumped["scale_and_bias"]
    missing_goes_right = np.zeros(len(columns), dtype=bool)
    for feature in dumped["features_info"]["float_features"]:
        missing_goes_right[feature["feature_index"]] = feature["nan_value_treatment"] == "AsTrue"
    if "oblivious_trees" not in dumped:
        trees = (_tree(root, missing_goes_right, scale, len(bias)) for root in dumped["trees"])
        return joined(trees, columns, np.array(bias, dtype=float))

    described = dumped["oblivious_trees"]
    depth = max(1, *(len(tree["splits"] or ()) for tree in described))
    # A shallower tree gets questions that no value answers with yes.
    column = np.zeros((len(described), depth), dtype=np.int32)
    threshold = np.full(column.shape, np.finfo(np.float32).max)
    missing, values = np.zeros(column.shape, dtype=bool), np.zeros((len(described), 2**depth, len(bias)), np.float32)
    for index, tree in enumerate(described):
        for level, split in enumerate(tree["splits"] or ()):
            column[index, level], threshold[index, level] = split["float_feature_index"], split["border"]
            missing[index, level] = missing_goes_right[split["float_feature_index"]]
        leaves = np.reshape(tree["leaf_values"], (-1, len(bias)))
        values[index, : len(leaves)] = scale * leaves
    return form.SymmetricTrees(columns, column, threshold, missing, values, np.array(bias, dtype=float))


def _tree(root: dict[str, Any], missing_goes_right: np.ndarray, scale: float, n_outputs: int) -> Tree:
    nodes, splits = [root], []
    for node in nodes:  # the list grows as it is read
        if "split" in node:
            splits.append((node["split"]["float_feature_index"], node["split"]["border"], len(nodes), len(nodes) + 1))
            nodes += [node["left"], node["right"]]
        else:
            splits.append((0, 0.0, form.LEAF, form.LEAF))
    column, threshold, left, right = map(np.array, zip(*splits, strict=True))
    values = np.array([np.broadcast_to(node.get("value", 0), n_outputs) for node in nodes])
    return Tree(column, threshold.astype(np.float32), left, right, ~missing_goes_right[column], scale * values)
