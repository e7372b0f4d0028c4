import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from autogluon_fastdad.columns.scaling import NumberScaler
from autogluon_fastdad.nets.embeddings import FieldSummary, LevelEmbedding, NumberEmbedding, fit_bin_edges


def summary(numbers, codes=None, n_codes=()):
    codes = np.ones((len(numbers), 0)) if codes is None else codes
    return FieldSummary.fit(np.float32(numbers), codes, n_codes=list(n_codes), n_bins=4)


def vectors_of(embedding, fields, numbers):
    """(rows, numbers, d)."""
    inputs = fields.inputs(np.float32(numbers), np.zeros((len(numbers), 0), np.int32))
    return embedding(inputs.numbers.T, inputs.pieces.T.long()).permute(2, 0, 1)


def test_the_linear_embedding_is_the_value_times_the_columns_vector():
    fields = summary([[0, 1], [2, 3]])
    embedding = NumberEmbedding(fields, d=3, piecewise=False)
    expected = torch.stack([2 * embedding.value_weight[0], -embedding.value_weight[1]])
    torch.testing.assert_close(vectors_of(embedding, fields, [[2, -1]])[0], expected)


def test_the_piecewise_embedding_interpolates_between_its_values_at_the_edges():
    edges = [-1.0, 0.0, 0.5, 3.0]
    fields = summary([[edge] for edge in edges])
    embedding = NumberEmbedding(fields, d=1, piecewise=True)
    torch.nn.init.normal_(embedding.ramp_weight)
    x = np.linspace(-1, 3, 41)
    with torch.no_grad():
        at_edges, found = (vectors_of(embedding, fields, np.c_[some]).flatten() for some in (edges, x))
    np.testing.assert_allclose(found, np.interp(x, edges, at_edges), atol=1e-5)
    assert np.ptp(np.diff(at_edges) / np.diff(edges)) > 0.01


def test_a_spike_leaves_the_other_values_their_bins():
    assert len(fit_bin_edges(np.r_[np.zeros(900), np.arange(1, 101)], 32)) > 20


def test_training_reaches_the_unknown_vector_though_no_level_is_missing():
    torch.manual_seed(0)
    codes = np.ones((2000, 1), dtype=np.int32)
    embedding = LevelEmbedding(summary(np.zeros((2000, 0)), codes, [2]), d=1)
    embedding(torch.from_numpy(codes).T).sum().backward()
    assert 20 < embedding.table.grad[0].item() < 60
    assert (embedding.eval()(torch.from_numpy(codes).T) == embedding.table[1]).all()


def test_shrinking_scales_each_level_by_its_rows_and_leaves_the_same_vectors_in_the_table():
    codes = np.int32([[1, 2]] * 30 + [[2, 2]] * 9 + [[2, 1]])
    embedding = LevelEmbedding(summary(np.zeros((40, 0)), codes, [3, 3]), d=2).eval()
    every_level = torch.tensor([[0, 0], [1, 1], [2, 2]]).T
    expected = embedding(every_level) * torch.tensor([[1, 1], [30 / 40, 1 / 11], [10 / 20, 39 / 49]]).T[:, None]
    with embedding.shrinking(codes, 10):
        torch.testing.assert_close(embedding(every_level), expected)
    torch.testing.assert_close(embedding(every_level), expected)
    torch.testing.assert_close(embedding.table, expected.transpose(1, 2).flatten(0, 1))


@given(arrays(np.float64, (30, 1), elements=st.floats(-1e30, 1e30) | st.just(np.nan)), st.booleans())
def test_scaling_keeps_order_and_missing_values_and_stays_small(numbers, robust):
    numbers = np.sort(numbers, axis=0)
    scaled = NumberScaler.fit(numbers, robust=robust)(numbers)
    np.testing.assert_array_equal(np.isnan(scaled), np.isnan(numbers))
    present = scaled[~np.isnan(scaled)]
    assert (np.diff(present) >= 0).all()
    assert (np.abs(present) <= 12).all()


def test_the_lookup_has_the_values_and_gradients_of_a_plain_sum_of_ramps():
    torch.manual_seed(0)
    # The columns have four bins, one and none, so two of them are padded.
    fields = summary(np.column_stack([np.arange(20) ** 2 / 100, np.arange(20) % 2, np.ones(20)]))
    embedding = NumberEmbedding(fields, d=2, piecewise=True)
    torch.nn.init.normal_(embedding.ramp_weight)
    x = torch.cat([torch.randn(30, 3) * 3, torch.from_numpy(fields.bin_edges).T])
    columns = []
    for values, edges, slope, rises in zip(x.T, fields.bin_edges, *embedding.parameters(), strict=True):
        total = values[:, None] * slope
        for low, high, rise in zip(edges[:-1], edges[1:], rises, strict=True):
            ramp = ((values - low) / (high - low)).clamp(0, 1) if high > low else torch.zeros_like(values)
            total = total + (ramp[:, None] - 0.5) * 0.3 * rise
        columns.append(total)
    results = [
        (vectors, *torch.autograd.grad(vectors.sin().sum(), list(embedding.parameters())))
        for vectors in (vectors_of(embedding, fields, x.numpy()), torch.stack(columns, dim=1))
    ]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@given(arrays(np.float32, (40, 3), elements=st.floats(-3, 3, width=32) | st.just(np.nan)), st.sampled_from([1, 4, 300]))
def test_a_numbers_piece_is_what_a_binary_search_finds(numbers, n_bins):
    seen, no_codes = np.random.default_rng(0).normal(size=(400, 3)).astype(np.float32), np.zeros((40, 0), np.int32)
    fields = FieldSummary.fit(np.vstack([seen, numbers]), no_codes, n_codes=[], n_bins=n_bins)
    for edges, values, found in zip(
        fields.bin_edges, numbers.T, fields.inputs(numbers, no_codes).pieces.T, strict=True
    ):
        np.testing.assert_array_equal(found, np.searchsorted(edges, np.nan_to_num(values), side="right"))
