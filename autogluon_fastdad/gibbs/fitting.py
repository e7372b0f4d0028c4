"""Fit a conditional network by pseudolikelihood, stopping early on held-out rows."""

from __future__ import annotations

from dataclasses import replace

import torch
from torch import Tensor, nn

from autogluon_fastdad.columns.holdout import Evaluation
from autogluon_fastdad.gibbs.conditional import ConditionalNetwork
from autogluon_fastdad.nets.training import Task, train
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.torch_state import seeded

HOLDOUT_SHARE = 0.1
MAX_HOLDOUT_ROWS = 1000
MAX_HOLDOUT_COLUMNS = 32
MIN_EPOCH_ROWS, MAX_EPOCH_ROWS = 1024, 16_384
MIN_EPOCHS = 2


def fit_conditionals(
    network: ConditionalNetwork, positions: Tensor, deadline: Deadline, *, row_passes: int | None
) -> float:
    """Train in place, seeing at most about ``row_passes`` rows. Return a held-out cell's negative log-likelihood."""
    n_held_out = max(min(int(len(positions) * HOLDOUT_SHARE), MAX_HOLDOUT_ROWS), 1)
    order = torch.randperm(len(positions)).to(positions.device)
    held_out, training_rows = positions[order[:n_held_out]], order[n_held_out:]
    judged_columns = torch.randperm(network.n_columns)[:MAX_HOLDOUT_COLUMNS]

    def batch_loss(batch: Tensor) -> Tensor:
        asked = torch.randperm(network.n_columns)[: network.columns_per_step].tolist()
        return network.negative_log_likelihood(positions[training_rows[batch]], asked)

    def held_out_loss(judged: nn.Module) -> float:
        assert isinstance(judged, ConditionalNetwork)
        with seeded(0, str(positions.device)):  # the same dequantisation noise at every epoch
            total = sum(
                judged.negative_log_likelihood(rows, asked.tolist()) * len(rows) * len(asked)
                for rows in held_out.split(judged.rows_per_block)
                for asked in judged_columns.split(judged.columns_per_step)
            )
        return float(total) / (len(held_out) * len(judged_columns))

    def evaluate(judged: nn.Module) -> Evaluation:
        loss = held_out_loss(judged)
        return Evaluation(-loss, -loss)

    options = network.training_options(len(positions))
    n_epochs, n_epoch_rows = options.max_epochs, min(len(training_rows), MAX_EPOCH_ROWS)
    if row_passes is not None:
        n_epochs = min(max(row_passes // n_epoch_rows, MIN_EPOCHS), n_epochs)
        n_epoch_rows = min(max(row_passes // MIN_EPOCHS, MIN_EPOCH_ROWS), n_epoch_rows)
    task = Task(
        len(training_rows),
        batch_loss,
        evaluate,
        "Fitting the sampler",
        max_epoch_rows=n_epoch_rows,
        max_gradient_norm=network.max_gradient_norm,
        smallest_gain=network.smallest_gain,
    )
    outcome = train(network, task, replace(options, max_epochs=n_epochs), deadline)
    return -outcome.evaluation.score
