"""Labelling with one part of a slow teacher for each row."""

from dataclasses import replace

import numpy as np
import pytest

from autogluon_fastdad.distill import pipeline
from autogluon_fastdad.distill.labeller import Labeller
from autogluon_fastdad.distill.members import Bag, Cost
from autogluon_fastdad.distill.teacher import Teacher, light_models
from autogluon_fastdad.host.labelling import FOREST_PARTS
from autogluon_fastdad.host.models import Models
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.recipe import Recipe
from tests.support import error, fit, mixed_table, outputs

MEMBERS = {"GBM": {"num_boost_round": 40}, "XT": {"n_estimators": 16}}
TEST = mixed_table("regression", 600, seed=1)


@pytest.fixture(scope="module")
def bagged(tmp_path_factory):
    path = tmp_path_factory.mktemp("turns")
    return fit(mixed_table("regression"), "regression", path=path, bagged=True, hyperparameters=MEMBERS)


def test_the_parts_average_to_the_whole_teacher(bagged):
    teacher, features = Host(bagged).models.loaded(bagged.model_best), bagged.transform_features(TEST)
    parts = np.array([teacher.part(turn, {}, ())(features) for turn in range(FOREST_PARTS)])
    np.testing.assert_allclose(parts.mean(axis=0), outputs(bagged, TEST), rtol=1e-6)
    assert parts.std(axis=0).mean() > 0.1
    np.testing.assert_allclose(teacher(features), outputs(bagged, TEST), rtol=1e-6)


def test_the_other_members_stand_in_for_a_skipped_one(bagged):
    models, features = Host(bagged).models, bagged.transform_features(TEST)
    weights = models.member_weights(bagged.model_best)
    assert sum(weights.values()) == pytest.approx(1)
    found = models.loaded(bagged.model_best).part(1, weights, ("ExtraTrees_BAG_L1",))(features)
    np.testing.assert_allclose(found, models.loaded("LightGBM_BAG_L1").with_fold(1)(features), rtol=1e-6)


@pytest.fixture(scope="module")
def labeller(bagged):
    """The one that a call makes. The call is stopped there."""
    made = []

    def stop(run, split, call, synthesizer, labeller, *rest):
        made.append(labeller)
        raise InterruptedError

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "filled_pool", stop)
        with pytest.raises(InterruptedError):
            bagged.distill(augmentation="cutmix", extend_teacher=False, num_cpus=1)
    return made[0]


def test_a_rows_label_does_not_depend_on_its_chunk(bagged, labeller):
    features = bagged.transform_features(TEST)
    together = labeller.label_by_parts(features)
    np.testing.assert_allclose(labeller.label_by_parts(features[::-7]), together[::-7], rtol=1e-6)
    assert 0 < np.std(together - outputs(bagged, TEST)) < 0.3 * np.std(together)


def test_a_teacher_with_little_weight_is_not_asked_within_the_range(bagged, labeller, monkeypatch):
    features = labeller.ranges.clipped(bagged.transform_features(TEST))
    other = Bag("x", (lambda rows: rows["x"].to_numpy(),), np.zeros(0), Cost(0, 0, 0), True)
    monkeypatch.setattr(Teacher, "__call__", pytest.fail)
    found = replace(
        labeller, teacher=replace(labeller.teacher, is_left_out=True), teacher_weight=0.1, others=((0.9, other),)
    ).label_by_parts(features)
    np.testing.assert_allclose(found, features["x"], rtol=1e-6)


@pytest.mark.parametrize(("share_of_blend", "skipped"), [(1, ("slow",)), (0.25, ("slow", "heavy"))])
def test_only_costly_members_of_little_weight_are_skipped(share_of_blend, skipped):
    class Made:
        def member_weights(self, _):
            return {"main": 0.65, "heavy": 0.25, "slow": 0.06, "quick": 0.04}

        def row_seconds(self, names, of_a_part=False):
            return sum({"main": 1, "heavy": 5, "slow": 5, "quick": 0.1, "all": 100}[name] for name in names)

    assert light_models(Made(), Made().member_weights("all"), share_of_blend, Recipe()) == skipped


@pytest.mark.slow
@pytest.mark.parametrize("extend_teacher", [True, False])
def test_a_slow_teacher_labels_by_parts_unless_it_must_be_imitated(extend_teacher, monkeypatch):
    predictor, counts = fit(mixed_table("regression"), "regression", bagged=True, hyperparameters=MEMBERS), []
    label = Labeller.label_by_parts
    monkeypatch.setattr(Models, "costs", lambda *_: (0.0, 1e-4))
    monkeypatch.setattr(Models, "row_seconds", lambda *_, of_a_part=False: 1e-5 if of_a_part else 1e-4)
    monkeypatch.setattr(Labeller, "label_by_parts", lambda *given: counts.append(len(given[1])) or label(*given))
    student = predictor.distill(augment_method="gibbs", extend_teacher=extend_teacher, num_cpus=1)[0]
    assert (sum(counts) > 3000) if extend_teacher else not counts
    assert error(predictor, student, TEST) < 1.1 * error(predictor, None, TEST)
