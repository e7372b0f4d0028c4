"""``calibrate_decision_threshold`` for students of a bagged predictor, which have no out-of-fold predictions."""

from __future__ import annotations

from typing import Any

import numpy as np
from autogluon.core.calibrate import calibrate_decision_threshold
from autogluon.core.metrics import get_metric
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.host.models import is_ours
from autogluon_fastdad.host.record import Record, record_of

N_QUANTILES = 200
N_REBUILT_ROWS = 20_000


def summarize_classes(rows: LabelledRows, probabilities: np.ndarray) -> list[dict[str, Any]]:
    """Each class's share, and the quantiles of its probabilities. That is enough to score any threshold."""
    levels, weights = (np.arange(N_QUANTILES) + 0.5) / N_QUANTILES, rows.weights
    return [
        {
            "label": int(label),
            "share": float(np.average(rows.labels == label, weights=weights)),
            "quantiles": np.quantile(probabilities[rows.labels == label], levels).tolist(),
        }
        for label in np.unique(rows.labels)
    ]


def record_without_validation(predictor: TabularPredictor, model: str) -> Record | None:
    """The model's distillation record, if it is ours and AutoGluon has no rows to calibrate it on."""
    if not predictor.is_fit or predictor.problem_type != "binary" or predictor._trainer.has_val:
        return None
    name = predictor.model_best if model == "best" else model
    if not (isinstance(name, str) and is_ours(name) and name in predictor.model_names()):
        return None
    return record_of(predictor._trainer.load_model(name))


def best_threshold(predictor: TabularPredictor, classes: list[dict[str, Any]], metric: Any, **search: Any) -> float:
    scorer = get_metric(metric or predictor.eval_metric, "binary", "eval_metric")
    if not scorer.needs_pred:
        return 0.5  # as AutoGluon answers
    sizes = [max(round(summary["share"] * N_REBUILT_ROWS), 1) for summary in classes]
    labels = np.repeat([summary["label"] for summary in classes], sizes)
    probabilities = np.concatenate(
        [np.quantile(summary["quantiles"], np.linspace(0, 1, n)) for summary, n in zip(classes, sizes, strict=True)]
    )
    return float(calibrate_decision_threshold(labels, probabilities, scorer, **search))
