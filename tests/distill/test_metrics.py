"""Students serve the predictor's own metric."""

import numpy as np
import pytest
from autogluon.core.metrics import make_scorer
from autogluon.tabular import TabularPredictor
from sklearn.metrics import root_mean_squared_log_error

from autogluon_fastdad import distill_report, export_onnx, load_onnx
from tests.support import QUANTILES, SMALL_NET, distill, error, fit, noisy_classes, outputs, skewed_prices

STUDENTS = {"GBM": {"num_boost_round": 120}, "MLPPLUS": SMALL_NET}
RARE, NEW_RARE = noisy_classes(2000, offset=-4), noisy_classes(10_000, offset=-4, seed=1)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["mape", "mae"])
def test_a_metric_whose_best_answer_is_not_the_mean_gets_the_teachers_error(metric):
    teacher = {"GBM": {"num_boost_round": 200, "objective": metric}}
    predictor = fit(skewed_prices(1500), "regression", eval_metric=metric, hyperparameters=teacher)
    test = skewed_prices(5000, seed=1)
    for student in distill(predictor, hyperparameters=STUDENTS, n_synthetic=5000):
        assert error(predictor, student, test) < 1.08 * error(predictor, None, test), student
        served = load_onnx(export_onnx(predictor, "student.onnx", model=student)).predict(test)
        expected = outputs(predictor, test, student)
        np.testing.assert_allclose(served, expected, rtol=1e-4, atol=1e-4 * expected.mean())


@pytest.mark.slow
def test_predictions_stay_in_the_teachers_range():
    metric = make_scorer("rmsle", root_mean_squared_log_error, optimum=0, greater_is_better=False)
    table, test = (skewed_prices(1000, seed).assign(y=lambda t: 100 * (t["y"] - 8).clip(lower=0)) for seed in (0, 1))
    predictor = fit(table, "regression", eval_metric=metric, hyperparameters={"XT": {"n_estimators": 30}})
    students = distill(predictor, hyperparameters=STUDENTS, n_synthetic=4000)
    assert len(students) == 2
    for model in (*students, "LightGBM_PLAIN"):
        found = outputs(predictor, test.assign(a=5 * test["a"]), model)
        assert 0 <= found.min() <= found.max() <= table["y"].max()
    assert error(predictor, students[0], test) < 1.1 * error(predictor, None, test)


@pytest.mark.slow
@pytest.mark.parametrize("bagged", [False, True])
def test_a_students_band_covers_what_the_teachers_does(bagged):
    def table(n_rows, seed):
        rows = noisy_classes(n_rows, seed=seed)
        return rows.assign(y=np.sin(2 * rows["a"]) + rows["b"] + np.random.default_rng(seed).normal(0, 0.3, n_rows))

    predictor, test = fit(table(1500, 0), "quantile", bagged=bagged), table(5000, 1)
    [student] = distill(
        predictor, hyperparameters={"GBM": {"num_boost_round": 25, "num_leaves": 6}}, extend_teacher=False
    )
    teachers, students = ((test[["y"]].to_numpy() <= outputs(predictor, test, m)).mean(axis=0) for m in (None, student))
    assert len(students) == len(QUANTILES)
    np.testing.assert_allclose(students, teachers, atol=0.045)


@pytest.fixture(scope="module")
def rare_class_folder(tmp_path_factory):
    return fit(RARE, eval_metric="f1", bagged=True, path=tmp_path_factory.mktemp("rare")).path


@pytest.fixture
def rare_class(rare_class_folder, tmp_path):
    predictor = TabularPredictor.load(rare_class_folder, verbosity=0).clone(str(tmp_path / "rare"), return_clone=True)
    predictor.set_decision_threshold(0.15)
    return predictor


def test_a_timid_student_still_flags_as_many_rows_as_its_teacher(rare_class):
    # Its own probabilities stay near the base rate, under the threshold.
    [student] = distill(rare_class, hyperparameters={"GBM": {"num_boost_round": 3}}, n_synthetic=8000)
    teachers, students = (rare_class.predict(NEW_RARE, model=model) for model in (None, student))
    assert students.mean() == pytest.approx(teachers.mean(), rel=0.35)
    stated, measured = (distill_report(rare_class, data).set_index("model").loc[student] for data in (None, NEW_RARE))
    assert measured["flags_kept"] == pytest.approx(students[teachers == 1].mean())
    assert stated["flags_kept"] == pytest.approx(measured["flags_kept"], abs=0.15)
    assert stated["score_val"] == pytest.approx(measured["score_test"], abs=0.08)
    np.testing.assert_array_equal(students, outputs(rare_class, NEW_RARE, student)[:, 1] > stated["threshold"])
    served = load_onnx(export_onnx(rare_class, "student.onnx", model=student)).predict(NEW_RARE)
    assert (served == students).mean() > 0.9995


def test_an_imitating_student_gives_the_teachers_share_of_positives_at_a_users_threshold(rare_class):
    [student] = distill(rare_class, n_synthetic=8000, extend_teacher=False)
    teachers, students = (rare_class.predict(NEW_RARE, model=model) for model in (None, student))
    assert students.mean() == pytest.approx(teachers.mean(), rel=0.1)


def test_hard_labels_are_what_predict_gives(rare_class, datasets):
    [student] = distill(rare_class, teacher_preds="hard", n_synthetic=6000, extend_teacher=False)
    synthetic = datasets[0].rows.take(slice(datasets[0].n_real, None))
    np.testing.assert_array_equal(synthetic.labels, rare_class.predict(synthetic.features))
    flagged = [rare_class.predict(NEW_RARE, model=model).mean() for model in (student, None)]
    assert flagged[0] == pytest.approx(flagged[1], rel=0.3)


def test_a_students_threshold_can_be_calibrated_after_bagging(rare_class):
    [student] = distill(rare_class, n_synthetic=6000)
    quiet = {"model": student, "verbose": False}
    found, best = (rare_class.calibrate_decision_threshold(data, **quiet) for data in (None, NEW_RARE))
    scores = [rare_class.evaluate(NEW_RARE, model=student, decision_threshold=at)["f1"] for at in (found, best, 0.5)]
    assert scores[0] > max(scores[1] - 0.04, scores[2])
    assert rare_class.calibrate_decision_threshold(metric="balanced_accuracy", **quiet) < found
    assert 0 < rare_class.calibrate_decision_threshold(model="LightGBM_PLAIN", verbose=False) < 0.5
