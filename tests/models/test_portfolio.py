import copy

import pytest
from autogluon.tabular.configs.hyperparameter_configs import get_hyperparameter_config

from autogluon_fastdad import with_networks
from autogluon_fastdad.models.portfolio import PORTFOLIO
from tests.support import error, fit, mixed_table

KEYS = {key for key, _ in PORTFOLIO}


@pytest.mark.parametrize("name", ["default", "zeroshot"])
def test_a_preset_keeps_all_its_models(name):
    stock, found = get_hyperparameter_config(name), with_networks(name)
    assert {key: found[key] for key in stock} == stock
    assert sum(len(found[key]) for key in found.keys() - stock.keys()) == len(PORTFOLIO)


def test_the_callers_own_networks_are_kept_and_nothing_is_shared_or_added_twice():
    given = {"GBM": [{"num_leaves": 4}], "MLPPLUS": {"dropout": 0.1}}
    before, found = copy.deepcopy(given), with_networks(given)
    assert found["MLPPLUS"][0] == {"dropout": 0.1}
    assert with_networks(found) == found
    expected = copy.deepcopy(found)
    found["GBM"][0].clear()
    found["MLPPLUS"][-1]["ag_args"].clear()
    assert given == before
    assert with_networks(given) == expected


def test_each_stack_level_gets_the_portfolio():
    found = with_networks({1: {"GBM": {}}, "default": {"RF": {}}})
    assert {level: set(models) for level, models in found.items()} == {1: {"GBM", *KEYS}, "default": {"RF", *KEYS}}


def test_a_quality_preset_is_told_apart_from_a_set_of_models():
    with pytest.raises(ValueError, match=r"presets=.*zeroshot"):
        with_networks("best_quality")
    with pytest.raises(TypeError, match="a name such as"):
        with_networks(["GBM"])


@pytest.mark.slow
@pytest.mark.parametrize("problem_type", ["multiclass", "quantile"])
def test_every_network_fits_in_the_portfolios_order_and_learns(problem_type):
    test = mixed_table(problem_type, n_rows=2000, seed=1)
    validation = {"tuning_data": mixed_table(problem_type, n_rows=500, seed=2), "fit_weighted_ensemble": False}
    predictor = fit(
        mixed_table(problem_type), problem_type, hyperparameters=with_networks({"GBM": {}}), fit_args=validation
    )
    trees, *networks = predictor.model_names()
    assert trees == "LightGBM"
    suffixes = [config["ag_args"]["name_suffix"] for _, config in PORTFOLIO]
    assert [name[name.index("_") :] for name in networks] == suffixes
    assert max(error(predictor, name, test) for name in networks) < 1.5 * error(predictor, trees, test)
