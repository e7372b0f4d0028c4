"""The attention network at the paper's size."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
import torch

from autogluon_fastdad import GibbsSampler
from autogluon_fastdad.columns.codecs import fit_codec
from autogluon_fastdad.gibbs.attention import AttentionNetwork, TransformerBlock, column_positions
from tests.gibbs.tables import generator


def test_our_block_is_torchs_transformer_block_and_one_column_can_pass_alone():
    torch.manual_seed(0)
    ours, tokens = TransformerBlock(32).eval(), torch.randn(3, 5, 32)
    reference = torch.nn.TransformerEncoderLayer(32, 8, 32, batch_first=True).eval()
    reference.self_attn.in_proj_weight.data = torch.cat([ours.query.weight, ours.key_value.weight])
    reference.self_attn.in_proj_bias.data = torch.cat([ours.query.bias, ours.key_value.bias])
    reference.self_attn.out_proj, reference.linear1, reference.linear2 = ours.output, *ours.feed_forward[::2]
    torch.testing.assert_close(ours(tokens, tokens), reference(tokens), atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(ours(tokens[:, 2:3], tokens), reference(tokens)[:, 2:3], atol=1e-5, rtol=1e-4)


def test_column_positions_are_vaswanis():
    expected = [np.sin(3), np.cos(3), np.sin(3 / 100), np.cos(3 / 100)]
    np.testing.assert_allclose(column_positions(5, 4)[3], expected, rtol=1e-5)


@pytest.mark.parametrize(("n_rows", "d_hidden", "batch_size"), [(14_999, 32, 16), (15_000, 128, 256)])
def test_table_s1s_sizes_switch_at_15000_rows(n_rows, d_hidden, batch_size):
    network = AttentionNetwork([fit_codec(pd.Series(np.arange(n_rows)))[0]])
    assert (network.head.in_features, network.head.out_features, len(network.blocks)) == (d_hidden, 300, 4)
    assert network.size.batch_size == batch_size


@pytest.mark.slow
def test_it_learns_a_gaussian(monkeypatch):
    usual = AttentionNetwork.training_options
    quick = {"batch_size": 64, "learning_rate": 0.002, "schedule": "cosine", "max_epochs": 6}
    monkeypatch.setattr(
        AttentionNetwork, "training_options", lambda *given: dataclasses.replace(usual(*given), **quick)
    )
    table = pd.DataFrame(generator().multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 2000))
    np.testing.assert_allclose(GibbsSampler("attention").fit(table).sample(2000).cov(), table.cov(), atol=0.15)
