"""Real faults in a real subprocess, at each stage. The predictor on disk must come through all of them."""

import errno
import os
import resource
import signal
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from autogluon.tabular import TabularPredictor

from tests.processes import in_subprocess
from tests.support import distill, mixed_table, outputs

pytestmark = pytest.mark.slow
TEST = mixed_table(n_rows=100, seed=1)
STAGES = {
    "checking": ("autogluon_fastdad.distill.checks", "check_writable"),
    "fitting the sampler": ("autogluon_fastdad.nets.optimizers:AdamW", "step"),
    "sampling": ("autogluon_fastdad.augment.gibbs:GibbsAugmenter", "sample_chunk"),
    "labelling": ("autogluon_fastdad.distill.teacher:Teacher", "__call__"),
    "training": ("autogluon_fastdad.students.catboost:_Watcher", "after_iteration"),
    "saving a student": ("autogluon_fastdad.students.catboost:CatBoostStudent", "save"),
    "saving the trainer": ("autogluon.tabular.trainer:AutoTrainer", "__reduce_ex__"),
    "publishing": ("pathlib:Path", "replace"),
}


def raise_an_error():
    raise ArithmeticError("a fault")


FAULTS = {
    "exception": raise_an_error,
    "ctrl-c": lambda: signal.raise_signal(signal.SIGINT),
    "kill -9": lambda: signal.raise_signal(signal.SIGKILL),
    # From here on the system refuses to write past a file's 100th byte.
    "full disk": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
}


def distill_briefly(predictor, **arguments):
    students = {"GBM": {"num_boost_round": 10}, "CAT": {"iterations": 10}}
    return distill(predictor, hyperparameters=students, n_synthetic=100, **arguments)


def distill_with_a_fault(path, stage, fault):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    predictor = TabularPredictor.load(path, verbosity=0)
    owner, name = resolve_name(STAGES[stage][0]), STAGES[stage][1]
    original = getattr(owner, name)

    def faulty(*args, **kwargs):
        # The trainer is also copied earlier, and the moment of interest is when its file is open.
        if stage != "saving the trainer" or any(Path(path).rglob("*.partial")):
            FAULTS[fault]()
        return original(*args, **kwargs)

    setattr(owner, name, faulty)
    return distill_briefly(predictor, train_data=mixed_table(n_rows=40))


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("stage", STAGES)
def test_the_saved_predictor_loads_predicts_and_distills_after_any_fault(predictor_for, stage, fault):
    predictor = predictor_for(bagged=True)
    models, expected = set(predictor.model_names()), outputs(predictor, TEST)
    exit_code, outcome = in_subprocess(distill_with_a_fault, predictor.path, stage, fault)

    survivors = []
    if (stage, fault) == ("training", "exception"):
        survivors = ["LightGBM_DSTL"]
        assert outcome == survivors
    elif (stage, fault) == ("publishing", "full disk"):  # a rename needs no room
        survivors = ["CatBoost_DSTL", "LightGBM_DSTL"]
        assert sorted(outcome) == survivors
    elif fault == "kill -9":
        assert exit_code == -signal.SIGKILL
    elif fault == "full disk":
        assert outcome.errno == errno.EFBIG
    else:
        assert isinstance(outcome, ArithmeticError if fault == "exception" else KeyboardInterrupt)

    predictor = TabularPredictor.load(predictor.path, verbosity=0)
    assert set(predictor.model_names()) == models | set(survivors) | ({"LightGBM_PLAIN"} if survivors else set())
    np.testing.assert_array_equal(outputs(predictor, TEST), expected)
    students = distill_briefly(predictor, augmentation="cutmix")
    predictor = TabularPredictor.load(predictor.path, verbosity=0)
    assert [(predictor.predict(TEST, model=student) == TEST["y"]).mean() > 0.7 for student in students] == [True] * 2
    assert not list(Path(predictor.path).rglob("*.partial"))


def test_a_folder_that_cannot_be_written_stops_the_call_before_any_work(predictor):
    _, outcome = in_subprocess(distill_with_a_fault, predictor.path, "checking", "full disk")
    assert f"cannot be saved in the predictor's folder: {os.strerror(errno.EFBIG)}" in str(outcome)
