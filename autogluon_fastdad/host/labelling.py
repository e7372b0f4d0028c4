"""A predictor's model held in memory, to label many rows here or on another machine."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from autogluon.core.models import AbstractModel, BaggedEnsembleModel
from autogluon.tabular.models import LGBModel, TabularNeuralNetTorchModel
from autogluon.tabular.models.abstract.abstract_torch_model import AbstractTorchModel


@dataclass(frozen=True)
class LoadedModel:
    """It predicts, and pickles, without the predictor's folder."""

    trainer: Any
    name: str

    def __call__(self, features: pd.DataFrame) -> np.ndarray:
        return self.trainer.predict_proba(features, model=self.name)

    def for_many_rows(self) -> LoadedModel:
        """The same answers, sooner for a large batch."""
        return self._with_each_member(_with_blockwise_booster)

    def on_cpu(self) -> LoadedModel:
        """For a worker with no GPU, which cannot even unpickle a tensor that was on one."""
        return self._with_each_member(_on_cpu)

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

    def with_one_fold(self) -> LoadedModel | None:
        """The model as its out-of-fold predictions show it, with one fold of each repeat. None if it has no folds."""
        trainer = copy.copy(self.trainer)
        trainer.models = {part: copy.copy(model) for part, model in trainer.models.items()}
        bags = [model for model in trainer.models.values() if isinstance(model, BaggedEnsembleModel)]
        bags = [bag for bag in bags if len(bag.models) > max(bag._n_repeats, 1)]
        for bag in bags:
            bag.models = bag.models[:: len(bag.models) // max(bag._n_repeats, 1)]
        return LoadedModel(trainer, self.name) if bags else None


def _with_blockwise_booster(model: AbstractModel) -> AbstractModel:
    from autogluon_fastdad.host.blockwise import BlockwiseBooster  # reports and exports need no LightGBM

    if type(model) is LGBModel and BlockwiseBooster.would_speed_up(model.model):
        model = copy.copy(model)
        model.model = BlockwiseBooster(model.model)
    return model


def _on_cpu(model: AbstractModel) -> AbstractModel:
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
