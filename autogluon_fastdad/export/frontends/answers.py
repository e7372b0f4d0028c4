"""What a model and its predictor do to raw outputs."""

from __future__ import annotations

from typing import Any

import numpy as np
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.columns.targets import Objective
from autogluon_fastdad.export import spec as form
from autogluon_fastdad.students.forests import SMALLEST_PROBABILITY

AUTOGLUONS_FLOOR = 1e-7
"""The smallest probability, under metrics such as log loss."""


def read_answers(
    predictor: TabularPredictor, model: Any, objective: Objective
) -> form.ClassAnswers | form.ValueAnswers:
    if not objective.classifies:
        zeros = np.zeros(objective.n_outputs)
        return form.ValueAnswers(
            raw_shifts=zeros + np.asarray(objective.shifts or 0.0),
            center=objective.center,
            scale=objective.scale,
            link="log" if objective.has_log_link else "asinh" if objective.asinh_unit else "identity",
            asinh_unit=objective.asinh_unit,
            lowest=objective.lowest,
            highest=objective.highest,
            quantile_levels=objective.quantile_levels,
            shifts=zeros if model.conformalize is None else zeros + np.asarray(model.conformalize),
        )
    has_own_logits = model.library == "catboost" and objective.loss == "multiclass"
    internal = predictor.class_labels_internal_map
    return form.ClassAnswers(
        "probabilities" if model.library == "scikit-learn" else "own logits" if has_own_logits else "logits",
        SMALLEST_PROBABILITY,
        objective.logit_shift,
        None if model.temperature_scalar is None else float(model.temperature_scalar),
        AUTOGLUONS_FLOOR if model.normalize_pred_probas else 0.0,
        _class_array(predictor.class_labels),
        [-1 if internal.get(label) is None else int(internal[label]) for label in predictor.class_labels],
        None if predictor.decision_threshold is None else float(predictor.decision_threshold),
    )


def _class_array(classes: list[Any]) -> np.ndarray:
    """Booleans, integers, floats, or otherwise the classes' text."""
    if all(isinstance(label, (bool, np.bool_)) for label in classes):
        return np.array(classes, dtype=bool)
    if all(isinstance(label, (int, np.integer)) for label in classes):
        return np.array(classes, dtype=np.int64)
    if all(isinstance(label, (int, float, np.number)) for label in classes):
        return np.array(classes, dtype=np.float64)
    return np.array([label.decode() if isinstance(label, bytes) else str(label) for label in classes], dtype=object)
