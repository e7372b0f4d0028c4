"""Copies, teachers that are slow or costly to call, rows past the memory window, and training that goes on."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from autogluon_fastdad import GibbsSampler
from autogluon_fastdad.distill import teacher
from autogluon_fastdad.distill.fit import Fitter
from autogluon_fastdad.distill.score import Scorer
from autogluon_fastdad.engines import local
from autogluon_fastdad.evaluation import measure
from autogluon_fastdad.host.labelling import LoadedModel
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime import deadline
from tests.support import distill, error, fit, mixed_table, outputs


@pytest.fixture
def teacher_calls(monkeypatch):
    """Records the rows of each call to the teacher. Time is made up, and passes only in those calls."""
    state, predict = SimpleNamespace(now=0.0, per_call=0.0, per_row=1e-9, frames=[]), LoadedModel.__call__
    for module in (deadline, local, teacher, measure):
        monkeypatch.setattr(
            module, "time", SimpleNamespace(monotonic=lambda: state.now, perf_counter=lambda: state.now)
        )

    def timed(self, features):
        state.now += state.per_call + state.per_row * len(features)
        state.frames.append(features)
        return predict(self, features)

    monkeypatch.setattr(LoadedModel, "__call__", timed)
    return state


def board_positions():
    """Every row is distinct, and the table holds most of those that can exist."""
    cells = pd.MultiIndex.from_product([range(6)] * 4, names=list("abcd")).to_frame(index=False)
    return cells.assign(y=(cells["a"] - cells["b"]).abs() + cells["c"]).sample(frac=1, random_state=0)


def test_no_labelling_time_goes_to_copies(teacher_calls):
    train, test = board_positions()[:1000], board_positions()[1000:]
    predictor = fit(train, "regression", bagged=True)
    [student] = distill(predictor, n_synthetic=20_000)
    labelled = pd.concat([frame for frame in teacher_calls.frames if len(frame) not in (1, 200)])  # not the timings
    assert 200 < len(labelled) <= 3 * len(test)  # as fresh rows, by one fold, and to learn
    assert labelled.merge(train).empty
    assert error(predictor, student, test) < error(predictor, None, test) + 0.1 * test["y"].std()


def test_a_table_that_holds_every_possible_row_is_labelled_once_for_each(teacher_calls):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(4, size=(900, 2)), columns=["a", "b"])
    table["y"] = table["a"] * table["b"] + rng.normal(size=900)
    predictor = fit(table, "regression", bagged=True)
    [student] = distill(predictor, hyperparameters={"GBM": {"num_boost_round": 100}})
    assert [len(frame) for frame in teacher_calls.frames if len(frame) not in (1, 180)] == [
        16,
        16,
    ]  # the bag, and one fold
    np.testing.assert_allclose(outputs(predictor, table, student), outputs(predictor, table), atol=0.05)


def test_a_teacher_with_a_cost_for_each_call_gets_few_large_ones(predictor, teacher_calls, datasets):
    teacher_calls.per_call = 3
    distill(predictor, n_synthetic=20_000, time_limit=45, augmentation="cutmix")
    assert datasets[0].n_synthetic == 20_000
    assert len(teacher_calls.frames) <= 4


def test_a_slow_teacher_shrinks_the_synthetic_rows_to_fit_the_time_limit(predictor, teacher_calls, datasets):
    teacher_calls.per_row = 0.1
    assert distill(predictor, n_synthetic=100_000, time_limit=1000, augmentation="cutmix")
    assert 2000 < datasets[0].n_synthetic < 5000
    assert teacher_calls.now < 1000


@pytest.mark.parametrize(("per_call", "per_row", "cost"), [(0, 0.1, "0.1 seconds a row"), (6, 0, "6 seconds a call")])
def test_a_teacher_too_slow_for_the_limit_is_refused_early_with_its_cost(
    predictor, teacher_calls, per_call, per_row, cost
):
    teacher_calls.per_call, teacher_calls.per_row = per_call, per_row
    with pytest.raises(ValueError, match=rf"time_limit=10 is too short for the teacher .*{cost}"):
        distill(predictor, time_limit=10)
    assert teacher_calls.now < 10


@pytest.mark.slow
@pytest.mark.parametrize("key", ["GBM", "CAT", "XT", "MLPPLUS", "NN_TORCH"])
def test_rows_past_the_window_stream_through_the_student(predictor_for, key, monkeypatch, teacher_calls, datasets):
    monkeypatch.setitem(vars(RECIPE), "window_rows", 1000)
    predictor, test = predictor_for("multiclass"), mixed_table("multiclass", seed=1)
    [student] = distill(predictor, [key], n_synthetic=4000)
    assert len(datasets[0].rows) == 400 + 1000
    assert [len(frame) for frame in teacher_calls.frames[-3:]] == [1000] * 3
    assert predictor._trainer.load_model(student).distillation["n_synthetic_rows"] == 4000
    assert error(predictor, student, test) < 1.3 * error(predictor, None, test)


@pytest.mark.parametrize(
    "students", [{"GBM": {"num_leaves": 1}}, {"CAT": {"depth": 99}}, {"RF": {"max_features": "most"}}]
)
def test_a_bad_value_in_a_students_hyperparameters_fails_first(predictor, monkeypatch, students):
    monkeypatch.setattr(GibbsSampler, "fit", lambda *args, **kwargs: pytest.fail("work began"))
    with pytest.raises(
        ValueError, match=f"cannot be trained with the hyperparameters .*{next(iter(*students.values()))}"
    ):
        distill(predictor, hyperparameters=students)


@pytest.mark.slow
def test_a_presets_name_chooses_students(predictor, monkeypatch, small_budget):
    monkeypatch.setitem(vars(RECIPE), "good_student_seconds", 0.05)
    students = distill(predictor, hyperparameters="default", n_synthetic=200)
    assert {"LightGBMXT_DSTL", "CatBoost_DSTL", "RandomForestGini_DSTL", "NeuralNetTorch_DSTL"} <= set(students)


def test_large_whole_numbers_keep_their_last_digit():
    def table(seed):
        days = np.random.default_rng(seed).integers(1, 29, 1000)
        return mixed_table(n_rows=1000, seed=seed)[["x"]].assign(
            day=20240100 + days, y=lambda t: 10 * (days % 2) + t["x"]
        )

    predictor = fit(table(0), "regression")
    for student in distill(predictor, hyperparameters={"GBM": {"num_boost_round": 100}, "CAT": {"iterations": 300}}):
        assert error(predictor, student, table(1)) < 1  # rounded to float32, it is over 3


@pytest.fixture
def fits(monkeypatch):
    """Each student's fit as (name, effort, rows), with its excess error taken from ``fits.excesses``."""
    state, fit_once = SimpleNamespace(made=[], excesses=iter(())), Fitter._shaped_and_trained

    def brief(self, unfitted, data, settings, limit):
        if "_DSTL" in unfitted.name:
            state.made.append((unfitted.name, settings.effort, len(data.rows)))
        return fit_once(self, unfitted, data, dataclasses.replace(settings, effort=0.01), limit)

    monkeypatch.setattr(Fitter, "_shaped_and_trained", brief)
    monkeypatch.setattr(Scorer, "excess", lambda self, student: next(state.excesses))
    return state


def test_losers_are_dropped_early_and_the_leader_gets_more_rows_and_effort(predictor, fits):
    fits.excesses = iter([0.3, 0.9, 0.1, 0.05])
    assert len(predictor.distill(augmentation="cutmix", augment_args={"max_size": 20_000}, num_cpus=1)) >= 3
    names, efforts, sizes = zip(*fits.made, strict=True)
    assert names == ("LightGBM_DSTL", "MLPPlus_DSTL", "CatBoost_DSTL", "CatBoost_DSTL")
    assert efforts[3] > sum(efforts[:3])
    assert sizes[3] == 20_400 > sizes[2]


@pytest.mark.parametrize(
    ("excesses", "time_limit"), [([0.3, 0.2, 0.1, 0.0999], 5000), ([0.3, 0.0], 5000), ([0.3], None)]
)
def test_training_goes_on_while_it_gains_and_there_is_time(predictor, fits, excesses, time_limit):
    fits.excesses, rows = iter(excesses), {"max_size": 2000}
    distill(predictor, hyperparameters={"GBM": {}}, augmentation="cutmix", augment_args=rows, time_limit=time_limit)
    efforts = np.array([effort for _, effort, _ in fits.made])
    np.testing.assert_allclose(efforts / efforts[0], 3.0 ** np.arange(len(excesses)))
