import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from autogluon_fastdad.nets.layers import Dropout, GhostBatchNorm, LeakyGate, WeightedAverage


def test_a_leaky_gate_passes_positive_values_and_leaks_a_hundredth_of_the_rest():
    gate = LeakyGate(2)
    gate.load_state_dict({"weight": torch.tensor([2.0, -1.0]), "bias": torch.tensor([1.0, 0.0])})
    output = gate(torch.tensor([[1.0, 3.0], [-2.0, -4.0]]))
    torch.testing.assert_close(output, torch.tensor([[3.0, -0.03], [-0.03, 4.0]]))


def test_a_weighted_average_starts_even_and_follows_its_logit():
    average, first, second = WeightedAverage(), torch.tensor(4.0), torch.tensor(0.0)
    assert average(first, second).item() == 2
    average.load_state_dict({"logit": torch.tensor(3.0).log()})
    assert average(first, second).item() == pytest.approx(3)


def ghost_batches(n_rows, ghost_size):
    n_ghosts = n_rows // ghost_size
    if n_ghosts < 2:
        return [list(range(n_rows))]
    n_even = n_ghosts if n_rows % ghost_size == 0 else n_ghosts - 1
    rest = list(range(n_even * ghost_size, n_rows))
    return [list(range(first, n_even * ghost_size, n_even)) for first in range(n_even)] + ([rest] if rest else [])


@settings(max_examples=60)
@given(st.integers(2, 300), st.integers(2, 40))
def test_ghost_batch_norm_equals_a_plain_loop(n_rows, ghost_size):
    torch.manual_seed(n_rows)
    norm = GhostBatchNorm(3, ghost_size=ghost_size).double()
    nn.init.normal_(norm.weight), nn.init.normal_(norm.bias)
    x = (torch.randn(n_rows, 3, dtype=torch.float64) * 3 + 1).requires_grad_()
    expected, means, variances = torch.zeros_like(x), [], []
    for rows in ghost_batches(n_rows, ghost_size):
        ghost = x[rows]
        expected[rows] = (ghost - ghost.mean(0)) / (ghost.var(0, correction=0) + 1e-5).sqrt() * norm.weight + norm.bias
        means.append(ghost.mean(0)), variances.append(ghost.var(0))

    output, upstream, inputs = norm(x), torch.randn_like(x), [x, norm.weight, norm.bias]
    torch.testing.assert_close(output, expected)
    torch.testing.assert_close(
        torch.autograd.grad(output, inputs, upstream), torch.autograd.grad(expected, inputs, upstream)
    )
    torch.testing.assert_close(norm.running_mean, 0.1 * torch.stack(means).mean(0))
    torch.testing.assert_close(norm.running_var, 0.9 + 0.1 * torch.stack(variances).mean(0))


def test_ghost_batch_norm_predicts_with_its_running_statistics():
    norm = GhostBatchNorm(1, ghost_size=2, eps=1e-12).eval()
    norm.running_mean.fill_(1), norm.running_var.fill_(4)
    torch.testing.assert_close(norm(torch.tensor([[5.0]] * 8)), torch.full((8, 1), 2.0))


@pytest.mark.parametrize("rate", [0.25, 0.5, 0.75])
def test_dropout_drops_its_rate_at_every_position_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    output = Dropout(rate)(torch.ones(20_000, 8))
    torch.testing.assert_close((output == 0).float().mean(0), torch.full((8,), rate), atol=0.015, rtol=0)
    assert output.mean().item() == pytest.approx(1, abs=0.02)
    assert Dropout(rate).eval()(torch.ones(5)).tolist() == [1] * 5


def test_ghost_batches_train_under_mixed_precision():
    rows, norm = torch.randn(64, 5), GhostBatchNorm(5, ghost_size=8)
    expected = GhostBatchNorm(5, ghost_size=8)(rows)
    torch.testing.assert_close(norm(rows.bfloat16()).float(), expected, atol=0.06, rtol=0)
