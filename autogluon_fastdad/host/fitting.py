"""Fitting a predictor's models one type at a time, in this process."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from autogluon.core.utils.exceptions import TimeLimitExceeded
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
    folders = set(Path(trainer.path).iterdir())
    try:
        added = trainer.stack_new_level_core(
            X,
            y,
            {kind: {**parameters, "ag_args": {"name": name}}},
            X_val,
            y_val,
            ag_args_ensemble=IN_THIS_PROCESS,
            time_limit=time_limit,
            total_resources={"num_cpus": n_cpus, "num_gpus": 0},
        )
    except Exception as error:
        for folder in set(Path(trainer.path).iterdir()) - folders:  # the folds that it had finished
            shutil.rmtree(folder)
        if not isinstance(error, TimeLimitExceeded):
            raise
        return None
    return added[0] if added else None


def add_weighted_ensemble(predictor: TabularPredictor, models: list[str], n_cpus: int) -> str:
    """Classes are weighed by log loss, which is steadier than other metrics. Every model may take part."""
    trainer = predictor._trainer
    X, y, X_val, y_val = trainer.load_data()
    X, y = (X, y) if trainer.bagged_mode else (X_val, y_val)
    [added] = trainer.generate_weighted_ensemble(
        trainer.get_inputs_to_stacker(X, base_models=models, fit=trainer.bagged_mode, use_orig_features=False),
        y,
        level=2,
        base_model_names=models,
        stack_name="aux1",
        hyperparameters={"max_base_models_per_type": 0},  # by default, a small table keeps one model of a class
        child_hyperparameters={"ag_args_fit": {"stopping_metric": "log_loss"}} if predictor.can_predict_proba else {},
        total_resources={"num_cpus": n_cpus, "num_gpus": 0},
    )
    return added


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
