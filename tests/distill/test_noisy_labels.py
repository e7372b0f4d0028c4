"""Students of costs and counts: labels that are mostly noise, never negative, and often 0."""

import numpy as np
import pandas as pd
import pytest
from autogluon.tabular import TabularPredictor
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import r2_score

from autogluon_fastdad import audit, distill_report, export_onnx, load_onnx
from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.targets import bounds_of, class_weights, explained_share
from autogluon_fastdad.evaluation import comparison
from autogluon_fastdad.evaluation.repeats import duplicate_share
from tests.support import QUICK_STUDENTS, TEST_SEED, claims, distill, error, fit, noisy_classes, outputs, skewed_prices

NEW = claims(8000, seed=1)


@pytest.fixture(scope="module")
def insurers_folder(tmp_path_factory):
    teacher = {"GBM": {"objective": "tweedie", "num_leaves": 3}}
    return fit(
        claims(4000), "regression", path=tmp_path_factory.mktemp("claims"), bagged=True, hyperparameters=teacher
    ).path


@pytest.fixture
def insurer(insurers_folder, tmp_path):
    return TabularPredictor.load(insurers_folder, verbosity=0).clone(str(tmp_path / "copy"), return_clone=True)


@pytest.mark.slow
def test_every_student_imitates_in_ratio_with_positive_answers_and_the_teachers_total(insurer):
    students = {**QUICK_STUDENTS, "GBM": {"num_boost_round": 150}, "CAT": {"iterations": 150, "depth": 4}}
    students["XT"], teachers = {"n_estimators": 30}, outputs(insurer, NEW)
    for student in distill(insurer, hyperparameters=students, n_synthetic=6000, extend_teacher=False):
        found = outputs(insurer, NEW, student)
        assert r2_score(teachers, found) > 0.9, student
        assert found.min() > 0, student
        assert found.sum() == pytest.approx(teachers.sum(), rel=0.02), student
        assert (np.abs(found / teachers - 1) > 0.25).mean() < 0.1, student


@pytest.mark.slow
def test_prices_of_a_wide_range_are_followed_in_ratio_and_only_they_get_a_log_link(insurer):
    teacher = {"GBM": {"objective": "tweedie", "num_leaves": 4}}
    predictor, new = fit(skewed_prices(3000), "regression", hyperparameters=teacher), skewed_prices(2000, seed=1)
    students = {**QUICK_STUDENTS, "GBM": {"num_boost_round": 200}, "CAT": {"iterations": 200, "depth": 4}}
    students, teachers = {key: students[key] for key in ("GBM", "CAT", "MLPPLUS", "NN_TORCH")}, outputs(predictor, new)
    students["CAT"] = [students["CAT"], {**students["CAT"], "loss_function": "Poisson"}]
    for student in distill(predictor, hyperparameters=students, n_synthetic=6000, extend_teacher=False):
        assert (np.abs(outputs(predictor, new, student) / teachers - 1) > 0.25).mean() < 0.1, student
    assert not insurer._trainer.load_model(distill(insurer)[0]).objective.has_log_link


def test_the_first_student_keeps_the_teachers_gain_and_passes_the_gate(insurer):
    distill(insurer, ["GBM", "CAT"], n_synthetic=6000)
    result = audit(insurer, claims(30_000, seed=2))
    assert result.failures == []
    assert result.scores.set_index("role").at["student", "gain_kept"] > 0.85


def test_a_constant_never_matches_and_fails_the_gate_with_labels_or_without(insurer):
    [constant] = distill(insurer, hyperparameters={"GBM": {"num_boost_round": 1, "learning_rate": 1e-9}})
    assert error(insurer, constant, NEW) < 1.04 * error(insurer, None, NEW)
    for rows in (None, NEW):
        row = distill_report(insurer, rows).set_index("model").loc[constant]
        assert row["verdict"] not in (comparison.MATCHES, comparison.BEATS)
        assert row["gain_kept"] < 0.6
    for rows in (NEW, NEW[:150], NEW.drop(columns="y")):
        assert not audit(insurer, rows).passed


@pytest.mark.parametrize(
    "student",
    [
        {"GBM": {"objective": "tweedie", "tweedie_variance_power": 1.3}},
        {"GBM": {"objective": "poisson"}},
        {"CAT": {"loss_function": "Poisson"}},
        {"CAT": {"loss_function": "Tweedie:variance_power=1.5"}},
    ],
)
def test_poisson_and_tweedie_losses_are_taken_and_exported(insurer, student):
    configs = {key: {**QUICK_STUDENTS[key], **config} for key, config in student.items()}
    [name] = distill(insurer, hyperparameters=configs, n_synthetic=4000, extend_teacher=False)
    found = outputs(insurer, NEW, name)
    assert r2_score(outputs(insurer, NEW), found) > 0.85
    np.testing.assert_allclose(load_onnx(export_onnx(insurer, "student.onnx")).predict(NEW), found, rtol=1e-4)


def test_a_loss_that_does_not_suit_the_labels_or_an_unknown_key_is_named_briefly(predictor):
    with pytest.raises(ValueError, match="only for regression"):
        distill(predictor, hyperparameters={"GBM": {"objective": "poisson"}})
    with pytest.raises(ValueError, match="never negative"):
        distill(fit(claims(300).eval("y = y - 1"), "regression"), hyperparameters={"CAT": {"loss_function": "Poisson"}})
    with pytest.raises(ValueError, match=r"num_leaves.*num_leafs") as refusal:
        distill(predictor, hyperparameters={"GBM": {"num_leafs": 3}})
    assert len(str(refusal.value)) < 200


@pytest.mark.slow
@pytest.mark.parametrize("student", ["GBM", "MLPPLUS"])
@pytest.mark.parametrize("shared_value_is", ["least", "greatest"])
def test_a_band_keeps_its_coverage_where_many_labels_share_a_value(student, shared_value_is):
    def table(n_rows, seed):
        rows, rng = noisy_classes(n_rows, seed), np.random.default_rng(seed + 50)
        spent = (rng.random(n_rows) < 0.6) * rng.gamma(2, 40 * np.exp(0.4 * rows["a"]))
        return rows.assign(y=spent if shared_value_is == "least" else 1000 - spent)

    predictor, test = fit(table(2000, 0), "quantile"), table(5000, 1)
    bands = (outputs(predictor, test, model) for model in (None, distill(predictor, [student], n_synthetic=4000)[0]))
    teachers, students = (test["y"].between(band[:, 0], band[:, -1]).mean() for band in bands)
    assert students == pytest.approx(teachers, abs=0.04)


@pytest.mark.parametrize("metric", ["roc_auc", "accuracy"])
def test_a_student_gives_as_many_positives_as_a_teacher_with_class_weights(metric):
    teacher = {"CAT": {"iterations": 60, "depth": 3, "auto_class_weights": "Balanced", "od_type": None}}
    predictor = fit(noisy_classes(3000, offset=-3.5), eval_metric=metric, bagged=True, hyperparameters=teacher)
    [student], test = distill(predictor), noisy_classes(5000, seed=1, offset=-3.5)
    teachers, students = (predictor.predict(test, model=model).mean() for model in (None, student))
    assert teachers > 1.5 * test["y"].mean()
    assert students == pytest.approx(teachers, rel=0.3)


def repeated_records(n_rows, seed):
    """Each record is entered about twice, and its label is mostly its own."""
    rng = np.random.default_rng(TEST_SEED)
    records = pd.DataFrame(rng.normal(size=(1500, 6)), columns=list("abcdef"))
    records["y"] = records["a"] + rng.normal(size=1500)
    return records.sample(n_rows, replace=True, random_state=seed, ignore_index=True)


@pytest.mark.slow
def test_where_new_rows_repeat_old_ones_the_student_that_remembers_them_comes_first_with_a_true_score():
    predictor = fit(repeated_records(900, 0), "regression", bagged=True, hyperparameters={"XT": {"n_estimators": 40}})
    smooth = {"num_boost_round": 60, "num_leaves": 4, "ag_args": {"name_suffix": "Smooth"}}
    students = distill(predictor, hyperparameters={"GBM": [smooth], "XT": {"n_estimators": 30}}, n_synthetic=4000)
    errors = [error(predictor, student, repeated_records(5000, 1)) for student in students]
    stated = distill_report(predictor).set_index("model").loc[students, "score_val"]
    assert 1.1 * errors[0] < errors[1]
    assert stated.iloc[1] / stated.iloc[0] == pytest.approx(errors[1] / errors[0], rel=0.1)


def test_equal_rows_count_as_duplicates_only_if_they_share_their_label_beyond_chance():
    rng = np.random.default_rng(0)
    grid = pd.DataFrame(rng.integers(6, size=(2000, 2)))
    chances = (0.2 + grid[0] / 10).to_numpy()
    assert duplicate_share(LabelledRows(grid, rng.random(2000) < chances), chances) < 0.1
    records = repeated_records(900, 0)
    rows = LabelledRows(records.drop(columns="y"), records["y"].to_numpy())
    assert duplicate_share(rows, records["a"].to_numpy() + rng.normal(0, 0.1, 900)) == pytest.approx(
        records.duplicated(keep=False).mean(), abs=0.02
    )


def test_the_explained_share_is_r_squared_and_never_negative():
    rng = np.random.default_rng(0)
    signal, index = rng.normal(size=500), pd.DataFrame(index=range(500))
    rows = LabelledRows(index, signal + rng.normal(size=500))
    assert explained_share(rows, signal) == pytest.approx(r2_score(rows.labels, signal))
    assert explained_share(rows, -signal) == 0


def test_class_weights_are_found_from_the_probabilities_that_they_gave():
    rng = np.random.default_rng(0)
    truth = rng.beta(1, 6, 20_000)
    rows = LabelledRows(pd.DataFrame(index=range(20_000)), (rng.random(20_000) < truth).astype(int))
    negative, positive = class_weights(rows, 5 * truth / (5 * truth + 1 - truth))
    assert positive / negative == pytest.approx(5, rel=0.1)


@given(*[st.lists(st.floats(-1e6, 1e6, allow_subnormal=False), min_size=1).map(np.array)] * 2)
def test_the_bounds_clip_none_of_the_labellers_answers_and_keep_its_sign(answers, labels):
    lowest, highest = bounds_of(answers, labels)
    assert lowest <= answers.min() <= answers.max() <= highest
    assert lowest > 0 or answers.min() <= 0
