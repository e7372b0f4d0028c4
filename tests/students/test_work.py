"""How a network student is sized to its work."""

import numpy as np
import pandas as pd
import pytest

from autogluon_fastdad.columns.targets import LabelledRows, Objective
from autogluon_fastdad.nets.optimizers import AdamW
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.students.catalog import STUDENTS
from autogluon_fastdad.students.interface import Dataset, FitSettings, Job
from autogluon_fastdad.students.sizing import choose_size, mix_rows
from autogluon_fastdad.students.work import STEP_WORK, network_row_work

NETWORKS = ["MLPPLUS", "PNN", "AUTOINT", "NN_TORCH"]


def rows_of(n_rows, label=lambda x: x[:, 0] * x[:, 1], seed=0):
    x = np.random.default_rng(seed).normal(size=(n_rows, 3))
    return LabelledRows(pd.DataFrame(x, columns=list("abc")), label(x))


ROWS, HELD_OUT = rows_of(2000), rows_of(300, seed=1)
DATA = Dataset(ROWS, 200, HELD_OUT, HELD_OUT)


def learn(data=DATA, key="MLPPLUS", hyperparameters=None, problem_type="regression", **settings):
    student = STUDENTS[key](path="", name=key, problem_type=problem_type, hyperparameters=hyperparameters or {})
    return student.learn(data, FitSettings(n_classes=2 if problem_type == "binary" else None, **settings))


def job_of(rows=ROWS, n_real=200, n_later_rows=0, loss="squared", **settings):
    return Job(
        rows,
        Objective(loss, 1),
        None,
        n_real,
        True,
        FitSettings(**settings),
        Deadline(),
        1,
        0,
        n_later_rows=n_later_rows,
    )


def cost_at(width):
    return network_row_work(9, [width, width, width // 2])


def size_of(job, cost=cost_at):
    return choose_size(job, cost, n_epochs=None, batch_size=None)


@pytest.fixture
def steps(monkeypatch):
    taken, step = [], AdamW.step
    monkeypatch.setattr(AdamW, "step", lambda self, loss, rate: taken.append(rate) or step(self, loss, rate))
    return taken


def test_a_size_spends_its_work_and_grows_with_it():
    works = [1e5, 4e5, 1.6e6, 6e6, 2.4e7, 1.2e8]
    sizes = [size_of(job_of(n_later_rows=10**7, work=work)) for work in works]
    for work, size in zip(works, sizes, strict=True):
        assert (
            0.85 * work < size.row_passes * cost_at(size.width) + size.row_passes / size.batch_size * STEP_WORK <= work
        )
    widths = [size.width for size in sizes]
    assert widths == sorted(widths)
    assert widths[0] <= 64 < 256 < widths[-1]


def test_few_rows_get_a_small_network_and_leave_work_unspent():
    size = size_of(job_of(work=1e8))
    assert size.row_passes == Recipe.max_student_epochs * len(ROWS)
    assert size.width <= 96


def test_real_rows_alone_are_trained_on_as_long_and_as_wide_as_with_synthetic_ones():
    alone = size_of(job_of(n_real=len(ROWS), work=1e8))
    assert alone == size_of(job_of(n_real=len(ROWS), n_later_rows=Recipe.min_size_factor * len(ROWS), work=1e8))


@pytest.mark.parametrize("share", [1.0, 0.5, 0.125])
def test_a_probe_on_few_rows_is_as_wide_as_the_student_it_stands_for(share):
    def flat_cost(width):
        return 2

    probe = size_of(job_of(ROWS.take(slice(100)), work=6e6, width_share=share, is_probe=True), flat_cost)
    student = size_of(job_of(n_later_rows=10**6, work=6e6, width_share=share), flat_cost)
    assert (probe.width, probe.row_passes) == (student.width, 100)
    assert student.width == 256 * share


def test_a_short_run_keeps_real_rows_first_among_the_few_that_it_encodes():
    rows, mix = mix_rows(job_of(), row_passes=500)
    assert len(rows) == pytest.approx(500, abs=1)
    assert (rows.features.index < 200).tolist() == [True] * mix.n_real + [False] * (len(rows) - mix.n_real)


def test_the_real_rows_share_does_not_fall_as_more_rows_stream_past():
    shares = [mix_rows(job_of(n_later_rows=n_rows), 10**5)[1].real_share for n_rows in (10**5, 10**7)]
    assert shares[0] == shares[1] > 0.02


def test_true_classes_get_a_smaller_share_than_true_values_unless_most_rows_are_real():
    def share(n_rows, classifies):
        return mix_rows(job_of(rows_of(n_rows), n_real=40_000, loss="binary" if classifies else "squared"), 10**6)[
            1
        ].real_share

    assert (share(150_000, True), share(150_000, False)) == (0.1, 0.3)
    assert share(41_000, True) > 0.9


def test_a_long_run_sees_each_real_row_a_bounded_number_of_times():
    _, mix = mix_rows(job_of(n_later_rows=10**7), row_passes=10**7)
    assert mix.real_share * 10**7 / mix.n_real == pytest.approx(Recipe.real_row_views)


@pytest.mark.slow
@pytest.mark.parametrize("key", NETWORKS)
def test_more_work_gives_a_closer_student(key):
    errors = [
        np.mean((learn(key=key, work=work).predict(HELD_OUT.features) - HELD_OUT.labels) ** 2)
        for work in (5000, 4e5 if key == "AUTOINT" else 1e5)
    ]
    assert errors[1] < errors[0] / 2


def test_one_seed_gives_one_result_under_any_ample_time_limit():
    first, second = (learn(work=10_000, time_limit=limit).predict(HELD_OUT.features) for limit in (None, 1000))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(("key", "name"), [("MLPPLUS", "max_epochs"), ("NN_TORCH", "num_epochs")])
def test_given_epochs_and_batch_size_decide_whatever_the_work(key, name, steps):
    chosen = {name: 2, "batch_size": 200}
    first, second = (learn(DATA, key, chosen, work=work).predict(HELD_OUT.features) for work in (1000, 1e8))
    np.testing.assert_array_equal(first, second)
    assert len(steps) == 2 * 20


def test_other_given_hyperparameters_win():
    chosen = {"d_layers": [7, 5], "optimizer": "adamw", "precision": "float32", "weight_decay": 0.3, "ghost_size": 4}
    options = learn(hyperparameters=chosen, work=8000).model.options
    assert {name: getattr(options, name) for name in chosen} == chosen


def test_real_rows_alone_train_as_in_fit_unless_sized():
    data, chosen = Dataset(ROWS, len(ROWS), HELD_OUT), {"max_epochs": 1}
    plain, control = (learn(data, hyperparameters=chosen, is_sized=is_sized) for is_sized in (False, True))
    assert (plain.model.options.optimizer, plain.model.options.schedule) == ("adamw", "constant")
    assert (control.model.options.optimizer, control.model.options.schedule) == ("soap", "cosine")


@pytest.mark.parametrize(("key", "name"), [("MLPPLUS", "max_epochs"), ("NN_TORCH", "num_epochs")])
def test_one_schedule_spans_the_windows_and_the_student_learns_the_later_ones(key, name, steps):
    def window(value, seed):
        return rows_of(1000, lambda x: x[:, 0] * value, seed)

    held_out = window(1, 0)
    data = Dataset(window(-1, 1), 0, held_out, held_out, later_rows=map(window, [1, 1], [2, 3]), n_later_rows=2000)
    student = learn(data, key, {name: 2, "batch_size": 100})
    assert len(steps) == 60
    assert (np.diff(steps[2:]) < 0).all()
    assert np.corrcoef(student.predict(held_out.features), held_out.labels)[0, 1] > 0.9


@pytest.mark.parametrize("key", ["GBM", "CAT", *NETWORKS])
def test_a_student_reports_about_the_work_that_it_was_given(key):
    assert learn(key=key, work=40_000).work_done == pytest.approx(40_000, rel=0.1)


@pytest.mark.parametrize("key", ["GBM", "CAT"])
def test_a_short_fit_of_trees_to_many_rows_keeps_near_its_work(key):
    rows, work = rows_of(400_000), 40_000
    student = learn(Dataset(rows, 50_000, HELD_OUT, HELD_OUT), key, work=work)
    assert student.work_done < 2 * work  # thirty rounds on every row would take five times the work
    errors = student.predict_proba(HELD_OUT.features) - HELD_OUT.labels
    assert errors.var() < 0.2 * HELD_OUT.labels.var()


def test_trees_of_a_given_length_learn_every_row_whatever_the_work():
    rows, recipe = rows_of(5000), Recipe(fewest_boosted_rows=1000)
    student = learn(Dataset(rows, 5000, HELD_OUT), "GBM", {"num_boost_round": 1}, work=1, recipe=recipe)
    assert student.model.dump_model()["tree_info"][0]["tree_structure"]["internal_count"] == 5000
