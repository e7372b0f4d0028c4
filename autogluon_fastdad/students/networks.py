"""Our networks as students."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autogluon_fastdad.columns.targets import Objective
from autogluon_fastdad.models.adapter import NetworkModel
from autogluon_fastdad.models.networks import AutoIntModel, MLPPlusModel, PNNModel
from autogluon_fastdad.nets.memory import TORCH_BYTES, TableShape, peak_bytes
from autogluon_fastdad.nets.mix import RowMix
from autogluon_fastdad.nets.options import ONE_MEMBER, AutoIntOptions, NetworkOptions
from autogluon_fastdad.nets.precision import round_hidden_layers
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.students.interface import Job, Student
from autogluon_fastdad.students.sizing import choose_size, mix_rows, narrowed
from autogluon_fastdad.students.work import STEP_WORK, network_row_work

NARROWED_OPTIONS = {"d_embedding", "n_bins", "d_product", "d_attention"}
EMBEDDING_BOUNDS = (2, 8)
"""One unit would leave a column's gate nothing to choose from, and more than the teachers' eight is not needed."""


class NetworkStudent(Student, NetworkModel):  # type: ignore[misc]
    default_recipe = ONE_MEMBER  # each further member would cost as much again to serve

    @property
    def objective(self) -> Objective:
        return self.model.objective

    @objective.setter
    def objective(self, objective: Objective) -> None:
        self.model.objective = objective

    def _defaults(self, table: TableShape, recipe: Recipe) -> dict[str, Any]:
        """Teacher-labelled rows have little noise to overfit, so dropout goes and the rate anneals."""
        return {
            "optimizer": "soap",
            "precision": "mixed",
            "learning_rate": recipe.student_learning_rate,
            "schedule": "cosine",
            "gate_init": "open",
            "dropout": 0.0,
            "average_weights": False,
            "d_embedding": int(np.clip(recipe.embedding_units // table.n_fields, *EMBEDDING_BOUNDS)),
        }

    def training_bytes(self, table: TableShape, recipe: Recipe) -> int:
        largest = {"d_layers": _layers(recipe.widths[-1]), "batch_size": recipe.batch_sizes[-1]}
        options = self._options({**self._defaults(table, recipe), **largest, **self._user_params})
        return peak_bytes(table, options) - TORCH_BYTES  # torch is already loaded

    def _learn(self, job: Job) -> None:
        params, settings = self._fixed(self._get_model_params()), job.settings
        table = TableShape.of(job.rows.features, n_outputs=job.objective.n_outputs)
        row_passes: int | None = None
        if settings.is_sized and params["recipe"] != "paper":
            params, row_passes = self._sized(params, job, table)
            rows, mix = mix_rows(job, row_passes)
        else:
            params = _narrowed_params(params, settings.width_share)
            rows, n_real = job.rows, min(job.n_real, len(job.rows))
            mix = RowMix(n_real=n_real, later_rows=job.later_rows, n_later_rows=job.n_later_rows)
            if settings.is_probe:
                params["max_epochs"] = 1
            elif self.follows_work:
                options = self._options(params)
                affordable = settings.work / (
                    self._row_work(table, options) + STEP_WORK / options.batch_size_for(len(rows))
                )
                params["max_epochs"] = min(max(round(affordable / len(rows)), 1), params["max_epochs"])
                row_passes = int(affordable) if affordable < len(rows) else None
        self.model = self._estimator(params, job.objective, job.n_threads, job.n_gpus)
        outcome = self.model.fit(
            rows,
            job.holdout,
            deadline=job.deadline,
            seed=self._seed,
            description=self.name,
            mix=mix,
            row_passes=row_passes,
        )
        if self.model.options.precision == "mixed":
            round_hidden_layers(self.model.network)
        self.params_trained["max_epochs"] = min(outcome.best_epoch, params["max_epochs"])
        self.work_done = outcome.n_rows_seen * self._row_work(table, self.model.options) + outcome.n_steps * STEP_WORK

    @property
    def follows_work(self) -> bool:
        return super().follows_work and self.chosen_hyperparameters.get("recipe") != "paper"

    def _row_work(self, table: TableShape, options: NetworkOptions) -> float:
        return network_row_work(table.n_fields, [*options.n_members * list(options.d_layers), table.n_outputs])

    def _sized(self, params: dict[str, Any], job: Job, table: TableShape) -> tuple[dict[str, Any], int]:
        """The hyperparameters to train with, and how many rows to see."""
        chosen = {name: value for name, value in self._fixed(self._user_params).items() if value != "auto"}
        params = _narrowed_params(
            {**params, **self._defaults(table, job.settings.recipe), **chosen}, job.settings.width_share
        )

        def at_width(width: int) -> dict[str, Any]:
            return params if "d_layers" in chosen else {**params, "d_layers": _layers(width)}

        size = choose_size(
            job,
            lambda width: self._row_work(table, self._options(at_width(width))),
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
    def _defaults(self, table: TableShape, recipe: Recipe) -> dict[str, Any]:
        """It is as accurate without its skip layer, and faster to train and to serve."""
        return {**super()._defaults(table, recipe), "use_skip": False}


class PNNStudent(NetworkStudent, PNNModel):  # type: ignore[misc]
    def _row_work(self, table: TableShape, options: NetworkOptions) -> float:
        return 2 * super()._row_work(table, options)  # a second MLP+ reads the products


class AutoIntStudent(NetworkStudent, AutoIntModel):  # type: ignore[misc]
    def _row_work(self, table: TableShape, options: NetworkOptions) -> float:
        assert isinstance(options, AutoIntOptions)
        n_tokens, n_heads = options.n_tokens_for(table.n_fields), options.n_heads * options.n_attention_layers
        attention = network_row_work(n_tokens * n_heads, [n_tokens] * n_tokens * n_heads)
        return 2 * super()._row_work(table, options) + attention
