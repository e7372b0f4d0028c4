"""AutoGluon's own network as a student. Its training loop takes no weights, so it trains in ours."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import torch
from autogluon.tabular.models.tabular_nn.hyperparameters.parameters import get_default_param
from autogluon.tabular.models.tabular_nn.torch.tabular_nn_torch import TabularNeuralNetTorchModel
from torch import Tensor, nn

from autogluon_fastdad.columns.derived import DerivedColumn
from autogluon_fastdad.columns.features import LARGEST_NUMBER
from autogluon_fastdad.columns.holdout import Evaluation
from autogluon_fastdad.columns.scaling import LARGEST_SCALED
from autogluon_fastdad.nets.batches import TrainingRows
from autogluon_fastdad.nets.losses import loss_for
from autogluon_fastdad.nets.memory import TableShape
from autogluon_fastdad.nets.mix import RowMix
from autogluon_fastdad.nets.options import TrainingOptions
from autogluon_fastdad.nets.training import Task, train
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.runtime.checks import check_choice, check_keys
from autogluon_fastdad.runtime.torch_state import at_most_threads, seeded
from autogluon_fastdad.students.interface import FitSettings, Job, Student
from autogluon_fastdad.students.memory import matrix_bytes
from autogluon_fastdad.students.sizing import choose_size, mix_rows, narrowed
from autogluon_fastdad.students.work import STEP_WORK, network_row_work

PREDICTION_BATCH = 4096
SET_BY_THE_STUDENT = ("loss_function", "y_range", "y_range_extend")
LEARNING_RATE = 0.005
"""Lower than our networks', since AutoGluon's has no norm layers to keep larger steps in check."""


class NeuralNetTorchStudent(Student, TabularNeuralNetTorchModel):
    """AutoGluon's preprocessing, architecture and hyperparameter names. It runs on the CPU."""

    ag_name = "NeuralNetTorch"
    library = "autogluon"
    seed_name = "seed_value"

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        known = {*get_default_param(problem_type="regression", framework="pytorch"), "batch_size"}
        chosen = self._fixed(self._user_params)
        check_keys("The NN_TORCH student", chosen, known - set(SET_BY_THE_STUDENT))
        check_choice("The NN_TORCH student's optimizer", chosen.get("optimizer", "adam"), ("adam", "adamw"))

    def _can_read(self, column: DerivedColumn, settings: FitSettings) -> bool:
        """AutoGluon's preprocessing knows only the predictor's features."""
        return False

    def training_bytes(self, table: TableShape, recipe: Recipe) -> int:
        return matrix_bytes(table)

    def _learn(self, job: Job) -> None:
        from autogluon.tabular.models.tabular_nn.torch.torch_network_modules import EmbedNet

        holdout, self.device = job.holdout, torch.device("cpu")
        self.objective, self.n_threads = job.objective, job.n_threads
        params, options, row_passes = self._plan(job)
        rows, mix = job.rows, RowMix()
        if row_passes is not None:
            rows, mix = mix_rows(job, row_passes)
        preprocessing, _, _, _, architecture = self._prepare_params(params)
        for name in ("batch_size", "max_batch_size", "y_range_extend", "alpha"):
            architecture.pop(name, None)

        with seeded(self._seed), at_most_threads(self.n_threads), _seeded_numpy(self._seed):
            unused_labels = np.zeros(len(rows))
            with warnings.catch_warnings():  # of an argument that AutoGluon gives scikit-learn 1.7 and 1.8
                warnings.filterwarnings("ignore", ".*force_int_remainder_cols", FutureWarning)
                dataset = self._generate_dataset(rows.features, unused_labels, preprocessing, is_train=True)
            # As a regression net with no range it returns raw outputs, whatever the problem.
            self.model = EmbedNet("regression", self.objective.n_outputs, train_dataset=dataset, **architecture)
            encoded = TrainingRows(
                rows,
                self.objective,
                encode=lambda frame: _tensors(dataset) if frame is rows.features else self._encode(frame),
                forward=lambda *inputs: _forward(self.model, inputs),
                loss=loss_for(self.objective, "cpu"),
                device="cpu",
                mix=mix,
            )
            held_out = self._encode(holdout.rows.features)

            def evaluate(network: nn.Module) -> Evaluation:
                return holdout.evaluate(_raw_outputs(network, held_out), self.objective)

            task = Task(
                encoded.n_rows, encoded.batch_loss, evaluate, self.name, batches=encoded.batches, row_passes=row_passes
            )
            outcome = train(self.model, task, options, job.deadline)
        row_work = network_row_work(rows.features.shape[1], [params["hidden_size"]] * params["num_layers"])
        self.work_done = outcome.n_rows_seen * row_work + outcome.n_steps * STEP_WORK

    def _plan(self, job: Job) -> tuple[dict[str, Any], TrainingOptions, int | None]:
        """AutoGluon's hyperparameters, the training loop's options, and how many rows to see."""
        params, chosen = self._fixed(self._get_model_params()), self._fixed(self._user_params)
        params["hidden_size"] = narrowed(params["hidden_size"], job.settings.width_share)
        if not job.settings.is_sized:
            options = TrainingOptions(
                learning_rate=params["learning_rate"],
                weight_decay=params["weight_decay"],
                batch_size=params.get("batch_size") or "auto",
                max_epochs=1 if job.settings.is_probe else params["num_epochs"],
                patience=params["epochs_wo_improve"] or 20,
                average_weights=False,
            )
            return params, options, None

        def hidden_size(width: int) -> int:
            return params["hidden_size"] if "hidden_size" in chosen else width

        size = choose_size(
            job,
            lambda width: network_row_work(job.rows.features.shape[1], [hidden_size(width)] * params["num_layers"]),
            n_epochs=chosen.get("num_epochs"),
            batch_size=chosen.get("batch_size"),
        )
        params.update(hidden_size=hidden_size(size.width), dropout_prob=chosen.get("dropout_prob", 0.0))
        options = TrainingOptions(
            optimizer="adamw" if "optimizer" in chosen else "soap",
            precision="mixed",
            learning_rate=chosen.get("learning_rate", LEARNING_RATE),
            weight_decay=params["weight_decay"],
            batch_size=size.batch_size,
            patience=params["epochs_wo_improve"] or size.row_passes,
            schedule="cosine",
            average_weights=False,
        )
        return params, options, size.row_passes

    def _encode(self, frame: pd.DataFrame) -> list[Tensor]:
        return _tensors(self._process_test_data(frame))

    def _preprocess(self, X: pd.DataFrame, **kwargs: Any) -> pd.DataFrame:
        """AutoGluon's imputer refuses infinities."""
        floats = X.select_dtypes("floating").columns
        if not (X[floats].abs() > LARGEST_NUMBER).any(axis=None):
            return X
        X = X.copy()
        X[floats] = X[floats].astype(np.float64).clip(-LARGEST_NUMBER, LARGEST_NUMBER)
        return X

    def _predict_proba(self, X: pd.DataFrame, **kwargs: Any) -> np.ndarray:
        inputs = self._encode(self.preprocess(X, **kwargs))
        with at_most_threads(self.n_threads):
            return self.objective.predictions(_raw_outputs(self.model, inputs))


def _tensors(dataset: Any) -> list[Tensor]:
    """The matrix of numbers, if there is one, and then each embedded column's codes."""
    levels = [torch.from_numpy(dataset.data_list[index]) for index in dataset.embed_indices]
    if not dataset.has_vector_features:
        return levels
    vectors = torch.from_numpy(dataset.data_list[dataset.vectordata_index])
    return [vectors.clamp(-LARGEST_SCALED, LARGEST_SCALED), *levels]


def _forward(network: nn.Module, inputs: Sequence[Tensor]) -> Tensor:
    return network([inputs[0], list(inputs[1:])] if inputs[0].is_floating_point() else [list(inputs)])


@torch.inference_mode()
def _raw_outputs(network: nn.Module, inputs: list[Tensor]) -> np.ndarray:
    batches = zip(*(tensor.split(PREDICTION_BATCH) for tensor in inputs), strict=True)
    return torch.cat([_forward(network, batch) for batch in batches]).numpy()


@contextmanager
def _seeded_numpy(seed: int) -> Iterator[None]:
    """AutoGluon's quantile transform subsamples with NumPy's global generator."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(state)
