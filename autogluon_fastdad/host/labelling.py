"""A predictor's model held in memory, to label many rows here or on another machine."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from autogluon.core.models import AbstractModel, BaggedEnsembleModel
from autogluon.tabular.models import LGBModel, TabularNeuralNetTorchModel
from autogluon.tabular.models.abstract.abstract_torch_model import AbstractTorchModel
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor

FORESTS = (RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor)
FOREST_PARTS = 4


@dataclass(frozen=True)
class LoadedModel:
    """It predicts, and pickles, without the predictor's folder."""

    trainer: Any
    name: str
    asked: dict[str, float] = field(default_factory=dict)
    skipped: tuple[str, ...] = ()
    """Members of a weighted ensemble. The weighted mean of those that are asked stands in for them."""

    def __call__(self, features: pd.DataFrame) -> np.ndarray:
        if not self.skipped:
            return self.trainer.predict_proba(features, model=self.name)
        known = self.trainer.get_model_pred_proba_dict(features, list(self.asked))
        mean = np.average([known[name] for name in self.asked], axis=0, weights=list(self.asked.values()))
        known = dict.fromkeys(self.skipped, mean.astype(np.float32)) | known
        return self.trainer.get_model_pred_proba_dict(features, [self.name], known)[self.name]

    def part(self, index: int, weights: dict[str, float], skipped: tuple[str, ...]) -> LoadedModel:
        """One fold of each bag and a part of each forest. Over the indices, every fold and tree answers."""
        part = self.with_fold(index)._with_each_member(partial(_with_some_trees, index))
        return replace(part, asked={name: weights[name] for name in weights if name not in skipped}, skipped=skipped)

    def for_many_rows(self) -> LoadedModel:
        """The same answers, sooner for a large batch."""
        return self._with_each_member(for_many_rows)

    def on_cpu(self) -> LoadedModel:
        """For a worker with no GPU, which cannot even unpickle a tensor that was on one."""
        return self._with_each_member(on_cpu)

    def _with_each_member(self, change: Callable[[AbstractModel], AbstractModel]) -> LoadedModel:
        """``change`` must copy what it changes, since the model may be one that the user has persisted."""

        def changed(model: Any) -> Any:
            if not isinstance(model, BaggedEnsembleModel):
                return model if isinstance(model, str) else change(model)
            bag = copy.copy(model)
            bag.models = list(map(changed, model.models))
            return bag

        trainer = copy.copy(self.trainer)
        trainer.models = {part: changed(model) for part, model in trainer.models.items()}
        return LoadedModel(trainer, self.name)

    @property
    def n_folds(self) -> int:
        """Of each repeat of its largest bag, or 1."""
        return max((len(bag.models) // max(bag._n_repeats, 1) for bag in _bags(self.trainer)), default=1)

    def with_fold(self, index: int) -> LoadedModel:
        """The model as its out-of-fold predictions show it, with one fold of each repeat."""
        trainer = copy.copy(self.trainer)
        trainer.models = {part: copy.copy(model) for part, model in trainer.models.items()}
        for bag in _bags(trainer):
            n_folds = max(len(bag.models) // max(bag._n_repeats, 1), 1)
            bag.models = bag.models[index % n_folds :: n_folds]
        return LoadedModel(trainer, self.name)


def _bags(trainer: Any) -> list[BaggedEnsembleModel]:
    return [model for model in trainer.models.values() if isinstance(model, BaggedEnsembleModel)]


def _with_some_trees(index: int, model: AbstractModel) -> AbstractModel:
    if type(model.model) in FORESTS and len(model.model.estimators_) >= FOREST_PARTS:
        model = copy.copy(model)
        model.model = forest = copy.copy(model.model)
        forest.estimators_ = forest.estimators_[index % FOREST_PARTS :: FOREST_PARTS]
    return model


def for_many_rows(model: AbstractModel) -> AbstractModel:
    """A copy that gives the same answers, sooner for a large batch. It may share the model's parts."""
    from lightgbm import Booster  # reports and exports need no LightGBM

    from autogluon_fastdad.host.boosters import MaskedBooster

    inner = getattr(model, "model", None)
    if isinstance(inner, AbstractModel):  # one of our members, in a bag
        faster = for_many_rows(inner)
    elif isinstance(inner, Booster) and (type(model) is LGBModel or getattr(model, "library", None) == "lightgbm"):
        faster = MaskedBooster(inner)
    else:
        return model
    model = copy.copy(model)
    model.model = faster
    return model


def on_cpu(model: AbstractModel) -> AbstractModel:
    if str(getattr(model, "device", None) or "cpu") == "cpu":
        return model
    if isinstance(model, AbstractTorchModel):
        model = copy.deepcopy(model)
        model.set_device("cpu")
    elif isinstance(model, TabularNeuralNetTorchModel):
        model = copy.deepcopy(model)
        model.device = model.model.device = AbstractTorchModel.to_torch_device("cpu")
        model.model.to(model.device)
    return model
