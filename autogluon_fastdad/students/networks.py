"""Our networks as students."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.models.adapter import NetworkModel
from autogluon_fastdad.models.networks import AutoIntModel, MLPPlusModel, PNNModel

ROW_PASSES = 1_500_000
"""A student's training length, in rows seen. It sets the epochs, within the two bounds below."""
MIN_EPOCHS = 6
MAX_EPOCHS = 40
NARROWED_OPTIONS = {"d_embedding", "n_bins", "d_product", "d_attention"}


def narrowed(width: int, share: float) -> int:
    return max(round(width * share), min(width, 2))


def student_epochs(n_rows: int) -> int:
    return int(np.clip(ROW_PASSES // n_rows, MIN_EPOCHS, MAX_EPOCHS))


def synthetic_row_defaults(n_rows: int) -> dict[str, Any]:
    """Teacher-labelled rows have little noise to overfit, so regularisers go and the rate anneals."""
    n_epochs = student_epochs(n_rows)
    return {
        "learning_rate": 0.01,
        "dropout": 0.0,
        "ghost_size": 256,
        "schedule": "cosine",
        "max_epochs": n_epochs,
        "patience": n_epochs,
        "average_weights": False,
    }


class NetworkStudent(NetworkModel):
    def _fit_params(
        self, X: pd.DataFrame, size_share: float = 1.0, is_probe: bool = False, **kwargs: Any
    ) -> dict[str, Any]:
        """``size_share`` narrows the network to meet a latency limit. A probe is fitted only to be timed."""
        params = self._fixed(super()._fit_params(X, **kwargs))
        if kwargs.get("synthetic_holdout") is not None and params["recipe"] != "paper":
            params.update({**synthetic_row_defaults(len(X)), **self._fixed(self._user_params)})
        params["d_layers"] = [narrowed(width, size_share) for width in params["d_layers"]]
        for name in NARROWED_OPTIONS & set(params):
            params[name] = narrowed(params[name], size_share**0.5)
        return {**params, "max_epochs": 1} if is_probe else params

    def _more_tags(self) -> dict[str, Any]:
        return {"can_refit_full": False}  # a refit has no teacher, so AutoGluon copies the student instead


class MLPPlusStudent(NetworkStudent, MLPPlusModel):
    pass


class PNNStudent(NetworkStudent, PNNModel):
    pass


class AutoIntStudent(NetworkStudent, AutoIntModel):
    pass
