"""How a teacher was validated: its folds, and its predictions for rows that it had not learnt."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from autogluon.core.models import BaggedEnsembleModel
from autogluon.tabular import TabularPredictor

Splits = list[tuple[np.ndarray, np.ndarray]]
Predict = Callable[[pd.DataFrame], np.ndarray]

USUAL_FOLDS = 5


class Validation:
    """Of one model. A refitted model was validated as its parent."""

    def __init__(self, predictor: TabularPredictor, model: str) -> None:
        self._trainer, self._model = predictor._trainer, model
        self._parent = self._trainer.get_refit_full_parent(model)
        graph = self._trainer.model_graph
        parts = self._trainer.get_minimum_model_set(self._parent if self._parent in graph else model)
        first_level = [self._trainer.load_model(part) for part in sorted(parts) if graph.nodes[part]["level"] == 1]
        self._bags = [part for part in first_level if isinstance(part, BaggedEnsembleModel)]
        self._n_folds = self._trainer.k_fold if self._trainer.k_fold > 1 else USUAL_FOLDS

    @property
    def has_own_splits(self) -> bool:
        """As from ``validation_structure``."""
        return any(bag.params.get("custom_splits") is not None for bag in self._bags)

    def splits(self, features: pd.DataFrame, labels: np.ndarray) -> Splits:
        """The first repeat of the first level's folds. Each higher level draws others, unless they were given."""
        if not self._bags:
            return []
        splitters = [splitter for bag in self._bags for splitter in bag._cv_splitters[:1]]
        # Forests and neighbours score their own rows, and a bag with `refit_folds` forgets its splitter.
        splitter = (
            splitters[0] if splitters else self._bags[0]._get_cv_splitter(self._n_folds, 1, self._trainer._groups)
        )
        splits = splitter.custom_splits or splitter.split(features, pd.Series(labels))
        return [(np.asarray(train), np.asarray(held_out)) for train, held_out in splits[: splitter.n_splits]]

    def unseen_predictions(self) -> np.ndarray | None:
        """Calibrated as the model is: for the holdout if there is one, and otherwise out of fold.

        Rows that no fold held out are NaN. ``None`` if the predictor no longer has them.
        """
        trainer = self._trainer
        try:
            if not trainer.has_val:
                predictions = np.array(trainer.get_model_oof(self._parent))
            elif self._parent in trainer.get_model_names(can_infer=True):
                predictions = self._uncalibrated_parent().predict_proba(trainer.load_X_val(), self._parent)
            else:
                return None
        except (AssertionError, FileNotFoundError, KeyError, ValueError):  # not bagged, or deleted to save space
            return None
        fitted = trainer.load_model(self._model)
        if fitted.temperature_scalar is not None:
            is_covered = np.isfinite(predictions).reshape(len(predictions), -1).all(axis=1)
            predictions[is_covered] = fitted._apply_temperature_scaling(predictions[is_covered])
        elif fitted.conformalize is not None:
            predictions = fitted._apply_conformalization(predictions)
        return predictions

    def _uncalibrated_parent(self) -> Any:
        trainer, parent = copy.copy(self._trainer), copy.copy(self._trainer.load_model(self._parent))
        parent.temperature_scalar = parent.conformalize = None
        trainer.models = {**trainer.models, self._parent: parent}
        return trainer
