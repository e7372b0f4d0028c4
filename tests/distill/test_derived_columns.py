"""The search for derived columns, and what students and exports do with them."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autogluon_fastdad import DistilledRegressor, explain, export_onnx
from autogluon_fastdad.columns import proposals
from autogluon_fastdad.columns.derived import OPERATIONS, Cross, combined
from autogluon_fastdad.columns.residuals import Residuals, quantile_bins
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.runtime.deadline import Deadline
from tests.estimators.support import QUICK, features_and_labels
from tests.export.support import assert_back_ends_agree, source_of
from tests.export.test_explain import walked_slowly
from tests.support import SMALL_NET, distill, error, fit

pytestmark = pytest.mark.filterwarnings("ignore:Column")

RATIO, CROSS = frozenset({"debt", "assets"}), frozenset({"role", "site"})


def accounts(n_rows, seed=0, problem_type="regression", *, is_planted=True):
    """Both amounts follow a firm's size, so neither shows their ratio. No role or site matters alone."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(0).choice([-1.0, 1.0], (12, 12))
    size, codes = np.exp(rng.normal(0, 3, n_rows)), rng.integers(12, size=(3, n_rows))
    table = pd.DataFrame({name: size * np.exp(rng.normal(0, 0.2, n_rows)) for name in ("debt", "assets", "sales")})
    table["age"] = rng.normal(size=n_rows)
    for name, own in zip(("role", "site", "region"), codes, strict=True):
        table[name] = [f"{name} {code}" for code in own]
    signal = table["age"] + rng.normal(0, 0.3, n_rows)
    if is_planted:
        signal += 2 * np.tanh(5 * np.log(table["debt"] / table["assets"])) + effects[codes[0], codes[1]]
    return table.assign(y=signal if problem_type == "regression" else np.digitize(signal, [-1, 1]))


def derived_by(predictor, model):
    return {frozenset(column.features) for column in Host(predictor).models.members(model)[0].derived}


@pytest.fixture(scope="module")
def teacher_folder(tmp_path_factory):
    return fit(accounts(3000), "regression", path=tmp_path_factory.mktemp("accounts"), bagged=True)


@pytest.fixture
def teacher(teacher_folder):
    return teacher_folder.clone("copy", return_clone=True)


def test_a_ratio_and_a_cross_are_found_and_lower_the_error(teacher, log, set_recipe):
    [student], test = distill(teacher, verbosity=2), accounts(2000, 1)
    assert {RATIO, CROSS} <= derived_by(teacher, student)
    assert "Derived the columns" in log.text
    set_recipe(most_derived_columns=0)
    [control] = distill(teacher, models_name_suffix="control")
    assert error(teacher, student, test) < 0.6 * error(teacher, control, test)


def test_they_are_found_for_several_classes():
    predictor = fit(accounts(3000, problem_type="multiclass"), "multiclass")
    assert {RATIO, CROSS} <= derived_by(predictor, distill(predictor, n_synthetic=100)[0])


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_derived_where_nothing_is_planted(seed):
    predictor = fit(accounts(1500, seed, is_planted=False), "regression")
    assert derived_by(predictor, distill(predictor, n_synthetic=100)[0]) == set()


@pytest.mark.slow
def test_every_export_computes_them_and_explains_by_raw_columns(teacher):
    rows = accounts(300, 1).drop(columns="y")
    odd = list(itertools.product([0.0, -0.0, np.nan, np.inf, -1e300, 1e-320, 2.0], repeat=2))
    rows.loc[: len(odd) - 1, ["debt", "assets"]] = odd
    rows.loc[::7, "role"], rows.loc[::11, "site"] = "new", None
    students = {"GBM": {"num_boost_round": 40}, "CAT": {"iterations": 30, "depth": 4}, "MLPPLUS": SMALL_NET}
    for student in distill(teacher, hyperparameters=students):
        source = source_of(teacher, student)
        assert {form.Arithmetic, form.Cross} <= {type(one) for one in (*source.spec.numbers, *source.spec.codes)}
        assert_back_ends_agree(source, rows)
        base, values = explain(teacher, rows[60:61], student)
        found = np.append(base, values[[column.name for column in source.spec.columns]])
        np.testing.assert_allclose(found, walked_slowly(source, rows[60:61]), atol=1e-4)
    described = json.loads(export_onnx(teacher, "model.onnx", student).with_suffix(".json").read_text())
    assert {"role & site", "site & role"} & set(described["provenance"]["derived_columns"])


@pytest.mark.slow
def test_none_reads_a_monotone_column_or_one_that_is_ruled_out(teacher):
    [rising] = distill(teacher, monotone={"debt": 1}, models_name_suffix="rising")
    assert CROSS in derived_by(teacher, rising)
    assert not any("debt" in features for features in derived_by(teacher, rising))
    [narrow] = distill(teacher, columns=["debt", "assets", "role"], models_name_suffix="narrow")
    assert derived_by(teacher, narrow) == {RATIO}
    [listed] = distill(teacher, hyperparameters={"GBM": {"num_boost_round": 5, "interaction_constraints": [[0, 1]]}})
    assert derived_by(teacher, listed) == set()


@pytest.mark.slow
def test_an_estimators_members_and_student_share_them():
    X, y = features_and_labels(accounts(2000))
    model = DistilledRegressor(**QUICK).fit(
        X.assign(**{"debt / assets": X["sales"] + 1, "assets / debt": 1 / X["age"]}), y
    )
    models = Host(model.predictor_).models
    found = models.member_settings(models.default_teacher())["derived"]
    assert (
        {RATIO, CROSS}
        <= {frozenset(one.features) for one in found}
        == derived_by(model.predictor_, models.first_student())
    )
    assert not {one.name for one in found} & set(model.feature_names_in_)


@pytest.mark.parametrize(("spread", "n_bins"), [(1, 1023), (0, 255)])
def test_trees_get_finer_bins_only_where_each_day_has_an_effect_of_its_own(spread, n_bins):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"day": rng.integers(900, size=9000), "x": rng.normal(size=9000)})
    predictor = fit(
        table.assign(y=table["x"] + spread * rng.normal(size=900)[table["day"]] + rng.normal(0, 0.3, 9000)),
        "regression",
    )
    [student] = Host(predictor).models.members(distill(predictor, n_synthetic=100)[0])
    assert student.model.params["max_bin"] == n_bins


def test_a_cross_keeps_only_combinations_that_five_rows_have():
    rows = pd.DataFrame([("a", "x")] * 5 + [("a", "y")] * 4 + [("b", "y")] * 6 + [(None, "x")] * 9, dtype="category")
    cross = Cross.fit("cross", rows)
    assert set(zip(*cross.combinations, strict=True)) == {("a", "x"), ("b", "y")}
    assert cross.values(rows).codes.tolist() == [0] * 5 + [-1] * 4 + [1] * 6 + [-1] * 9


@given(st.floats(-1e30, 1e30), st.sampled_from(OPERATIONS), st.floats(-1e30, 1e30))
def test_arithmetic_is_finite_unless_it_divides_by_zero(left, operation, right):
    [found] = combined(np.array([left]), operation, np.array([right]))
    assert np.isnan(found) if operation == "/" and right == 0 else abs(found) <= 1e30


def test_gains_of_noise_are_as_small_as_chance_has_them():
    rng, of_bins, of_groups = np.random.default_rng(0), [], []
    for _ in range(200):
        rare = (rng.random((1, 2000)) < 0.02) - 0.02
        residuals = Residuals.scaled(rare, np.full(rare.shape, 0.02 * 0.98))
        of_bins.append(residuals.gain_of_bins(quantile_bins(rng.random(2000))))
        of_groups.append(residuals.gain_of_groups(rng.integers(rng.choice([4, 200]), size=2000)))
    assert max(of_bins) < 2 * np.log(200 * proposals.CHANCES_OF_BINS)
    assert max(of_groups) < 2 * np.log(200 * proposals.CHANCES_OF_GROUPS)


@pytest.mark.parametrize("operation", ["*", "-"])
def test_a_pair_is_found_among_a_thousand_columns(monkeypatch, operation):
    monkeypatch.setattr(proposals, "MOST_CANDIDATES", 300)
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.normal(size=(1500, 1000))).add_prefix("x")
    if operation == "-":
        features["x900"] = features["x700"] + 0.05 * features["x900"]
    signal = combined(features["x700"].to_numpy(), operation, features["x900"].to_numpy())
    values = (signal / signal.std() + rng.normal(size=1500))[None]
    residuals, importances = Residuals.scaled(values, np.full(values.shape, 2.0)), pd.Series(1.0, ["x0"])
    [found] = proposals.propose(
        features, residuals, importances, known=(), taken_names=(), at_most=1, deadline=Deadline()
    )
    assert set(found.features) == {"x700", "x900"}
