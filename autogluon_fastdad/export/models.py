"""Which models can be exported, and the middle of the graph for each."""

from __future__ import annotations

from typing import Any

from autogluon_fastdad.columns.features import FeatureLayout
from autogluon_fastdad.columns.targets import Objective
from autogluon_fastdad.export import trees
from autogluon_fastdad.export.features import Features
from autogluon_fastdad.export.graph import Graph, floats
from autogluon_fastdad.export.networks import add_network
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.students.forests import SMALLEST_PROBABILITY

LIBRARIES = ("network", "lightgbm", "catboost", "scikit-learn")
WAY_OUT = 'Distill it with predictor.distill(augment_method="gibbs"), and export the first student.'


def exportable_model(host: Host, name: str) -> Any:
    """Load the model, or raise ``ValueError`` with the reason and the way out."""
    if name not in host.models.usable():
        raise ValueError(f"model must be one of {host.models.usable()}, not {name!r}")
    if host.models.is_ensemble(name):
        raise ValueError(f"Cannot export {name}, which is a bagged model or an ensemble. {WAY_OUT}")
    if getattr(host.models.inner_class(name), "library", None) not in LIBRARIES:
        raise ValueError(
            f"Cannot export {name}. Exports cover MLPPLUS, PNN and AUTOINT, and the GBM, CAT, RF and XT students "
            f"of this plugin. {WAY_OUT}"
        )
    [model] = host.models.members(name)
    if model.library == "catboost" and model.model.get_all_params()["grow_policy"] != "SymmetricTree":
        raise ValueError(f"Cannot export {name}, whose trees are not symmetric. Distill without grow_policy.")
    return model


def layout_and_objective(model: Any) -> tuple[FeatureLayout, Objective]:
    if model.library == "network":
        return model.model.layout, model.model.objective
    return model.tree_input.layout, model.objective


def add_model(graph: Graph, features: Features, model: Any) -> str:
    """Return the raw outputs, in the sense of the model's ``Objective``."""
    if model.library == "network":
        return add_network(graph, features, model.model)
    matrix, loss = trees.add_matrix(graph, features, model.tree_input), model.objective.loss
    if model.library == "lightgbm":
        return trees.add_lightgbm(graph, matrix, model.model, model.base_output)
    if model.library == "catboost":
        raw = trees.add_catboost(graph, matrix, model.model)
        return graph("Neg", graph("Softplus", graph("Neg", raw))) if loss == "multiclass" else raw

    means = trees.add_forest(graph, matrix, model.model)
    if not model.objective.classifies:
        return means
    means = graph("Clip", means, floats(SMALLEST_PROBABILITY), floats(1 - SMALLEST_PROBABILITY))
    return graph("Log", graph("Div", means, graph("Sub", floats(1), means)) if loss == "binary" else means)
