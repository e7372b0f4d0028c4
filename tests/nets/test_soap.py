import copy

import numpy as np
import pytest
import torch
from torch import nn

from autogluon_fastdad.nets import precision
from autogluon_fastdad.nets.optimizers import AdamW
from autogluon_fastdad.nets.options import MAX_ROTATED_WIDTH
from autogluon_fastdad.nets.soap import Eigenbasis, Soap


def test_the_basis_becomes_the_gradients_singular_vectors():
    torch.manual_seed(0)
    left, right = torch.linalg.qr(torch.randn(3, 3)).Q, torch.linalg.qr(torch.randn(5, 3)).Q
    gradient = left @ torch.diag(torch.tensor([1.0, 4.0, 2.0])) @ right.T
    basis, mean = Eigenbasis(gradient, torch.float32), gradient.clone()
    for _ in range(30):
        basis.observe(gradient)
        basis.refresh(mean, torch.ones(3, 5))
    np.testing.assert_allclose(basis.rotate(gradient).abs(), np.eye(3, 5) * [[4], [2], [1]], atol=1e-3)
    torch.testing.assert_close(basis.rotate_back(mean), gradient, atol=1e-3, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_soap_solves_an_ill_conditioned_problem_that_adam_cannot(dtype):
    torch.manual_seed(0)
    whitened = torch.randn(128, 8)
    x = (whitened * torch.logspace(0, -1.7, 8)) @ torch.linalg.qr(torch.randn(8, 8)).Q
    y, start = x @ torch.randn(8, 4), nn.Linear(8, 4, bias=False)

    def final_loss(make):
        layer = copy.deepcopy(start)
        optimizer = make(layer)
        for step in range(100):
            optimizer.step((layer(x) - y).square().mean(), 0.1 * (1 - step / 100))
        return (layer(x) - y).square().mean().item()

    with_adam = final_loss(lambda layer: AdamW(layer, weight_decay=0))
    assert final_loss(lambda layer: Soap(layer, weight_decay=0, dtype=dtype)) < with_adam / 10


@pytest.mark.parametrize("d_in", [3, MAX_ROTATED_WIDTH + 1])
def test_without_a_gradient_the_weights_only_decay(d_in):
    layer = nn.Linear(d_in, 2)
    before, optimizer = layer.weight.detach().clone(), Soap(layer, weight_decay=0.5, dtype=torch.float32)
    for _ in range(3):
        optimizer.step(0 * layer(torch.ones(d_in)).sum(), 0.1)
    torch.testing.assert_close(layer.weight.detach(), before * 0.95**3)


@pytest.mark.parametrize("has_it", [True, False])
def test_bfloat16_is_used_only_where_it_is_asked_for_and_the_processor_has_it(monkeypatch, has_it):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_it, raising=False)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    cpu = torch.device("cpu")
    assert precision.product_dtype("mixed", cpu) == (torch.bfloat16 if has_it else torch.float32)
    assert precision.product_dtype("float32", cpu) == torch.float32
