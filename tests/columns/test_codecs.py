import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autogluon_fastdad.columns.codecs import MAX_LEVELS, fit_codec


def draws(column, n=4000):
    """Values decoded from codes at their real rates."""
    codec, positions = fit_codec(column)
    rng = np.random.default_rng(0)
    seeds = rng.integers(len(column), size=n)
    return codec.decode(positions[seeds].astype(int), rng.random(n), seeds)


numbers = st.one_of(
    st.lists(st.floats(), min_size=1, max_size=200).map(lambda values: pd.Series(values, dtype="float64")),
    st.lists(st.floats(width=32), min_size=1, max_size=200).map(lambda values: pd.Series(values, dtype="float32")),
    st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1, max_size=200).map(
        lambda values: pd.Series(values, dtype="int64")
    ),
    st.lists(st.integers(0, 2**64 - 1), min_size=1, max_size=200).map(lambda values: pd.Series(values, dtype="uint64")),
    st.lists(st.none() | st.integers(-128, 127), min_size=1, max_size=200).map(
        lambda values: pd.Series(values, dtype="Int8")
    ),
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=200)
@given(numbers)
def test_any_position_decodes_inside_the_real_range(column):
    drawn = draws(column, 300)
    assert drawn.dtype == column.dtype
    assert column.hasnans or not drawn.hasnans
    assert all(min(column.dropna()) <= value <= max(column.dropna()) for value in drawn.dropna())


@settings(max_examples=100)
@given(numbers)
def test_a_cells_own_position_decodes_to_the_cell(column):
    codec, positions = fit_codec(column)
    decoded = codec.decode(positions.astype(int), positions % 1, np.arange(len(column)))
    pd.testing.assert_series_equal(decoded.isna(), column.isna())
    scale = float(np.abs(column.dropna().astype(float).replace([np.inf, -np.inf], 0)).max()) if column.count() else 0
    np.testing.assert_allclose(decoded.dropna().astype(float), column.dropna().astype(float), atol=1e-9 * scale)


def test_draws_follow_the_real_distribution_with_new_values():
    column = pd.Series(np.random.default_rng(0).lognormal(size=2000))
    drawn = draws(column, 20_000)
    np.testing.assert_allclose(drawn.quantile([0.05, 0.5, 0.95]), column.quantile([0.05, 0.5, 0.95]), rtol=0.06)
    assert drawn.isin(column).mean() < 0.02


@pytest.mark.parametrize("outlier", [1e30, 1e300, np.inf, -np.inf])
def test_an_outlier_stays_one_value_at_its_real_rate(outlier):
    column = pd.Series([*np.random.default_rng(0).normal(size=495), *[outlier] * 5])
    drawn = draws(column, 20_000)
    assert set(drawn[drawn.abs() > 10]) == {outlier}
    assert (drawn == outlier).mean() == pytest.approx(0.01, abs=0.003)


def test_whole_floats_stay_whole_and_round_prices_stay_round():
    values = np.random.default_rng(0).integers(10_000, size=1000)
    assert (draws(pd.Series(values, dtype=float)) % 1 == 0).all()
    assert (draws(pd.Series(values * 500)) % 500 == 0).all()


def test_large_integers_keep_their_last_digits():
    column = pd.Series(2**62 + 1 + 2 * np.random.default_rng(0).integers(5000, size=1000))
    drawn = draws(column)
    assert (drawn % 2 == 1).all()
    assert drawn.nunique() > column.nunique()


def test_thousands_of_levels_need_a_bounded_number_of_codes():
    column = pd.Series(np.arange(14_000) // 2).astype("category")
    assert len(fit_codec(column)[0].counts) == MAX_LEVELS + 1
    assert draws(column).nunique() > 2000
