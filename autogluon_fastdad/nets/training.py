"""The one training loop, for teachers, students and the sampler alike."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from autogluon_fastdad.columns.holdout import Evaluation
from autogluon_fastdad.nets.optimizers import AdamW, WeightAverage
from autogluon_fastdad.nets.options import TrainingOptions
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime
from autogluon_fastdad.runtime.progress import progress_bar

STEP_DECAY = 0.95
WARM_UP_SHARE = 0.03
AVERAGED_EPOCHS = 3
"""The weight average forgets over about this many epochs."""
UNHURRIED_SHARE = 0.15
"""The clock cannot move the schedule in this first part of a time limit, so an ample limit changes nothing."""


@dataclass(frozen=True)
class Task:
    """What to train on."""

    n_rows: int
    batch_loss: Callable[[Tensor], Tensor]
    """From the positions of a batch's rows to their mean loss."""
    evaluate: Callable[[nn.Module], Evaluation | None]
    """Called after each epoch. Without held-out rows it returns ``None``, and the last weights are kept."""
    description: str
    batch_multiple: int = 1
    max_epoch_rows: int | None = None
    """Ends an epoch early on a large table, so that its cost stops growing."""
    max_gradient_norm: float | None = None
    smallest_gain: float = 0.0
    """A smaller improvement is kept, but does not renew the patience."""


class Outcome(NamedTuple):
    best_epoch: int
    evaluation: Evaluation


def train(network: nn.Module, task: Task, options: TrainingOptions, deadline: Deadline) -> Outcome:
    """Train in place, and leave the best weights in ``network``."""
    device = next(network.parameters()).device
    n_batches, batch_size = plan_batches(task, options)
    optimizer = AdamW(network, weight_decay=options.weight_decay, max_gradient_norm=task.max_gradient_norm)
    average = WeightAverage(network, n_steps=AVERAGED_EPOCHS * n_batches) if options.average_weights else None
    judged = network if average is None else average.network
    best = _BestSoFar(task.smallest_gain)
    step, evaluation_seconds = 0, 0.0

    with progress_bar(task.description, total=options.max_epochs, unit="epochs") as bar:
        for epoch in range(1, options.max_epochs + 1):
            network.train()
            order = torch.randperm(task.n_rows, device=device)
            for rows in order[: n_batches * batch_size].view(n_batches, batch_size):
                if deadline.remaining <= evaluation_seconds:
                    break
                rate = options.learning_rate * _rate_factor(options, step / n_batches, deadline)
                optimizer.step(task.batch_loss(rows), rate)
                step += 1
                if average is not None:
                    average.update(step)
            if step == 0:
                raise OutOfTime(f"{task.description}: the time limit passed before the first step")

            started = time.monotonic()
            with torch.no_grad():
                best.consider(epoch, judged, task.evaluate(judged.eval()))
            evaluation_seconds = time.monotonic() - started
            bar.update()
            if deadline.remaining <= evaluation_seconds or epoch - best.last_gain_epoch >= options.patience_for(
                task.n_rows
            ):
                break

    if best.weights is None:
        raise FloatingPointError(f"{task.description}: the loss is not finite. Lower the learning rate.")
    network.load_state_dict(best.weights)
    network.eval()
    return Outcome(best.epoch, best.evaluation)


def plan_batches(task: Task, options: TrainingOptions) -> tuple[int, int]:
    """Return the number of batches in an epoch and their one size. Shuffling varies the few rows left out."""
    n_rows = min(task.n_rows, task.max_epoch_rows or task.n_rows)
    batch_size = n_rows // math.ceil(n_rows / options.batch_size_for(task.n_rows))
    if batch_size > 2 * task.batch_multiple:
        batch_size = round(batch_size / task.batch_multiple) * task.batch_multiple
        batch_size -= task.batch_multiple * (batch_size > n_rows)
    batch_size = max(batch_size, min(n_rows, 2))
    return n_rows // batch_size, batch_size


def _rate_factor(options: TrainingOptions, epochs_done: float, deadline: Deadline) -> float:
    if options.schedule == "step":
        return STEP_DECAY ** (epochs_done // options.step_epochs)
    if options.schedule == "constant":
        return 1.0
    # Short of time, follow the clock, so that the rate still reaches zero at the end.
    by_clock = (deadline.used_share - UNHURRIED_SHARE) / (1 - UNHURRIED_SHARE)
    done = max(epochs_done / options.max_epochs, by_clock)
    return min(1.0, 0.1 + done / WARM_UP_SHARE) * (1 + math.cos(math.pi * done)) / 2


class _BestSoFar:
    """The best weights by the score. A gain in either the score or the loss renews the patience."""

    def __init__(self, smallest_gain: float) -> None:
        self.weights: dict[str, Tensor] | None = None
        self.epoch = 0
        self.last_gain_epoch = 0
        self.evaluation = Evaluation(-math.inf, -math.inf)
        self._at_last_gains = list(self.evaluation)
        self._smallest_gain = smallest_gain

    def consider(self, epoch: int, network: nn.Module, evaluation: Evaluation | None) -> None:
        if evaluation is None:
            is_best = all(weight.isfinite().all() for weight in network.parameters())
            self.last_gain_epoch = epoch if is_best else self.last_gain_epoch
        else:
            is_best = evaluation > self.evaluation
            self.evaluation = evaluation if is_best else self.evaluation
            for index, value in enumerate(evaluation):
                if value > self._at_last_gains[index] + self._smallest_gain:
                    self._at_last_gains[index], self.last_gain_epoch = value, epoch
        if is_best:
            self.weights = {name: value.clone() for name, value in network.state_dict().items()}
            self.epoch = epoch
