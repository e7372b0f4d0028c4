"""AutoGluon's own network as a student. Its training loop takes no weights, so it trains in ours."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import torch
from autogluon.tabular.models.tabular_nn.hyperparameters.parameters import get_default_param
from autogluon.tabular.models.tabular_nn.torch.tabular_nn_torch import TabularNeuralNetTorchModel
from torch import Tensor, nn

from autogluon_fastdad.columns.features import LARGEST_NUMBER
from autogluon_fastdad.columns.holdout import Evaluation
from autogluon_fastdad.columns.scaling import LARGEST_SCALED
from autogluon_fastdad.nets.losses import batch_loss_for
from autogluon_fastdad.nets.memory import TableShape
from autogluon_fastdad.nets.options import TrainingOptions
from autogluon_fastdad.nets.training import Task, train
from autogluon_fastdad.runtime.checks import check_choice, check_keys
from autogluon_fastdad.runtime.torch_state import at_most_threads, seeded
from autogluon_fastdad.students.interface import Job, Student
from autogluon_fastdad.students.memory import matrix_bytes
from autogluon_fastdad.students.networks import narrowed, student_epochs

PREDICTION_BATCH = 4096
SET_BY_THE_STUDENT = ("loss_function", "y_range", "y_range_extend")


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

    def training_bytes(self, table: TableShape) -> int:
        return matrix_bytes(table)

    def _learn(self, job: Job) -> None:
        from autogluon.tabular.models.tabular_nn.torch.torch_network_modules import EmbedNet

        rows, holdout, self.device = job.rows, job.holdout, torch.device("cpu")
        self.objective, self.n_threads = self._objective(rows), job.n_threads
        params = self._chosen_params(len(rows), has_synthetic_rows=job.is_mostly_synthetic)
        params["hidden_size"] = narrowed(params["hidden_size"], job.settings.width_share)
        preprocessing, _, _, _, architecture = self._prepare_params(params)
        options = TrainingOptions(
            learning_rate=params["learning_rate"],
            weight_decay=params["weight_decay"],
            batch_size=params.get("batch_size") or "auto",
            max_epochs=1 if job.settings.is_probe else params["num_epochs"],
            patience=params["epochs_wo_improve"] or 20,
            schedule=architecture.pop("schedule"),
            average_weights=False,
        )
        for name in ("batch_size", "max_batch_size", "y_range_extend", "alpha"):
            architecture.pop(name, None)

        with seeded(self._seed), at_most_threads(self.n_threads), _seeded_numpy(self._seed):
            unused_labels = np.zeros(len(rows))
            dataset = self._generate_dataset(rows.features, unused_labels, preprocessing, is_train=True)
            # As a regression net with no range it returns raw outputs, whatever the problem.
            self.model = EmbedNet("regression", self.objective.n_outputs, train_dataset=dataset, **architecture)
            inputs = _tensors(dataset)
            held_out = _tensors(self._process_test_data(holdout.rows.features))

            def evaluate(network: nn.Module) -> Evaluation:
                return holdout.evaluate(_raw_outputs(network, held_out), self.objective)

            batch_loss = batch_loss_for(lambda batch: _forward(self.model, inputs, batch), self.objective, rows, "cpu")
            train(self.model, Task(len(rows), batch_loss, evaluate, self.name), options, job.deadline)

    def _chosen_params(self, n_rows: int, *, has_synthetic_rows: bool) -> dict[str, Any]:
        defaults = {**self._fixed(self._get_model_params()), "schedule": "constant"}
        if has_synthetic_rows:
            n_epochs = student_epochs(n_rows)
            defaults.update(learning_rate=0.005, dropout_prob=0.0, schedule="cosine")
            defaults.update(num_epochs=n_epochs, epochs_wo_improve=n_epochs)
        return {**defaults, **self._fixed(self._user_params)}

    def _preprocess(self, X: pd.DataFrame, **kwargs: Any) -> pd.DataFrame:
        """AutoGluon's imputer refuses infinities."""
        floats = X.select_dtypes("floating").columns
        if not (X[floats].abs() > LARGEST_NUMBER).any(axis=None):
            return X
        X = X.copy()
        X[floats] = X[floats].astype(np.float64).clip(-LARGEST_NUMBER, LARGEST_NUMBER)
        return X

    def _predict_proba(self, X: pd.DataFrame, **kwargs: Any) -> np.ndarray:
        inputs = _tensors(self._process_test_data(self.preprocess(X, **kwargs)))
        with at_most_threads(self.n_threads):
            return self.objective.predictions(_raw_outputs(self.model, inputs))


Inputs = tuple[Tensor | None, list[Tensor]]


def _tensors(dataset: Any) -> Inputs:
    vectors = None
    if dataset.has_vector_features:
        vectors = torch.from_numpy(dataset.data_list[dataset.vectordata_index]).clamp(-LARGEST_SCALED, LARGEST_SCALED)
    return vectors, [torch.from_numpy(dataset.data_list[index]) for index in dataset.embed_indices]


def _forward(network: nn.Module, inputs: Inputs, rows: Tensor) -> Tensor:
    vectors, levels = inputs
    looked_up = [codes[rows] for codes in levels]
    return network([looked_up] if vectors is None else [vectors[rows], looked_up])


@torch.inference_mode()
def _raw_outputs(network: nn.Module, inputs: Inputs) -> np.ndarray:
    n_rows = len(inputs[1][0] if inputs[0] is None else inputs[0])
    return torch.cat([_forward(network, inputs, rows) for rows in torch.arange(n_rows).split(PREDICTION_BATCH)]).numpy()


@contextmanager
def _seeded_numpy(seed: int) -> Iterator[None]:
    """AutoGluon's quantile transform subsamples with NumPy's global generator."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(state)
