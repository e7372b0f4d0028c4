"""Our networks as students."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from autogluon_fastdad.columns.targets import Objective
from autogluon_fastdad.models.adapter import NetworkModel
from autogluon_fastdad.models.networks import AutoIntModel, MLPPlusModel, PNNModel
from autogluon_fastdad.nets.cost import network_cost
from autogluon_fastdad.nets.memory import TORCH_BYTES, TableShape, peak_bytes
from autogluon_fastdad.nets.mix import RowMix
from autogluon_fastdad.nets.options import ONE_MEMBER
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.students.gap import GapMeter
from autogluon_fastdad.students.interface import Job, Student
from autogluon_fastdad.students.sizing import choose_size, is_sized, mix_rows, narrowed

NARROWED_OPTIONS = {"d_embedding", "n_bins", "d_product", "d_attention"}


def student_defaults(table: TableShape) -> dict[str, Any]:
    """Teacher-labelled rows have little noise to overfit, so dropout goes and the rate anneals."""
    return {
        "optimizer": "soap",
        "precision": "mixed",
        "learning_rate": RECIPE.student_learning_rate,
        "schedule": "cosine",
        "gate_init": "open",
        "dropout": 0.0,
        "average_weights": False,
        "d_embedding": int(np.clip(RECIPE.embedding_units // table.n_fields, *RECIPE.embedding_bounds)),
    }


class NetworkStudent(Student, NetworkModel):  # type: ignore[misc]
    default_recipe = ONE_MEMBER  # each further member would cost as much again to serve

    @property
    def objective(self) -> Objective:
        return self.model.objective

    @objective.setter
    def objective(self, objective: Objective) -> None:
        self.model.objective = objective

    def training_bytes(self, table: TableShape) -> int:
        largest = {"d_layers": _layers(RECIPE.widths[-1]), "batch_size": RECIPE.batch_sizes[-1]}
        options = self._options({**student_defaults(table), **largest, **self._user_params})
        return peak_bytes(table, options) - TORCH_BYTES  # torch is already loaded

    def _learn(self, job: Job) -> None:
        meter = GapMeter(job)
        job, params = replace(job, later_rows=meter.later_rows), self._fixed(self._get_model_params())
        if is_sized(job) and params["recipe"] != "paper":
            params, row_passes = self._sized(params, job)
            rows, mix = mix_rows(job, row_passes, classifies=self._objective(job.rows).classifies)
        else:
            params, row_passes = _narrowed_params(params, job.settings.width_share), None
            rows, n_real = job.rows, min(job.n_real, len(job.rows))
            mix = RowMix(n_real=n_real, later_rows=job.later_rows, n_later_rows=job.n_later_rows)
            if job.settings.is_probe:
                params["max_epochs"] = 1
        self.model = self._estimator(params, job.rows, job.n_threads, job.n_gpus).fit(
            rows,
            job.holdout,
            deadline=job.deadline,
            seed=self._seed,
            description=self.name,
            mix=mix,
            row_passes=row_passes,
        )
        self.params_trained["max_epochs"] = min(self.model.best_epoch, params["max_epochs"])
        self.generalisation_gap = meter.gap(rows, mix.n_real, self.model.objective, self.model.raw_outputs)

    def _sized(self, params: dict[str, Any], job: Job) -> tuple[dict[str, Any], int]:
        """The hyperparameters to train with, and how many rows to see."""
        chosen = {name: value for name, value in self._fixed(self._user_params).items() if value != "auto"}
        table = TableShape.of(job.rows.features, n_outputs=self._objective(job.rows).n_outputs)
        params = _narrowed_params({**params, **student_defaults(table), **chosen}, job.settings.width_share)

        def at_width(width: int) -> dict[str, Any]:
            return params if "d_layers" in chosen else {**params, "d_layers": _layers(width)}

        size = choose_size(
            job,
            lambda width: network_cost(table, self._options(at_width(width))),
            n_epochs=chosen.get("max_epochs"),
            batch_size=chosen.get("batch_size"),
        )
        sized = {
            "batch_size": size.batch_size,
            "ghost_size": size.batch_size,
            "weight_decay": size.weight_decay,
            "max_epochs": math.ceil(size.row_passes / (len(job.rows) + job.n_later_rows)),
            "patience": size.row_passes,  # never reached, since most of the gain comes as the rate anneals
        }
        return at_width(size.width) | {name: sized[name] for name in sized.keys() - chosen.keys()}, size.row_passes


def _layers(width: int) -> list[int]:
    return [width, width, narrowed(width, 0.5)]


def _narrowed_params(params: dict[str, Any], share: float) -> dict[str, Any]:
    small = {name: narrowed(params[name], share**0.5) for name in NARROWED_OPTIONS & set(params)}
    return {**params, **small, "d_layers": [narrowed(width, share) for width in params["d_layers"]]}


class MLPPlusStudent(NetworkStudent, MLPPlusModel):  # type: ignore[misc]
    pass


class PNNStudent(NetworkStudent, PNNModel):  # type: ignore[misc]
    pass


class AutoIntStudent(NetworkStudent, AutoIntModel):  # type: ignore[misc]
    pass
