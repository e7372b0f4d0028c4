import random

import numpy as np
import pandas as pd
import pytest
import torch
from autogluon.common import space
from autogluon.core.metrics import make_scorer
from autogluon.core.utils.exceptions import TimeLimitExceeded
from autogluon.tabular import TabularPredictor
from autogluon.tabular.testing import FitHelper

from autogluon_fastdad import AutoIntModel, MLPPlusModel, PNNModel
from autogluon_fastdad.nets.optimizers import AdamW
from tests.support import QUANTILES, SMALL_NET, error, fit, mixed_table, outputs, run_python

MODELS = {"MLPPLUS": MLPPlusModel, "PNN": PNNModel, "AUTOINT": AutoIntModel}
each_network = pytest.mark.parametrize("key", MODELS)
X = pd.DataFrame({"x": np.linspace(-1, 1, 200), "level": pd.Categorical(["a", "b"] * 100)})


def model_alone(key, **hyperparameters):
    return MODELS[key](path="", name=key, problem_type="regression", hyperparameters={**SMALL_NET, **hyperparameters})


@pytest.mark.slow
@each_network
def test_autogluons_own_model_checks_pass(key):
    FitHelper.verify_model(MODELS[key], {"d_layers": [8], "max_epochs": 2})


def fitted_with_ample_validation(problem_type, hyperparameters, path=None):
    """On 100 validation rows, early stopping now and then keeps a late, overfitted epoch of any network."""
    validation = {"tuning_data": mixed_table(problem_type, n_rows=1000, seed=2)}
    table = mixed_table(problem_type, n_rows=400)
    return fit(table, problem_type, path=path, hyperparameters=hyperparameters, fit_args=validation)


@pytest.fixture(scope="module", params=["binary", "multiclass", "regression", "quantile"])
def lightgbm(request, tmp_path_factory):
    return fitted_with_ample_validation(request.param, None, tmp_path_factory.mktemp("lightgbm"))


@pytest.mark.slow
@each_network
def test_the_defaults_do_about_as_well_as_lightgbm(key, lightgbm):
    problem_type = lightgbm.problem_type
    test = mixed_table(problem_type, n_rows=5000, seed=1)
    predictor = fitted_with_ample_validation(problem_type, {key: {}})
    assert error(predictor, None, test) < 1.2 * error(lightgbm, None, test)
    if problem_type == "quantile":
        coverage = (test[["y"]].to_numpy() < outputs(predictor, test)).mean(axis=0)
        np.testing.assert_allclose(coverage, QUANTILES, atol=0.12)


@pytest.mark.slow
def test_the_three_bag_stack_and_refit():
    hyperparameters = dict.fromkeys(MODELS, SMALL_NET)
    predictor = fit(
        mixed_table(),
        bagged=True,
        hyperparameters=hyperparameters,
        fit_args={"num_stack_levels": 1, "dynamic_stacking": False},
    )
    refits, test = predictor.refit_full(num_cpus=1), mixed_table(seed=1)
    for name in ("MLPPlus", "PNN", "AutoInt"):
        assert (predictor.predict(test, model=refits[f"{name}_BAG_L2"]) == test["y"]).mean() > 0.8
        assert predictor.model_info(f"{name}_BAG_L1_FULL")["children_info"]["S1F1"]["num_samples"] == 500


@pytest.mark.slow
@each_network
def test_early_stopping_follows_the_predictors_metric(key):
    # The least trained network is the best one by this metric, and the worst by the loss.
    timidity = make_scorer("timidity", spread_of_predictions, greater_is_better=False, needs_proba=True)
    by_metric, by_loss = (
        fit(mixed_table(), eval_metric=metric, hyperparameters={key: SMALL_NET}) for metric in (timidity, "log_loss")
    )
    best_epochs = [p.model_info(p.model_names()[0])["hyperparameters_fit"]["max_epochs"] for p in (by_metric, by_loss)]
    assert best_epochs[0] <= 3 < best_epochs[1]


def spread_of_predictions(y_true, y_pred, **kwargs):
    return float(np.std(y_pred))


@pytest.mark.slow
@each_network
def test_sample_weights_move_the_fit(key):
    y = pd.Series(np.arange(200) // 2 % 2 * 1.0)
    model = model_alone(key, max_epochs=60).fit(X=X, y=y, sample_weight=0.2 + 1.6 * y.to_numpy())
    assert model.predict(X).mean() == pytest.approx(0.9, abs=0.08)


@pytest.mark.slow
@each_network
def test_a_seed_decides_the_fit_and_global_state_is_left_alone(key):
    def states():
        return (
            random.getstate(),
            np.random.get_state()[1].tolist(),
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
        )

    before = states()
    first, again, other = (model_alone(key, random_state=seed).fit(X=X, y=X["x"]) for seed in (1, 1, 2))
    reloaded = MODELS[key].load(first.save())
    assert states() == before
    np.testing.assert_array_equal(reloaded.predict(X), again.predict(X))
    assert not np.array_equal(first.predict(X), other.predict(X))


def test_num_cpus_is_honoured_and_then_given_back(monkeypatch):
    seen, step, before = set(), AdamW.step, torch.get_num_threads()
    monkeypatch.setattr(AdamW, "step", lambda *args: seen.add(torch.get_num_threads()) or step(*args))
    torch.set_num_threads(2)
    try:
        model_alone("MLPPLUS").fit(X=X, y=X["x"], num_cpus=1, num_gpus=0)
        assert (seen, torch.get_num_threads()) == ({1}, 2)
    finally:
        torch.set_num_threads(before)


def test_no_time_for_one_step_is_autogluons_time_limit_error():
    with pytest.raises(TimeLimitExceeded):
        model_alone("MLPPLUS").fit(X=X, y=X["x"], time_limit=1e-4)


@pytest.mark.slow
@each_network
def test_tuning_searches_table_7(key):
    tuning = {"num_trials": 3, "scheduler": "local", "searcher": "local_random"}
    predictor = fit(
        mixed_table(n_rows=100),
        hyperparameters={key: {"max_epochs": 1}},
        fit_args={"hyperparameter_tune_kwargs": tuning},
    )
    trials = [predictor.model_hyperparameters(name) for name in predictor.model_names() if "Ensemble" not in name]
    assert len({str(trial) for trial in trials}) == 3
    assert all(trial["dropout"] in (0, 0.25, 0.5, 0.75) and trial["schedule"] == "step" for trial in trials)


@pytest.mark.slow
def test_learning_curves_have_a_point_for_each_epoch():
    settings = {
        "learning_curves": {"metrics": ["log_loss", "accuracy"], "use_error": True},
        "test_data": mixed_table(seed=1),
    }
    predictor = fit(mixed_table(), hyperparameters=dict.fromkeys(MODELS, SMALL_NET), fit_args=settings)
    for name in ("MLPPlus", "PNN", "AutoInt"):
        parts, metrics, curves = predictor.learning_curves()[1][name]
        assert (list(parts), np.shape(curves)) == (["train", "val", "test"], (2, 3, 12))
        best = min(curves[metrics.index("log_loss")][1])
        assert best == pytest.approx(-predictor.model_info(name)["val_score"], rel=1e-4)


@each_network
def test_the_papers_recipe_is_selectable_and_yields_to_given_options(key):
    options = model_alone(key, recipe="paper", dropout=0.5).fit(X=X, y=X["x"]).model.options
    assert (options.numeric_embedding, options.schedule, options.patience, options.dropout) == (
        "linear",
        "step",
        15,
        0.5,
    )
    assert (options.n_members, options.optimizer, getattr(options, "max_tokens", None)) == (1, "adamw", None)


@pytest.mark.parametrize(
    ("key", "hyperparameters", "message"),
    [
        ("MLPPLUS", {"learning_rat": 0.1}, r"MLPPLUS takes .*'learning_rate'.*not \['learning_rat'\]"),
        ("MLPPLUS", {"product": "inner"}, r"not \['product'\]"),
        ("MLPPLUS", {"d_layers": 64}, "d_layers must be a list"),
        ("MLPPLUS", {"dropout": space.Categorical(0.1, 1.0)}, "dropout .* below 1, not 1.0"),
        ("PNN", {"product": "cross"}, "'inner'.*not 'cross'"),
        ("PNN", {"numeric_embedding": "none"}, "not 'none'"),
        ("AUTOINT", {"n_heads": 0}, "n_heads"),
    ],
)
@pytest.mark.parametrize("bagged", [False, True])
def test_a_bad_hyperparameter_stops_fit_before_any_model_trains(key, hyperparameters, message, bagged, tmp_path):
    predictor = TabularPredictor("y", path=str(tmp_path / "p"), verbosity=0)
    with pytest.raises(ValueError, match=message):
        predictor.fit(
            mixed_table(n_rows=60), hyperparameters={"GBM": {}, key: hyperparameters}, num_bag_folds=2 * bagged
        )
    assert list(tmp_path.rglob("LightGBM*")) == []


@pytest.mark.slow
def test_extreme_and_missing_values_in_training_do_not_spoil_the_rest():
    table = mixed_table()
    table.loc[:5, "x"] = [np.inf, -np.inf, 1e30, 1e300, -1e300, np.nan]
    predictor = fit(table, hyperparameters={key: {} for key in MODELS})
    for model in predictor.model_names():
        assert np.isfinite(outputs(predictor, table.assign(z=np.nan), model)).all()
        assert error(predictor, model, mixed_table(seed=1)) < 0.3


def test_a_memory_estimate_grows_with_rows_columns_and_network():
    def estimate(key, frame, **hyperparameters):
        return MODELS[key].estimate_memory_usage_static(
            X=frame, problem_type="binary", num_classes=2, hyperparameters=hyperparameters
        )

    wide = pd.DataFrame(np.zeros((200, 300)))
    assert estimate("MLPPLUS", X) < estimate("MLPPLUS", pd.concat([X] * 100))
    assert estimate("MLPPLUS", X) < estimate("MLPPLUS", wide, n_members=1) < estimate("MLPPLUS", wide)
    assert estimate("PNN", X) < estimate("PNN", wide) < estimate("PNN", wide, optimizer="soap")
    assert estimate("AUTOINT", wide) < estimate("AUTOINT", wide, max_tokens=None)
    assert estimate("MLPPLUS", X) < estimate("MLPPLUS", X, d_layers=[4096, 4096]) - 4096 * 4096 * 16


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@each_network
def test_a_model_trained_on_a_gpu_loads_on_a_cpu(key):
    model = model_alone(key).fit(X=X, y=X["x"], num_cpus=1, num_gpus=1)
    assert next(model.model.network.parameters()).is_cuda
    X.to_pickle("rows.pkl")
    code = f"""
import autogluon_fastdad, numpy, pandas
model = autogluon_fastdad.{type(model).__name__}.load({model.save()!r})
numpy.save("found.npy", model.predict(pandas.read_pickle("rows.pkl")))
"""
    run_python(code, CUDA_VISIBLE_DEVICES="")
    np.testing.assert_allclose(np.load("found.npy"), model.predict(X), atol=1e-3)


def test_shrinkage_keeps_the_default_network_from_memorising_rare_levels():
    def table(n_rows, seed):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-2, 2, (n_rows, 2))
        shops = pd.Categorical(rng.integers(0, 200, n_rows), categories=range(200))
        return pd.DataFrame(x, columns=["a", "b"]).assign(shop=shops), pd.Series(np.sin(3 * x[:, 0]) * x[:, 1])

    (train, y), (validation, y_val), (test, truth) = table(600, 0), table(300, 1), table(2000, 2)
    noisy, errors = y + np.random.default_rng(3).normal(0, 0.3, len(y)), []
    for changes in ({}, {"level_shrinkage": 0}):
        model = MLPPlusModel(path="", problem_type="regression", hyperparameters={"max_epochs": 25, **changes})
        model.fit(X=train, y=noisy, X_val=validation, y_val=y_val)
        errors.append(np.sqrt(np.mean((model.predict(test) - truth) ** 2)))
    assert errors[0] < 0.9 * errors[1]
