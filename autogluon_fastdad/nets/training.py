"""The one training loop, for teachers, students and the sampler alike."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor, nn

from autogluon_fastdad.columns.holdout import Evaluation
from autogluon_fastdad.nets.batches import shuffled_batches
from autogluon_fastdad.nets.optimizers import AdamW, WeightAverage
from autogluon_fastdad.nets.options import TrainingOptions
from autogluon_fastdad.nets.precision import product_dtype
from autogluon_fastdad.nets.soap import Soap
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime
from autogluon_fastdad.runtime.progress import progress_bar

STEP_DECAY = 0.95
WARM_UP_SHARE = 0.03
AVERAGED_EPOCHS = 3
"""The weight average forgets over about this many epochs."""
UNHURRIED_SHARE = 0.15
"""The clock cannot move the schedule in this first part of a time limit, so an ample limit changes nothing."""
CHECK_RATIO = 1.3
"""A run of fixed length is evaluated each time it has grown by this factor, so a long run pays little for that."""


@dataclass(frozen=True)
class Task:
    """What to train on."""

    n_rows: int
    batch_loss: Callable[[Tensor], Tensor]
    """From the positions of a batch's rows to their mean loss."""
    evaluate: Callable[[nn.Module], Evaluation | None]
    """Called at each check. Without held-out rows it returns ``None``, and the last weights are kept."""
    description: str
    batch_multiple: int = 1
    max_epoch_rows: int | None = None
    """Ends an epoch early on a large table, so that its cost stops growing."""
    max_gradient_norm: float | None = None
    smallest_gain: float = 0.0
    """A smaller improvement is kept, but does not renew the patience."""
    batches: Callable[[int, int], Iterator[Tensor]] | None = None
    """From the batch size and the number of steps to each step's rows. By default, shuffled epochs."""
    row_passes: int | None = None
    """A fixed length, in rows seen. It takes the place of ``max_epochs``, and of a check after every epoch."""


class Outcome(NamedTuple):
    best_epoch: int
    evaluation: Evaluation
    n_steps: int
    n_rows_seen: int


def train(network: nn.Module, task: Task, options: TrainingOptions, deadline: Deadline) -> Outcome:
    """Train in place, and leave the best weights in ``network``."""
    device = next(network.parameters()).device
    n_batches, batch_size = plan_batches(task, options)
    checks = plan_checks(task, options)
    n_steps, dtype = checks[-1], product_dtype(options.precision, device)
    batches = (
        _epochs(task, n_batches, batch_size, device) if task.batches is None else task.batches(batch_size, n_steps)
    )
    optimizer = _optimizer(network, task, options, dtype)
    average = WeightAverage(network, n_steps=AVERAGED_EPOCHS * n_batches) if options.average_weights else None
    judged = network if average is None else average.network
    best, patience = _BestSoFar(task.smallest_gain), options.patience_for(task.n_rows)
    step, epoch, evaluation_seconds = 0, 0, 0.0

    with progress_bar(task.description, total=math.ceil(n_steps / n_batches), unit="epochs") as bar:
        for check in checks:
            network.train()
            for rows in islice(batches, check - step):
                if deadline.remaining <= evaluation_seconds:
                    break
                factor = _rate_factor(options, step / n_batches, n_steps / n_batches, deadline)
                with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
                    loss = task.batch_loss(rows)
                optimizer.step(loss, options.learning_rate * factor)
                step += 1
                if average is not None:
                    average.update(step)
            if step == 0:
                raise OutOfTime(f"{task.description}: the time limit passed before the first step")

            timer, epoch_before, epoch = Deadline(), epoch, math.ceil(step / n_batches)
            with torch.no_grad():
                best.consider(epoch, judged, task.evaluate(judged.eval()))
            evaluation_seconds = timer.elapsed
            bar.update(epoch - epoch_before)
            if deadline.remaining <= evaluation_seconds or epoch - best.last_gain_epoch >= patience:
                break

    if best.weights is None:
        raise FloatingPointError(f"{task.description}: the loss is not finite. Lower the learning rate.")
    network.load_state_dict(best.weights)
    network.eval()
    return Outcome(best.epoch, best.evaluation, step, step * batch_size)


def plan_batches(task: Task, options: TrainingOptions) -> tuple[int, int]:
    """Return the number of batches in an epoch and their one size."""
    n_rows = min(task.n_rows, task.max_epoch_rows or task.n_rows)
    if task.row_passes is not None:  # no epoch has to come out even, and matrix products are fastest on round sizes
        batch_size = min(options.batch_size_for(n_rows), n_rows)
        return n_rows // batch_size, batch_size
    batch_size = n_rows // math.ceil(n_rows / options.batch_size_for(task.n_rows))
    if batch_size > 2 * task.batch_multiple:
        batch_size = round(batch_size / task.batch_multiple) * task.batch_multiple
        batch_size -= task.batch_multiple * (batch_size > n_rows)
    batch_size = max(batch_size, min(n_rows, 2))
    return n_rows // batch_size, batch_size


def plan_checks(task: Task, options: TrainingOptions) -> Sequence[int]:
    """The steps after which the network is evaluated. Training ends at the last."""
    n_batches, batch_size = plan_batches(task, options)
    if task.row_passes is None:
        return range(n_batches, options.max_epochs * n_batches + 1, n_batches)
    checks = [max(task.row_passes // batch_size, 1)]
    while (earlier := int(checks[-1] / CHECK_RATIO)) >= n_batches:
        checks.append(earlier)
    return checks[::-1]


def _epochs(task: Task, n_batches: int, batch_size: int, device: torch.device) -> Iterator[Tensor]:
    while True:
        yield from islice(shuffled_batches(0, task.n_rows, batch_size, device), n_batches)


def _optimizer(network: nn.Module, task: Task, options: TrainingOptions, dtype: torch.dtype) -> AdamW:
    if options.optimizer == "soap":
        return Soap(network, weight_decay=options.weight_decay, max_gradient_norm=task.max_gradient_norm, dtype=dtype)
    return AdamW(network, weight_decay=options.weight_decay, max_gradient_norm=task.max_gradient_norm)


def _rate_factor(options: TrainingOptions, epochs_done: float, n_epochs: float, deadline: Deadline) -> float:
    if options.schedule == "step":
        return STEP_DECAY ** (epochs_done // options.step_epochs)
    if options.schedule == "constant":
        return 1.0
    # Short of time, follow the clock, so that the rate still reaches zero at the end.
    by_clock = (deadline.used_share - UNHURRIED_SHARE) / (1 - UNHURRIED_SHARE)
    done = max(epochs_done / n_epochs, by_clock)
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
