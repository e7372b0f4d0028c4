"""A step must stay on its device and never wait for the host.

Everywhere, that is checked on torch's ``meta`` device, whose tensors hold no values to read. With a GPU it
is also checked by CUDA itself.
"""

import pickle
from contextlib import contextmanager
from functools import partial

import pandas as pd
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from autogluon_fastdad import GibbsSampler
from autogluon_fastdad.columns.targets import LabelledRows, Objective
from autogluon_fastdad.nets.batches import TrainingRows
from autogluon_fastdad.nets.embeddings import Inputs
from autogluon_fastdad.nets.estimator import ARCHITECTURES, NetworkEstimator
from autogluon_fastdad.nets.mix import RowMix
from autogluon_fastdad.nets.optimizers import AdamW, WeightAverage
from autogluon_fastdad.nets.soap import Soap
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.torch_state import deterministic_algorithms
from tests.support import distill, mixed_table

needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
each_device = pytest.mark.parametrize("device", ["meta", pytest.param("cuda", marks=needs_a_gpu)])
TABLE = mixed_table("regression", n_rows=64)


class NoHostTensors(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        assert not [tensor for tensor in tensors if tensor.is_cpu and tensor.ndim], f"{function} reads the host"
        return function(*args, **(kwargs or {}))


@contextmanager
def never_waiting(device):
    if device == "cuda":
        torch.cuda.set_sync_debug_mode("error")
    try:
        with NoHostTensors():
            yield
    finally:
        if device == "cuda":
            torch.cuda.set_sync_debug_mode("default")


@each_device
def test_the_check_catches_a_read_and_a_copy(device):
    values = torch.ones(3, device=device)
    with pytest.raises(RuntimeError), never_waiting(device):
        float(values.sum())
    on_host = torch.tensor([0, 1])
    with pytest.raises(AssertionError, match="reads the host"), never_waiting(device):
        values[on_host]


@each_device
@pytest.mark.parametrize("options", ARCHITECTURES, ids=lambda options: options.__name__)
@pytest.mark.parametrize("optimizer_class", [AdamW, partial(Soap, dtype=torch.bfloat16)], ids=["adamw", "soap"])
@pytest.mark.parametrize("n_members", [1, 2])
def test_a_networks_training_step(device, options, optimizer_class, n_members):
    rows = LabelledRows(TABLE.drop(columns="y"), TABLE["y"].to_numpy(), TABLE["count"].to_numpy() + 1.0)
    estimator = NetworkEstimator(
        options(max_epochs=1, ghost_size=8, n_members=n_members), Objective("squared", 1), n_threads=1
    )
    estimator.fit(rows, None, deadline=Deadline(), seed=0)
    estimator.move_to(device)
    network, mix = estimator.network.train(), RowMix(n_real=20, real_share=0.25)
    encoded = TrainingRows(
        rows,
        estimator.objective,
        encode=estimator.encode,
        forward=lambda *parts: network(Inputs(*parts)),
        loss=estimator._batch_loss(),
        device=device,
        mix=mix,
    )
    optimizer = optimizer_class(network, weight_decay=0.1, max_gradient_norm=1)
    average = WeightAverage(network, n_steps=3)
    with never_waiting(device):
        optimizer.step(encoded.batch_loss(next(encoded.batches(36, 1))), 0.01)
        average.update(1)
    assert {weight.device.type for weight in average.network.parameters()} == {device}


@each_device
@pytest.mark.usefixtures("quick_attention")
@pytest.mark.parametrize("name", ["pooled", "attention"])
def test_a_samplers_training_and_gibbs_steps(device, name):
    sampler = GibbsSampler(name).fit(TABLE)
    network, starts = sampler._network.to(device), torch.from_numpy(sampler._starts).to(device)
    optimizer, draws = AdamW(network, weight_decay=0.1), torch.Generator("cpu" if device == "meta" else device)
    with never_waiting(device):
        optimizer.step(network.train().negative_log_likelihood(starts, [3, 0]), 0.01)
        with torch.no_grad():
            chains = network.eval().start_chains(starts, draws)
            chains.redraw(2, draws)
            ends = chains.positions(draws)
    assert (ends.shape, ends.device.type) == (starts.shape, device)


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.calls[function.overloadpacket.__name__] = args
        return function(*args, **(kwargs or {}))


def calls_of_a_training_step(name):
    sampler = GibbsSampler(name).fit(TABLE)
    with deterministic_algorithms(), Recording() as recording:
        sampler._network.train().negative_log_likelihood(torch.from_numpy(sampler._starts), [3, 0]).backward()
    return recording.calls


@pytest.mark.usefixtures("quick_attention")
def test_deterministic_training_uses_no_fused_attention():
    calls = calls_of_a_training_step("attention")
    assert "bmm" in calls
    assert not [name for name in calls if "attention" in name]
    assert torch.backends.cuda.flash_sdp_enabled()


def test_the_pooled_samplers_loss_is_not_reduced_by_the_kernel_that_adds_in_any_order():
    _, _, _, reduction, _ = calls_of_a_training_step("pooled")["nll_loss2d_forward"]
    assert reduction == 0  # torch's code for "none"


def test_a_sampler_of_a_gpu_draws_the_same_rows_on_a_machine_that_has_one(monkeypatch):
    sampler = GibbsSampler().fit(TABLE).set_params(device="cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(sampler)).sample(50), sampler.sample(50))


@needs_a_gpu
@pytest.mark.filterwarnings("error")
@pytest.mark.usefixtures("quick_attention")
@pytest.mark.parametrize("name", ["pooled", "attention"])
def test_a_sampler_fitted_on_a_gpu_repeats_and_gives_the_rows_of_a_worker(name):
    first, second = (GibbsSampler(name, device="cuda").fit(TABLE) for _ in range(2))
    pd.testing.assert_frame_equal(first.sample(50), pickle.loads(pickle.dumps(second)).sample(50))


@needs_a_gpu
@pytest.mark.parametrize(("num_gpus", "expected"), [(0, "cpu"), (1, "cuda"), ("auto", "cuda")])
def test_num_gpus_decides_where_the_sampler_and_the_student_train(predictor, monkeypatch, num_gpus, expected):
    devices, step = set(), AdamW.step
    monkeypatch.setattr(AdamW, "step", lambda self, loss, rate: devices.add(loss.device.type) or step(self, loss, rate))
    distill(predictor, ["MLPPLUS"], num_gpus=num_gpus)
    assert devices == {expected}
