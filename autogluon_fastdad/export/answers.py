"""The end of the graph: from a model's raw outputs to the predictor's own answers."""

from __future__ import annotations

from typing import Any

import numpy as np
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.columns.targets import Objective
from autogluon_fastdad.export.graph import Graph, doubles, floats, integers

SMALLEST_PROBABILITY = 1e-7
"""AutoGluon's floor, under metrics such as log loss."""


def class_array(predictor: TabularPredictor) -> np.ndarray:
    """The classes in an ONNX type: booleans, integers, floats, or otherwise their text."""
    classes = predictor.class_labels
    if all(isinstance(label, (bool, np.bool_)) for label in classes):
        return np.array(classes, dtype=bool)
    if all(isinstance(label, (int, np.integer)) for label in classes):
        return integers(classes)
    if all(isinstance(label, (int, float, np.number)) for label in classes):
        return doubles(classes)
    return np.array([str(label) for label in classes], dtype=object)


def add_class_answers(graph: Graph, logits: str, objective: Objective, predictor: TabularPredictor, model: Any) -> None:
    """``logits`` are log-odds for two classes, and otherwise log-probabilities up to a constant."""
    is_binary = objective.loss == "binary"
    logits = graph("Mul", logits, floats([0, 1])) if is_binary else logits
    if model.temperature_scalar is None:
        probabilities = graph("Softmax", logits)
    else:
        probabilities = _calibrated(graph, logits, model, is_binary=is_binary)

    classes, learnt = predictor.class_labels, list(predictor.class_labels_internal_map.items())
    internal = {label: index for label, index in learnt if index is not None}
    if len(internal) < len(classes):  # a class that `fit` dropped as too rare gets probability 0
        probabilities = graph("Pad", probabilities, integers([0, 0, 0, 1]))
    probabilities = graph.columns(
        probabilities,
        [internal.get(label, len(internal)) for label in classes],
        out_of=len(classes) + (len(internal) < len(classes)),
    )

    if predictor.decision_threshold not in (None, 0.5):
        positive = graph("Gather", probabilities, integers(1), axis=1)
        chosen = graph.cast(graph("Greater", positive, floats(predictor.decision_threshold)), np.int64)
    else:
        chosen = graph("ArgMax", probabilities, axis=1, keepdims=0)
    labels = class_array(predictor)
    graph.output("prediction", graph("Gather", labels, chosen), labels.dtype)
    graph.output("probabilities", probabilities, np.float32, len(classes))


def _calibrated(graph: Graph, logits: str, model: Any, *, is_binary: bool) -> str:
    """AutoGluon's own steps, since a temperature magnifies its floor and its float32 rounding near 0 and 1."""
    floor = SMALLEST_PROBABILITY if model.normalize_pred_probas else 0
    probabilities = graph.cast(graph("Softmax", graph.cast(logits, np.float64)), np.float32)
    probabilities = graph("Clip", probabilities, floats(floor), floats(1 - floor))
    if is_binary:
        positive = graph("Gather", probabilities, integers([1]), axis=1)
        probabilities = graph.beside([graph("Sub", floats(1), positive), positive])
    return graph("Softmax", graph("Div", graph("Log", probabilities), floats(model.temperature_scalar)))


def add_value_answers(graph: Graph, raw: str, objective: Objective, model: Any) -> None:
    """``Objective.predictions``, and then AutoGluon's conformal shift of the quantiles."""
    n_quantiles = len(objective.quantile_levels)
    if n_quantiles > 1:
        ranks = np.argsort(np.argsort(objective.quantile_levels))
        raw = graph.columns(graph.sorted_rows(raw, n_quantiles), ranks.tolist(), out_of=n_quantiles)
    shift = objective.center + (0 if model.conformalize is None else np.asarray(model.conformalize))
    values = graph("Add", graph("Mul", graph.cast(raw, np.float64), doubles(objective.scale)), doubles(shift))
    values = graph.cast(values, np.float32)
    if n_quantiles:
        graph.output("prediction", values, np.float32, n_quantiles)
    else:
        graph.output("prediction", graph.reshape(values, -1), np.float32)
