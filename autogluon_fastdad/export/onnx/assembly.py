"""The whole graph, and the metadata that describes it."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.metadata import metadata_of
from autogluon_fastdad.export.onnx.answers import add_class_answers, add_value_answers
from autogluon_fastdad.export.onnx.features import Features, add_features, text_features
from autogluon_fastdad.export.onnx.graph import Graph
from autogluon_fastdad.export.onnx.networks import add_network
from autogluon_fastdad.export.onnx.runner import METADATA_KEY, TEXT_INPUT
from autogluon_fastdad.export.onnx.trees import add_matrix, add_symmetric_trees, add_trees


def assemble(spec: form.Spec) -> bytes:
    graph = Graph()
    raw = add_model(graph, add_features(graph, spec), spec)
    if isinstance(spec.answers, form.ClassAnswers):
        add_class_answers(graph, raw, spec.n_raw, spec.answers)
    else:
        add_value_answers(graph, raw, spec.answers)
    return graph.to_model({METADATA_KEY: json.dumps(description_of(spec), ensure_ascii=False)}).SerializeToString()


def description_of(spec: form.Spec) -> dict[str, Any]:
    metadata = metadata_of(spec)
    if features := text_features(spec):
        metadata[TEXT_INPUT] = [asdict(feature) for feature in features]
        metadata["vocabularies"] = [asdict(vocabulary) for vocabulary in spec.vocabularies]
    return metadata


def add_model(graph: Graph, features: Features, spec: form.Spec) -> str:
    model = spec.model
    if isinstance(model, form.Network):
        return add_network(graph, features, model)
    matrix = add_matrix(graph, features, model.columns, spec)
    return (
        add_trees(graph, matrix, model) if isinstance(model, form.Trees) else add_symmetric_trees(graph, matrix, model)
    )
