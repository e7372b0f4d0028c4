"""Fitting a predictor's models one type at a time, in this process."""

from __future__ import annotations

from typing import Any

from autogluon.features.generators import AutoMLPipelineFeatureGenerator
from autogluon.tabular import TabularPredictor

IN_THIS_PROCESS = {"fold_fitting_strategy": "sequential_local"}
"""Otherwise AutoGluon starts Ray for a bag, once Ray is installed."""


def usual_features(*, keeps_duplicates: bool) -> AutoMLPipelineFeatureGenerator:
    return AutoMLPipelineFeatureGenerator(post_drop_duplicates=not keeps_duplicates)


def add_model(
    predictor: TabularPredictor,
    kind: type,
    name: str,
    parameters: dict[str, Any],
    time_limit: float | None,
    n_cpus: int,
) -> str | None:
    """Return its name, unless the time limit left no room for it. ``fit_extra`` would save the whole predictor too."""
    trainer = predictor._trainer
    X, y, X_val, y_val = trainer.load_data()
    names = trainer.stack_new_level_core(
        X,
        y,
        {kind: {**parameters, "ag_args": {"name": name}}},
        X_val,
        y_val,
        ag_args_ensemble=IN_THIS_PROCESS,
        time_limit=time_limit,
        total_resources={"num_cpus": n_cpus, "num_gpus": 0},
    )
    return names[0] if names else None


def keep_only(predictor: TabularPredictor, teacher: str) -> None:
    predictor.delete_models(models_to_keep=[teacher])
    predictor.set_model_best(teacher, save_trainer=True)


def choose_threshold(predictor: TabularPredictor) -> None:
    """It is chosen where ``fit`` would choose it."""
    predictor._post_fit(calibrate_decision_threshold="auto")


def forget_score(predictor: TabularPredictor, model: str) -> None:
    predictor._trainer.set_model_attribute(model, "val_score", None)


def classes_by_code(predictor: TabularPredictor) -> list[Any] | None:
    if not predictor.can_predict_proba:
        return None
    codes = predictor.class_labels_internal_map
    return sorted(codes, key=codes.get)
