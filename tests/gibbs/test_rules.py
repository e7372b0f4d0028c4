"""Rules between columns: that they are found, that sampled rows obey them, and that the columns still move."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autogluon_fastdad import GibbsSampler
from autogluon_fastdad.augment.gibbs import GibbsAugmenter
from autogluon_fastdad.columns import dependencies, orders
from autogluon_fastdad.columns.codecs import decode_positions, widened
from autogluon_fastdad.columns.rules import encode_table
from autogluon_fastdad.recipe import Recipe
from tests.gibbs.tables import generator, table_with_rules
from tests.support import distill, fit, mixed_table


def sampled(table, row_passes=0, n=3000):
    """Rows from full sweeps of a network that has barely learnt, so that it cannot keep a rule itself; their seeds."""
    rows, seeds = GibbsAugmenter(0, Recipe(), device="cpu", row_passes=row_passes).fit(table).realistic_chunk(range(n))
    pd.testing.assert_series_equal(rows.dtypes, table.dtypes)
    return rows, table.iloc[seeds].reset_index(drop=True)


def moved(rows, seeds):
    return (rows.astype(str) != seeds.astype(str)).mean()


def share_broken(rows, table, key, fixed):
    pairs, real = (pd.MultiIndex.from_frame(frame[[key, fixed]].astype(str)) for frame in (rows, table))
    return 1 - pairs.isin(real).mean()


def rules_of(table):
    """The groups of tied columns, and the pairs in order, by name."""
    rules = encode_table(table, 0)[2]
    groups = [set(table.columns[rules.source_of == source]) for source in np.unique(rules.source_of)]
    pairs = {(table.columns[order.low], table.columns[order.high]) for order in rules.orders}
    return [group for group in groups if len(group) > 1], pairs


@pytest.mark.usefixtures("quick_attention")
@pytest.mark.parametrize("network", ["pooled", "attention"])
def test_the_sampler_obeys_every_rule_of_a_table_also_when_loaded(network):
    table = table_with_rules(n_rows=300)
    sampler = pickle.loads(pickle.dumps(GibbsSampler(network).fit(table)))
    rows, seeds = sampler.sample_chunk(range(1000))
    assert (rows["price"] == rows["price"].round(2)).all()
    assert share_broken(rows, table, "town", "country") == 0
    assert (rows["arrival"] < rows["departure"]).all()
    assert all((rows[name] == rows[name].dt.normalize()).all() for name in ("arrival", "departure"))
    assert (moved(rows, table.iloc[seeds].reset_index(drop=True)) > 0.4).all()


@pytest.mark.slow
@pytest.mark.parametrize("as_type", [str, int, float, "category"])
@pytest.mark.parametrize(("n_towns", "n_countries"), [(12, 3), (600, 40), (3000, 40), (3000, 700), (2000, 2000)])
def test_a_town_stays_in_its_country_and_both_vary(n_towns, n_countries, as_type):
    rng = generator()
    towns = rng.integers(n_towns, size=5000)
    table = pd.DataFrame({"town": towns, "country": rng.permutation(n_towns)[towns] % n_countries}).astype(as_type)
    rows, seeds = sampled(table.assign(x=rng.normal(size=5000)), n=1000)
    assert share_broken(rows, table, "town", "country") == 0
    assert (moved(rows, seeds) > 0.5).all()


def test_chains_of_dependencies_and_two_keys_of_one_column_hold():
    rng = generator()
    towns = rng.integers(400, size=3000)
    table = pd.DataFrame({"region": towns % 60, "town": towns, "country": towns % 6, "latitude": np.sin(towns)})
    table = table.assign(bank=table["country"] * 5 + rng.integers(5, size=3000), x=rng.normal(size=3000))
    rows, seeds = sampled(table)
    for pair in [("town", "region"), ("region", "country"), ("town", "latitude"), ("bank", "country")]:
        assert share_broken(rows, table, *pair) == 0
    assert (moved(rows, seeds) > 0.5).all()


def test_a_dependency_is_found_despite_missing_values_and_typing_errors():
    rng = generator()
    towns = pd.Series(rng.integers(100, size=3000))
    countries = (towns % 10).mask(np.arange(3000) < 6, 3)
    table = pd.DataFrame({"town": towns, "country": countries}).mask(rng.random((3000, 2)) < 0.1)
    rows = sampled(table)[0].dropna()
    assert len(rows) == pytest.approx(0.81 * 3000, rel=0.1)
    assert (rows["town"] % 10 != rows["country"]).mean() < 0.01


@pytest.mark.parametrize(("n_keys", "band_of"), [(1500, lambda key: key % 5), (300, lambda key: key // 60)])
def test_other_columns_still_follow_a_column_that_is_fixed(n_keys, band_of):
    rng = generator()
    keys = rng.integers(n_keys, size=3000)
    table = pd.DataFrame({"key": keys, "band": band_of(keys), "x": band_of(keys) + rng.normal(size=3000)})
    rows = sampled(table, row_passes=30_000)[0]
    assert (rows["band"] == band_of(rows["key"])).all()
    assert rows["band"].corr(rows["x"]) > 0.7 * table["band"].corr(table["x"])


def ordered_pairs():
    rng = generator()
    x, days, gaps = rng.normal(size=2000), rng.integers(700, size=2000), rng.integers(1, 8, 2000)
    arrival = pd.Series(pd.Timestamp("2023-01-01") + pd.to_timedelta(days, unit="D"))
    departure = arrival + pd.to_timedelta(gaps, unit="D")
    return {
        "dates": (arrival, departure),
        "dates as integers": (arrival.astype("int64"), departure.astype("int64")),
        "dates in two units": (arrival.astype("datetime64[s]"), departure.astype("datetime64[us]")),
        "floats": (x, x + rng.exponential(0.02, 2000)),
        "float32 cents": ((x + 9).round(2).astype("float32"), (x + 9 + gaps / 100).round(2).astype("float32")),
        "floats with ties": (x, x + np.maximum(rng.normal(size=2000), 0)),
        "least and greatest": tuple(np.sort(rng.random((2, 2000)), axis=0)),
        "few values with ties": tuple(np.sort(rng.integers(6, size=(2, 2000)), axis=0)),
        "missing values": (arrival.mask(rng.random(2000) < 0.2), departure.mask(rng.random(2000) < 0.2)),
        "late ones missing": (arrival, departure.mask(days > 600)),
        "equal columns": (x, x),
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", ordered_pairs())
def test_two_columns_stay_in_order_and_both_move(name):
    table = pd.DataFrame(dict(zip(["low", "high"], ordered_pairs()[name], strict=True)))
    rows, seeds = sampled(table[["high", "low"]])
    assert not (rows["low"] > rows["high"]).any()
    assert (table["low"] == table["high"]).any() or not (rows["low"] == rows["high"]).any()
    assert (moved(rows, seeds) > 0.5).all()
    pd.testing.assert_series_equal(rows.isna().mean(), table[["high", "low"]].isna().mean(), atol=0.06, rtol=0)


def test_stays_are_about_as_long_as_real_ones():
    rows = sampled(table_with_rules(n_rows=3000))[0]
    nights = (rows["departure"] - rows["arrival"]) / pd.Timedelta(days=1)
    assert nights.round().between(1, 7).mean() > 0.98
    assert nights.mean() == pytest.approx(4, abs=0.3)


def test_several_columns_stay_in_order_even_where_the_middle_one_is_missing():
    rng = generator()
    level = rng.uniform(10, 100, 2000)
    opening, closing = level + rng.normal(size=(2, 2000))
    low, high = np.minimum(opening, closing) - rng.random(2000), np.maximum(opening, closing) + rng.random(2000)
    table = pd.DataFrame({"high": high, "open": opening, "low": low, "close": closing}).round(2)
    table.loc[rng.random(2000) < 0.3, ["open", "close"]] = np.nan
    rows, seeds = sampled(table)
    assert (rows["low"] == rows.min(axis=1)).all()
    assert (rows["high"] == rows.max(axis=1)).all()
    assert (moved(rows, seeds) > 0.7).all()


def test_columns_that_fix_others_can_be_in_order_too():
    table = table_with_rules(n_rows=3000)[["arrival", "departure"]]
    table = table.assign(first=table["arrival"].dt.day_name(), last=table["departure"].dt.month)
    rows, seeds = sampled(table)
    assert (rows["arrival"] < rows["departure"]).all()
    assert (rows["first"] == rows["arrival"].dt.day_name()).all()
    assert (rows["last"] == rows["departure"].dt.month).all()
    assert (moved(rows, seeds) > 0.6).all()


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(2, 5), st.sampled_from([0, 1, 8]), st.sampled_from([0, 0.2]))
def test_any_positions_are_mended_into_order(seed, n_columns, decimals, missing_share):
    rng = np.random.default_rng(seed)
    values = np.sort(rng.lognormal(3, 1, (400, 1)) + rng.normal(size=(400, n_columns)), axis=1).round(decimals)
    table = pd.DataFrame(values).mask(rng.random(values.shape) < missing_share)
    codecs, real, rules = encode_table(table, 0)
    starts = np.array([real[source] for source in rules.source_of], dtype=np.float64)
    anywhere = np.array([rng.uniform(0, len(codec.counts), 400) for codec in codecs])
    mended = rules.apply(codecs, anywhere, starts)
    rows = pd.concat([decode_positions(*pair, np.arange(400)) for pair in zip(codecs, mended, strict=True)], axis=1)
    assert not (rows < rows.cummax(axis=1)).any(axis=None)


def test_the_positions_of_real_rows_decode_to_those_rows():
    table = pd.concat([table_with_rules(n_rows=2000), mixed_table(n_rows=2000).add_prefix("other ")], axis=1)
    codecs, real, rules = encode_table(table, 0)
    starts = np.array([widened(codecs[source], real[source]) for source in rules.source_of])
    for codec, positions, name in zip(codecs, rules.apply(codecs, starts.copy(), starts), table, strict=True):
        decoded = decode_positions(codec, positions, np.arange(2000))
        pd.testing.assert_series_equal(decoded, table[name], check_exact=True, check_names=False)


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([3, 8, 20, 60, 500]))
def test_independent_columns_have_no_rules(seed, n_rows):
    rng = np.random.default_rng(seed)
    columns = [np.arange(n_rows), rng.permutation(n_rows).astype(str), np.sort(rng.integers(3, size=n_rows))]
    for scale in (1, 2, 5, 50):
        sparse = rng.integers(1, 10**scale % 999, n_rows) * (rng.random(n_rows) < 0.05)
        columns += [rng.integers(scale + 1, size=n_rows), rng.normal(scale, scale, n_rows), sparse]
    assert rules_of(pd.DataFrame(dict(enumerate(columns)))) == ([], set())


def test_copied_rows_identifiers_and_shared_zeros_make_no_dependency():
    rng = generator()
    table = mixed_table(n_rows=400).assign(account=rng.integers(10**9, size=400))
    assert rules_of(pd.concat([table] * 3).assign(row=range(1200)))[0] == []
    has_bought = rng.random(400) < 0.3
    amounts = {name: has_bought * rng.integers(1, 10**6, 400) for name in ("spent", "points")}
    assert rules_of(table.assign(**amounts))[0] == []


def test_a_wide_tables_rules_are_found_with_few_full_checks(monkeypatch):
    rng, checks = generator(), []
    for owner, name in [(dependencies._Pairs, "agree_on"), (orders, "_checked")]:
        check = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments, check=check: checks.append(1) or check(*arguments))
    wide = pd.DataFrame(rng.poisson(rng.lognormal(0, 2, 600), size=(600, 600)))
    table = pd.concat([wide, table_with_rules(n_rows=600)], axis=1)
    assert rules_of(table) == ([{"town", "country"}], {("arrival", "departure")})
    assert len(checks) < 10 * table.shape[1]


def test_samplers_in_several_threads_give_the_same_rows():
    table = mixed_table(n_rows=100)
    shared = GibbsSampler().fit(table)
    jobs = [lambda: GibbsSampler().fit(table).sample(500), lambda: pickle.loads(pickle.dumps(shared)).sample(500)] * 2
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda job: job(), jobs + [lambda: shared.sample(500)] * 2))
    for rows in results:
        pd.testing.assert_frame_equal(rows, shared.sample(500))


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["ns", "us", "ms", "s"])
def test_a_distillations_rows_obey_the_rules_and_have_their_own_date_parts(unit, datasets, set_recipe):
    set_recipe(beyond_range_share=0)  # those rows leave the real ones on purpose
    table = table_with_rules().assign(y=lambda rows: rows["price"])
    for index, name in enumerate(["arrival", "departure"]):
        table[name] = table[name].dt.as_unit(unit).mask(generator(index + 1).random(600) < 0.1)
    predictor = fit(table, "regression", hyperparameters={"GBM": {"num_boost_round": 5}})
    distill(predictor, hyperparameters={"GBM": {"num_boost_round": 5}})
    real, rows = predictor.transform_features(table), datasets[0].rows.features

    assert share_broken(rows, real, "town", "country") == 0
    has_both = np.ones(len(rows), dtype=bool)
    for name in ("arrival", "departure"):
        times = pd.to_datetime(rows[name], unit=unit, utc=True)
        assert (rows[f"{name}.day"] == times.dt.day).all()
        assert (rows[f"{name}.dayofweek"] == times.dt.dayofweek).all()
        assert (~rows[name].isin(real[name])).sum() > 30
        is_present = rows[name] != real.loc[table[name].isna(), name].iloc[0]  # AutoGluon fills in one value
        assert (times.dt.tz_convert("Europe/Berlin").dt.strftime("%T")[is_present] == "00:00:00").all()
        has_both &= is_present
    assert (rows["arrival"] < rows["departure"])[has_both].all()
