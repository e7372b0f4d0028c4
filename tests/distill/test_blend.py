"""The plain models join the teacher, on its own folds."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor

from autogluon_fastdad import distill_report
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.distill.split import split_rows
from autogluon_fastdad.distill.structure import Structure, find_structure
from autogluon_fastdad.evaluation import comparison
from autogluon_fastdad.host.predictor import Host
from tests.support import TEST_SEED, distill, error, fit, mixed_table, noisy_classes, outputs

GBM = {"GBM": {"num_boost_round": 150}}


def blend_of(predictor, student):
    return predictor._trainer.load_model(student).distillation["blend"]


def smooth(n_rows, seed):
    rng = np.random.default_rng(seed + 1000 * TEST_SEED)
    table = pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=list("abcde"))
    return table.assign(y=table.sum(axis=1) + np.sin(table["a"] + table["b"]) + rng.normal(0, 0.1, n_rows))


@pytest.mark.slow
@pytest.mark.usefixtures("whole_budget")
def test_a_student_is_as_good_as_a_network_that_beats_the_teacher():
    predictor, test = fit(smooth(1000, 0), "regression", bagged=True, hyperparameters={"KNN": {}}), smooth(3000, 1)
    best, before = predictor.model_best, outputs(predictor, test)
    student = predictor.distill(augment_method="gibbs", num_cpus=1)[0]
    [network] = distill(predictor, hyperparameters={"MLPPLUS": {}}, teacher_preds=None)
    assert error(predictor, student, test) < 1.2 * error(predictor, network, test) < 0.5 * error(predictor, best, test)
    assert blend_of(predictor, student)["MLPPlus_PLAIN"] > 0.8
    assert distill_report(predictor).set_index("model").loc[student, "verdict"] == comparison.BEATS
    assert predictor.model_best == best
    np.testing.assert_array_equal(outputs(predictor, test), before)


def test_without_the_blend_a_student_stays_with_its_teacher():
    weak = {"GBM": {"num_boost_round": 10}}
    predictor, test = fit(smooth(800, 0), "regression", bagged=True, hyperparameters=weak), smooth(1000, 1)
    [close], [free] = (
        distill(predictor, hyperparameters=GBM, n_synthetic=8000, extend_teacher=on) for on in (False, True)
    )
    assert blend_of(predictor, close) == {predictor.model_best: 1.0}
    distances = [np.std(outputs(predictor, test, model) - outputs(predictor, test)) for model in (close, free)]
    assert distances[0] < 0.5 * distances[1]
    assert error(predictor, free, test) < 0.7 * error(predictor, close, test)


@pytest.mark.slow
@pytest.mark.usefixtures("whole_budget")
@pytest.mark.parametrize("n_old_rows", [0, 1500])
def test_rows_newer_than_the_teachers_give_a_student_as_good_as_a_plain_model_of_them(n_old_rows):
    def period(n_rows, seed, is_later):
        rows = smooth(n_rows, seed)
        return rows.assign(month=np.arange(n_rows) % 6 + 6 * is_later, y=rows["y"] + 4 * rows["c"] * is_later)

    old, test = period(1500, 0, False), period(3000, 2, True)
    rows, predictor = pd.concat([old[:n_old_rows], period(400, 1, True)]), fit(old, "regression", bagged=True)
    student = predictor.distill(augment_method="gibbs", train_data=rows, num_cpus=1)[0]
    plain = LGBMRegressor(verbosity=-1).fit(rows.drop(columns="y"), rows["y"]).predict(test.drop(columns="y"))
    assert error(predictor, student, test) < np.sqrt(np.mean((plain - test["y"]) ** 2))


def customers(structure):
    """Each customer, or each day, has an effect that a model can only memorise."""
    rng = np.random.default_rng(TEST_SEED)
    unit = np.repeat(np.arange(300), 15)
    table = pd.DataFrame(rng.normal(size=(300, 2))[unit], columns=["u", "v"]).assign(x=rng.normal(size=len(unit)))
    table["unit"] = unit if "time_on" in structure else rng.permutation(300)[unit]
    return table.assign(y=table["x"] + table["u"] + 1.5 * rng.normal(size=300)[unit] + rng.normal(0, 0.2, len(unit)))


@pytest.mark.slow
@pytest.mark.parametrize("bagged", [False, True])
@pytest.mark.parametrize("n_new_rows", [0, 900])
@pytest.mark.parametrize("structure", [{"group_on": "unit"}, {"time_on": "unit"}])
def test_every_score_respects_the_teachers_validation_structure(structure, n_new_rows, bagged):
    table = customers(structure)
    predictor, test = (
        fit(table[:1200], "regression", bagged=bagged, fit_args={"validation_structure": structure}),
        table[2100:],
    )
    rows = table[: 1200 + n_new_rows].sample(frac=1, random_state=0) if n_new_rows else None
    returned = distill(predictor, hyperparameters=None, train_data=rows, n_synthetic=3000)
    assert all("_DSTL" in name for name in returned)
    for row in distill_report(predictor, test).itertuples():
        assert row.score_val == pytest.approx(row.score_test, rel=0.35), row.model  # a leak gives a fifth of the error


def test_forward_folds_never_learn_the_future():
    structure = {"time_on": "unit", "temporal_forward_only": True}
    predictor = fit(customers(structure)[:900], "regression", bagged=True, fit_args={"validation_structure": structure})
    split = split_rows(Host(predictor), DistillOptions(), predictor.model_best)
    for train, held_out in map(split.fold, range(2)):
        assert train.features["unit"].max() < held_out.features["unit"].min()
    assert distill(predictor) == ["LightGBM_DSTL"]


def test_the_folds_are_those_that_gave_the_teachers_out_of_fold_predictions(predictor_for):
    predictor = predictor_for("regression", bagged=True)
    split = split_rows(Host(predictor), DistillOptions(), "LightGBM_BAG_L1")
    for position, fold in enumerate(split.folds):
        member = Host(predictor).models.members("LightGBM_BAG_L1")[position].predict_proba
        np.testing.assert_allclose(
            member(split.fold(position)[1].features), split.reference.teachers[fold.held_out], rtol=1e-5
        )


def test_random_splits_have_no_structure():
    table, parts = mixed_table().assign(id=np.arange(500)), np.array_split(np.random.default_rng(0).permutation(500), 4)
    assert find_structure(table, parts) is None
    assert find_structure(table, np.array_split(np.arange(500), 4)) == Structure("id", is_time=True)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["roc_auc", "f1"])
def test_a_refitted_bag_with_no_folds_left_returns_students_that_flag_as_it_does(metric):
    refit = {
        "refit_full": True,
        "set_best_to_refit_full": True,
        "save_bag_folds": False,
        "calibrate_decision_threshold": "auto",
    }
    predictor = fit(noisy_classes(3000, offset=-4.5), bagged=True, eval_metric=metric, fit_args=refit)
    returned, test = distill(predictor, hyperparameters=None, n_synthetic=6000), noisy_classes(20_000, 1, offset=-4.5)
    assert sorted(returned) == ["CatBoost_DSTL", "LightGBM_DSTL", "MLPPlus_DSTL"]
    row = distill_report(predictor, test).set_index("model").loc[returned[0]]
    assert row["score_low"] - 0.02 < row["score_test"] < row["score_high"] + 0.05
    if metric == "f1":
        assert predictor.predict(test, model=returned[0]).mean() == pytest.approx(
            predictor.predict(test).mean(), rel=0.5
        )
