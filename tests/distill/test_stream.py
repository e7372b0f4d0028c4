"""Copies, teachers that are slow or costly to call, and rows past the memory window."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from autogluon_fastdad import GibbsSampler
from autogluon_fastdad.host.labelling import LoadedModel
from autogluon_fastdad.host.models import Models
from autogluon_fastdad.runtime import deadline
from tests.support import distill, error, fit, mixed_table, outputs


@pytest.fixture
def teacher_calls(monkeypatch):
    """Records the rows of each call to the teacher. Time is made up, and passes only in those calls."""
    state, predict = SimpleNamespace(now=0.0, per_call=0.0, per_row=1e-9, frames=[]), LoadedModel.__call__
    monkeypatch.setattr(deadline, "time", SimpleNamespace(perf_counter=lambda: state.now))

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


def test_no_labelling_time_goes_to_copies(teacher_calls, set_recipe):
    set_recipe(beyond_range_share=0)
    train, test = board_positions()[:1000], board_positions()[1000:]
    predictor = fit(train, "regression", bagged=True)
    [student] = distill(predictor, n_synthetic=20_000)
    labelled = pd.concat([frame for frame in teacher_calls.frames if len(frame) not in (1, 500)])  # not the timings
    assert 200 < len(labelled.merge(test)) <= 3 * len(test)  # as the holdout, by one fold, and to learn
    assert len(labelled.merge(train)) == len(train)  # once each, for the real rows' targets
    assert error(predictor, student, test) < error(predictor, None, test) + 0.1 * test["y"].std()


def test_a_table_that_holds_every_possible_row_is_labelled_once_for_each(teacher_calls):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(4, size=(900, 2)), columns=["a", "b"])
    table["y"] = table["a"] * table["b"] + rng.normal(size=900)
    predictor = fit(table, "regression", bagged=True)
    [student] = distill(predictor, hyperparameters={"GBM": {"num_boost_round": 100}}, extend_teacher=False)
    assert [len(frame) for frame in teacher_calls.frames if len(frame) not in (1, 450)] == [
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
def test_rows_past_the_window_stream_through_the_student(predictor_for, key, set_recipe, teacher_calls, datasets):
    set_recipe(window_rows=1000, beyond_range_share=0)  # the teacher is asked twice about a row beyond the range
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
def test_a_presets_name_chooses_students(predictor, monkeypatch):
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


def test_a_costly_call_that_fit_recorded_is_not_billed_to_the_rows(predictor, teacher_calls, monkeypatch):
    def n_rows_labelled(recorded_row_seconds):
        monkeypatch.setattr(Models, "costs", lambda self, model: (20.0, recorded_row_seconds))
        [student] = distill(predictor, augmentation="cutmix", augment_args={})
        return predictor._trainer.load_model(student).distillation["n_synthetic_rows"]

    teacher_calls.per_call, teacher_calls.per_row = 1, 5e-5
    assert n_rows_labelled(8 / 400) > 0.7 * n_rows_labelled(5e-5)  # as `refit_folds` records eight calls
