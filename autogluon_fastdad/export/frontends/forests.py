"""A random forest or extra trees, from scikit-learn."""

from __future__ import annotations

from typing import Any

import numpy as np

from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.frontends.trees import Tree, check_size, joined


def read_forest(forest: Any, columns: list[form.TreeColumn]) -> form.Trees:
    grown = [estimator.tree_ for estimator in forest.estimators_]
    check_size(sum(tree.node_count for tree in grown), sum(int(tree.n_leaves) for tree in grown) * forest.n_outputs_)
    trees = (
        Tree(
            t.feature,
            t.threshold,
            t.children_left,
            t.children_right,
            t.missing_go_to_left,
            t.value[:, :, 0] / len(grown),
        )
        for t in grown
    )
    return joined(trees, columns, np.zeros(forest.n_outputs_))
