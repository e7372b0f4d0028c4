"""A network together with what turns a frame into its input and its output into predictions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from autogluon_fastdad.columns.features import FeatureLayout
from autogluon_fastdad.columns.holdout import Evaluation, Holdout
from autogluon_fastdad.columns.scaling import NumberScaler
from autogluon_fastdad.columns.targets import LabelledRows, Objective
from autogluon_fastdad.nets.autoint import AutoInt
from autogluon_fastdad.nets.batches import TrainingRows
from autogluon_fastdad.nets.embeddings import FieldSummary, Inputs, LevelEmbedding
from autogluon_fastdad.nets.losses import BatchLoss, loss_for
from autogluon_fastdad.nets.memory import MAX_SUMMARY_ROWS
from autogluon_fastdad.nets.mix import RowMix
from autogluon_fastdad.nets.mlp_plus import MLPPlus
from autogluon_fastdad.nets.options import AutoIntOptions, NetworkOptions, PNNOptions
from autogluon_fastdad.nets.pnn import PNN
from autogluon_fastdad.nets.training import Outcome, Task, train
from autogluon_fastdad.nets.weights import rebuild, weights_of
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.saved import Versioned
from autogluon_fastdad.runtime.torch_state import at_most_threads, seeded

ARCHITECTURES: dict[type[NetworkOptions], Callable[..., nn.Module]] = {
    NetworkOptions: MLPPlus,
    PNNOptions: PNN,
    AutoIntOptions: AutoInt,
}

CELLS_PER_ENCODING_CHUNK = 2_000_000
CELLS_PER_PREDICTION_BATCH = 32_768
MAX_PREDICTION_BATCH = 1024

Predict = Callable[[pd.DataFrame], np.ndarray]


class NetworkEstimator(Versioned):
    """Its pickle holds the weights as NumPy arrays, so it names no layer and loads on any device."""

    def __init__(self, options: NetworkOptions, objective: Objective, *, n_threads: int, device: str = "cpu") -> None:
        self.options = options
        self.objective = objective
        self.n_threads = n_threads
        self.device = device

    def fit(
        self,
        rows: LabelledRows,
        holdout: Holdout | None,
        *,
        deadline: Deadline,
        seed: int,
        description: str = "Training",
        after_epoch: Callable[[Predict], None] | None = None,
        mix: RowMix | None = None,
        row_passes: int | None = None,
    ) -> Outcome:
        self._summarize(rows.features, seed)
        with seeded(seed, self.device), at_most_threads(self.n_threads):
            self.network = self._build().to(self.device)
            encoded = TrainingRows(
                rows,
                self.objective,
                encode=self.encode,
                forward=lambda *parts: self.network(Inputs(*parts)),
                loss=self._batch_loss(),
                device=self.device,
                mix=mix or RowMix(),
            )
            held_out_inputs = None if holdout is None else self.encode(holdout.rows.features)

            def evaluate(network: nn.Module) -> Evaluation | None:
                if after_epoch is not None:
                    after_epoch(lambda frame: self.objective.predictions(raw_outputs(network, self.encode(frame))))
                if holdout is None or held_out_inputs is None:
                    return None
                return holdout.evaluate(self._outputs_in_training(network, held_out_inputs, rows), self.objective)

            task = Task(
                encoded.n_rows,
                encoded.batch_loss,
                evaluate,
                description,
                batch_multiple=self.options.ghost_size,
                batches=encoded.batches,
                row_passes=row_passes,
            )
            with self._shrinking_rare_levels(rows.features):
                outcome = train(self.network, task, self.options, deadline)
        self.best_epoch = outcome.best_epoch
        return outcome

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        return self.objective.predictions(self.raw_outputs(frame))

    def raw_outputs(self, frame: pd.DataFrame) -> np.ndarray:
        with at_most_threads(self.n_threads):
            return raw_outputs(self.network, self.encode(frame))

    def encode(self, frame: pd.DataFrame) -> Inputs:
        """The numbers are scaled in chunks, so that the table is never whole in float64."""
        n_rows = max(CELLS_PER_ENCODING_CHUNK // frame.shape[1], 1)
        chunks = [frame] if len(frame) <= n_rows else [frame.iloc[i : i + n_rows] for i in range(0, len(frame), n_rows)]
        numbers = np.concatenate([self.scaler(self.layout.numbers(chunk)) for chunk in chunks])
        return Inputs(*(part.to(self.device) for part in self.fields.inputs(numbers, self.layout.codes(frame))))

    def move_to(self, device: str) -> None:
        self.device = device
        self.network.to(device)

    def _summarize(self, frame: pd.DataFrame, seed: int) -> None:
        self.layout = FeatureLayout.fit(frame)
        if len(frame) > MAX_SUMMARY_ROWS:
            frame = frame.sample(MAX_SUMMARY_ROWS, random_state=np.random.default_rng(seed))
        numbers = self.layout.numbers(frame)
        self.scaler = NumberScaler.fit(numbers, robust=self.options.numeric_scaling == "robust")
        self.fields = FieldSummary.fit(
            self.scaler(numbers), self.layout.codes(frame), n_codes=self.layout.n_codes, n_bins=self.options.n_bins
        )

    def _shrinking_rare_levels(self, frame: pd.DataFrame) -> AbstractContextManager[None]:
        levels = self.network.get_submodule("embedding").levels
        if not (isinstance(levels, LevelEmbedding) and self.options.level_shrinkage):
            return nullcontext()
        return levels.shrinking(self.layout.codes(frame), self.options.level_shrinkage)

    def _build(self) -> nn.Module:
        return ARCHITECTURES[type(self.options)](self.fields, self.objective.n_outputs, self.options)

    def _batch_loss(self) -> BatchLoss:
        return loss_for(self.objective, self.device)

    def _outputs_in_training(self, network: nn.Module, inputs: Inputs, rows: LabelledRows) -> np.ndarray:
        """``rows`` are those that it is learning."""
        return raw_outputs(network, inputs)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "device": "cpu", "network": weights_of(self.network)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.network = rebuild(self._build, state["network"])


def batches(inputs: Inputs) -> Iterator[Inputs]:
    """Slices small enough that a wide table's activations stay small."""
    n_columns = inputs.numbers.shape[1] + inputs.codes.shape[1]
    n_rows = min(max(CELLS_PER_PREDICTION_BATCH // n_columns, 16), MAX_PREDICTION_BATCH)
    return map(Inputs, *(part.split(n_rows) for part in inputs))


@torch.inference_mode()
def raw_outputs(network: nn.Module, inputs: Inputs) -> np.ndarray:
    return torch.cat([network(batch) for batch in batches(inputs)]).cpu().numpy()
