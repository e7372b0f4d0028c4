"""Neighbours in a network's own space, after ModernNCA (Ye et al., 2025).

    answer(x) = sum over the training rows i of softmax(-sharpness * |f(x) - f(x_i)|) * target_i

The network f is an MLP+. It learns so that each row of a batch is answered well by the others. This member remembers
single rows, which pays where new rows lie close to old ones.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import logit
from torch import Tensor, nn
from torch.nn import functional as F

from autogluon_fastdad.columns.targets import LabelledRows, Link, Objective
from autogluon_fastdad.nets.embeddings import Inputs
from autogluon_fastdad.nets.estimator import NetworkEstimator, raw_outputs
from autogluon_fastdad.nets.losses import BatchLoss
from autogluon_fastdad.nets.mlp_plus import MLPPlus
from autogluon_fastdad.nets.options import NetworkOptions
from autogluon_fastdad.runtime.torch_state import at_most_threads
from autogluon_fastdad.students.interface import Job, Student
from autogluon_fastdad.students.work import ASKED_PAIRS_OF_A_WORK_UNIT, STEP_WORK, network_row_work

D_SPACE = 30
BATCH_ROWS = 2048
N_QUERIES = 256
"""These rows of a batch are answered. All its rows are their neighbours."""
MOST_EPOCHS = 40
"""A row is a query at most this often."""
FEWEST_STEPS = 300
MOST_NEIGHBOURS = 100_000
ASKED_NEIGHBOURS = 4000
ROWS_OF_A_LANDMARK = 200
MOST_HELD_OUT_ROWS = 2000
SHARPNESSES = (0.7, 1.0, 1.4, 2.0, 3.0)
"""A table has more rows than a batch, so its neighbours are nearer, and another sharpness may suit it."""
ROOT_ROWS_OF_A_STRETCH = 25
STRETCH_BOUNDS = (0.8, 4.0)
"""The distances start out longer on a larger table, which needs fewer of its rows for an answer."""
PRIOR_SHARE = 0.01
"""The classes' shares count this much in a probability, so that none is 0."""
PAIRS_IN_THE_CACHE = 150_000
TRAINED_PAIRS_OF_A_WORK_UNIT = 400
OPTIONS: dict[str, Any] = {
    "d_layers": (128,),
    "d_embedding": 4,
    "n_bins": 16,
    "n_members": 1,
    "dropout": 0.0,
    "use_gates": False,
    "learning_rate": 0.01,
    "schedule": "cosine",
    "average_weights": False,
    "precision": "mixed",
}


def step_work(n_rows: int, n_columns: int) -> float:
    batch = min(n_rows, BATCH_ROWS)
    pairs = batch * min(batch, N_QUERIES) / TRAINED_PAIRS_OF_A_WORK_UNIT
    return batch * network_row_work(n_columns, OPTIONS["d_layers"]) + pairs + STEP_WORK


class NeighboursEstimator(NetworkEstimator):
    """Its network gives a row's place in the space. The training rows' places are found once it has learnt."""

    def __init__(self, options: NetworkOptions, objective: Objective, *, n_threads: int, n_rows: int) -> None:
        super().__init__(options, objective, n_threads=n_threads)
        self.stretch = float(np.clip(math.sqrt(n_rows) / ROOT_ROWS_OF_A_STRETCH, *STRETCH_BOUNDS))

    def remember(self, rows: LabelledRows, held_out: LabelledRows) -> None:
        """``rows`` become the neighbours, and ``held_out`` chooses the sharpness."""
        self.targets, self.weights = self.objective.targets(rows.labels), rows.weights
        with at_most_threads(self.n_threads):
            self.places, asked = (raw_outputs(self.network, self.encode(some.features)) for some in (rows, held_out))
            wanted = self.objective.targets(held_out.labels)
            self.sharpness = min(
                SHARPNESSES,
                key=lambda one: self.objective.mean_loss(self._answers(asked, one), wanted, held_out.weights),
            )

    def raw_outputs(self, frame: pd.DataFrame) -> np.ndarray:
        with at_most_threads(self.n_threads):
            return self._answers(super().raw_outputs(frame), self.sharpness)

    def _build(self) -> nn.Module:
        return MLPPlus(self.fields, D_SPACE, self.options)

    def _batch_loss(self) -> BatchLoss:
        def loss(places: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
            queries = slice(N_QUERIES)
            with torch.autocast(places.device.type, enabled=False):  # bfloat16 cannot hold a small distance
                logits = -self.stretch * torch.cdist(places[queries], places)
                logits = logits if weights is None else logits + weights.log()
                means = logits.fill_diagonal_(-math.inf).softmax(dim=1) @ targets
                if self.objective.classifies:
                    means = means.lerp(targets.mean(dim=0), PRIOR_SHARE).clamp(1e-6, 1 - 1e-6)
                    losses = F.binary_cross_entropy(means, targets[queries], reduction="none")
                else:
                    losses = F.mse_loss(means, targets[queries], reduction="none")
            return (losses.sum(dim=1) * (1 if weights is None else weights[queries])).mean()

        return loss

    def _outputs_in_training(self, network: nn.Module, inputs: Inputs, rows: LabelledRows) -> np.ndarray:
        """A batch's worth of neighbours is quick to ask, and is what the network learns for."""
        some = rows.take(slice(BATCH_ROWS))
        self.targets, self.weights = self.objective.targets(some.labels), some.weights
        self.places = raw_outputs(network, self.encode(some.features))
        return self._answers(raw_outputs(network, inputs), 1.0)

    @torch.inference_mode()
    def _answers(self, asked: np.ndarray, sharpness: float) -> np.ndarray:
        middle, scale = self.places.mean(axis=0), self.stretch * sharpness / math.log(2)  # exp2 is faster than exp
        queries, places = (torch.from_numpy(some - middle) * scale for some in (asked, self.places))
        # With their squared lengths and a 1 beside them, one product gives the squared distances.
        queries = F.pad(torch.cat([-2 * queries, queries.square().sum(1, keepdim=True)], 1), (0, 1), value=1)
        places = torch.cat([F.pad(places, (0, 1), value=1), places.square().sum(1, keepdim=True)], 1)
        weights = np.ones(len(self.targets)) if self.weights is None else self.weights
        weighted = torch.from_numpy(np.column_stack([self.targets * weights[:, None], weights])).float()
        sums = torch.empty(len(asked), weighted.shape[1])
        for rows, near in _neighbourhoods(queries, places):
            sums[rows] = _kernel_sums(queries[rows], places[near].T.contiguous(), weighted[near].T.contiguous())
        means = (sums[:, :-1].double() / sums[:, -1:]).numpy()
        if not self.objective.classifies:
            return means
        means = (means + PRIOR_SHARE * (np.average(self.targets, axis=0, weights=weights) - means)).clip(1e-6, 1 - 1e-6)
        return logit(means) if self.objective.loss == "binary" else np.log(means)


def _neighbourhoods(queries: Tensor, places: Tensor) -> Iterator[tuple[Any, Any]]:
    """Groups of queries, each with the places that answer it: those nearest to the landmark that is nearest to it."""
    if len(places) <= ASKED_NEIGHBOURS:
        yield slice(None), slice(None)
        return
    landmarks = places[::ROWS_OF_A_LANDMARK]
    nearest = np.concatenate([(chunk @ landmarks.T).numpy().argmin(axis=1) for chunk in queries.split(BATCH_ROWS)])
    for landmark, rows in pd.Series(nearest).groupby(nearest).indices.items():
        # A landmark's own squared length is the same for every place, so it can be left out.
        distances = torch.addmv(places[:, -1], places[:, :D_SPACE], landmarks[landmark][:D_SPACE], alpha=-2)
        yield rows, np.argpartition(distances.numpy(), ASKED_NEIGHBOURS)[:ASKED_NEIGHBOURS]


def _kernel_sums(queries: Tensor, places: Tensor, weighted: Tensor) -> Tensor:
    """Both ``places`` and ``weighted`` have a column for each neighbour."""
    sums = []
    for chunk in queries.split(PAIRS_IN_THE_CACHE // places.shape[1]):
        distances = (chunk @ places).clamp_(min=0).sqrt_()
        # The floor keeps a far row's share from becoming a subnormal number, which is slow.
        logits = torch.sub(distances.amin(dim=1, keepdim=True), distances, out=distances).clamp_(min=-60)
        sums.append(logits.exp2_() @ weighted.T)
    return torch.cat(sums)


class NeighboursMember(Student):
    ag_name = "Neighbours"

    @property
    def asking_work(self) -> float:
        return min(len(self.model.places), ASKED_NEIGHBOURS) / ASKED_PAIRS_OF_A_WORK_UNIT

    def _link(self, default: Link) -> Link:
        """A mean of labels keeps their total and their sign without a log link."""
        return replace(default, is_log=False)

    def _learn(self, job: Job) -> None:
        self.objective, generator = job.objective, np.random.default_rng(self._seed)
        rows = job.rows.take(generator.permutation(len(job.rows))[:MOST_NEIGHBOURS])
        held_out = job.holdout.rows.take(generator.permutation(len(job.holdout.rows))[:MOST_HELD_OUT_ROWS])
        batch, work = min(len(rows), BATCH_ROWS), step_work(*rows.features.shape)
        n_steps = max(min(int(job.settings.work / work), max(MOST_EPOCHS * len(rows) // N_QUERIES, FEWEST_STEPS)), 1)
        options = NetworkOptions(**OPTIONS, batch_size=batch, ghost_size=batch, patience=n_steps)
        self.model = NeighboursEstimator(options, self.objective, n_threads=job.n_threads, n_rows=len(rows))
        outcome = self.model.fit(
            rows,
            replace(job.holdout, rows=held_out),
            deadline=job.deadline,
            seed=self._seed,
            description=self.name,
            row_passes=n_steps * batch,
        )
        self.model.remember(rows, held_out)
        self.work_done = outcome.n_steps * work

    def _predict_proba(self, X: pd.DataFrame, **kwargs: Any) -> np.ndarray:
        return self.model.predict(self.preprocess(X, **kwargs))
