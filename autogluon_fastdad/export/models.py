"""Which models can be exported, and the middle of the graph for each."""

from __future__ import annotations

from typing import Any

from autogluon_fastdad.columns.features import FeatureLayout
from autogluon_fastdad.columns.targets import Objective
from autogluon_fastdad.distill.host import Host
from autogluon_fastdad.export import trees
from autogluon_fastdad.export.features import Features
from autogluon_fastdad.export.graph import Graph, floats
from autogluon_fastdad.export.networks import add_network
from autogluon_fastdad.models.adapter import NetworkModel
from autogluon_fastdad.students.catboost import CatBoostStudent
from autogluon_fastdad.students.forests import SMALLEST_PROBABILITY
from autogluon_fastdad.students.lightgbm import LightGBMStudent
from autogluon_fastdad.students.trees import TreeStudent

WAY_OUT = 'Distill it with predictor.distill(augment_method="gibbs"), and export the first student.'


def exportable_model(host: Host, name: str) -> Any:
    """Load the model, or raise ``ValueError`` with the reason and the way out."""
    if name not in host.usable_models():
        raise ValueError(f"model must be one of {host.usable_models()}, not {name!r}")
    if host.is_ensemble(name):
        raise ValueError(f"Cannot export {name}, which is a bagged model or an ensemble. {WAY_OUT}")
    if not issubclass(host.inner_class(name), (TreeStudent, NetworkModel)):
        raise ValueError(
            f"Cannot export {name}. Exports cover MLPPLUS, PNN and AUTOINT, and the GBM, CAT, RF and XT students "
            f"of this plugin. {WAY_OUT}"
        )
    [model] = host.members(name)
    if isinstance(model, CatBoostStudent) and model.model.get_all_params()["grow_policy"] != "SymmetricTree":
        raise ValueError(f"Cannot export {name}, whose trees are not symmetric. Distill without grow_policy.")
    return model


def layout_and_objective(model: Any) -> tuple[FeatureLayout, Objective]:
    if isinstance(model, NetworkModel):
        return model.model.layout, model.model.objective
    return model.tree_input.layout, model.objective


def add_model(graph: Graph, features: Features, model: Any) -> str:
    """Return the raw outputs, in the sense of the model's ``Objective``."""
    if isinstance(model, NetworkModel):
        return add_network(graph, features, model.model)
    matrix, loss = trees.add_matrix(graph, features, model.tree_input), model.objective.loss
    if isinstance(model, LightGBMStudent):
        return trees.add_lightgbm(graph, matrix, model.model, model.base_output)
    if isinstance(model, CatBoostStudent):
        raw = trees.add_catboost(graph, matrix, model.model)
        return graph("Neg", graph("Softplus", graph("Neg", raw))) if loss == "multiclass" else raw

    means = trees.add_forest(graph, matrix, model.model)
    if not model.objective.classifies:
        return means
    means = graph("Clip", means, floats(SMALLEST_PROBABILITY), floats(1 - SMALLEST_PROBABILITY))
    return graph("Log", graph("Div", means, graph("Sub", floats(1), means)) if loss == "binary" else means)
