"""Every use that we make of a predictor's private parts."""

from __future__ import annotations

import copy
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.common.savers import save_pkl
from autogluon.core.metrics import compute_metric
from autogluon.core.models import AbstractModel, BaggedEnsembleModel
from autogluon.core.utils import get_pred_from_proba
from autogluon.tabular import TabularPredictor
from autogluon.tabular.models import LGBModel
from sklearn.metrics import r2_score

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.raw_columns import RawColumn, read_transform

STUDENT_MARK = "_DSTL"
WRITE_PROBE_BYTES = 100_000
TEXT_TYPES = ["text", "text_as_category", "text_special", "text_ngram", "text_embedding", "image_path"]


class Host:
    """A fitted predictor, in its transformed feature space. Only ``add_students`` changes it."""

    def __init__(self, predictor: TabularPredictor, caller: str = "distill") -> None:
        if not isinstance(predictor, TabularPredictor):
            raise TypeError(f"{caller} needs a TabularPredictor, not {type(predictor).__name__}")
        predictor._assert_is_fit(caller)
        self.predictor, self._caller = predictor, caller
        self._learner = predictor._learner
        self._trainer = predictor._trainer
        self.problem_type: str = self._trainer.problem_type
        self.n_classes: int | None = self._trainer.num_classes
        self.n_outputs: int = len(self._trainer.quantile_levels) if self.problem_type == "quantile" else 1
        if self.problem_type == "multiclass":
            self.n_outputs = self._trainer.num_classes
        self.metric_name: str = self._trainer.eval_metric.name
        self.weighs_scores: bool = self._trainer.weight_evaluation

    # Rows

    def stored_rows(self, argument: str = "train_data") -> tuple[LabelledRows, LabelledRows | None]:
        """The rows that the predictor was fitted to, and its holdout if it has one."""
        try:
            X, y, X_val, y_val = self._trainer.load_data()
        except FileNotFoundError:
            X = None
        if X is None:
            raise ValueError(
                "This predictor no longer has its training rows, as after save_space(), clone_for_deployment() "
                f"or cache_data=False. Pass them to {self._caller} as {argument}."
            )
        return self._unbundle(X, y), None if X_val is None else self._unbundle(X_val, y_val)

    def stored_groups(self) -> np.ndarray | None:
        return None if self._trainer._groups is None else np.asarray(self._trainer._groups)

    def labelled_rows(self, data: Any, name: str, *, needs_weights: bool) -> tuple[LabelledRows, np.ndarray | None]:
        """A user's raw rows, transformed, and their groups."""
        learner, frame = self._learner, self.raw_frame(data, name)
        if learner.label not in frame:
            raise ValueError(f"{name} has no label column {learner.label!r}")
        raw_labels = frame[learner.label]
        if self.problem_type in ("binary", "multiclass"):
            is_bad = ~raw_labels.isin(self.predictor.class_labels)
        else:
            is_bad = ~np.isfinite(pd.to_numeric(raw_labels, errors="coerce").astype(float))
        if is_bad.any():
            raise ValueError(f"{name} has labels that the predictor cannot learn: {raw_labels[is_bad].unique()[:5]}")

        frame = learner.cleaner.transform(frame)  # drops the classes that `fit` found too rare
        if frame.empty:
            raise ValueError(f"{name} has only classes that `fit` dropped as too rare")
        y = learner.label_cleaner.transform(frame[learner.label])
        frame = learner.set_predefined_weights(frame.drop(columns=learner.label), y)
        weights = self._weights(frame, name, required=needs_weights)
        groups = frame[learner.groups].to_numpy() if learner.groups in frame else None
        return LabelledRows(learner.transform_features(frame), y.to_numpy(), weights), groups

    def unlabelled_rows(self, data: Any, name: str) -> tuple[pd.DataFrame, np.ndarray | None]:
        frame = self.raw_frame(data, name)
        return self._learner.transform_features(frame), self._weights(frame, name, required=False)

    def raw_columns(self) -> list[RawColumn]:
        return read_transform(self._learner.feature_generator)

    def features_of_type(self, special_types: list[str]) -> list[str]:
        metadata = self._trainer.feature_metadata
        return [
            name
            for name in metadata.get_features()
            if set(metadata.get_feature_types_special(name)) & set(special_types)
        ]

    def raw_frame(self, data: Any, name: str) -> pd.DataFrame:
        frame = self.predictor._get_dataset(str(data) if isinstance(data, Path) else data)
        given = set(map(str, frame))
        missing = [column for column in self.predictor.features("original") if str(column) not in given]
        if missing or frame.empty:
            raise ValueError(f"{name} lacks the columns {missing}" if missing else f"{name} has no rows")
        return pd.DataFrame(frame).reset_index(drop=True)

    def _weights(self, frame: pd.DataFrame, name: str, *, required: bool) -> np.ndarray | None:
        column = self._trainer.sample_weight
        if column is None or (column not in frame and not required):
            return None
        if column not in frame:
            raise ValueError(f"{name} has no sample weight column {column!r}")
        weights = pd.to_numeric(frame[column], errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.sum() > 0):
            raise ValueError(f"The weights {column!r} in {name} must be finite, not negative and not all zero")
        return weights

    def _unbundle(self, X: pd.DataFrame, y: pd.Series) -> LabelledRows:
        column = self._trainer.sample_weight
        if column is None or column not in X:
            return LabelledRows(X, y.to_numpy())
        weights = X[column].to_numpy(dtype=np.float64)
        return LabelledRows(X.drop(columns=column), y.to_numpy(), None if np.isnan(weights).all() else weights)

    # Models

    def usable_models(self) -> list[str]:
        return self._trainer.get_model_names(can_infer=True)

    def best_of(self, models: Sequence[str]) -> str:
        """``model_best`` if it is among them, and otherwise the best on validation."""
        if self.predictor.model_best in models:
            return self.predictor.model_best

        def validation_score(model: str) -> float:
            node = self._trainer.model_graph.nodes[model]
            scores = (node.get("val_score"), node.get("refit_full_parent_val_score"))
            return next((score for score in scores if score is not None), -np.inf)

        return max(models, key=validation_score)

    def best_single_model(self) -> str | None:
        """The best of the models that are not students and use no other model, though it may be a bag."""
        singles = [
            m for m in self.usable_models() if STUDENT_MARK not in m and not self._trainer.get_base_model_names(m)
        ]
        return self.best_of(singles) if singles else None

    def is_ensemble(self, model: str) -> bool:
        return issubclass(self._trainer.get_model_attribute(model, "type"), BaggedEnsembleModel)

    def size_in_bytes(self, model: str) -> float:
        """On disk, with the models that it needs. NaN if it has been deleted."""
        if model not in self._trainer.model_graph:
            return np.nan
        parts = self._trainer.get_minimum_model_set(model)
        folders = [Path(self._trainer.path, self._trainer.get_model_attribute(part, "path")) for part in parts]
        return sum(file.stat().st_size for folder in folders for file in folder.rglob("model.pkl"))

    def distillation_records(self) -> dict[str, dict[str, Any]]:
        """What each of our students keeps of its distillation, oldest first. Refitted copies are left out."""
        students = [model for model in self.usable_models() if STUDENT_MARK in model and not self.is_refit(model)]
        records = {model: getattr(self._trainer.load_model(model), "distillation", None) for model in students}
        return {model: record for model, record in records.items() if record is not None}

    def inner_class(self, model: str) -> type:
        """The model's class, or for a bag that of its folds."""
        return self._trainer.get_model_attribute(model, "type_inner")

    def members(self, model: str) -> list[AbstractModel]:
        """The model itself, or for a bag its folds."""
        loaded = self._trainer.load_model(model)
        return (
            [loaded.load_child(fold) for fold in loaded.models] if isinstance(loaded, BaggedEnsembleModel) else [loaded]
        )

    def model_input(self, model: str, data: Any) -> pd.DataFrame:
        """Raw rows as a model gets them: transformed, and for a stacker with its base models' predictions."""
        return self.predictor.transform_features(self.raw_frame(data, "data"), model=model)

    def is_refit(self, model: str) -> bool:
        return bool(self._trainer.model_graph.nodes[model].get("refit_full"))

    def loaded(self, model: str) -> LoadedModel:
        """A model's calibrated predictions, with its parts in memory but the predictor's own cache as it was."""
        trainer = copy.copy(self._trainer)
        parts = trainer.get_minimum_model_set(model)
        trainer.models = {part: loaded for part, loaded in trainer.models.items() if part in parts}
        if on_disk := [part for part in parts if part not in trainer.models]:
            trainer.persist(on_disk)
        return LoadedModel(trainer, model)

    def out_of_fold(self, model: str) -> np.ndarray | None:
        """A bagged model's predictions for the stored training rows, where it still has them."""
        if not self._trainer.bagged_mode or self._trainer.has_val:
            return None
        try:
            return self._trainer.get_model_oof(model, use_refit_parent=True)
        except (AssertionError, FileNotFoundError, KeyError, ValueError):  # not bagged, or deleted to save space
            return None

    def score(self, rows: LabelledRows, predictions: np.ndarray) -> float:
        """The predictor's metric, higher being better, at its decision threshold."""
        score = compute_metric(
            y=rows.labels,
            metric=self._trainer.eval_metric,
            y_pred=self._answers(predictions),
            y_pred_proba=predictions,
            weights=rows.weights if self.weighs_scores else None,
            quantile_levels=self._trainer.quantile_levels,
        )
        return float(score)

    def agreement(self, predictions: np.ndarray, teachers: np.ndarray) -> float:
        """The share of equal classes, or for values the share of the teacher's variance that is explained."""
        if self.problem_type in ("binary", "multiclass"):
            return float(np.mean(self._answers(predictions) == self._answers(teachers)))
        return float(r2_score(teachers, predictions)) if len(teachers) > 1 else np.nan

    def _answers(self, predictions: np.ndarray) -> np.ndarray:
        return get_pred_from_proba(predictions, self.problem_type, decision_threshold=self.predictor.decision_threshold)

    # Students

    def templates(self, configs: dict[type, Any], name_suffix: str | None) -> list[AbstractModel]:
        """Unfitted models, under names that the predictor does not have yet."""
        suffix = STUDENT_MARK if name_suffix is None else f"{STUDENT_MARK}_{name_suffix}"
        models, tuning = self._trainer.construct_model_templates(
            hyperparameters=configs, name_suffix=suffix, silent=True
        )
        if tuning:
            raise ValueError(f"Students cannot be tuned, but {list(tuning)} have hyperparameter_tune_kwargs")
        return models

    def fit_arguments(self) -> dict[str, Any]:
        return {"feature_metadata": self._trainer.feature_metadata, "num_classes": self.n_classes}

    def check_writable(self) -> None:
        """A read-only folder or a full disk should stop the call now, and not after training."""
        try:
            with tempfile.TemporaryFile(dir=self._trainer.path) as probe:
                probe.write(bytes(WRITE_PROBE_BYTES))
        except OSError as error:
            message = f"Students cannot be saved in the predictor's folder: {error.strerror}"
            raise OSError(error.errno, message, self.predictor.path) from error

    def add_students(self, students: Sequence[AbstractModel]) -> None:
        """Add all of them or none. One rename publishes them, so even a killed process leaves a whole predictor."""
        trainer = self._trainer
        staged = copy.copy(trainer)
        staged.models, staged.model_graph = {}, trainer.model_graph.copy()
        staged.model_best = self.predictor.model_best if trainer.model_best is None else trainer.model_best
        saved = Path(trainer.path, trainer.trainer_file_name)
        partial = saved.with_suffix(".partial")
        is_written = False
        try:
            for student in students:
                student.save()
                node = trainer._get_model_metadata(student, stack_name=trainer.distill_stackname)
                staged.model_graph.add_node(student.name, **node)
            save_pkl.save(path=str(partial), object=staged, verbose=False)
            is_written = True
            partial.replace(saved)
        finally:
            if is_written and not partial.exists():
                trainer.model_graph, trainer.model_best = staged.model_graph, staged.model_best
            else:
                partial.unlink(missing_ok=True)
                for student in students:
                    shutil.rmtree(student.path, ignore_errors=True)


@dataclass(frozen=True)
class LoadedModel:
    """It predicts, and pickles, without the predictor's folder."""

    trainer: Any
    name: str

    def __call__(self, features: pd.DataFrame) -> np.ndarray:
        return self.trainer.predict_proba(features, model=self.name)

    def for_many_rows(self) -> LoadedModel:
        """The same answers, sooner for a large batch."""
        trainer = copy.copy(self.trainer)
        trainer.models = {part: _with_blockwise_boosters(model) for part, model in trainer.models.items()}
        return LoadedModel(trainer, self.name)


def _with_blockwise_boosters(model: AbstractModel) -> AbstractModel:
    """A copy, since the model may be one that the user has persisted."""
    from autogluon_fastdad.distill.blockwise import BlockwiseBooster  # reports and exports need no LightGBM

    model = copy.copy(model)
    if isinstance(model, BaggedEnsembleModel):
        model.models = [_with_blockwise_boosters(model.load_child(fold)) for fold in model.models]
    elif type(model) is LGBModel and BlockwiseBooster.would_speed_up(model.model):
        model.model = BlockwiseBooster(model.model)
    return model
