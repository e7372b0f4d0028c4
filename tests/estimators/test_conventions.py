"""scikit-learn's conventions, by its own checks and by the tools that rely on them."""

import copy
import gc
import pickle
import shutil
import tempfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from autogluon_fastdad import DistilledClassifier, DistilledRegressor
from tests.estimators.support import QUICK, features_and_labels
from tests.support import house_sales, mixed_table, noisy_classes, run_python

SKIPPED_CHECKS = {
    "check_sample_weight_equivalence_on_dense_data": "Repeated rows fall into other folds than one weighted row does.",
}


@pytest.mark.slow
@parametrize_with_checks(
    [DistilledClassifier(**QUICK), DistilledRegressor(**QUICK)],
    expected_failed_checks=lambda estimator: SKIPPED_CHECKS,
)
def test_scikit_learns_own_checks(estimator, check, set_recipe):
    set_recipe(least_work=20_000, holdout_row_bounds=(100, 100), n_resamples=4, least_member_passes=1000, min_size=300)
    check(estimator)


def test_it_is_cross_validated_in_a_pipeline():
    scores = cross_val_score(
        make_pipeline(StandardScaler(), DistilledRegressor(**QUICK)), *features_and_labels(house_sales(400)), cv=2
    )
    assert scores.min() > 0.9


def test_weights_and_groups_are_routed_to_it():
    X, y = features_and_labels(noisy_classes(400))
    groups, weights = np.arange(400) // 8, np.where(y == 1, 10.0, 1.0)
    with sklearn.config_context(enable_metadata_routing=True):
        model = DistilledClassifier(**QUICK).set_fit_request(sample_weight=True, groups=True)
        parameters = {"sample_weight": weights, "groups": groups}
        found = cross_validate(
            model.set_score_request(sample_weight=False),
            X,
            y,
            params=parameters,
            cv=GroupKFold(2),
            return_estimator=True,
        )
    fitted = found["estimator"][0]
    assert fitted.predictor_._learner.groups == "group"
    assert fitted.predict(X).mean() > 0.75  # half the labels are positive


def test_a_pickle_holds_everything_and_opens_in_another_process():
    X, y = features_and_labels(mixed_table())
    model = DistilledClassifier(path="asked for", **QUICK).fit(X, y)
    Path("model.pkl").write_bytes(pickle.dumps((model, mixed_table(seed=1), model.predict_proba(X), X)))
    shutil.rmtree("asked for")
    code = (
        "import pickle; from autogluon_fastdad import audit\n"
        "model, new, expected, X = pickle.load(open('model.pkl', 'rb'))\n"
        "print((model.predict_proba(X) == expected).all(), audit(model, new).teacher)"
    )
    assert run_python(code).stdout.split() == ["True", "WeightedEnsemble_L2"]


def test_no_folder_outlives_the_estimator_and_its_copies(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    X, y = features_and_labels(house_sales(200))
    model = DistilledRegressor(**QUICK).fit(X, y)
    expected, copied = model.predict(X), copy.deepcopy(model)
    del model
    gc.collect()
    np.testing.assert_array_equal(copied.predict(X), expected)
    assert len(list(tmp_path.iterdir())) == 1
    del copied
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_one_seed_gives_one_result_whatever_the_clock_says(monkeypatch):
    X, y = features_and_labels(mixed_table("regression", 300))
    first = DistilledRegressor().fit(X, y).predict(X)
    ticks = iter(np.arange(1e6) * 7)
    with monkeypatch.context() as patch:
        patch.setattr("autogluon.core.models.ensemble.fold_fitting_strategy.time.time", lambda: next(ticks))
        np.testing.assert_array_equal(DistilledRegressor().fit(X, y).predict(X), first)
    assert (DistilledRegressor(random_state=1).fit(X, y).predict(X) != first).any()


def test_nullable_columns_are_learnt_and_a_column_of_integers_later_takes_fractions():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "visits": pd.array(rng.integers(10, size=500), "Int64"),
            "share": pd.array(rng.random(500), "Float64"),
            "member": pd.array(rng.random(500) < 0.5, "boolean"),
            "town": pd.array(rng.choice(["a", "b", "c"], 500), "string"),
            "small": rng.integers(0, 100, 500).astype(np.int8),
        }
    )
    X.iloc[::10, :4] = pd.NA
    parts = [X["visits"], 10 * X["share"], 6 * X["member"], 6 * X["town"].eq("a"), X["small"] / 10]
    y = sum(part.astype(float).fillna(0) for part in parts)
    model = clone(DistilledRegressor(hyperparameters={"MLPPLUS": {"max_epochs": 15}})).fit(X, y)
    assert model.score(X, y) > 0.97
    whole, with_fractions = (model.predict(X.assign(small=small)) for small in (50, 50.9))
    assert (with_fractions > whole).mean() > 0.9


@pytest.mark.parametrize(
    "as_column",
    [
        lambda ranks: ranks.map(lambda rank: Decimal(rank) / 100),
        lambda ranks: ranks.astype(object).mask(ranks == 3, None),
        lambda ranks: pd.period_range("2000-01", periods=300, freq="M")[ranks],
        lambda ranks: ranks.astype("double[pyarrow]"),
    ],
    ids=["decimals", "objects", "periods", "Arrow"],
)
def test_a_column_that_autogluon_would_drop_is_learnt(as_column):
    ranks = pd.Series(np.random.default_rng(0).permutation(300))
    X = pd.DataFrame({"signal": as_column(ranks), "other": np.arange(300) % 7})
    assert DistilledRegressor(**QUICK).fit(X, ranks).score(X, ranks) > 0.95


def test_a_metric_of_decisions_gets_its_own_threshold():
    X, y = features_and_labels(noisy_classes(1500, offset=-3.5))
    model = DistilledClassifier(eval_metric="f1", **QUICK).fit(X, y.astype("Int64"))
    assert model.predictor_.decision_threshold < 0.4
    assert model.predict(X).dtype == np.int64


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": np.arange(100) == 5}, "class True has one row"),
        ({"groups": np.arange(100) % 2, "y": np.arange(100) % 2}, "has one group"),
        ({"X": np.ones((100, 2))}, "each is constant"),
        ({"X": noisy_classes(100).set_axis(pd.MultiIndex.from_product([[1, 2], [3, 4]]), axis=1)}, "levels"),
        ({"y": pd.Series(["a", "b", None, "a"] * 25)}, "missing at position 2"),
    ],
)
def test_a_table_that_cannot_be_learnt_is_refused_with_its_cause(changes, message):
    X, y = features_and_labels(noisy_classes(100))
    with pytest.raises(ValueError, match=message):
        DistilledClassifier().fit(**{"X": X, "y": y, **changes})


def test_rare_classes_keep_their_columns():
    X, y = features_and_labels(mixed_table("multiclass"))
    y = y.mask(X.index < 1, "once").mask((X.index > 0) & (X.index < 4), "thrice")
    model = DistilledClassifier(**QUICK).fit(X, y)
    assert model.classes_.tolist() == ["high", "low", "middle", "once", "thrice"]
    probabilities = model.predict_proba(X)
    np.testing.assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(X))
    assert probabilities.min() > 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"teacher": "besst"}, "preset must be one of"),
        ({"teacher": "optimize_for_deployment"}, "preset must be one of"),
        ({"teacher": Ridge}, "teacher must be None"),
        ({"teacher": LogisticRegression()}, "must be a regressor"),
        ({"monotone": {"sise": 1}}, "sise"),
        ({"teacher": "best_quality", "hyperparameters": {"GBM": {"num_leafs": 3}}}, "num_leafs"),
        ({"eval_metric": "log_loss"}, "log_loss"),
        ({"eval_metric": get_scorer("r2")}, "make_scorer"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_a_mistake_is_refused_before_the_teacher_is_fitted_and_leaves_nothing(settings, message, monkeypatch):
    from autogluon_fastdad.estimators import fitting

    for step in ("add_own_members", "add_estimator", "_of_a_preset"):
        monkeypatch.setattr(fitting, step, lambda *_: pytest.fail("work began"))
    with pytest.raises((ValueError, TypeError), match=message):
        DistilledRegressor(path="model", **settings).fit(*features_and_labels(house_sales(100)))
    assert not list(Path().iterdir())


def test_a_folder_that_holds_anything_is_left_as_it_is():
    Path("mine").mkdir()
    Path("mine", "notes.txt").write_text("keep")
    with pytest.raises(FileExistsError, match="new or empty folder"):
        DistilledRegressor(path="mine").fit(*features_and_labels(house_sales(100)))
    assert [path.name for path in Path("mine").iterdir()] == ["notes.txt"]


def test_it_reads_a_gap_and_another_spelling_as_its_export_does():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(20, 61, 400), "region": rng.choice(["north", "south", "east"], 400)})
    model = DistilledRegressor(**QUICK).fit(X, X["age"] + 30 * (X["region"] == "south"))
    clean = pd.DataFrame({"age": [X["age"].quantile(0.5, "lower"), 50], "region": ["north", "south"]})
    for one in (model, pickle.loads(pickle.dumps(model))):
        with pytest.warns(UserWarning, match="'age' has a missing value"):
            found = one.predict(pd.DataFrame({"age": [None, 50], "region": ["north", " SOUTH"]}))
        np.testing.assert_array_equal(found, model.predict(clean))
