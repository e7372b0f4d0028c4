"""Our networks as students."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.models.mlp_plus import MLPPlusModel
from autogluon_fastdad.models.network import NetworkModel

ROW_PASSES = 2_000_000
"""A student's training length, in rows seen. It sets the epochs, within the two bounds below."""
MIN_EPOCHS = 6
MAX_EPOCHS = 60


def student_epochs(n_rows: int) -> int:
    return int(np.clip(ROW_PASSES // n_rows, MIN_EPOCHS, MAX_EPOCHS))


def synthetic_row_defaults(n_rows: int) -> dict[str, Any]:
    """Teacher-labelled rows have little noise to overfit, so regularisers go and the rate anneals."""
    n_epochs = student_epochs(n_rows)
    return {
        "dropout": 0.0,
        "ghost_size": 256,
        "schedule": "cosine",
        "max_epochs": n_epochs,
        "patience": n_epochs,
        "average_weights": False,
    }


class NetworkStudent(NetworkModel):
    def _fit_params(self, X: pd.DataFrame, **kwargs: Any) -> dict[str, Any]:
        defaults = {} if kwargs.get("synthetic_holdout") is None else synthetic_row_defaults(len(X))
        return {**defaults, **super()._fit_params(X, **kwargs)}

    def _more_tags(self) -> dict[str, Any]:
        return {"can_refit_full": False}  # a refit has no teacher, so AutoGluon copies the student instead


class MLPPlusStudent(NetworkStudent, MLPPlusModel):
    pass
