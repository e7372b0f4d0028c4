"""The end of the graph: from a model's raw outputs to the predictor's own answers."""

from __future__ import annotations

import numpy as np

from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.onnx.graph import Graph, doubles, floats, integers


def add_class_answers(graph: Graph, raw: str, n_raw: int, answers: form.ClassAnswers) -> None:
    is_binary, n_learnt = n_raw == 1, max(n_raw, 2)
    logits = _logits(graph, raw, answers, is_binary=is_binary)
    if answers.temperature is None:
        probabilities = graph("Softmax", logits)
    else:
        probabilities = _calibrated(graph, logits, answers, is_binary=is_binary)
    probabilities = graph.columns(probabilities, answers.sources, out_of=n_learnt)

    if answers.threshold not in (None, 0.5):
        positive = graph("Gather", probabilities, integers(1), axis=1)
        chosen = graph.cast(graph("Greater", positive, floats(answers.threshold)), np.int64)
    else:
        chosen = graph("ArgMax", probabilities, axis=1, keepdims=0)
    graph.output("prediction", graph("Gather", answers.classes, chosen), answers.classes.dtype)
    graph.output("probabilities", probabilities, np.float32, len(answers.classes))


def _logits(graph: Graph, raw: str, answers: form.ClassAnswers, *, is_binary: bool) -> str:
    """Each learnt class's log-probability, up to a constant."""
    if answers.raw == "own logits":
        raw = graph("Neg", graph("Softplus", graph("Neg", raw)))
    elif answers.raw == "probabilities":
        means = graph("Clip", graph.cast(raw, np.float64), doubles(answers.raw_floor), doubles(1 - answers.raw_floor))
        odds = graph("Div", means, graph("Sub", doubles(1), means)) if is_binary else means
        raw = graph("Log", graph.cast(odds, np.float32))
    if answers.logit_shift:
        raw = graph("Add", raw, floats(answers.logit_shift))
    return graph("Mul", raw, floats([0, 1])) if is_binary else raw


def _calibrated(graph: Graph, logits: str, answers: form.ClassAnswers, *, is_binary: bool) -> str:
    floor = answers.calibration_floor
    probabilities = graph.cast(graph("Softmax", graph.cast(logits, np.float64)), np.float32)
    probabilities = graph("Clip", probabilities, floats(floor), floats(1 - floor))
    if is_binary:
        positive = graph("Gather", probabilities, integers([1]), axis=1)
        probabilities = graph.beside([graph("Sub", floats(1), positive), positive])
    return graph("Softmax", graph("Div", graph("Log", probabilities), floats(answers.temperature)))


def add_value_answers(graph: Graph, raw: str, answers: form.ValueAnswers) -> None:
    n_quantiles = len(answers.quantile_levels)
    raw = graph.cast(raw, np.float64)
    if answers.raw_shifts.any():
        raw = graph("Add", raw, doubles(answers.raw_shifts))
    if n_quantiles > 1:  # the steps up to the clip keep the order
        raw = graph.columns(graph.sorted_rows(raw, n_quantiles), answers.ranks.tolist(), out_of=n_quantiles)
    values = graph("Add", graph("Mul", raw, doubles(answers.scale)), doubles(answers.center))
    if answers.link == "log":
        values = graph("Exp", values)
    elif answers.link == "asinh":  # ONNX Runtime has no Sinh for float64
        twice_sinh = graph("Sub", graph("Exp", values), graph("Exp", graph("Neg", values)))
        values = graph("Mul", twice_sinh, doubles(answers.asinh_unit / 2))
    if np.isfinite([answers.lowest, answers.highest]).any():
        values = graph("Clip", values, doubles(answers.lowest), doubles(answers.highest))
    if answers.shifts.any():
        values = graph("Add", values, doubles(answers.shifts))
    values = graph.cast(values, np.float32)
    if n_quantiles:
        graph.output("prediction", values, np.float32, n_quantiles)
    else:
        graph.output("prediction", graph.reshape(values, -1), np.float32)
