"""Predictors, rows and settings that a distillation must take in its stride."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from autogluon.core.metrics import make_scorer
from autogluon.core.utils import ResourceManager
from autogluon.tabular import TabularPredictor
from threadpoolctl import threadpool_info

from autogluon_fastdad import GibbsSampler, audit, distill_report
from autogluon_fastdad.distill import pipeline
from autogluon_fastdad.distill.fit import Candidate
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.host.folds import Validation
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.runtime import deadline
from tests.support import SMALL_NET, distill, error, fit, mixed_table, outputs, run_python

TEST = mixed_table("regression", 2000, seed=1)
REFIT = {"refit_full": True, "set_best_to_refit_full": True}
clock = SimpleNamespace(now=0.0)


@pytest.fixture
def made_up_clock(monkeypatch):
    monkeypatch.setattr(deadline, "time", SimpleNamespace(perf_counter=lambda: clock.now))


def slow_squared_error(labels, predictions):
    clock.now += 0.1
    return np.mean((labels - predictions) ** 2)


@pytest.mark.usefixtures("made_up_clock")
@pytest.mark.parametrize("bagged", [False, True])
def test_a_time_limit_holds_under_a_slow_metric(bagged):
    metric = make_scorer("slow", slow_squared_error, optimum=0, greater_is_better=False, needs_proba=True)
    predictor = fit(mixed_table(), bagged=bagged, eval_metric=metric)
    started = clock.now
    assert distill(predictor, time_limit=10) == ["LightGBM_DSTL"]
    assert clock.now - started <= 11


@pytest.mark.usefixtures("made_up_clock")
def test_every_stage_grows_with_the_time_limit(predictor, monkeypatch):
    """Only fits take time, in proportion to their work."""
    fit_candidate, fit_synthesizer, calls = Candidate._fit, pipeline.fit_synthesizer, []

    def timed(self, data, work, limit):
        calls[-1].setdefault(self.role, work)
        clock.now += work / 1.5e5
        return fit_candidate(self, data, min(work, 5000), limit)

    def sized(run, rows, unlabelled, teacher, n_wanted, budget):
        calls[-1].update(rows=n_wanted, sampler=budget.work_left)
        return fit_synthesizer(run, rows, unlabelled, teacher, n_wanted, budget)

    monkeypatch.setattr(Candidate, "_fit", timed)
    monkeypatch.setattr(pipeline, "fit_synthesizer", sized)
    for time_limit in (1, 4):
        calls.append({})
        predictor.distill(augmentation="cutmix", time_limit=time_limit, num_cpus=1)
    assert {stage: calls[1][stage] > 2 * work for stage, work in calls[0].items()} == dict.fromkeys(
        ("plain", "rows", "sampler", "student"), True
    )


@pytest.mark.skipif(not any(pool["prefix"] == "libgomp" for pool in threadpool_info()), reason="reads libgomp's state")
def test_waiting_threads_sleep_during_a_call_and_are_gone_after_it():
    """libgomp stops spinning while it has more threads than CPUs. Its settings are read at the start of a process."""
    code = """
import os, time, psutil, torch
from autogluon_fastdad.runtime.threads import sharing_cores
n_threads = psutil.Process().num_threads
before = n_threads()
with sharing_cores(2):
    assert n_threads() > before + os.cpu_count()
for _ in range(500):
    time.sleep(0.01 * (n_threads() > before))
assert n_threads() == before
"""
    run_python(code)


def test_the_threads_follow_the_affinity_and_the_quota(predictor, monkeypatch):
    monkeypatch.setattr(ResourceManager, "get_cpu_count", lambda: 64)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib takes the least of this, the affinity and the quota
    assert Run(Host(predictor), DistillOptions()).n_cpus == 1


@pytest.mark.parametrize("extra", ["rare", "new"])
def test_the_report_and_the_audit_score_classes_that_no_model_answers_as_evaluate_does(extra):
    table, test = mixed_table("multiclass"), mixed_table("multiclass", seed=1)
    table.loc[:1, "y"], test.loc[:39, "y"] = "rare", extra
    predictor = fit(table, "multiclass", eval_metric="balanced_accuracy")
    [student] = distill(predictor)
    expected = predictor.evaluate(test, model=student)["balanced_accuracy"]
    assert distill_report(predictor, test).set_index("model").loc[student, "score_test"] == pytest.approx(expected)
    assert audit(predictor, test).scores.set_index("model").loc[student, "score"] == pytest.approx(expected)


def test_a_report_on_rows_gives_the_audits_verdict_on_them(predictor_for):
    predictor = predictor_for("regression")
    [student] = distill(predictor, hyperparameters={"GBM": {"num_boost_round": 200}}, n_synthetic=4000)
    verdicts = [
        distill_report(predictor, rows).set_index("model").loc[student, "verdict"] for rows in (TEST, TEST[:30])
    ]
    assert verdicts == [audit(predictor, rows).verdict for rows in (TEST, TEST[:30])]
    assert verdicts[0] != verdicts[1]


def test_a_weighted_refit_whose_tuning_rows_had_no_weights():
    table = mixed_table("regression").assign(w=lambda rows: 1.0 + rows["count"])
    predictor = fit(table, "regression", sample_weight="w", fit_args={"tuning_data": TEST[:200], **REFIT})
    assert error(predictor, distill(predictor)[0], TEST[200:]) < 1.2 * error(predictor, None, TEST[200:])


@pytest.mark.parametrize("bagged", [False, True])
def test_rows_of_weight_0_change_nothing(bagged):
    table = mixed_table("regression", 600).assign(w=(np.arange(600) >= 100) * 1.0)
    spoilt = table.assign(y=table["y"].where(table["w"] > 0, -99_999))
    predictor = fit(table[100:], "regression", bagged=bagged, sample_weight="w")
    [clean], [same] = (distill(predictor, ["MLPPLUS"], train_data=rows) for rows in (table[100:], spoilt))
    np.testing.assert_array_equal(outputs(predictor, TEST, same), outputs(predictor, TEST, clean))


def test_a_network_in_fit_and_its_student_ignore_the_labels_of_weight_0():
    table = mixed_table("regression", 600).assign(w=(np.arange(600) >= 100) * 1.0)
    table["y"] = table["y"].where(table["w"] > 0, -99_999)
    teacher = {"hyperparameters": {"MLPPLUS": {**SMALL_NET, "max_epochs": 30}}, "fit_args": {"tuning_data": TEST[:200]}}
    predictor = fit(table, "regression", sample_weight="w", **teacher)
    for model in (None, *distill(predictor, ["MLPPLUS"])):
        assert error(predictor, model, TEST[200:]) < 0.5 * TEST["y"].std()


@pytest.mark.slow
def test_torchs_default_type_changes_nothing(predictor_for):
    predictor, keys = predictor_for("regression"), ["MLPPLUS", "AUTOINT", "NN_TORCH"]
    expected = [outputs(predictor, TEST, name) for name in sorted(distill(predictor, keys))]
    rows = GibbsSampler().fit(TEST[:100]).sample(50)
    torch.set_default_dtype(torch.float64)
    try:
        students, loaded = sorted(distill(predictor, keys)), TabularPredictor.load(predictor.path)
        np.testing.assert_array_equal([outputs(loaded, TEST, name) for name in students], expected)
        pd.testing.assert_frame_equal(GibbsSampler().fit(TEST[:100]).sample(50), rows)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_student_is_never_compared_with_another_calls_plain_model(predictor):
    [first], test = distill(predictor), mixed_table(seed=1)
    assert "undistilled" in set(audit(predictor, test, first).scores["role"])
    predictor.delete_models(models_to_delete=["LightGBM_PLAIN"], dry_run=False)
    [second] = distill(predictor, columns=["z"])
    assert "undistilled" not in set(audit(predictor, test, first).scores["role"])
    predictor.delete_models(models_to_delete=[second], dry_run=False)
    assert audit(predictor, test).model == first  # and not the plain model, which is the latest


def test_a_refits_reference_predictions_have_its_temperature():
    overconfident = {"GBM": {"num_boost_round": 40, "learning_rate": 0.9, "ag.early_stop": 1000}}
    predictor = fit(mixed_table(), hyperparameters=overconfident, fit_args={"calibrate": True, **REFIT})
    trainer, refit = predictor._trainer, predictor.model_best
    temperature, parent = trainer.load_model(refit).temperature_scalar, trainer.get_refit_full_parent(refit)
    raw = trainer.predict_proba(trainer.load_X_val(), parent).astype(float) ** np.array([1 / temperature])
    others = (1 - trainer.predict_proba(trainer.load_X_val(), parent).astype(float)) ** (1 / temperature)
    assert abs(temperature - 1) > 0.05
    np.testing.assert_allclose(Validation(predictor, refit).unseen_predictions(), raw / (raw + others), atol=1e-4)


@pytest.mark.slow
def test_on_a_full_grid_a_student_is_as_good_as_with_spunge():
    steps = np.arange(1, 8) / 4
    grid = (
        pd.MultiIndex.from_product([steps] * 3, names=list("abc")).to_frame(index=False).sample(frac=1, random_state=0)
    )
    grid = grid.eval("area = a * a").eval("ratio = 1 / b").eval("y = sin(2 * a) + b * c")
    predictor, left_out = fit(grid[:300], "regression", bagged=True, hyperparameters={"GBM": {}}), grid[300:]
    [gibbs], [spunge] = (distill(predictor, ["MLPPLUS"], 2000, augmentation=name) for name in ("gibbs", "spunge"))
    assert predictor._trainer.load_model(gibbs).distillation["n_synthetic_rows"] == 2000  # the grid has only 43 more
    assert error(predictor, gibbs, left_out) < 1.15 * error(predictor, spunge, left_out)
