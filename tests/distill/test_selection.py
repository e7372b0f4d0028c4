"""Latency limits and ties. A made-up cost stands in for the clock, so nothing here is timed."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from autogluon_fastdad.distill import limits
from autogluon_fastdad.distill.select import Candidate, rank
from autogluon_fastdad.evaluation.estimate import Estimate, Estimator, Reference
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.students.lightgbm import LightGBMStudent
from tests.support import QUICK_STUDENTS, distill, error, mixed_table

TRANSFORM_COST = 10


def cost(student):
    if student.has_rounds:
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
    [student], table = distill(predictor), mixed_table()
    validation = table[table["x"].isin(datasets[0].validation.features["x"])]
    score = predictor.leaderboard().set_index("model")["score_val"][student]
    assert score == pytest.approx(-error(predictor, student, validation))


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
    ("harm", "n_bytes", "limit", "first"),
    [
        (1e-4, 1, None, "rival"),
        (1e-4, 9, None, "best"),
        (0.3, 1, None, "best"),
        (1e-4, 1, 20, "best"),
        (0.3, 1, 5, "rival"),
    ],
)
def test_who_comes_first(predictor, harm, n_bytes, limit, first):
    host = Host(predictor)
    rows, _ = host.rows.labelled(mixed_table(seed=1), "data", needs_weights=False)
    good = host.models.loaded("LightGBM")(rows.features).astype(float)
    estimator = Estimator(host.metric, Reference(rows, good), "data", None)
    # Large changes that cancel in the mean, and then a steady loss of `harm`.
    changes = np.resize([0.01, -0.01], len(good)) - harm
    of_truth = np.where(rows.labels == 1, good, 1 - good) * 0.98
    candidates = [
        Candidate(
            SimpleNamespace(name=name),
            SimpleNamespace(estimate=estimator.on_validation(np.where(rows.labels == 1, p, 1 - p))),
            costs={"infer_limit": size},
            n_bytes=size,
        )
        for name, p, size in [("rival", of_truth * np.exp(changes), n_bytes), ("best", of_truth, 10)]
    ]
    allowed = limits.Limits(() if limit is None else (limits.Limit("infer_limit", limit, cost),))
    assert candidates[0].scored.estimate.score < candidates[1].scored.estimate.score
    assert rank(estimator, candidates, allowed)[0].model.name == first


@pytest.mark.parametrize(("rival_is_tree", "first"), [(False, "rival"), (True, "best")])
def test_on_synthetic_rows_only_a_smaller_network_gets_the_benefit_of_the_doubt(rival_is_tree, first):
    def candidate(name, score, is_tree, n_bytes):
        estimate = Estimate(score, -2, 0, "out-of-fold + synthetic rows", 1000, gap=score + 1, gap_error=0.018)
        return Candidate(
            SimpleNamespace(name=name, has_rounds=is_tree), SimpleNamespace(estimate=estimate), {}, n_bytes
        )

    estimator = SimpleNamespace(lead=lambda a, b: (a.score - b.score, 0.025), metric=SimpleNamespace(error=abs))
    candidates = [candidate("best", -1.036, True, 10), candidate("rival", -1.04, rival_is_tree, 1)]
    assert rank(estimator, candidates, limits.Limits())[0].model.name == first
