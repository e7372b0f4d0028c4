"""Each pass over the model form keeps its meaning."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from autogluon_fastdad.export.form import reference
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.form.passes.networks import as_pieces, fold_levels
from autogluon_fastdad.export.form.passes.trees import bins_of, keys_of

SEEDS = st.integers(0, 2**32 - 1)


@given(arrays(np.float32, 20, elements=st.floats(width=32, allow_nan=False)))
def test_keys_compare_as_their_floats_do(values):
    keys = keys_of(values)
    np.testing.assert_array_equal(keys[:, None] > keys, values[:, None] > values)


@given(SEEDS, st.integers(1, 6))
def test_a_bin_goes_the_way_that_its_key_does(seed, max_borders):
    rng = np.random.default_rng(seed)
    asked, keys, row = rng.integers(3, size=30), rng.integers(20, size=30), rng.integers(21, size=3)
    bins = bins_of(asked, keys, max_borders)
    of_row = np.array([(borders < row[at]).sum() for at, borders in zip(bins.inputs, bins.borders, strict=True)])
    assert max(map(len, bins.borders)) <= max_borders
    np.testing.assert_array_equal(of_row[bins.column] > bins.border, row[asked] > keys)


@given(SEEDS)
def test_straight_pieces_equal_the_sum_of_the_ramps(seed):
    rng = np.random.default_rng(seed)
    edges = np.cumsum(rng.uniform(0.1, 1, size=(1, 5))).astype(np.float32)[None] - 1
    vectors, ramps = rng.normal(size=(3, 1, 2)), (edges[:, :-1], 1 / np.diff(edges), rng.normal(size=(1, 4, 2)))
    embedding = form.NumberEmbedding(np.zeros(1), np.ones(1), False, 12.0, *vectors, *ramps)
    pieces, values = as_pieces(embedding, 0), rng.uniform(-3, 6, size=(50, 1))
    at = np.searchsorted(pieces.knots, values[:, 0], side="right")
    found = pieces.vectors[at] + (values - pieces.origins[at]) * pieces.rises[at]
    np.testing.assert_allclose(found, reference._embedded(embedding, values), atol=1e-4)
    np.testing.assert_allclose(pieces.vectors[-1:], reference._embedded(embedding, np.array([[np.nan]])), atol=1e-4)


@given(SEEDS)
def test_a_folded_category_adds_what_its_vector_would_have(seed):
    rng = np.random.default_rng(seed)
    small, large = rng.normal(size=(3, 2)), rng.normal(size=(9, 2))
    gate, skip_gate = (form.Gate(*rng.normal(size=(2, 4))) for _ in range(2))
    layer, skip = (form.Dense(rng.normal(size=(4, 3)), rng.normal(size=3)) for _ in range(2))
    whole = form.Block(gate, [layer], skip_gate, skip)
    rest, (folded, kept) = fold_levels(form.Network(None, [small, large], [whole], None), max_codes=3)
    assert kept is None
    found = reference._block(rest, large[:3]) + folded.hidden + folded.raw
    np.testing.assert_allclose(found, reference._block(whole, np.hstack([small, large[:3]])), atol=1e-12)
