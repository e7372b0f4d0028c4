"""Looking up a predictor's models."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from autogluon.core.models import AbstractModel, BaggedEnsembleModel, WeightedEnsembleModel
from autogluon.tabular import TabularPredictor
from autogluon.tabular.models import LGBModel, RFModel

from autogluon_fastdad.host.labelling import FOREST_PARTS, LoadedModel
from autogluon_fastdad.host.record import Record, record_of
from autogluon_fastdad.runtime.memory import available_bytes

CALL_COST_IN_ROWS = 1000
"""A recorded time for few rows is mostly the fixed cost of a call."""
MASKED_SPEEDUP = 5
"""A LightGBM model labels many rows about so many times as fast as ``fit`` timed it."""
QUICK_FIT_SECONDS, QUICK_ROW_SECONDS = 5.0, 3e-5
"""A quicker model's recorded times are mostly noise. They are ignored, so that a whole script repeats exactly."""
PERSISTED_SHARE = 0.4
"""Of free memory, as in AutoGluon's own ``persist``."""
UNUSED_IN_PREDICTION = ("utils", "info.pkl", "info.json", "curves.json")
CLASS_WEIGHT_PARAMETERS = ("class_weight", "class_weights", "auto_class_weights", "scale_pos_weight", "is_unbalance")
MEMBER_ROW_SECONDS = 1e-5
"""One fold of one of our own members is billed this much, so that no clock decides the work of its students."""
Origin = Literal["AutoGluon", "members", "estimator", "frozen"]
"""A model is one of AutoGluon's kind, one of our own members, a user's estimator, or one that came fitted."""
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
        originals = [model for model in self.usable() if not is_ours(model)]
        if not originals:
            raise ValueError(
                f"This predictor has only students, {self.usable()}. To learn from one, name it with teacher=."
            )
        return self.best_of(originals)

    def first_student(self) -> str:
        """The first student of the latest call that still has one."""
        students = {name: record for name, record in self.distillation_records().items() if name != record.undistilled}
        if not students:
            raise ValueError('This predictor has no student. Call distill(augment_method="gibbs") first.')
        latest = list(students.values())[-1].call
        return next(name for name, record in students.items() if record.call == latest)

    def default_model(self) -> str:
        """For every export and the command: the first student, or before any distillation ``model_best``."""
        return self.first_student() if self.distillation_records() else self._predictor.model_best

    def types_within(self, model: str) -> dict[str, str]:
        """The class of each model that this one needs, by name."""
        return {part: self.inner_class(part).__name__ for part in sorted(self._trainer.get_minimum_model_set(model))}

    def origins(self, model: str) -> set[Origin]:
        return {getattr(self.inner_class(part), "origin", "AutoGluon") for part in self._parts_with_rows([model])}

    def member_settings(self, model: str) -> dict[str, Any]:
        """Some of ``FitSettings``, as the first member of a teacher that is made of members was given them."""
        return self._first_member(self._parts_with_rows([model])[0]).params["settings"]

    def reads_raw_rows(self, model: str) -> bool:
        """Whether it is a user's estimator, or a bag of its clones."""
        return hasattr(self.inner_class(model), "answer_new_rows")

    def _parts_with_rows(self, models: Sequence[str]) -> list[str]:
        """The models that these need, without the weighted ensembles."""
        parts, nodes = self._trainer.get_minimum_models_set(list(models)), self._trainer.model_graph.nodes
        return [part for part in sorted(parts) if not issubclass(nodes[part]["type"], WeightedEnsembleModel)]

    def is_ensemble(self, model: str) -> bool:
        return issubclass(self._trainer.get_model_attribute(model, "type"), BaggedEnsembleModel)

    def size_in_bytes(self, model: str) -> float:
        """On disk, with the models that it needs. NaN if it has been deleted."""
        if model not in self._trainer.model_graph:
            return np.nan
        parts = self._trainer.get_minimum_model_set(model)
        folders = [Path(self._trainer.path, self._trainer.get_model_attribute(part, "path")) for part in parts]
        return sum(
            file.stat().st_size
            for folder in folders
            for file in folder.rglob("*")
            if file.is_file() and file.relative_to(folder).parts[0] not in UNUSED_IN_PREDICTION
        )

    def distillation_records(self) -> dict[str, Record]:
        """What each of our students keeps of its distillation, oldest first. Refitted copies are left out."""
        students = [model for model in self.usable() if is_ours(model) and not self.is_refit(model)]
        records = {model: record_of(self._trainer.load_model(model)) for model in students}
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

    def has_class_weights(self, model: str) -> bool:
        """Whether the hyperparameters of a model that this one needs make some classes count more."""
        parts = self._trainer.get_minimum_model_set(model)
        fitted = (self._first_member(part) for part in parts)
        return any(name in one._user_params for one in fitted for name in CLASS_WEIGHT_PARAMETERS)

    def _first_member(self, model: str) -> AbstractModel:
        loaded = self._trainer.load_model(model)
        return loaded.load_child(loaded.models[0]) if isinstance(loaded, BaggedEnsembleModel) else loaded

    def is_refit(self, model: str) -> bool:
        return bool(self._trainer.model_graph.nodes[model].get("refit_full"))

    def loaded(self, model: str) -> LoadedModel:
        """Calibrated predictions, with the model's parts in memory if they fit. The predictor's cache is unchanged."""
        trainer = copy.copy(self._trainer)
        parts = trainer.get_minimum_model_set(model)
        trainer.models = {part: loaded for part, loaded in trainer.models.items() if part in parts}
        on_disk = [part for part in parts if part not in trainer.models]
        if on_disk and self.size_in_bytes(model) <= PERSISTED_SHARE * available_bytes():
            trainer.persist(on_disk)
        else:  # a bag then holds only the names of its folds, and each call reads them in turn
            trainer.models.update({part: trainer.load_model(part) for part in on_disk if self.is_ensemble(part)})
        return LoadedModel(trainer, model)

    def costs(self, model: str) -> tuple[float, float]:
        """From the times that ``fit`` recorded: the seconds to fit up to the model's level, and to label a row."""
        if self.origins(model) == {"members"}:
            return 0.0, self.row_seconds([model])
        nodes = self._trainer.model_graph.nodes
        fitted = [node for name, node in nodes.items() if not is_ours(name) and node["level"] <= nodes[model]["level"]]
        fit_seconds = sum((node.get("fit_time") or 0) + (node.get("predict_time") or 0) for node in fitted)
        row_seconds = self.row_seconds([model])
        is_quick = fit_seconds < QUICK_FIT_SECONDS and row_seconds < 10 * QUICK_ROW_SECONDS
        return (0.0, QUICK_ROW_SECONDS) if is_quick else (fit_seconds, row_seconds)

    def row_seconds(self, models: Sequence[str], *, of_a_part: bool = False) -> float:
        nodes, total = self._trainer.model_graph.nodes, 0.0
        if all(self.origins(model) == {"members"} for model in models):
            n_folds = [1 if of_a_part else nodes[part]["num_children"] for part in self._parts_with_rows(models)]
            return MEMBER_ROW_SECONDS * sum(n_folds)
        for part in sorted(self._trainer.get_minimum_models_set(list(models))):
            node = nodes[part]
            timed = node if node.get("predict_time") else nodes.get(node.get("refit_full_parent"), {})
            seconds, n_rows = timed.get("predict_time") or 0, timed.get("predict_n_size") or 0
            # A bag's time is that of all its folds, each on its own rows.
            n_members = (1 if of_a_part else node["num_children"]) / timed.get("num_children", 1)
            speedup = MASKED_SPEEDUP if node["type_inner"] is LGBModel else 1
            speedup *= FOREST_PARTS if of_a_part and issubclass(node["type_inner"], RFModel) else 1
            total += n_members * seconds / (n_rows + CALL_COST_IN_ROWS / timed.get("num_children", 1)) / speedup
        return total

    def member_weights(self, model: str) -> dict[str, float]:
        """Of a weighted ensemble. Any other model is its own only member."""
        if not issubclass(self._trainer.get_model_attribute(model, "type"), WeightedEnsembleModel):
            return {model: 1.0}
        ensemble = self._trainer.load_model(model)
        names = ensemble.stack_column_prefix_to_model_map
        return {names[prefix]: float(weight) for prefix, weight in ensemble._get_model_weights().items() if weight}

    def templates(self, configs: dict[type, Any], name_suffix: str | None, *, mark: str = STUDENT_MARK) -> list[Any]:
        """Unfitted models, under names that the predictor does not have yet."""
        suffix = mark if name_suffix is None else f"{mark}_{name_suffix}"
        models, tuning = self._trainer.construct_model_templates(
            hyperparameters=configs, name_suffix=suffix, silent=True
        )
        if tuned := [name for name, settings in tuning.items() if settings["hyperparameter_tune_kwargs"]]:
            raise ValueError(f"Students cannot be tuned, but {tuned} have hyperparameter_tune_kwargs")
        return models


def own_plain_model(record: Record, records: dict[str, Record]) -> str | None:
    """The plain model of this record's call, unless a later call has taken its name."""
    holder = records.get(record.undistilled or "")
    return record.undistilled if holder is None or holder.call == record.call else None


def is_ours(model: str) -> bool:
    return STUDENT_MARK in model or PLAIN_MARK in model
