"""The members that only teach, each on a table that suits it, and the teacher that is made of them."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import pairwise_distances, r2_score, roc_auc_score

from autogluon_fastdad import DistilledClassifier, DistilledRegressor
from autogluon_fastdad.columns.targets import LabelledRows, one_hot
from autogluon_fastdad.distill.catalogue import NEIGHBOURS
from autogluon_fastdad.estimators import teachers
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.members import kernel_ridge, neighbours
from autogluon_fastdad.members.catalog import MEMBERS
from autogluon_fastdad.nets.estimator import NetworkEstimator
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.students.interface import Dataset, FitSettings
from tests.estimators.support import QUICK, features_and_labels
from tests.support import mixed_table


def fitted(key, problem_type, features, labels, weights=None, n_classes=None):
    targets = one_hot(labels, n_classes) if problem_type == "multiclass" else labels
    rows, n_train = LabelledRows(features, targets, weights), 4 * len(features) // 5
    data = Dataset(rows.take(slice(n_train)), n_train, LabelledRows(features, labels).take(slice(n_train, None)))
    return MEMBERS[key](path="", name=key, problem_type=problem_type).learn(
        data, FitSettings(work=4e5, n_classes=n_classes)
    )


def one_direction(n_rows, seed):
    """The label follows a curve along one direction of twenty."""
    features = pd.DataFrame(np.random.default_rng(seed).normal(size=(n_rows, 20))).add_prefix("x")
    return features, np.sin(features.iloc[:, :4].sum(axis=1)).to_numpy()


def test_a_weighted_solve_is_scikit_learns_kernel_ridge():
    rng = np.random.default_rng(0)
    rows, new, targets = rng.normal(size=(80, 3)), rng.normal(size=(9, 3)), rng.normal(size=(80, 2))
    weights = rng.random(80)
    machine = kernel_ridge._rounds(rows, targets, weights, lambda _: 0, Deadline())[0]
    known, asked = (np.exp(-pairwise_distances(some, rows) / machine.bandwidth) for some in (rows, new))
    ridge = KernelRidge(alpha=kernel_ridge.PENALTIES[0], kernel="precomputed").fit(known, targets, weights)
    np.testing.assert_allclose(machine(new), ridge.predict(asked), atol=1e-5)


def test_the_learnt_metric_finds_the_direction_that_matters(monkeypatch):
    new, truth = one_direction(500, 1)
    learnt = fitted("KERNEL", "regression", *one_direction(800, 0))
    monkeypatch.setattr(kernel_ridge, "N_ROUNDS", 1)
    fixed = fitted("KERNEL", "regression", *one_direction(800, 0))
    assert r2_score(truth, learnt.predict(new)) > 0.6 > 0.3 > r2_score(truth, fixed.predict(new))


@pytest.mark.parametrize("n_asked", [4000, 300])
def test_the_neighbours_answer_is_a_weighted_mean_of_their_labels(monkeypatch, n_asked):
    monkeypatch.setattr(neighbours, "ASKED_NEIGHBOURS", n_asked)
    monkeypatch.setattr(neighbours, "ROWS_OF_A_LANDMARK", 10)
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.random((1000, 2)), columns=["east", "north"])
    labels = np.sin(9 * features["east"].to_numpy()) * np.cos(7 * features["north"].to_numpy())
    member = fitted("NEIGHBOURS", "regression", features, labels, rng.uniform(0.5, 2, 1000))
    model, new = member.model, features[800:]
    distances = pairwise_distances(NetworkEstimator.raw_outputs(model, new), model.places)
    shares = softmax(np.log(model.weights) - model.stretch * model.sharpness * distances, axis=1)
    expected = model.objective.predictions(shares @ model.targets)
    np.testing.assert_allclose(member.predict(new), expected, atol=0.002 if n_asked > 800 else 0.02)
    assert r2_score(labels[800:], member.predict(new)) > 0.95


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "suits"), [(10**6, 10, True), (5000, 100, True), (40_000, 2000, False)]
)
def test_neighbours_are_left_out_where_their_targets_would_outlast_a_time_limit(n_rows, n_classes, suits):
    run = SimpleNamespace(recipe=Recipe(), host=SimpleNamespace(problem_type="multiclass", n_outputs=n_classes))
    assert NEIGHBOURS.suits(run, n_rows) is suits


def test_catboost_learns_a_cross_of_two_large_categories():
    def table(seed):
        codes = np.random.default_rng(seed).integers(15, size=(3000, 2))
        labels = np.random.default_rng(0).integers(2, size=(15, 15))[codes[:, 0], codes[:, 1]]
        return pd.DataFrame(codes, columns=["role", "resource"]).astype("category"), labels

    new, truth = table(1)
    assert roc_auc_score(truth, fitted("CAT", "binary", *table(2)).predict_proba(new)) > 0.97


@pytest.mark.parametrize("key", ["CAT", "KERNEL", "NEIGHBOURS"])
def test_a_member_takes_gaps_weights_and_a_class_that_its_rows_lack(key):
    table = mixed_table("multiclass")
    features = table.drop(columns="y").astype({"colour": "category", "town": "category"}).assign(empty=np.nan)
    labels = table["y"].map({"low": 0, "middle": 2, "high": 3}).to_numpy()
    found = fitted(key, "multiclass", features, labels, np.linspace(0.5, 2, len(table)), 4).predict_proba(features)
    assert (found.argmax(axis=1) == labels)[400:].mean() > 0.7
    assert found[:, 1].mean() < 0.05


def test_there_is_a_teacher_even_if_no_member_fits_in_its_share_of_the_time(monkeypatch):
    add_member = teachers._add_member

    def needing_most_of_the_time(run, split, kind, settings, deadline):
        return add_member(run, split, kind, settings, deadline) if deadline.time_limit > 400 else None

    monkeypatch.setattr(teachers, "_add_member", needing_most_of_the_time)
    monkeypatch.setattr(teachers, "OWN_TEACHER", teachers.OWN_TEACHER[:3])
    monkeypatch.setattr(teachers, "add_weighted_ensemble", lambda predictor, names, n_cpus: sys.exit(names[0]))
    with pytest.raises(SystemExit, match="LightGBM"):
        DistilledClassifier(time_limit=1000).fit(*features_and_labels(mixed_table(n_rows=100)))


def test_a_member_that_fails_is_skipped_and_leaves_no_folder(monkeypatch, log, tmp_path):
    monkeypatch.setattr(MEMBERS["KERNEL"], "_predict_proba", lambda *_, **__: 1 / 0)
    X, y = features_and_labels(mixed_table())
    assert DistilledClassifier(path="model", **QUICK).fit(X, y).score(X, y) > 0.85
    assert "Skipping KernelRidge, which failed: ZeroDivisionError" in log.text
    assert not list(tmp_path.glob("model/models/Kernel*"))


def test_the_teacher_remembers_rows_that_come_again():
    rng = np.random.default_rng(0)
    records = pd.DataFrame(rng.normal(size=(300, 4))).assign(y=rng.normal(size=300))
    X, y = features_and_labels(records.sample(900, replace=True, random_state=0))
    assert DistilledRegressor(**QUICK).fit(X, y).predictor_.leaderboard()["score_val"].max() > -0.55


def test_the_teacher_of_a_small_table_blends_several_members(whole_budget):
    predictor = DistilledClassifier(**QUICK).fit(*features_and_labels(mixed_table(n_rows=300))).predictor_
    assert len(Host(predictor).models.member_weights("WeightedEnsemble_L2")) > 1
