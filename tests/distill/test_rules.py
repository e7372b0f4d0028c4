"""A deployment's rules: monotone columns, fewer columns, a latency and a size."""

import numpy as np
import pandas as pd
import pytest
from autogluon.tabular import TabularPredictor
from hypothesis import given, settings
from hypothesis import strategies as st

from autogluon_fastdad import GibbsSampler, audit, distill_report, export_onnx, export_wheel, load_onnx
from autogluon_fastdad.export import cost
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.students.lightgbm import LightGBMStudent
from autogluon_fastdad.students.trees import TreeStudent
from tests.support import SMALL_NET, TEST_SEED, distill, error, fit, hard_table, mixed_table, outputs

TREES = {"GBM": {"num_boost_round": 40}, "CAT": {"iterations": 40}}
RULE = {"price": -1, "size": 1}


def shops(problem_type="regression", n_rows=800, seed=0):
    """Demand falls with the price, but in waves. The category comes first, so positions differ between frames."""
    rng = np.random.default_rng(seed + 1000 * TEST_SEED)
    table = pd.DataFrame(
        {"shop": rng.choice(list("abc"), n_rows), "price": rng.random(n_rows), "size": rng.integers(20, size=n_rows)}
    )
    demand = (
        np.sin(12 * table["price"])
        - 3 * table["price"]
        + np.sin(table["size"])
        + table["size"] / 8
        + (table["shop"] == "a")
    )
    table = table.assign(price=table["price"].mask(rng.random(n_rows) < 0.05), y=demand + rng.normal(0, 0.2, n_rows))
    return table if problem_type == "regression" else table.assign(y=table["y"] > 0)


def sweep(column, values, **others):
    return pd.DataFrame({"shop": "a", "price": 0.5, "size": 3, **others, column: values})


def is_monotone(answers, sign):
    return (sign * np.diff(np.asarray(answers, dtype=float).reshape(len(answers), -1)[:, -1]) >= 0).all()


@pytest.fixture(scope="module", params=["regression", "binary"])
def monotone(request, tmp_path_factory):
    """A predictor, and a function from rows to answers for each model and each export."""
    folder = tmp_path_factory.mktemp("monotone")
    predictor = fit(shops(request.param), request.param, path=folder / "predictor")
    students = distill(predictor, hyperparameters=TREES, monotone=RULE)
    method = "predict_proba" if predictor.can_predict_proba else "predict"
    answerers = {name: lambda rows, name=name: outputs(predictor, rows, name) for name in (*students, "LightGBM_PLAIN")}
    for name in students:
        answerers[f"{name} as ONNX"] = getattr(load_onnx(export_onnx(predictor, folder / "m.onnx", model=name)), method)
    with imported(export_wheel(predictor, folder, model=students[predictor.can_predict_proba])) as module:
        yield predictor, {**answerers, "wheel": getattr(module, method)}


@pytest.mark.slow
@settings(max_examples=15)
@given(
    values=st.lists(st.floats(-1, 2) | st.floats(-1e9, 1e9), min_size=30, max_size=60),
    shop=st.sampled_from(["a", "b", "new", None]),
    price=st.floats(0, 1) | st.just(np.nan),
    size=st.integers(0, 25),
)
def test_no_model_or_export_breaks_a_monotone_rule(monotone, values, shop, price, size):
    sweeps = {"price": np.sort([*values, *np.linspace(0, 1, 200)]), "size": np.arange(-3, 30)}
    for name, answer in monotone[1].items():
        for column, sign in RULE.items():
            assert is_monotone(answer(sweep(column, sweeps[column], shop=shop, price=price, size=size)), sign), name


@pytest.mark.slow
def test_the_report_and_the_audit_state_the_rule_and_its_cost(monotone, monkeypatch):
    predictor, test = monotone[0], shops(monotone[0].problem_type, seed=1)
    assert not is_monotone(outputs(predictor, sweep("price", np.linspace(0, 1, 50))), -1)  # the teacher is free
    result = audit(predictor, test, "LightGBM_DSTL")
    assert result.rules[["rule", "asked", "holds"]].to_numpy().tolist() == [["monotone", RULE, True]]
    assert audit(predictor, test).rules.loc[0, "cost"] > 0.1
    assert (
        "monotone={'price': -1, 'size': 1} holds"
        in distill_report(predictor).set_index("model").loc["LightGBM_PLAIN", "rules"]
    )
    monkeypatch.setattr(LightGBMStudent, "_predict_proba", lambda self, X, **_: X["price"].fillna(0).to_numpy())
    assert "does not hold (200 of 400 sweeps broke it)" in repr(audit(predictor, test, "LightGBM_DSTL"))


@pytest.fixture(scope="module")
def shops_folder(tmp_path_factory):
    return fit(shops(), "regression", path=tmp_path_factory.mktemp("shops")).path


@pytest.fixture
def shops_predictor(shops_folder, tmp_path):
    return TabularPredictor.load(shops_folder, verbosity=0).clone(str(tmp_path / "shops"), return_clone=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "constraint"),
    [
        ("CAT", {"monotone_constraints": {"price": -1}}),
        ("CAT", {"monotone_constraints": "price:-1"}),
        ("CAT", {"monotone_constraints": {1: -1}}),
        ("GBM", {"mc": {"price": -1}}),
        ("GBM", {"monotone_constraints": [0, -1, 0]}),
    ],
)
def test_a_constraint_in_the_hyperparameters_binds_the_column_that_is_meant(shops_predictor, key, constraint):
    [student] = distill(shops_predictor, hyperparameters={key: {**TREES[key], **constraint}}, augmentation="cutmix")
    assert is_monotone(outputs(shops_predictor, sweep("price", np.linspace(0, 1, 200)), student), -1)
    sizes = outputs(shops_predictor, sweep("size", np.arange(20)), student)
    assert not is_monotone(sizes, -1)
    assert not is_monotone(sizes, 1)


def test_the_default_call_leaves_out_students_that_cannot_be_monotone(shops_predictor):
    returned = distill(shops_predictor, hyperparameters=None, monotone={"price": -1})
    assert {"LightGBM_DSTL", "CatBoost_DSTL"} == set(returned)
    assert not [name for name in shops_predictor.model_names() if "MLPPlus" in name]


@pytest.fixture(scope="module")
def hard_predictor(tmp_path_factory):
    return fit(hard_table(), path=tmp_path_factory.mktemp("hard"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"monotone": {"town": 1}}, "'town' is text, or a category with no order"),
        ({"monotone": {"when": 1}}, "'when' is a date"),
        ({"monotone": {"X": 1}}, "names 'X', which is not one"),
        ({"monotone": {"x": 2}}, "to 1 or -1"),
        ({"monotone": ["x"]}, "to 1 or -1"),
        ({"monotone": {"x": 1}, "students": ["GBM", "MLPPLUS"]}, "MLPPlus_DSTL cannot be monotone"),
        ({"monotone": {"x": 1}, "hyperparameters": {"GBM": {"linear_tree": True}}}, "linear_tree can break it"),
        ({"hyperparameters": {"GBM": {"monotone_constraints": [1, 0]}}}, "one entry for each"),
        (
            {"hyperparameters": {"CAT": {"monotone_constraints": {"town": 1}}}},
            "'town' is text, or a category with no order",
        ),
        ({"columns": ["x", "y"]}, "names 'y', which is not one"),
        ({"columns": "x"}, "must be a list"),
        ({"columns": []}, "at least one"),
        ({"columns": ["constant"]}, "nothing to read"),
        ({"latency_limit": 1e-9}, r"latency_limit=1e-09. The fastest found is LightGBM_DSTL, at .*e-0[67] seconds"),
        ({"size_limit": 10}, "size_limit=10. The smallest found is LightGBM_DSTL"),
        ({"size_limit": -1}, "size_limit must be"),
        ({"size_limit": 1e6, "students": ["NN_TORCH"]}, "cannot be exported"),
    ],
)
def test_a_rule_that_cannot_be_kept_is_named_before_any_work(hard_predictor, monkeypatch, arguments, message):
    monkeypatch.setattr(GibbsSampler, "fit", lambda *args, **kwargs: pytest.fail("work began"))
    with pytest.raises(ValueError, match=message):
        distill(hard_predictor, **arguments)


def test_a_multiclass_problem_cannot_be_monotone(predictor_for):
    with pytest.raises(ValueError, match="binary or regression problem, not a multiclass"):
        distill(predictor_for("multiclass"), monotone={"x": 1})


@pytest.mark.slow
def test_students_read_only_the_chosen_columns_and_their_score_counts_the_loss():
    def table(n_rows, seed):
        rows = mixed_table("regression", n_rows, seed)
        return rows.assign(when=pd.Timestamp("2024-01-01") + pd.to_timedelta(rows["count"], unit="D"))

    predictor, test, kept = fit(table(1000, 0), "regression", bagged=True), table(3000, 1), ["x", "town", "when"]
    students = distill(predictor, hyperparameters={"GBM": TREES["GBM"], "MLPPLUS": SMALL_NET}, columns=kept)
    report = distill_report(predictor).set_index("model")
    for model in (*students, "LightGBM_PLAIN"):
        expected = outputs(predictor, test, model)
        np.testing.assert_array_equal(outputs(predictor, test.assign(z=9.0, colour="red", count=0), model), expected)
        served = load_onnx(export_onnx(predictor, "model.onnx", model=model))
        np.testing.assert_allclose(served.predict(test[kept]), expected, rtol=1e-5)
        assert -report.loc[model, "score_val"] == pytest.approx(error(predictor, model, test), rel=0.15)
        assert error(predictor, model, test) > 1.3 * error(predictor, None, test)
    assert audit(predictor, test).rules.loc[0, "cost"] > 0.2


@pytest.mark.slow
@pytest.mark.usefixtures("whole_budget")
@pytest.mark.parametrize("key", ["GBM", "CAT", "XT", "MLPPLUS"])
def test_a_student_is_shaped_to_a_size_limit_before_it_trains(shops_predictor, key, monkeypatch):
    fitted_rounds, learn = [], TreeStudent._learn
    monkeypatch.setattr(
        TreeStudent, "_learn", lambda self, job: (learn(self, job), fitted_rounds.append((self.name, self.n_rounds)))
    )
    [student] = distill(
        shops_predictor, hyperparameters={key: {}}, size_limit=30_000, augmentation="cutmix", n_synthetic=4000
    )
    assert 8000 < export_onnx(shops_predictor, "model.onnx", model=student).stat().st_size <= 30_000
    assert error(shops_predictor, student, shops(seed=1)) < 0.6 * shops()["y"].std()
    if key != "MLPPLUS":  # the last fit is the control, with no limit
        trained = [n_rounds for name, n_rounds in fitted_rounds if name == student][-2]
        assert shops_predictor._trainer.load_model(student).n_rounds >= 0.75 * trained


@pytest.mark.slow
@pytest.mark.usefixtures("whole_budget")
def test_a_tighter_latency_limit_gives_a_cheaper_student(shops_predictor):
    def estimated(limit):
        [student] = distill(
            shops_predictor, hyperparameters={"GBM": {}}, latency_limit=limit, augmentation="cutmix", n_synthetic=20_000
        )
        return cost.one_row_seconds(Source.read(Host(shops_predictor), student, None).spec)

    fixed = cost.SECONDS["model"] + 3 * cost.SECONDS["column"]  # which no student can go under
    trees = estimated(1.0) - fixed
    assert 0.25 * trees < estimated(fixed + 0.5 * trees) - fixed <= 0.5 * trees


ORDERS = {
    "grade": ["poor", "fair", "good", "best"],
    "smoker": ["no", "Yes"],
    "term": [36, 60],
    "size": ["small", "large"],
}


def graded_table():
    """The label goes against each rule for some rows, so a student that ignores one breaks it."""
    rng = np.random.default_rng(0)
    ranks = {name: rng.integers(len(order), size=600) for name, order in ORDERS.items()}
    table = pd.DataFrame({name: np.array(ORDERS[name])[found] for name, found in ranks.items()})
    table = table.astype({name: pd.CategoricalDtype(ORDERS[name], ordered=True) for name in ("grade", "size")})
    x = rng.normal(size=600)
    return table.assign(x=x, y=(x + 0.7) * (ranks["grade"] - ranks["smoker"] + ranks["term"] + ranks["size"]))


@pytest.mark.parametrize("student", ["GBM", "CAT"])
def test_monotone_follows_the_order_of_a_category_or_of_two_values(student):
    table, signs = graded_table(), {"grade": 1, "smoker": -1, "term": 1, "size": 1}
    predictor = fit(table, "regression", hyperparameters={"GBM": {"num_boost_round": 60}})
    [name] = distill(predictor, [student], monotone=signs)
    for column, sign in signs.items():
        own, teachers = (
            sign * np.diff([predictor.predict(table.assign(**{column: v}), model=m) for v in ORDERS[column]], axis=0)
            for m in (name, "LightGBM")
        )
        assert own.min() >= 0 > teachers.min(), column
        assert own.mean() > 0.3, column
    assert audit(predictor, table).rules["evidence"].tolist() == ["0 of 800 sweeps broke it"]


def test_two_words_with_no_order_of_their_own_go_alphabetically_with_a_warning(log):
    table = graded_table().astype({"size": str})
    predictor = fit(table, "regression", hyperparameters={"GBM": {"num_boost_round": 20}})
    [name] = distill(predictor, ["GBM"], monotone={"size": -1, "smoker": -1}, verbosity=1)
    small, large = (predictor.predict(table.assign(size=size), model=name) for size in ORDERS["size"])
    assert (large - small).min() >= 0 < (large - small).mean()
    [warning] = [message for message in log.messages if "alphabetical" in message]
    assert "fall as 'size' goes through ['large', 'small']" in warning


def test_an_ordered_level_that_is_too_rare_to_be_learnt_is_refused():
    table = graded_table()
    table["grade"] = table["grade"].cat.add_categories("ideal").mask(table.index == 0, "ideal")
    predictor = fit(table, "regression", hyperparameters={"GBM": {"num_boost_round": 5}})
    with pytest.raises(ValueError, match=r"'grade' has the levels \['ideal'\]"):
        distill(predictor, monotone={"grade": 1})
