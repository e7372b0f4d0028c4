"""A predictor's model held in memory, to label many rows here or on another machine."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from autogluon.core.models import AbstractModel, BaggedEnsembleModel
from autogluon.tabular.models import LGBModel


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

    def with_one_fold(self) -> LoadedModel | None:
        """The model as its out-of-fold predictions show it, with one fold of each repeat. None if it has no folds."""
        trainer = copy.copy(self.trainer)
        trainer.models = {part: copy.copy(model) for part, model in trainer.models.items()}
        bags = [model for model in trainer.models.values() if isinstance(model, BaggedEnsembleModel)]
        bags = [bag for bag in bags if len(bag.models) > max(bag._n_repeats, 1)]
        for bag in bags:
            bag.models = bag.models[:: len(bag.models) // max(bag._n_repeats, 1)]
        return LoadedModel(trainer, self.name) if bags else None


def _with_blockwise_boosters(model: AbstractModel) -> AbstractModel:
    """A copy, since the model may be one that the user has persisted."""
    from autogluon_fastdad.host.blockwise import BlockwiseBooster  # reports and exports need no LightGBM

    model = copy.copy(model)
    if isinstance(model, BaggedEnsembleModel):
        model.models = [_with_blockwise_boosters(model.load_child(fold)) for fold in model.models]
    elif type(model) is LGBModel and BlockwiseBooster.would_speed_up(model.model):
        model.model = BlockwiseBooster(model.model)
    return model
