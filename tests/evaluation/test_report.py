from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from autogluon.tabular import TabularPredictor

from autogluon_fastdad import distill_report, plot_distillation
from tests.support import distill, error, fit, mixed_table

TEST = mixed_table(seed=1)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    families = {"GBM": {"num_boost_round": 25}, "XT": {"n_estimators": 30}, "LR": {}}
    predictor = fit(mixed_table(), path=tmp_path_factory.mktemp("report"), bagged=True, hyperparameters=families)
    distill(predictor, ["GBM", "MLPPLUS"], models_name_suffix="$a_b$")
    return TabularPredictor.load(predictor.path, verbosity=0)


def test_each_figure_equals_what_the_predictor_gives_on_the_test_rows(fitted):
    report = distill_report(fitted, TEST).set_index("model")
    assert report["role"].tolist() == ["teacher", "student", "student", "undistilled"]
    teacher, plain = report.index[[0, -1]]
    errors = pd.Series({model: error(fitted, model, TEST) for model in report.index})
    np.testing.assert_allclose(report["score_test"], -errors, rtol=1e-5)
    gap = errors[plain] - errors[teacher]
    np.testing.assert_allclose(report["gap_closed"], (errors[plain] - errors) / gap if gap > 0 else np.nan, atol=1e-3)
    agreements = [(fitted.predict(TEST, model=model) == fitted.predict(TEST)).mean() for model in report.index]
    np.testing.assert_allclose(report["agreement"], agreements)
    np.testing.assert_allclose(report["speedup_batch"] * report["latency_batch"], report["latency_batch"].iloc[0])
    assert report["size_bytes"].iloc[1] == Path(fitted.path, "models", report.index[1], "model.pkl").stat().st_size
    assert report["teacher_saw_validation"].all()


def test_without_data_it_needs_no_stored_rows_and_knows_a_true_holdout(predictor):
    [student], before = distill(predictor), predictor.leaderboard().set_index("model")["score_val"]
    predictor.save_space()
    report = distill_report(predictor).set_index("model")
    assert "score_test" not in report
    assert list(report.index) == ["WeightedEnsemble_L2", student, "LightGBM_PLAIN"]
    np.testing.assert_allclose(report["score_val"], before[report.index], rtol=1e-5)
    assert not report["teacher_saw_validation"].any()


def test_the_best_model_fitted_with_no_teacher_is_the_undistilled_one_and_sets_the_gap(predictor_for):
    predictor = predictor_for("regression")
    [weak] = distill(predictor, hyperparameters={"GBM": {"num_boost_round": 5}}, teacher_preds=None)
    [student], test = distill(predictor), mixed_table("regression", seed=1)
    assert weak not in set(distill_report(predictor)["model"])
    predictor.delete_models(models_to_delete=["LightGBM_PLAIN"], dry_run=False)
    report, plain = distill_report(predictor, test).set_index("model"), weak
    teacher_error, student_error, plain_error = (error(predictor, model, test) for model in (None, student, plain))
    assert report.loc[plain, "role"] == "undistilled"
    assert report.loc[student, "gap_closed"] == pytest.approx(
        (plain_error - student_error) / (plain_error - teacher_error)
    )


def test_a_deployment_clone_reports_what_it_still_has(fitted, tmp_path):
    clone = fitted.clone_for_deployment(str(tmp_path / "clone"), model="LightGBM_DSTL_$a_b$", return_clone=True)
    measured = distill_report(clone, TEST).dropna(subset="score_test")
    assert measured["model"].tolist() == ["LightGBM_DSTL_$a_b$"]


def test_a_predictor_without_students_is_told_to_distill(predictor):
    with pytest.raises(ValueError, match="Call distill"):
        distill_report(predictor)


def test_the_plot_puts_every_model_at_its_score_and_latency_on_a_log_axis(fitted, tmp_path):
    report = distill_report(fitted, TEST)
    [axes] = plot_distillation(report, path=tmp_path / "plot.png").axes
    points = np.concatenate([collection.get_offsets() for collection in axes.collections])
    np.testing.assert_allclose(points, report[["latency_one_row", "score_test"]])
    assert axes.get_xscale() == "log"
    assert {label.get_text() for label in axes.texts} == set(report["model"])
    assert not any(label.get_parse_math() for label in axes.texts)
    assert "Validation log_loss" in plot_distillation(fitted, latency="latency_batch").axes[0].get_ylabel()
