import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from autogluon.common.savers import save_pkl
from autogluon.tabular import TabularPredictor

from autogluon_fastdad import GibbsSampler
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.students.catboost import CatBoostStudent, _Watcher
from tests.support import QUICK_STUDENTS, distill, mixed_table, outputs, run_python

TEST = mixed_table(n_rows=100, seed=1)


def snapshot(predictor):
    files = {path: path.is_file() and path.read_bytes() for path in Path(predictor.path).rglob("*")}
    return files, predictor.model_names(), predictor.model_best, predictor.model_names(persisted=True)


def raiser(exception):
    def fail(*args, **kwargs):
        raise exception

    return fail


@pytest.mark.parametrize(
    ("owner", "method", "exception"),
    [
        (GibbsSampler, "fit", KeyboardInterrupt),
        (GibbsSampler, "sample_chunk", MemoryError),
        (Teacher, "__call__", RuntimeError),
        (CatBoostStudent, "_fit", KeyboardInterrupt),
        (CatBoostStudent, "save", OSError),
        (save_pkl, "save", KeyboardInterrupt),
        (Path, "replace", OSError),
    ],
)
def test_a_failure_at_any_stage_leaves_the_predictor_as_it_was(predictor_for, monkeypatch, owner, method, exception):
    predictor = predictor_for(bagged=True)
    before = snapshot(predictor)
    with monkeypatch.context() as patch:
        patch.setattr(owner, method, raiser(exception))
        with pytest.raises(exception):
            distill(predictor, ["GBM", "CAT"])
    assert snapshot(predictor) == before
    predictor.fit_extra({"RF": {"n_estimators": 5}}, num_cpus=1)
    assert "RandomForest_BAG_L1" in predictor.model_names()


def test_ctrl_c_inside_catboost_stops_the_whole_call(predictor, monkeypatch):
    monkeypatch.setattr(_Watcher, "after_iteration", lambda self, info: os.kill(os.getpid(), signal.SIGINT) or True)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    try:
        with pytest.raises(KeyboardInterrupt):
            distill(predictor, ["GBM", "CAT"])
    finally:
        signal.signal(signal.SIGINT, handler)


def test_one_failing_student_does_not_stop_the_others_but_none_left_is_an_error(predictor, monkeypatch, log):
    monkeypatch.setattr(CatBoostStudent, "_fit", raiser(ArithmeticError("overflow")))
    assert distill(predictor, ["GBM", "CAT"], verbosity=1) == ["LightGBM_DSTL"]
    assert "CatBoost_DSTL, which failed: ArithmeticError('overflow')" in log.text
    with pytest.raises(RuntimeError, match=r"No student could be trained.*overflow"):
        distill(predictor, ["CAT"])


@pytest.mark.slow
@pytest.mark.parametrize("bagged", [False, True])
def test_the_predictors_other_methods_work_afterwards_and_students_keep_what_they_learnt(predictor_for, bagged):
    predictor = predictor_for(bagged=bagged)
    best, board = predictor.model_best, predictor.leaderboard().set_index("model")["score_val"]
    originals = {model: outputs(predictor, TEST, model) for model in predictor.model_names()}
    learnt = {
        student: outputs(predictor, TEST, student) for student in distill(predictor, QUICK_STUDENTS, n_synthetic=300)
    }

    predictor = TabularPredictor.load(predictor.path, verbosity=0)
    assert predictor.model_best == best
    pd.testing.assert_series_equal(predictor.leaderboard().set_index("model")["score_val"][board.index], board)
    assert predictor.leaderboard(TEST, extra_info=True)["score_test"].notna().all()
    assert predictor.feature_importance(TEST, model="MLPPlus_DSTL", num_shuffle_sets=1).index[0] == "x"
    assert set(learnt) <= set(predictor.fit_summary(verbosity=0)["model_types"])
    predictor.fit_extra({"RF": {"n_estimators": 5}}, num_cpus=1)
    refits = predictor.refit_full(num_cpus=1)
    predictor.persist("all")
    assert "_DSTL" not in predictor.model_best
    assert distill(predictor) == ["LightGBM_2_DSTL"]
    for model, expected in {**originals, **learnt}.items():
        np.testing.assert_array_equal(outputs(predictor, TEST, model), expected)
    for student, expected in learnt.items():
        np.testing.assert_array_equal(outputs(predictor, TEST, refits[student]), expected)


@pytest.mark.slow
def test_the_default_teacher_is_never_an_earlier_student(predictor):
    def teacher_of(student):
        return predictor._trainer.load_model(student).distillation["teacher"]

    [first] = distill(predictor)
    predictor.set_model_best(first)
    assert "_DSTL" not in teacher_of(distill(predictor)[0])
    assert teacher_of(distill(predictor, teacher=first)[0]) == first


@pytest.mark.slow
def test_a_deployment_clone_predicts_the_same_in_a_fresh_process(predictor, tmp_path):
    students = distill(predictor, ["GBM", "CAT", "MLPPLUS"])
    expected = [outputs(predictor, TEST, student) for student in students]
    clones = [predictor.clone_for_deployment(str(tmp_path / student), model=student) for student in students]
    shutil.rmtree(predictor.path)
    TEST.to_pickle("rows.pkl")
    run_python(f"""
import numpy as np, pandas as pd
from autogluon.tabular import TabularPredictor
np.save("found.npy", [TabularPredictor.load(path).predict_proba(pd.read_pickle("rows.pkl")) for path in {clones!r}])
""")
    np.testing.assert_array_equal(np.load("found.npy"), expected)
