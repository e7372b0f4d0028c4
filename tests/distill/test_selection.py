"""Latency limits and ties. A made-up cost stands in for the clock, so nothing here is timed."""

import dataclasses
import time
from types import SimpleNamespace

import numpy as np
import pytest

from autogluon_fastdad.distill import serving_limits as limits
from autogluon_fastdad.distill.fit import Fit
from autogluon_fastdad.distill.selection import ranked
from autogluon_fastdad.evaluation.bootstrap import Bootstrap
from autogluon_fastdad.evaluation.comparison import Comparison
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.students.lightgbm import LightGBMStudent
from autogluon_fastdad.students.networks import MLPPlusStudent
from tests.support import QUICK_STUDENTS, distill, error, mixed_table

TRANSFORM_COST = 10


def cost(student):
    if student.shrinks_by == "rounds":
        return 5 + student.n_rounds
    network = getattr(student.model, "network", student.model)
    return 5 + sum(weight.numel() for weight in network.parameters()) / 200


@pytest.fixture
def made_up_costs(monkeypatch):
    monkeypatch.setattr(limits, "seconds_per_row", lambda student, batch: cost(student))
    monkeypatch.setattr(limits, "median_seconds", lambda call: len(call()) * TRANSFORM_COST)


@pytest.mark.slow
@pytest.mark.usefixtures("made_up_costs")
def test_every_student_is_sized_to_the_limit_less_the_feature_transform(predictor):
    keys = {**QUICK_STUDENTS, "RF": {"n_estimators": 40}, "MLPPLUS": {"max_epochs": 10}, "NN_TORCH": {"num_epochs": 10}}
    students = distill(predictor, hyperparameters=keys, infer_limit=TRANSFORM_COST + 30)
    assert len(students) == len(keys)
    for student in students:
        assert 10 < cost(predictor._trainer.load_model(student)) <= 30, student
        assert error(predictor, student, mixed_table(seed=1)) < 0.45, student
    assert predictor.leaderboard().set_index("model")["score_val"][students].is_monotonic_decreasing


@pytest.mark.usefixtures("made_up_costs")
def test_a_limit_out_of_reach_gives_the_fastest_found_and_adds_nothing(predictor):
    with pytest.raises(ValueError, match=r"infer_limit=12. The fastest found is LightGBM_DSTL, at 16 seconds"):
        distill(predictor, infer_limit=12)
    with pytest.raises(ValueError, match="fastest found is the feature transform alone, at 10 seconds"):
        distill(predictor, infer_limit=1)
    assert not [name for name in predictor.model_names() if "_DSTL" in name]


def test_a_users_holdout_is_never_learnt(predictor, datasets):
    distill(predictor)
    holdout, [dataset] = predictor.load_data_internal("val")[0], datasets
    assert sorted(dataset.validation.features["x"]) == sorted(holdout["x"])
    assert dataset.rows.features[: dataset.n_real].merge(holdout, on="x").empty


def test_the_real_clock_counts_seconds_for_each_row_of_a_batch(predictor, monkeypatch):
    """A sleep sets the cost, so no machine's speed decides the result."""
    predict = LightGBMStudent._predict_matrix

    def slow(self, matrix):
        time.sleep(0.1 * (len(matrix) >= limits.SMALL_BATCH_ROWS))
        return predict(self, matrix)

    monkeypatch.setattr(LightGBMStudent, "_predict_matrix", slow)
    students = {"GBM": {"num_boost_round": 3}}
    [student] = distill(predictor, hyperparameters=students, infer_limit=0.01)
    assert predictor._trainer.load_model(student).n_rounds == 3
    monkeypatch.setattr(limits, "_transform_seconds_per_row", lambda *_: 0.0)
    with pytest.raises(ValueError, match="The fastest found is LightGBM_2_DSTL"):
        distill(predictor, hyperparameters=students, infer_limit=5e-6)


@pytest.mark.parametrize(
    ("harm", "seconds", "limit", "first"),
    [
        (1e-4, 1, None, "rival"),
        (1e-4, 11, None, "best"),
        (0.3, 1, None, "best"),
        (1e-4, 1, 20, "best"),
        (0.3, 1, 5, "rival"),
    ],
)
def test_who_comes_first(predictor, harm, seconds, limit, first):
    host = Host(predictor)
    rows, _ = host.rows.labelled(mixed_table(seed=1), "data", needs_weights=False)
    good = host.models.loaded("LightGBM")(rows.features).astype(float)
    bootstrap = Bootstrap(host.metric, rows, None, 1)
    # Large changes that cancel in the mean, and then a steady loss of `harm`.
    changes = np.resize([0.01, -0.01], len(good)) - harm
    of_truth = np.where(rows.labels == 1, good, 1 - good) * 0.98
    allowed = limits.Limits(() if limit is None else (limits.Limit("infer_limit", limit, cost),))
    judge = SimpleNamespace(comparison=Comparison.of(bootstrap, None, Recipe()))
    fits = [
        Fit(
            SimpleNamespace(fitter=SimpleNamespace(limits=allowed), judge=judge),
            SimpleNamespace(name=name, seconds=size),
            *(0, 0, False, {"infer_limit": size}, 0),
            bootstrap.score(np.where(rows.labels == 1, p, 1 - p)),
        )
        for name, p, size in [("rival", of_truth * np.exp(changes), seconds), ("best", of_truth, 10)]
    ]
    assert fits[0].estimate.score < fits[1].estimate.score
    assert ranked(fits, lambda model: model.seconds, Recipe())[0].model.name == first
    if limit is None:  # a fit that left the race long before the other ended never comes first
        fits[1] = dataclasses.replace(fits[1], work=1e6)
        assert ranked(fits, lambda model: model.seconds, Recipe())[0].model.name == "best"


def test_infer_limit_times_a_network_on_the_cpu(monkeypatch):
    timed_on = []

    def predict_proba(self, rows):
        timed_on.append(self.device)

    student = MLPPlusStudent(path="", name="network", problem_type="binary")
    monkeypatch.setattr(MLPPlusStudent, "predict_proba", predict_proba)
    monkeypatch.setattr(MLPPlusStudent, "_set_device", lambda self, device: None)
    student.device = "cuda"
    limits.seconds_per_row(student, mixed_table())
    assert (set(timed_on), student.device) == ({"cpu"}, "cuda")
