"""Our networks as students."""

from __future__ import annotations

from typing import Any

import numpy as np

from autogluon_fastdad.models.adapter import NetworkModel
from autogluon_fastdad.models.networks import AutoIntModel, MLPPlusModel, PNNModel
from autogluon_fastdad.nets.memory import TORCH_BYTES, TableShape, peak_bytes
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.students.interface import Job, Student

NARROWED_OPTIONS = {"d_embedding", "n_bins", "d_product", "d_attention"}


def narrowed(width: int, share: float) -> int:
    return max(round(width * share), min(width, 2))


def student_epochs(n_rows: int) -> int:
    return int(np.clip(RECIPE.row_passes // n_rows, *RECIPE.epoch_bounds))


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


class NetworkStudent(Student, NetworkModel):  # type: ignore[misc]
    def training_bytes(self, table: TableShape) -> int:
        return peak_bytes(table, self._options(self._user_params)) - TORCH_BYTES  # torch is already loaded

    def _learn(self, job: Job) -> None:
        params, share = self._fixed(self._get_model_params()), job.settings.width_share
        if job.is_mostly_synthetic and params["recipe"] != "paper":
            params.update({**synthetic_row_defaults(len(job.rows)), **self._fixed(self._user_params)})
        params["d_layers"] = [narrowed(width, share) for width in params["d_layers"]]
        for name in NARROWED_OPTIONS & set(params):
            params[name] = narrowed(params[name], share**0.5)
        if job.settings.is_probe:
            params["max_epochs"] = 1
        estimator = self._estimator(params, job.rows, job.n_threads, job.n_gpus)
        self.model = estimator.fit(job.rows, job.holdout, deadline=job.deadline, seed=self._seed, description=self.name)
        self.params_trained["max_epochs"] = estimator.best_epoch


class MLPPlusStudent(NetworkStudent, MLPPlusModel):  # type: ignore[misc]
    pass


class PNNStudent(NetworkStudent, PNNModel):  # type: ignore[misc]
    pass


class AutoIntStudent(NetworkStudent, AutoIntModel):  # type: ignore[misc]
    pass
