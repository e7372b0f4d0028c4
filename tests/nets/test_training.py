import copy
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from autogluon_fastdad.columns.holdout import Evaluation
from autogluon_fastdad.columns.targets import LabelledRows, Objective
from autogluon_fastdad.nets.estimator import NetworkEstimator
from autogluon_fastdad.nets.losses import loss_for
from autogluon_fastdad.nets.optimizers import AdamW
from autogluon_fastdad.nets.options import NetworkOptions, TrainingOptions
from autogluon_fastdad.nets.training import Task, train
from autogluon_fastdad.runtime import deadline
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime


@pytest.mark.slow
@pytest.mark.parametrize(("batch_size", "ghost_size"), [(2, 2), (64, 8), (256, 16), (100, 256)])
def test_every_row_count_from_2_to_300_trains(batch_size, ghost_size):
    sizes = {"d_layers": (4,), "n_members": 1, "batch_size": batch_size, "ghost_size": ghost_size}
    options = NetworkOptions(**sizes, optimizer="adamw", max_epochs=1)
    for n_rows in range(2, 301 if batch_size > 2 else 12):
        x = np.arange(n_rows, dtype=float)
        estimator = NetworkEstimator(options, Objective("squared", 1), n_threads=1)
        estimator.fit(LabelledRows(pd.DataFrame({"x": x}), x), None, deadline=Deadline(), seed=0)
        assert estimator.network.block.average.logit != 0, f"no step with {n_rows} rows"
        assert np.isfinite(estimator.predict(pd.DataFrame({"x": x}))).all()


def test_our_adamw_takes_the_steps_of_torchs_class():
    torch.manual_seed(0)
    ours, x = nn.Linear(3, 2), torch.randn(8, 3)
    theirs = copy.deepcopy(ours)
    optimizer = AdamW(ours, weight_decay=0.3, max_gradient_norm=0.5)
    reference = torch.optim.AdamW(
        [{"params": [theirs.weight]}, {"params": [theirs.bias], "weight_decay": 0}], 0.1, weight_decay=0.3
    )
    for _ in range(5):
        optimizer.step(ours(x).square().sum(), 0.1)
        reference.zero_grad()
        theirs(x).square().sum().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def scripted_task(network, scores, seen, on_step=lambda: None):
    def batch_loss(rows):
        on_step()
        return network.weight.sum()

    def evaluate(judged):
        seen.append(judged.weight.item())
        return Evaluation(scores[len(seen) - 1], scores[len(seen) - 1])

    return Task(100, batch_loss, evaluate, "test")


def test_training_stops_after_its_patience_and_keeps_the_best_weights():
    network, seen = nn.Linear(1, 1), []
    outcome = train(network, scripted_task(network, [1, 3, 2, 2, 2, 9], seen), TrainingOptions(patience=3), Deadline())
    assert (outcome.best_epoch, len(seen)) == (2, 5)
    assert network.weight.item() == seen[1]


def test_the_time_limit_is_checked_inside_an_epoch(monkeypatch):
    steps = []
    monkeypatch.setattr(deadline, "time", SimpleNamespace(perf_counter=lambda: len(steps)))  # a step takes a second
    network, seen = nn.Linear(1, 1), []
    task = scripted_task(network, [2, 1], seen, on_step=lambda: steps.append(1))
    train(network, task, TrainingOptions(batch_size=10), Deadline(13))
    assert len(steps) == 13
    assert network.weight.item() == seen[0]
    with pytest.raises(OutOfTime):
        train(network, task, TrainingOptions(), Deadline(0))


def test_the_step_schedule_multiplies_the_rate_by_095():
    network, seen = nn.Linear(1, 1), []
    options = TrainingOptions(
        learning_rate=0.1,
        weight_decay=0,
        batch_size=100,
        schedule="step",
        step_epochs=2,
        max_epochs=5,
        average_weights=False,
    )
    train(network, scripted_task(network, range(5), seen), options, Deadline())
    # Under a constant gradient, Adam moves a weight by the learning rate.
    np.testing.assert_allclose(-np.diff(seen), [0.1, 0.095, 0.095, 0.09025], rtol=1e-4)


@pytest.mark.parametrize(
    ("objective", "labels", "best_output"),
    [
        (Objective("binary", 1), np.array([0.9, 0.1, 0.5]), [0.25]),
        (Objective("multiclass", 2), np.array([[0.1, 0.9], [0.9, 0.1], [0.5, 0.5]]), [[0.75, 0.25]]),
        (Objective("squared", 1), np.array([0.9, 0.1, 0.5]), [0.25]),
        (Objective("pinball", 2, quantile_levels=(0.5, 0.95)), np.array([0.9, 0.1, 0.5]), [[0.1, 0.9]]),
    ],
)
def test_each_loss_is_least_at_the_weighted_truth(objective, labels, best_output):
    rows = LabelledRows(pd.DataFrame(index=range(3)), labels, np.array([1.0, 6.0, 1.0]))
    raw = torch.zeros(1, objective.n_outputs, requires_grad=True)
    loss, targets = loss_for(objective, "cpu"), torch.from_numpy(objective.targets(labels))
    weights = torch.tensor(rows.weights / rows.weights.mean())
    optimizer = torch.optim.SGD([raw], lr=0.1 if objective.loss == "pinball" else 0.5)
    for _ in range(400):
        optimizer.zero_grad()
        loss(raw.expand(3, -1), targets, weights).backward()
        optimizer.step()
    np.testing.assert_allclose(objective.predictions(raw.detach().numpy()), best_output, atol=0.04)
    in_numpy = objective.mean_loss(raw.detach().expand(3, -1).numpy(), objective.targets(labels), rows.weights)
    assert in_numpy == pytest.approx(loss(raw.expand(3, -1), targets, weights).item(), rel=1e-5)
