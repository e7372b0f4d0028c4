"""What a model and its predictor do to raw outputs."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.columns.privacy import MIN_SHOWN_ROWS, shown_bounds
from autogluon_fastdad.columns.summary import Summary
from autogluon_fastdad.columns.targets import Objective
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.students.forests import SMALLEST_PROBABILITY
from autogluon_fastdad.values.levels import digest

AUTOGLUONS_FLOOR = 1e-7
"""The smallest probability, under metrics such as log loss."""


def objective_of(model: Any) -> Objective:
    return model.model.objective if model.library == "network" else model.objective


def read_answers(predictor: TabularPredictor, model: Any, summary: Summary) -> form.ClassAnswers | form.ValueAnswers:
    objective = objective_of(model)
    if not objective.classifies:
        zeros = np.zeros(objective.n_outputs)
        lowest, highest = shown_bounds(objective.lowest, objective.highest, summary.common_labels or ())
        return form.ValueAnswers(
            raw_shifts=zeros + np.asarray(objective.shifts or 0.0),
            center=objective.center,
            scale=objective.scale,
            link="log" if objective.has_log_link else "asinh" if objective.asinh_unit else "identity",
            asinh_unit=objective.asinh_unit,
            lowest=lowest,
            highest=highest,
            quantile_levels=objective.quantile_levels,
            shifts=zeros if model.conformalize is None else zeros + np.asarray(model.conformalize),
        )
    has_own_logits = model.library == "catboost" and objective.loss == "multiclass"
    learnt, hidden = learnt_classes(predictor), _hidden_classes(predictor, summary)
    classes = _class_array(list(learnt))
    return form.ClassAnswers(
        "probabilities" if model.library == "scikit-learn" else "own logits" if has_own_logits else "logits",
        SMALLEST_PROBABILITY,
        objective.logit_shift,
        None if model.temperature_scalar is None else float(model.temperature_scalar),
        AUTOGLUONS_FLOOR if model.normalize_pred_probas else 0.0,
        np.array([hidden.get(name, name) for name in classes], classes.dtype),
        list(learnt.values()),
        None if predictor.decision_threshold is None else float(predictor.decision_threshold),
    )


def learnt_classes(predictor: TabularPredictor) -> dict[Any, int]:
    """From each class to its code. The predictor also lists the classes that ``fit`` dropped as too rare."""
    codes = predictor.class_labels_internal_map
    return {label: int(codes[label]) for label in predictor.class_labels if codes.get(label) is not None}


def hidden_name(text: str) -> str:
    """What an export calls a class whose text it must not show."""
    return f"rare class {digest(text):013x}"


def warn_of_classes(predictor: TabularPredictor, summary: Summary) -> None:
    if not predictor.can_predict_proba:
        return
    if hidden := _hidden_classes(predictor, summary):
        warnings.warn(
            f"Under {MIN_SHOWN_ROWS} training rows have these classes, so the export gives them other names: {hidden}",
            stacklevel=4,
        )
    elif summary.common_labels is None and _classes_of_text(predictor):
        warnings.warn(
            "This predictor kept no count of its classes, so the export names them all, however rare. To hide the rare "
            "ones, pass all its training rows as data.",
            stacklevel=4,
        )


def _hidden_classes(predictor: TabularPredictor, summary: Summary) -> dict[str, str]:
    if (common := summary.common_labels) is None:
        return {}
    return {text: hidden_name(text) for text, code in _classes_of_text(predictor).items() if code not in common}


def _classes_of_text(predictor: TabularPredictor) -> dict[str, int]:
    learnt = learnt_classes(predictor)
    classes = _class_array(list(learnt))
    return dict(zip(classes, learnt.values(), strict=True)) if classes.dtype == object else {}


def _class_array(classes: list[Any]) -> np.ndarray:
    """Booleans, integers, floats, or otherwise the classes' text."""
    if all(isinstance(label, (bool, np.bool_)) for label in classes):
        return np.array(classes, dtype=bool)
    if all(isinstance(label, (int, np.integer)) for label in classes):
        return np.array(classes, dtype=np.int64)
    if all(isinstance(label, (int, float, np.number)) for label in classes):
        return np.array(classes, dtype=np.float64)
    return np.array([label.decode() if isinstance(label, bytes) else str(label) for label in classes], dtype=object)
