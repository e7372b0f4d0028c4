"""What a student is said to score, against what it scores on many new rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from autogluon_fastdad import distill_report
from autogluon_fastdad.columns.copies import row_hashes
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.evaluation import comparison
from tests.support import distill, error, fit, mixed_table, noisy_classes, skewed_prices

FOREST = {"XT": {"n_estimators": 60}}
GBM = {"GBM": {"num_boost_round": 120}}


def row_of(predictor, model):
    return distill_report(predictor).set_index("model").loc[model]


def test_a_teacher_that_memorised_the_rows_does_not_flatter_its_student(datasets):
    predictor = fit(noisy_classes(1000), bagged=True, hyperparameters=FOREST)
    [student], test = (
        distill(predictor, hyperparameters=GBM, n_synthetic=10_000, extend_teacher=False),
        noisy_classes(20_000, seed=1),
    )
    row, scores = row_of(predictor, student), predictor.leaderboard().set_index("model")["score_val"]
    assert row["score_method"] == "out-of-fold + synthetic rows"
    assert datasets[0].n_real == 1000  # no row is kept back for scoring
    assert scores[student] == row["score_val"] < scores[predictor.model_best]
    assert row["score_val"] == pytest.approx(-error(predictor, student, test), rel=0.12)
    assert row["score_low"] < row["score_val"] < row["score_high"] < row["score_val"] + 0.08
    assert error(predictor, student, noisy_classes(1000)) < -0.92 * row["score_val"]  # what the real rows would say


def test_a_teacher_that_is_wrong_on_its_own_rows_does_not_spoil_the_order(predictor_for, monkeypatch):
    predictor, label, own = predictor_for("regression", bagged=True), Teacher.__call__, mixed_table()
    own = row_hashes(predictor.transform_features(own))

    def wrong_on_own_rows(self, features):
        return np.where(np.isin(row_hashes(features), own), 1010, label(self, features))

    monkeypatch.setattr(Teacher, "__call__", wrong_on_own_rows)
    configs = [{"num_boost_round": 12, "ag_args": {"name_suffix": "Short"}}, {"num_boost_round": 100}]
    students, test = distill(predictor, hyperparameters={"GBM": configs}), mixed_table("regression", 3000, seed=1)
    assert students == ["LightGBM_DSTL", "LightGBMShort_DSTL"]
    assert error(predictor, students[0], test) < error(predictor, students[1], test)
    assert row_of(predictor, students[0])["verdict"] in (comparison.MATCHES, comparison.BEATS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem_type", "settings"),
    [
        ("binary", {"eval_metric": "roc_auc"}),
        ("multiclass", {"eval_metric": "balanced_accuracy"}),
        ("quantile", {}),
        ("regression", {"sample_weight": "w", "weight_evaluation": True}),
        ("regression", {"groups": "site"}),
    ],
)
def test_a_crippled_students_loss_is_counted_under_any_metric(problem_type, settings):
    def table(n_rows, seed):
        rows = mixed_table(problem_type, n_rows, seed)[["x", "z", "colour", "y"]]
        extra = {"w": rows["x"] ** 2 + 0.1, "site": np.arange(n_rows) % 4}
        return rows.assign(**{name: values for name, values in extra.items() if name in settings.values()})

    predictor, test = fit(table(1200, 0), problem_type, bagged=True, **settings), table(6000, 1)
    [student] = distill(predictor, hyperparameters={"GBM": {"num_boost_round": 2, "num_leaves": 2}})
    report = distill_report(predictor, test).set_index("role")
    stated, measured = (
        report.loc["student", name] - report.loc["teacher", name] for name in ("score_val", "score_test")
    )
    assert stated == pytest.approx(measured, rel=0.3)
    assert (
        report.loc["student", "score_low"] < report.loc["student", "score_test"] < report.loc["student", "score_high"]
    )
    assert row_of(predictor, student)["verdict"] == comparison.NO_BETTER


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bagged", "arguments", "method"),
    [
        (False, {}, "holdout"),
        (False, {"train_data": mixed_table()}, "holdout"),
        (True, {"tuning_data": mixed_table(seed=1)}, "tuning_data"),
        (True, {"tuning_data": mixed_table(n_rows=20, seed=1)}, "out-of-fold + synthetic rows"),
        (True, {"tuning_data": mixed_table()}, "tuning_data that the teacher may have learnt"),
        (True, {"train_data": mixed_table(seed=1)}, "out-of-fold + synthetic rows"),
        (True, {"train_data": "train.csv"}, "out-of-fold + synthetic rows"),
        (True, {"augmentation": "none"}, "out-of-fold + validation rows"),
    ],
)
def test_the_method_names_the_rows_that_gave_the_score(predictor_for, bagged, arguments, method):
    predictor = predictor_for(bagged=bagged)
    mixed_table().sample(frac=1, random_state=0).to_csv("train.csv", index=False, float_format="%.15g")
    assert row_of(predictor, distill(predictor, n_synthetic=200, **arguments)[0])["score_method"] == method


def test_a_refitted_teacher_is_scored_by_its_parent(predictor):
    parents = predictor.leaderboard().set_index("model")["score_val"][predictor.model_best]
    predictor.refit_full(num_cpus=1)
    [student] = distill(predictor)
    assert row_of(predictor, predictor.model_best)["score_val"] == pytest.approx(parents, rel=1e-5)
    assert row_of(predictor, student)["score_method"] == "out-of-fold + synthetic rows"


def test_with_no_unflattered_predictions_left_it_says_so(predictor_for, log):
    predictor = predictor_for(bagged=True)
    predictor.save_space()
    [student] = distill(predictor, train_data=mixed_table(), verbosity=1)
    assert "may have learnt the validation rows" in log.text
    assert row_of(predictor, student)["verdict"] in (comparison.TOO_FEW_ROWS, comparison.NO_BETTER)


def test_a_bags_gain_over_its_folds_is_not_credited_to_the_plain_model():
    def table(n_rows, seed):
        rows = noisy_classes(n_rows, seed)
        return rows.assign(y=np.sin(2 * rows["a"]) + rows["b"] * rows["c"])

    jumpy = {"GBM": {"num_boost_round": 30, "learning_rate": 0.7, "min_data_in_leaf": 2}}
    predictor, test = fit(table(800, 0), "regression", bagged=True, hyperparameters=jumpy), table(5000, 1)
    distill(predictor, n_synthetic=3000)
    report = distill_report(predictor, test).set_index("role")
    teacher = report.loc["teacher"]
    assert teacher["score_high"] - teacher["score_val"] > 1.3 * (teacher["score_val"] - teacher["score_low"])
    stated, measured = (report.loc["undistilled", name] - teacher[name] for name in ("score_val", "score_test"))
    assert stated == pytest.approx(measured, abs=-0.2 * teacher["score_val"])


def later_period(n_rows, seed):
    table = skewed_prices(n_rows, seed)
    return table.assign(y=3 * table["b"] - table["a"])


@pytest.mark.parametrize("names_students", [False, True])
def test_a_stale_teacher_that_may_not_be_extended_gives_students_and_a_warning(names_students, log):
    table = skewed_prices(500).assign(y=lambda rows: 3 * rows["a"])
    predictor, test = fit(table, "regression", bagged=True), later_period(2000, 2)
    arguments = {"hyperparameters": GBM if names_students else None, "extend_teacher": False, "verbosity": 1}
    returned = distill(predictor, train_data=later_period(600, 1), **arguments)
    report = distill_report(predictor).set_index("role")
    plain = report.loc["undistilled", "model"]
    assert f"The plain model {plain}, which has no teacher, is clearly better" in log.text
    assert set(report.loc[["student"], "verdict"]) == {comparison.NO_BETTER}
    assert ["_DSTL" in name for name in returned] == [True] * (1 if names_students else 3)
    assert error(predictor, plain, test) < 0.5 * error(predictor, returned[-1], test)


@pytest.mark.slow
@pytest.mark.usefixtures("whole_budget")
def test_with_many_classes_and_few_mistakes_the_stated_gap_is_small_and_its_interval_covers_the_true_one():
    digits = load_digits(as_frame=True).frame.rename(columns={"target": "y"}).sample(frac=1, random_state=0)
    predictor = fit(digits[:700], "multiclass", bagged=True, hyperparameters={**FOREST, "KNN": {}, "LR": {}})
    [student] = distill(predictor, hyperparameters={"MLPPLUS": {}}, augment_args={})
    report = distill_report(predictor, digits[700:]).set_index("model")
    own, teachers = report.loc[student], report.loc[predictor.model_best]
    least, most = own[["score_high", "score_low"]] / teachers["score_val"]
    assert least < own["score_test"] / teachers["score_test"] < most
    assert own["score_val"] / teachers["score_val"] < 1.3


def test_calls_with_other_validation_rows_are_said_not_to_compare(predictor, log):
    [first], [second] = (distill(predictor, n_synthetic=200, tuning_data=mixed_table(seed=seed)) for seed in (1, 2))
    log.set_level("WARNING", "autogluon")
    report = distill_report(predictor).set_index("model")
    assert "not comparable" in report.loc[first, "score_method"]
    assert report.loc[second, "score_method"] == "tuning_data"
    assert list(report.index[report["role"] == "student"]) == [second, first]
    assert "not comparable" in log.text


def test_calls_with_other_splits_of_a_bagged_table_compare(predictor_for):
    predictor = predictor_for(bagged=True)
    students = [distill(predictor, random_state=seed, holdout_frac=share)[0] for seed, share in [(0, 0.1), (1, 0.4)]]
    report = distill_report(predictor).set_index("model")
    assert not report["score_method"].str.contains("not comparable").any()
    assert pd.Series(report.loc[students, "score_val"]).std() < 0.05 * -report["score_val"].max()


def test_a_suffix_gives_a_student_no_other_role(predictor_for):
    predictor = predictor_for(bagged=True)
    [usual], [named] = distill(predictor), distill(predictor, models_name_suffix="PLAIN")
    report = distill_report(predictor).set_index("model")
    assert report.loc[named, ["role", "score_val", "score_method"]].equals(
        report.loc[usual, ["role", "score_val", "score_method"]]
    )


def test_persisting_the_teacher_changes_nothing(predictor_for):
    stored, persisted = predictor_for(bagged=True), predictor_for(bagged=True)
    persisted.persist()
    assert row_of(stored, distill(stored)[0])["score_val"] == row_of(persisted, distill(persisted)[0])["score_val"]


def test_a_bag_with_its_own_number_of_folds_leaks_no_label_into_a_score():
    own_folds = {"GBM": {"num_boost_round": 60, "min_data_in_leaf": 1, "ag_args_ensemble": {"num_folds": 3}}}
    predictor = fit(noisy_classes(1000), bagged=True, hyperparameters={**own_folds, **FOREST})
    [student] = distill(predictor, hyperparameters=GBM, n_synthetic=6000)
    assert row_of(predictor, student)["score_val"] == pytest.approx(
        -error(predictor, student, noisy_classes(20_000, 1)), rel=0.1
    )
