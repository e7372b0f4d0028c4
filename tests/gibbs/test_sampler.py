import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from autogluon_fastdad import GibbsSampler
from tests.gibbs.tables import generator
from tests.support import mixed_table

N = 400
pytestmark = pytest.mark.usefixtures("quick_attention")


@pytest.fixture(scope="module", params=["pooled", "attention"])
def network(request):
    return request.param


@pytest.fixture(scope="module")
def real():
    rng = generator()
    x = rng.normal(size=N)
    gaps = rng.random(N) < 0.25
    days = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=N), unit="D"))
    words = pd.Series(rng.choice(["a", "b", "ü"], N))
    counts = pd.Series(rng.poisson(40, N))
    return pd.DataFrame(
        {
            "float32": x.astype("float32"),
            "gappy": np.where(gaps, np.nan, x),
            "count": counts,
            "sparse": np.where(rng.random(N) < 0.9, 0, rng.lognormal(size=N)),
            "bool": x > 0,
            "object": words.mask(gaps),
            "category": pd.Categorical(words, categories=["ü", "unused", "b", "a"], ordered=True),
            "text": [f"note number {i}" for i in range(N)],
            "day": days.mask(gaps),
            "zoned": (days + pd.Timedelta(hours=12)).dt.tz_localize("Europe/Paris").mask(gaps),
            "seconds": days.astype("datetime64[s]"),
            "duration": pd.to_timedelta(counts, unit="m"),
            "constant": 7,
            "empty": np.nan,
            "Int64": counts.astype("Int64").mask(gaps),
            "Float64": pd.Series(x, dtype="Float64").mask(gaps),
            "boolean": pd.Series(x > 0, dtype="boolean").mask(gaps),
            "string": words.astype("string").mask(gaps),
            "arrow int": counts.astype("int32[pyarrow]").mask(gaps),
            "arrow float": pd.Series(x).astype("double[pyarrow]").mask(gaps),
            "arrow bool": pd.Series(x > 0).astype("bool[pyarrow]").mask(gaps),
            "arrow string": words.astype("string[pyarrow]").mask(gaps),
            "arrow time": days.dt.tz_localize("Asia/Tokyo").astype("timestamp[us, tz=Asia/Tokyo][pyarrow]").mask(gaps),
            "arrow date": days.astype("date32[pyarrow]").mask(gaps),
            "date objects": [datetime.date(2020, 1, 1 + count % 9) for count in counts],
            "decimals": [decimal.Decimal(int(count)) / 4 for count in counts],
        }
    )


@pytest.fixture(scope="module")
def sampler(real, network):
    return GibbsSampler(network).fit(real)


@pytest.fixture(scope="module")
def synthetic(sampler):
    return sampler.sample(2000)


def test_rows_have_the_real_columns_and_dtypes(real, synthetic):
    pd.testing.assert_series_equal(synthetic.dtypes, real.dtypes)
    pd.testing.assert_index_equal(synthetic.index, pd.RangeIndex(2000))


@pytest.mark.parametrize("name", ["pooled", pytest.param("attention", marks=pytest.mark.slow)])
def test_gaps_and_exact_zeros_come_at_about_their_real_rates(real, name):
    narrow = pd.concat([real[["gappy", "sparse", "string"]]] * 3)
    rows = GibbsSampler(name).fit(narrow).sample(3000)
    pd.testing.assert_series_equal(rows.isna().mean(), narrow.isna().mean(), atol=0.06, rtol=0)
    assert (rows["sparse"] == 0).mean() == pytest.approx((narrow["sparse"] == 0).mean(), abs=0.05)


def test_values_are_missing_in_the_columns_where_real_ones_are(real, synthetic):
    assert (synthetic.isna().mean()[real.isna().any()] > 0.1).all()
    assert not synthetic.loc[:, real.notna().all()].isna().any(axis=None)


def test_levels_are_real_ones(real, synthetic):
    for name in ["bool", "object", "category", "text", "constant", "boolean", "string", "arrow string", "decimals"]:
        assert set(synthetic[name].dropna()) <= set(real[name].dropna()), name


def test_numbers_and_times_stay_in_range(real, synthetic):
    for name in [
        "float32",
        "count",
        "sparse",
        "day",
        "zoned",
        "seconds",
        "duration",
        "Int64",
        "arrow time",
        "arrow date",
    ]:
        assert synthetic[name].dropna().between(real[name].min(), real[name].max()).all(), name
        assert synthetic[name].nunique() > 20, name


def test_dates_stay_dates(synthetic):
    days = synthetic["day"].dropna()
    assert (days == days.dt.normalize()).all()


def test_a_pickled_sampler_gives_the_same_rows(sampler):
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(sampler)).sample(50), sampler.sample(50))


def test_no_rows_is_an_empty_frame_of_the_same_dtypes(real, sampler):
    pd.testing.assert_series_equal(sampler.sample(0).dtypes, real.dtypes)


@pytest.mark.parametrize("columns", [["colour", "town", "flag"], ["x", "z"], ["x"], ["town"]])
def test_few_columns_give_rows_that_differ_from_their_seeds(columns, network):
    table = mixed_table(n_rows=150)[columns].fillna("none")
    rows, seeds = GibbsSampler(network).fit(table).sample_chunk(range(600))
    assert (rows.to_numpy() != table.to_numpy()[seeds]).any(axis=1).mean() > 0.7


@pytest.mark.parametrize("n_rows", [1, 2, 3, 11])
def test_tiny_tables_sample(n_rows, network):
    table = mixed_table(n_rows=n_rows)
    pd.testing.assert_series_equal(GibbsSampler(network).fit(table).sample(5).dtypes, table.dtypes)


def test_names_and_index_do_not_change_the_rows():
    table = mixed_table(n_rows=100)[["x", "colour", "count"]]
    odd = table.set_axis([0, "größe", 0], axis=1).set_axis(["row"] * 100).assign(constant=1, empty=None)
    rows = GibbsSampler().fit(odd).sample(50)
    pd.testing.assert_index_equal(rows.columns, odd.columns)
    pd.testing.assert_frame_equal(
        rows.iloc[:, :3].set_axis(table.columns, axis=1), GibbsSampler().fit(table).sample(50)
    )


def test_one_seed_gives_one_result_and_leaves_global_state_alone(network):
    table, state = mixed_table(n_rows=60), torch.get_rng_state()
    first, again, other = (GibbsSampler(network, random_state=seed).fit(table).sample(40) for seed in (3, 3, 4))
    pd.testing.assert_frame_equal(first, again)
    assert not first.equals(other)
    assert torch.equal(state, torch.get_rng_state())


def test_changing_the_frame_after_fitting_changes_nothing():
    table = mixed_table(n_rows=60)
    sampler = GibbsSampler().fit(table)
    before = sampler.sample(40)
    table.loc[:, "town"], table.loc[:, "x"] = "elsewhere", 0.0
    pd.testing.assert_frame_equal(sampler.sample(40), before)


def test_chunks_differ_and_every_real_row_seeds_equally():
    sampler = GibbsSampler().fit(mixed_table(n_rows=50))
    (first, first_seeds), (second, _) = sampler.sample_chunk(range(100)), sampler.sample_chunk(range(100, 200))
    assert np.bincount(first_seeds).tolist() == [2] * 50
    assert (first["x"].to_numpy() != second["x"].to_numpy()).mean() > 0.9


def test_it_follows_scikit_learns_conventions():
    assert clone(GibbsSampler(rounds=3)).get_params()["rounds"] == 3
    with pytest.raises(NotFittedError):
        GibbsSampler().sample(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: GibbsSampler("poled").fit(table), r"network must be one of \['pooled'.*'poled'"),
        (lambda table: GibbsSampler(rounds=0).fit(table), "rounds must be .* at least 1, not 0"),
        (lambda table: GibbsSampler().fit(table, time_limit=-1), "time_limit"),
        (lambda table: GibbsSampler().fit(table, time_limit=1e-9), "time limit passed"),
        (lambda table: GibbsSampler().fit(table.iloc[:0]), "must have rows"),
        (lambda table: GibbsSampler().fit(table.to_numpy()), "must be a pandas DataFrame"),
        (lambda table: GibbsSampler().fit(table.assign(tags=[[1]] * 20)), "column 'tags'"),
        (lambda table: GibbsSampler().fit(table).sample(-1), "n must be"),
        (lambda table: GibbsSampler().fit(table).sample(1, engine="spark"), "engine must be"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(mixed_table(n_rows=20))
