"""That both networks make a Gibbs sampler: checked against distributions that are known."""

import copy
import logging

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import norm

from autogluon_fastdad import GibbsSampler
from autogluon_fastdad.columns.codecs import fit_codec
from autogluon_fastdad.gibbs import forecast
from autogluon_fastdad.gibbs.axes import Axes
from autogluon_fastdad.gibbs.conditional import draw_codes
from autogluon_fastdad.gibbs.pooled import PooledNetwork
from tests.gibbs.tables import generator
from tests.support import distill, mixed_table

CORRELATION = 0.8
JOINT = np.array([[0.3, 0.05, 0.05], [0.05, 0.15, 0.4]])
pytestmark = pytest.mark.usefixtures("quick_attention")


@pytest.fixture(scope="module", params=["pooled", pytest.param("attention", marks=pytest.mark.slow)])
def network(request):
    return request.param


def encoded(table):
    codecs, positions = zip(*(fit_codec(column) for _, column in table.items()), strict=True)
    return codecs, torch.tensor(np.column_stack(positions), dtype=torch.float32)


@pytest.fixture(scope="module")
def gaussian(network):
    covariance = [[1, CORRELATION], [CORRELATION, 1]]
    table = pd.DataFrame(generator().multivariate_normal([0, 0], covariance, 3000), columns=["a", "b"])
    return table, GibbsSampler(network).fit(table)


@pytest.fixture(scope="module")
def discrete(network):
    cells = generator().choice(6, 3000, p=JOINT.ravel())
    table = pd.DataFrame({"a": np.array(["p", "q"])[cells // 3], "b": np.array(["x", "y", "z"])[cells % 3]})
    return table, GibbsSampler(network).fit(table)


@torch.no_grad()
def redrawn(sampler, column, starts):
    """One Gibbs step on one column, decoded."""
    generator = torch.Generator().manual_seed(0)
    chains = sampler._network.start_chains(starts, generator)
    chains.redraw(column, generator)
    positions = chains.positions(generator)[:, column].numpy()
    return sampler._codecs[column].decode(positions.astype(int), positions % 1, np.zeros(len(starts), dtype=int))


@pytest.mark.slow
def test_a_conditional_ignores_its_own_column_and_heeds_the_other(gaussian):
    table, sampler = gaussian
    starts = encoded(table)[1]
    own_changed, other_changed = starts.clone(), starts.clone()
    own_changed[:, 1], other_changed[:, 0] = starts[:, 1].flip(0), starts[:, 0].flip(0)
    draws = redrawn(sampler, 1, starts)
    # Subtracting a cell's own embedding rounds, which may tip a rare draw into the next bin.
    assert np.isclose(draws, redrawn(sampler, 1, own_changed), atol=1e-5).mean() > 0.999
    assert np.isclose(draws, redrawn(sampler, 1, other_changed), atol=1e-5).mean() < 0.2


@pytest.mark.parametrize("given", [-1.0, 0.0, 1.0])
def test_a_gaussians_learnt_conditional_is_the_true_one(gaussian, given):
    table, sampler = gaussian
    row = (table["a"] - given).abs().argmin()
    draws = redrawn(sampler, 1, encoded(table)[1][[row] * 5000])
    truth = norm(CORRELATION * given, np.sqrt(1 - CORRELATION**2))
    np.testing.assert_allclose(draws.quantile([0.1, 0.5, 0.9]), truth.ppf([0.1, 0.5, 0.9]), atol=0.2)


def test_long_chains_keep_the_gaussians_covariance(gaussian):
    rows = gaussian[1].set_params(rounds=10).sample(4000)
    np.testing.assert_allclose(rows.cov(), [[1, CORRELATION], [CORRELATION, 1]], atol=0.15)
    assert rows["a"].corr(rows["b"]) == pytest.approx(CORRELATION, abs=0.05)


def test_more_rounds_move_rows_further_from_their_seeds_at_the_true_rate(gaussian):
    table, sampler = gaussian

    def likeness(rounds):
        rows, seeds = sampler.set_params(rounds=rounds).sample_chunk(range(4000))
        return np.corrcoef(rows.sum(axis=1), table.iloc[seeds].sum(axis=1))[0, 1]

    one, three, ten = map(likeness, (1, 3, 10))
    assert one > three + 0.2 > ten + 0.35
    assert one == pytest.approx(CORRELATION * (1 + CORRELATION) / 2, abs=0.06)


@pytest.mark.slow
def test_a_discrete_tables_conditionals_and_samples_match_its_joint_distribution(discrete):
    table, sampler = discrete
    for level, joint in zip("pq", JOINT, strict=True):
        draws = redrawn(sampler, 1, encoded(table)[1][[(table["a"] == level).argmax()] * 5000])
        np.testing.assert_allclose(draws.value_counts(normalize=True).sort_index(), joint / joint.sum(), atol=0.07)
    rows = sampler.set_params(rounds=10).sample(5000)
    np.testing.assert_allclose(pd.crosstab(rows["a"], rows["b"], normalize=True), JOINT, atol=0.06)


def test_a_temperature_spreads_rows_out(gaussian):
    sampler = copy.deepcopy(gaussian[1]).set_params(rounds=1)
    spreads = [sampler.set_params(temperature=value).sample(3000).diff(axis=1)["b"].std() for value in (1, 2)]
    assert spreads[1] > 1.15 * spreads[0]


def test_a_temperature_leaves_the_pooled_networks_zeros_and_gaps_at_their_real_rates():
    table = (
        mixed_table(n_rows=2000)
        .assign(sparse=lambda rows: rows["z"].where(rows["count"] > 5, 0).abs())
        .drop(columns="count")
    )
    rows = GibbsSampler(temperature=2).fit(table).sample(5000)
    assert (rows["sparse"] == 0).mean() == pytest.approx((table["sparse"] == 0).mean(), abs=0.03)
    assert rows["gappy"].isna().mean() == pytest.approx(table["gappy"].isna().mean(), abs=0.03)


def test_codes_are_drawn_at_their_probabilities():
    probabilities = torch.tensor([0.5, 0.0, 0.2, 0.3, 0.0])
    codes = draw_codes(probabilities.log()[:, None].repeat(1, 50_000), torch.Generator().manual_seed(0))
    shares = torch.bincount(codes, minlength=5) / 50_000
    torch.testing.assert_close(shares, probabilities, atol=0.01, rtol=0)
    assert shares[1] == shares[4] == 0


@torch.no_grad()
def test_the_pooled_chain_draws_from_the_logits_that_training_fits():
    torch.manual_seed(0)
    codecs, positions = encoded(mixed_table())
    network = PooledNetwork(codecs).eval()
    for weight in network.heads.parameters():
        weight.normal_()
    chains, codes = network.start_chains(positions, torch.Generator()), positions.long()
    for column in [4, 0, 5, 0, 2]:
        chains.redraw(column, torch.Generator().manual_seed(column))
        expected = draw_codes(network.logits(codes, [column])[0], torch.Generator().manual_seed(column))
        codes = chains.positions(torch.Generator()).long()
        assert (codes[:, column] == expected).float().mean() > 0.99


@torch.no_grad()
def test_redrawing_some_rows_is_a_step_of_their_chains_alone(gaussian):
    table, sampler = gaussian
    starts, rows = encoded(table)[1][:600], torch.arange(0, 600, 3)
    every, some = (sampler._network.start_chains(part, torch.Generator()) for part in (starts, starts[rows]))
    for column in (0, 1):
        every.redraw_rows(column, rows, torch.Generator().manual_seed(column), torch.full((200,), 2.0))
        some.redraw(column, torch.Generator().manual_seed(column), 2.0)
    expected = starts.long().index_copy(0, rows, some.positions(torch.Generator()).long())
    assert (every.positions(torch.Generator()).long() == expected).float().mean() > 0.995


def test_axes_standardise_and_dequantise_each_cell_and_round_back():
    torch.manual_seed(0)
    table = mixed_table(n_rows=3000)
    codecs, positions = encoded(table)
    axes = Axes(codecs)
    values = axes.values(positions)
    torch.testing.assert_close(values.mean(0), torch.zeros(8), atol=0.05, rtol=0)
    torch.testing.assert_close(values.std(0), torch.ones(8), atol=0.05, rtol=0)
    assert np.corrcoef(values[:, 0], table["x"])[0, 1] > 0.99
    assert len(values[:, 4].unique()) > 2900
    assert (axes.positions(values).long() == positions.long()).float().mean() > 0.999


def test_work_of_hours_is_announced_first_with_an_estimate(log, monkeypatch):
    log.set_level(logging.WARNING, "autogluon")
    table = mixed_table(n_rows=30)
    sampler = GibbsSampler("attention").fit(table)
    assert not log.text
    sampler.warn_if_slow(10**12)
    assert "Sampling 1,000,000,000,000 rows will take about" in log.text
    monkeypatch.setattr(forecast, "SECONDS_WORTH_A_WARNING", 0)
    sampler.fit(table)
    assert "Fitting this sampler will take up to" in log.text


def test_distill_takes_the_attention_network(predictor, datasets):
    distill(predictor, augment_args={"network": "attention", "max_size": 300})
    distill(predictor, augment_args={"max_size": 300})
    by_attention, by_pooled = (dataset.rows.features for dataset in datasets)
    assert by_attention.shape == by_pooled.shape
    assert not by_attention.equals(by_pooled)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_sampler_runs_on_a_gpu(gaussian, network):
    rows = GibbsSampler(network, device="cuda").fit(gaussian[0]).sample(4000)
    assert rows["a"].corr(rows["b"]) == pytest.approx(CORRELATION, abs=0.05)
