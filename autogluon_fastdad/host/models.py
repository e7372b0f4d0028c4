"""Looking up a predictor's models."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from autogluon.core.models import AbstractModel, BaggedEnsembleModel
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.host.labelling import LoadedModel

STUDENT_MARK = "_DSTL"
PLAIN_MARK = "_PLAIN"
"""In the name of the model that a distillation fits with no teacher, to compare its students with."""


class Models:
    def __init__(self, predictor: TabularPredictor) -> None:
        self._predictor, self._trainer = predictor, predictor._trainer

    def usable(self) -> list[str]:
        return self._trainer.get_model_names(can_infer=True)

    def best_of(self, models: Sequence[str]) -> str:
        """``model_best`` if it is among them, and otherwise the best on validation."""
        if self._predictor.model_best in models:
            return self._predictor.model_best

        def validation_score(model: str) -> float:
            node = self._trainer.model_graph.nodes[model]
            scores = (node.get("val_score"), node.get("refit_full_parent_val_score"))
            return next((score for score in scores if score is not None), -np.inf)

        return max(models, key=validation_score)

    def default_teacher(self) -> str:
        originals = [model for model in self.usable() if not _is_ours(model)]
        if not originals:
            raise ValueError(
                f"This predictor has only students, {self.usable()}. To learn from one, name it with teacher=."
            )
        return self.best_of(originals)

    def best_single(self) -> str | None:
        """The best of the models that are not students and use no other model, though it may be a bag."""
        singles = [m for m in self.usable() if STUDENT_MARK not in m and not self._trainer.get_base_model_names(m)]
        return self.best_of(singles) if singles else None

    def first_student(self) -> str:
        """The first model that the latest ``distill`` returned."""
        records = self.distillation_records()
        if not records:
            raise ValueError('This predictor has no student. Call distill(augment_method="gibbs") first.')
        latest = list(records.values())[-1]["stage_seconds"]  # which no two calls share
        return next(name for name, record in records.items() if record["stage_seconds"] == latest)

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
        students = [model for model in self.usable() if _is_ours(model) and not self.is_refit(model)]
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

    def templates(self, configs: dict[type, Any], name_suffix: str | None) -> list[AbstractModel]:
        """Unfitted models, under names that the predictor does not have yet."""
        suffix = STUDENT_MARK if name_suffix is None else f"{STUDENT_MARK}_{name_suffix}"
        models, tuning = self._trainer.construct_model_templates(
            hyperparameters=configs, name_suffix=suffix, silent=True
        )
        if tuning:
            raise ValueError(f"Students cannot be tuned, but {list(tuning)} have hyperparameter_tune_kwargs")
        return models


def _is_ours(model: str) -> bool:
    return STUDENT_MARK in model or PLAIN_MARK in model
