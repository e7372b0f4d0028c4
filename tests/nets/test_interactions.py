import numpy as np
import pytest
import torch
from torch.nn import functional as F

from autogluon_fastdad.nets.autoint import AutoInt, InteractingLayer
from autogluon_fastdad.nets.embeddings import FieldSummary
from autogluon_fastdad.nets.mlp_plus import MLPPlusBlock
from autogluon_fastdad.nets.options import AutoIntOptions, NetworkOptions, PNNOptions
from autogluon_fastdad.nets.pnn import InnerProduct, OuterProduct, ProductBlock


@pytest.fixture
def fields():
    torch.manual_seed(0)
    return torch.randn(6, 5, 8)


def test_the_inner_product_weighs_every_pair_of_fields(fields):
    layer = InnerProduct(5, 3)
    pairs = torch.einsum("rid,rjd->rij", fields, fields)
    torch.testing.assert_close(layer(fields), torch.einsum("ki,kj,rij->rk", layer.weight, layer.weight, pairs))


def test_the_outer_product_sums_the_outer_products_of_every_pair_of_fields(fields):
    layer = OuterProduct(5, 8, 3)
    torch.testing.assert_close(layer(fields), torch.einsum("ria,rjb,kab->rk", fields, fields, layer.weight) / 5)


@pytest.mark.parametrize(
    ("product", "kinds"), [("inner", [InnerProduct]), ("outer", [OuterProduct]), ("both", [InnerProduct, OuterProduct])]
)
def test_the_product_block_puts_a_linear_map_beside_the_chosen_products(fields, product, kinds):
    block = ProductBlock(5, PNNOptions(product=product, d_product=4, d_embedding=8))
    assert [type(layer) for layer in block.products] == kinds
    parts = [block.linear(fields.reshape(6, 40)), *(layer(fields) for layer in block.products)]
    torch.testing.assert_close(block(fields), torch.hstack(parts))


@pytest.mark.parametrize("use_residual", [True, False])
@pytest.mark.parametrize("activation", ["leaky_relu", None])
def test_an_interacting_layer_equals_attention_written_head_by_head(fields, use_residual, activation):
    options = AutoIntOptions(n_heads=3, d_attention=4, use_residual=use_residual, attention_activation=activation)
    layer = InteractingLayer(8, options).eval()
    query, key, value, *residual = (fields @ weight.T for weight in layer.projections.weight.split(12))
    heads = [
        torch.softmax(query[..., head] @ key[..., head].mT / 2, dim=-1) @ value[..., head]
        for head in (slice(0, 4), slice(4, 8), slice(8, 12))
    ]
    expected = torch.cat(heads, dim=-1) + (residual[0] if use_residual else 0)
    expected = F.leaky_relu(expected) if activation else expected
    torch.testing.assert_close(layer(fields), F.layer_norm(expected, [12]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("max_tokens", "n_tokens"), [(None, 5), (9, 5), (3, 3)])
def test_attention_sees_at_most_max_tokens_and_each_token_reads_every_field(fields, max_tokens, n_tokens):
    summary = FieldSummary(np.tile(np.float32([0, 1]), (5, 1)), False, [], np.zeros(0))
    interaction = AutoInt(summary, 1, AutoIntOptions(max_tokens=max_tokens)).interaction
    attended = interaction(fields.requires_grad_()).unflatten(1, (-1, 16))
    assert attended.shape[1] == n_tokens
    assert torch.autograd.grad(attended[:, 0, 0].sum(), fields)[0].abs().sum(dim=2).min() > 0


def test_ghost_layer_norm_is_plain_layer_norm(fields):
    norm = InteractingLayer(8, AutoIntOptions(n_heads=2, d_attention=4)).norm
    torch.testing.assert_close(norm(fields), torch.cat([norm(ghost) for ghost in fields.split(2)]))


@pytest.mark.parametrize(("use_gates", "use_skip"), [(True, True), (False, True), (False, False)])
def test_the_mlp_plus_block_follows_figure_1b_and_table_4s_switches(use_gates, use_skip):
    torch.manual_seed(0)
    options = NetworkOptions(d_layers=(3,), n_members=1, use_gates=use_gates, use_skip=use_skip)
    block = MLPPlusBlock(4, 2, options).eval()
    x = torch.randn(7, 4)

    def gated(gate):
        return F.leaky_relu(x * gate.weight + gate.bias) if use_gates else x

    hidden = F.leaky_relu(gated(block.main_gate) @ block.main[0].weight.T / (1 + 1e-5) ** 0.5)
    expected = block.main[-1](hidden)
    if use_skip:
        expected = (expected + block.skip(gated(block.skip_gate))) / 2
    torch.testing.assert_close(block(x), expected)
