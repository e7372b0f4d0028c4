"""The whole graph, and the metadata that describes it."""

from __future__ import annotations

import json
from typing import Any

from autogluon.tabular import TabularPredictor

from autogluon_fastdad.export.answers import add_class_answers, add_value_answers, class_array
from autogluon_fastdad.export.features import add_features
from autogluon_fastdad.export.graph import Graph
from autogluon_fastdad.export.models import add_model, layout_and_objective
from autogluon_fastdad.export.runner import FILE_FORMAT_VERSION, METADATA_KEY
from autogluon_fastdad.host.transform import RawColumn


def assemble(predictor: TabularPredictor, model: Any, columns: list[RawColumn]) -> bytes:
    graph, (layout, objective) = Graph(), layout_and_objective(model)
    features = add_features(graph, columns, layout)
    raw = add_model(graph, features, model)
    if objective.classifies:
        add_class_answers(graph, raw, objective, predictor, model)
    else:
        add_value_answers(graph, raw, objective, model)
    metadata = {
        "format_version": FILE_FORMAT_VERSION,
        "model": model.name,
        "problem_type": predictor.problem_type,
        "label": str(predictor.label),
        "inputs": features.input_columns,
        "classes": class_array(predictor).tolist() if objective.classifies else None,
        "decision_threshold": predictor.decision_threshold,
        "quantile_levels": list(objective.quantile_levels) or None,
    }
    return graph.to_model({METADATA_KEY: json.dumps(metadata, ensure_ascii=False, default=float)}).SerializeToString()
