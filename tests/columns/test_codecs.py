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


@pytest.mark.slow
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


@settings(max_examples=60)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(1, 2), (25, 2), (5, 1), (1, 4), (500, 0)]),
    st.sampled_from(["float64", "float32", "Float64", "float[pyarrow]"]),
    st.integers(20, 2000),
)
def test_decimals_stay_on_their_grid(seed, grid, dtype, n_rows):
    step, decimals = grid
    steps = np.rint(np.random.default_rng(seed).normal(2000, 3000, n_rows))
    column = pd.Series(steps * step / 10**decimals).astype(dtype)
    drawn = draws(column, 500)
    on_grid = pd.Series(np.rint(drawn.to_numpy(dtype=float) * 10**decimals / step) * step / 10**decimals)
    pd.testing.assert_series_equal(drawn, on_grid.astype(dtype), check_exact=True)
    assert not drawn.isin(column).all()


@pytest.mark.parametrize("step", [0.01, 1 / 3, 1 / 255])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_computed_multiples_of_any_step_stay_multiples(step, dtype):
    column = pd.Series(np.random.default_rng(0).integers(1000, size=500).astype(dtype) * np.dtype(dtype).type(step))
    drawn = draws(column).astype(float) / step
    np.testing.assert_allclose(drawn, drawn.round(), atol=1e-3)
    assert drawn.round().nunique() > 1.5 * column.nunique()


def test_a_mean_among_cents_leaves_the_rest_in_cents():
    prices = pd.Series(np.random.default_rng(0).lognormal(3, 1, 1000).round(2))
    drawn = draws(prices.mask(prices.index < 5, prices.mean()))
    assert set(drawn[drawn != drawn.round(2)]) == {prices.mean()}


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe"])
@pytest.mark.parametrize("unit", ["ns", "s"])
@pytest.mark.parametrize(("n_rows", "n_days"), [(2000, 700), (150, 4000)])
def test_local_midnights_stay_midnights_with_or_without_their_zone(zone, unit, n_rows, n_days):
    days = pd.date_range("2012-01-01", periods=n_days, tz=zone, unit=unit)
    column = pd.Series(days[np.random.default_rng(0).integers(n_days, size=n_rows)])
    from_integers = pd.to_datetime(draws(column.astype("int64")), unit=unit, utc=True).dt.tz_convert(zone)
    for drawn in (draws(column), from_integers):
        assert drawn.isin(days).all()
        assert drawn.nunique() > column.nunique()


def test_whole_hours_are_not_taken_for_days():
    hours = np.random.default_rng(0).integers(20_000, size=500)
    drawn = draws(pd.Series(hours * 3600 * 10**9))
    assert (drawn % (3600 * 10**9) == 0).all()
    assert drawn.nunique() > 3000
