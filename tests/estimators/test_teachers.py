"""Each kind of teacher, and what a user's estimator is shown."""

import sys
import time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from autogluon.tabular import TabularPredictor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import autogluon_fastdad as library
from autogluon_fastdad import DistilledClassifier, DistilledRegressor, audit, distill_report
from tests.estimators.support import QUICK, features_and_labels
from tests.support import hard_table, house_sales, mixed_table, noisy_classes, run_python

SEEN = []


class Spy(RegressorMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        SEEN.append(("fit", X, y, sample_weight))
        self.is_fitted_ = True
        return self

    def predict(self, X):
        SEEN.append(("predict", X, None, None))
        return 1000 + 20 * (X["x"] if isinstance(X, pd.DataFrame) else X[:, 0])


@pytest.fixture
def seen():
    SEEN.clear()
    return SEEN


def every_kind_of_column(seed=0):
    table, rng = hard_table("regression", seed), np.random.default_rng(seed)
    words = ["late", "broken", "fine", "cheap", "thanks", "never", "again"]
    return table.assign(
        note=[" ".join(rng.choice(words, 6)) + f" ticket {seed}-{number}" for number in range(len(table))],
        key=[f"k{seed}-{number}" for number in range(len(table))],
        rare=np.where(table.index < 40, [f"r{seed}-{number}" for number in table.index], table["town"]),
        twin=table["x"],
        exact=table["gappy"].map(lambda value: None if np.isnan(value) else Decimal(f"{value:.2f}")),
        nullable=table["count"].astype("Int16").mask(table["z"] > 1),
        small=table["count"].astype(np.uint8),
        wait=pd.to_timedelta(table["count"], unit="h"),
        string=table["colour"].astype("string"),
    )


def test_an_estimator_is_fitted_to_the_very_rows_and_asked_about_rows_of_the_same_types(seen):
    X, y = features_and_labels(every_kind_of_column())
    weights = np.arange(len(X)) + 1.0
    DistilledRegressor(teacher=Spy(), **QUICK).fit(X.set_axis(X.index[::-1]), y.to_numpy(), sample_weight=weights)
    fits = [call for call in seen if call[0] == "fit"]
    assert len(fits) == 5
    for _, rows, labels, own_weights in fits:
        positions = own_weights.round().astype(int) - 1
        pd.testing.assert_frame_equal(rows, X.iloc[positions].reset_index(drop=True))
        np.testing.assert_array_equal(labels, y[positions])
    asked = pd.concat([rows for step, rows, _, _ in seen if step == "predict"])
    pd.testing.assert_series_equal(asked.dtypes, X.dtypes)
    assert asked["z"].nunique() > 2 * len(X)
    assert (asked["x"] == asked["twin"]).mean() > 0.9  # the others lie beyond the range of one of them
    for name in ("note", "key", "rare", "written", "colour", "zip", "maybe", "constant"):
        assert asked[name].isin(X[name]).all(), name
    assert asked["when"].isna().any()
    assert asked["rare"].str.startswith("r0").any()


def test_an_estimator_of_arrays_gets_arrays(seen):
    X = noisy_classes(300).to_numpy(np.float32)
    model = DistilledRegressor(teacher=Spy(), **QUICK).fit(X, 1000 + 20 * X[:, 0])
    assert library.explain(model, X).values.abs().mean().argmax() == 0
    assert {(type(rows), rows.dtype) for _, rows, _, _ in seen} == {(np.ndarray, np.dtype(np.float32))}


def test_the_report_and_the_audit_ask_the_teacher_about_the_raw_rows():
    train, new = every_kind_of_column(), every_kind_of_column(seed=1)
    reader = make_column_transformer(
        (CountVectorizer(), "note"), (OneHotEncoder(handle_unknown="ignore"), ["rare"]), ("passthrough", ["x"])
    )
    teacher = make_pipeline(reader, Ridge()).fit(*features_and_labels(train))
    model = DistilledRegressor(teacher=FrozenEstimator(teacher), **QUICK).fit(*features_and_labels(train))
    expected = -np.sqrt(np.mean((teacher.predict(new) - new["y"]) ** 2))
    assert distill_report(model, new).at[0, "score_test"] == pytest.approx(expected, rel=1e-4)
    assert audit(model, new).scores.at[0, "score"] == pytest.approx(expected, rel=1e-4)
    with pytest.raises(ValueError, match="needs the raw values of 'note'"):
        model.predictor_.predict(new, model="Ridge_BAG_L1")


@pytest.mark.parametrize("wrapped", [lambda frozen: frozen, make_pipeline], ids=["whole", "as a part"])
def test_no_score_rests_on_rows_that_a_frozen_teacher_may_have_learnt(wrapped):
    X, y = features_and_labels(house_sales(400))
    memorised = wrapped(FrozenEstimator(make_pipeline(StandardScaler(), KNeighborsRegressor(1)).fit(X, y)))
    model, new = DistilledRegressor(teacher=memorised, **QUICK).fit(X, y), house_sales(600, seed=1)
    report = distill_report(model)
    assert report[["score_val", "score_low", "score_high", "verdict", "gain_kept"]].isna().all(axis=None)
    assert report.at[1, "agreement"] > 0.9
    assert model.predictor_.leaderboard()["score_val"].isna().all()
    assert library.load_onnx(library.export_onnx(model, "model.onnx")).metadata["provenance"]["score"]["value"] is None
    assert audit(model, new).passed
    [student] = model.predictor_.distill(augment_method="gibbs", tuning_data=new, **QUICK)
    assert -distill_report(model).set_index("model").at[student, "score_val"] == pytest.approx(30, rel=0.25)


def test_the_first_student_of_a_frozen_teacher_is_its_closest_imitator(whole_budget):
    X, y = features_and_labels(noisy_classes(500))
    teacher, new = LinearRegression().fit(X, y), noisy_classes(1000, seed=1).drop(columns="y")
    model = DistilledRegressor(teacher=FrozenEstimator(teacher)).fit(X, y)
    assert r2_score(teacher.predict(new), model.predict(new)) > 0.998


@pytest.mark.parametrize(
    "teacher",
    [SVC(), FixedThresholdClassifier(LogisticRegression(), threshold=0.2)],
    ids=["no probabilities", "threshold"],
)
def test_a_student_makes_a_frozen_classifiers_decisions(teacher):
    X, y = features_and_labels(noisy_classes(600))
    teacher, new = teacher.fit(X, y.map({0: "no", 1: "yes"})), noisy_classes(1000, seed=1).drop(columns="y")
    model = DistilledClassifier(teacher=FrozenEstimator(teacher), hyperparameters={"MLPPLUS": {"max_epochs": 10}})
    model.fit(X, y.map({0: "no", 1: "yes"}))
    assert (model.predict(new) == teacher.predict(new)).mean() > 0.97


def test_a_hand_made_model_needs_only_predict():
    class Rule:
        def predict(self, rows):
            return np.select([rows["a"] > 1, rows["b"] > 0], ["high", "middle"], "low")

    X, new = noisy_classes(600).drop(columns="y"), noisy_classes(600, seed=1).drop(columns="y")
    model = DistilledClassifier(teacher=FrozenEstimator(Rule()), **QUICK).fit(X, Rule().predict(X))
    assert (model.predict(new) == Rule().predict(new)).mean() > 0.98


def test_a_teacher_is_not_asked_beyond_a_range_where_it_has_no_answer():
    table = house_sales(400).assign(month=lambda rows: rows.index % 12 + 1, count=lambda rows: rows.index % 40 + 1)
    logarithm = FunctionTransformer(lambda values: np.log(values))
    reader = make_column_transformer((OneHotEncoder(), ["month"]), (logarithm, ["count"]), remainder="passthrough")
    X, y = features_and_labels(table)
    teacher = make_pipeline(reader, LinearRegression()).fit(X, y)
    model = DistilledRegressor(teacher=FrozenEstimator(teacher), **QUICK).fit(X, y)
    larger = X.assign(size=230.0)
    assert model.predict(larger).mean() == pytest.approx(teacher.predict(larger).mean(), rel=0.03)


@pytest.mark.parametrize("fails", [False, True])
def test_a_teacher_with_no_answer_for_a_synthetic_row_is_named_and_nothing_is_lost(fails):
    X, y = features_and_labels(house_sales(300))

    class Lookup:
        def predict(self, rows):
            if fails and not rows["size"].isin(X["size"]).all():
                raise KeyError("no such house")
            return rows["size"].map(dict(zip(X["size"], y, strict=True)))

    model = DistilledRegressor(**QUICK).fit(X, y)
    expected, cause = model.predict(X), "no such house" if fails else r"NaN or infinity for .* such as {'size': "
    with pytest.raises(ValueError, match=f"The teacher .*{cause}.*Synthetic rows"):
        model.set_params(teacher=FrozenEstimator(Lookup()), path="kept").fit(X, y)
    np.testing.assert_array_equal(model.predict(X), expected)
    assert TabularPredictor.load("kept", verbosity=0).model_names() == ["Lookup_BAG_L1"]


def test_a_teacher_that_cannot_be_fitted_or_take_weights_is_named():
    X, y = features_and_labels(mixed_table("regression"))
    with pytest.raises(ValueError, match=r"could not be fitted.*could not convert string"):
        DistilledRegressor(teacher=Ridge()).fit(X, y)
    with pytest.raises(ValueError, match=r"could not be fitted.*sample_weight"):
        DistilledRegressor(teacher=KNeighborsRegressor()).fit(X[["x"]], y, sample_weight=np.ones(len(y)))


def test_a_teacher_too_slow_for_the_limit_is_stopped_after_its_first_fold(monkeypatch, seen):
    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + 100 * len(seen))  # each call to the teacher takes 100 s
    with pytest.raises(ValueError, match="time_limit=600 is too short to fit the teacher"):
        DistilledRegressor(teacher=Spy(), time_limit=600).fit(*features_and_labels(mixed_table("regression")))
    assert [call[0] for call in seen].count("fit") == 1


def test_a_frozen_teachers_class_that_the_labels_lack_is_an_error():
    X, y = features_and_labels(mixed_table("multiclass")[["x", "z", "y"]])
    teacher = FrozenEstimator(LogisticRegression().fit(X, y))
    with pytest.raises(ValueError, match=r"classes \['high'\]"):
        DistilledClassifier(teacher=teacher).fit(X[y != "high"], y[y != "high"])


def test_groups_keep_the_stated_score_true_for_new_groups():
    def patients(seed):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame(rng.normal(size=(60, 3)), columns=list("abc")).assign(y=rng.normal(size=60))
        return rows.loc[rows.index.repeat(10)] + rng.normal(0, 0.01, (600, 4))

    model = DistilledRegressor(**QUICK).fit(*features_and_labels(patients(0)), groups=patients(0).index)
    assert -distill_report(model).at[1, "score_val"] > 0.75  # a patient's other visits would give nearly 0


def test_a_large_table_gets_a_holdout(set_recipe):
    set_recipe(most_rows_for_folds=500)
    X, y = features_and_labels(mixed_table(n_rows=800))
    model = DistilledClassifier(**QUICK).fit(X, y, sample_weight=np.ones(800))
    assert distill_report(model).at[1, "score_method"] == "holdout"
    assert model.score(*features_and_labels(mixed_table(seed=1))) > 0.85


@pytest.mark.slow
def test_neither_a_preset_nor_our_own_members_start_ray():
    code = f"""
import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import tests.speed, ray
from autogluon_fastdad import DistilledClassifier
from tests.support import mixed_table
ray.init = lambda *args, **kwargs: sys.exit("Ray was started")
table = mixed_table(n_rows=200)
for teacher in (None, "good_quality"):
    model = DistilledClassifier(teacher=teacher, time_limit=16, hyperparameters={QUICK["hyperparameters"]})
    print(model.fit(table.drop(columns="y"), table["y"]).predictor_.model_best)
"""
    pytest.importorskip("ray")
    assert run_python(code, python=sys.executable).stdout.split() == ["LightGBM_DSTL"] * 2
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_every_function_takes_a_fitted_estimator():
    train, new = mixed_table(), mixed_table(seed=1).astype({"count": "Int64"})
    model = DistilledClassifier(hyperparameters={"MLPPLUS": {"max_epochs": 5}})
    with pytest.raises(ValueError, match="not fitted"):
        audit(model, new)
    model.fit(*features_and_labels(train))
    expected = model.predict_proba(new.drop(columns="y"))
    base, values = library.explain(model, new)
    np.testing.assert_allclose(base + values.sum(axis=1), np.log(expected[:, 1] / expected[:, 0]), atol=1e-2)
    for export, place in (("wheel", "wheel"), ("c", "c"), ("js", "js"), ("onnx", "model.onnx")):
        path = getattr(library, f"export_{export}")(model, place)
        assert export == "js" or audit(model, new, path).agreement == audit(model, new).agreement
    assert library.plot_distillation(model).axes
    assert library.plot_gates(model, "MLPPlus_DSTL", new).axes
