"""Two writers in one folder lose nothing."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from autogluon.tabular import TabularPredictor

from autogluon_fastdad import distill_report
from autogluon_fastdad.students.lightgbm import LightGBMStudent
from tests.processes import CONTEXT, in_subprocess
from tests.support import distill, mixed_table, outputs

TEST = mixed_table(n_rows=50, seed=1)


@pytest.fixture
def stale(predictor):
    copy = TabularPredictor.load(predictor.path, verbosity=0)
    copy.model_names()
    return copy


def test_a_stale_copy_keeps_the_others_students_and_choice_of_model(predictor, stale):
    [first] = distill(predictor, n_synthetic=100)
    predictor.set_model_best(first, save_trainer=True)
    expected = outputs(predictor, TEST, first)
    [second] = distill(stale, n_synthetic=100, random_state=1)

    loaded = TabularPredictor.load(predictor.path, verbosity=0)
    assert (first, second, loaded.model_best) == ("LightGBM_DSTL", "LightGBM_2_DSTL", first)
    assert loaded.model_names() == stale.model_names()
    np.testing.assert_array_equal(outputs(loaded, TEST, first), expected)
    assert distill_report(loaded)["model"].tolist()[-1] == "LightGBM_2_PLAIN"
    assert not list(Path(predictor.path).rglob("*.lock"))


def test_a_stale_copy_that_fails_deletes_nothing_of_the_others(predictor, stale, monkeypatch):
    [first] = distill(predictor, n_synthetic=100)
    monkeypatch.setattr(LightGBMStudent, "save", lambda self: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        distill(stale, n_synthetic=100)
    assert len(TabularPredictor.load(predictor.path, verbosity=0).predict(TEST, model=first)) == len(TEST)


def test_a_stale_copy_does_not_bring_a_deleted_model_back(predictor, stale):
    predictor.delete_models(models_to_delete=["WeightedEnsemble_L2"], dry_run=False)
    distill(stale, n_synthetic=100, teacher="LightGBM")
    assert "WeightedEnsemble_L2" not in TabularPredictor.load(predictor.path).model_names()
    assert len(stale.predict(TEST)) == len(TEST)


def distill_and_publish_together(path, seed, barrier):
    from autogluon_fastdad.distill import outcome

    predictor, publishing = TabularPredictor.load(path, verbosity=0), outcome.publishing
    outcome.publishing = lambda *arguments: (barrier.wait(300), publishing(*arguments))[1]
    [student] = distill(predictor, n_synthetic=100, random_state=seed)
    return student, outputs(predictor, TEST, student)


@pytest.mark.slow
def test_processes_that_publish_at_one_moment_keep_every_student(predictor):
    barrier = CONTEXT.Barrier(3)
    with ThreadPoolExecutor(3) as pool:
        runs = pool.map(
            lambda seed: in_subprocess(distill_and_publish_together, predictor.path, seed, barrier), range(3)
        )
        expected = dict(outcome for _, outcome in runs)
    loaded = TabularPredictor.load(predictor.path, verbosity=0)
    assert len(expected) == 3
    for student, found in expected.items():
        np.testing.assert_array_equal(outputs(loaded, TEST, student), found)
