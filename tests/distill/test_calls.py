import copy
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from autogluon.tabular import TabularPredictor
from scipy.special import softmax

from autogluon_fastdad import GibbsSampler
from autogluon_fastdad.runtime import progress
from tests.support import QUICK_STUDENTS, distill, error, fit, mixed_table, outputs

TEST = mixed_table(seed=1)


@pytest.mark.slow
def test_the_default_call_returns_three_single_students_best_first(predictor_for):
    predictor = predictor_for("regression")
    best = predictor.model_best
    students = predictor.distill(augment_method="gibbs", augment_args={"size_factor": 3}, num_cpus=1)
    assert sorted(students) == ["CatBoost_DSTL", "LightGBM_DSTL", "MLPPlus_DSTL"]
    scores = predictor.leaderboard().set_index("model")["score_val"][students]
    assert scores.iloc[1:].is_monotonic_decreasing
    assert scores.iloc[0] == pytest.approx(scores.max(), rel=0.03)  # a tie goes to the smaller
    assert predictor.model_best == best


@pytest.mark.slow
def test_both_spellings_and_one_seed_give_one_result(predictor):
    states = np.random.get_state()[1].copy(), torch.get_rng_state()
    keys = list(QUICK_STUDENTS)
    first = distill(predictor, keys, augmentation=None, augment_method="gibbs", n_synthetic=300)
    again = distill(predictor, keys, n_synthetic=300)
    other = distill(predictor, keys, random_state=1, n_synthetic=300)
    assert len({*first, *again, *other}) == 3 * len(keys)
    for one, same, different in zip(sorted(first), sorted(again), sorted(other), strict=True):
        np.testing.assert_array_equal(outputs(predictor, TEST, one), outputs(predictor, TEST, same))
        assert not np.array_equal(outputs(predictor, TEST, one), outputs(predictor, TEST, different))
    np.testing.assert_array_equal(states[0], np.random.get_state()[1])
    assert torch.equal(states[1], torch.get_rng_state())


@pytest.mark.slow
def test_calls_are_independent_and_leave_the_callers_dicts_alone(predictor, datasets):
    arguments = {"augment_args": {"size_factor": 2, "rounds": 2}, "hyperparameters": {"CAT": {"n_estimators": 20}}}
    before = copy.deepcopy(arguments)
    distill(predictor, **arguments)
    distill(predictor, augment_args={"max_size": 500})
    distill(predictor, augment_args={"size_factor": 0.5})
    assert arguments == before
    assert [dataset.n_synthetic for dataset in datasets] == [800, 500, 200]


@pytest.mark.slow
def test_rounds_reach_the_sampler(predictor, datasets):
    (
        distill(predictor, rounds=1),
        distill(predictor, rounds=2),
        distill(predictor, augment_args={"rounds": 2, "max_size": 1200}),
    )
    one, two, two_again = (dataset.rows.features for dataset in datasets)
    assert not one.equals(two)
    pd.testing.assert_frame_equal(two, two_again)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"augmentation": "gibs"}, r"\['gibbs'.*not 'gibs'"),
        ({"augmentation": None, "augment_method": "gibs"}, r"\['gibbs'.*not 'gibs'"),
        ({"augmentation": None, "rounds": 2}, "'rounds'.* need augment_method"),
        ({"augment_method": "munge"}, "'gibbs' conflicts with augment_method='munge'"),
        ({"augmentation": "none", "augment_method": "gibbs"}, "'none' conflicts"),
        ({"rounds": 0}, "rounds .* at least 1, not 0"),
        ({"rounds": 2, "augment_args": {"rounds": 3}}, "conflicts"),
        ({"rounds": 2, "augmentation": "none"}, "rounds needs"),
        ({"round": 2}, "'round'"),
        ({"augment_args": {"size_facter": 2}}, r"'size_factor'.*not \['size_facter'\]"),
        ({"augment_args": {"size_factor": -1}}, "size_factor .* not -1"),
        ({"augment_args": {"network": "poled"}}, "'pooled'.*not 'poled'"),
        ({"augmentation": "none", "augment_args": {"true_label_weight": 2}}, "true_label_weight .* not 2"),
        ({"augmentation": "ctgan", "augment_args": {"epochs": 0}}, "epochs .* not 0"),
        ({"engine": "spark"}, "'ray'.*not 'spark'"),
        ({"teacher_preds": "sofft"}, "'soft'.*not 'sofft'"),
        ({"teacher": "LightGMB"}, "'LightGBM'.*not 'LightGMB'"),
        ({"extend_teacher": "no"}, "extend_teacher .* not 'no'"),
        ({"time_limit": 0}, "time_limit .* not 0"),
        ({"holdout_frac": 1.5}, "holdout_frac .* below 1"),
        ({"random_state": None}, "random_state"),
        ({"num_gpus": 64}, "num_gpus=64"),
        ({"models_name_suffix": "../up"}, "models_name_suffix"),
        ({"hyperparameters": {"GMB": {}}}, r"'GBM'.*not \['GMB'\]"),
        ({"hyperparameters": {"KNN": {}}}, r"no type that can be a student.*\['KNN'\]"),
        ({"hyperparameters": {"GBM": {"num_leafs": 3}}}, r"'num_leaves'.*not \['num_leafs'\]"),
        ({"hyperparameters": {"GBM": {"reg_sqrt": True}}}, r"not \['reg_sqrt'\]"),
        ({"hyperparameters": {"CAT": {"dept": 3}}}, r"'depth'.*not \['dept'\]"),
        ({"hyperparameters": {"RF": {"estimators": 3}}}, r"'n_estimators'.*not \['estimators'\]"),
        ({"hyperparameters": {"MLPPLUS": {"drop_out": 0}}}, r"'dropout'.*not \['drop_out'\]"),
        ({"hyperparameters": {"NN_TORCH": {"epochs": 3}}}, r"'num_epochs'.*not \['epochs'\]"),
        ({"train_data": TEST.drop(columns="y")}, "train_data has no label column 'y'"),
        ({"train_data": TEST.assign(y="maybe")}, "train_data has labels .*'maybe'"),
        ({"tuning_data": TEST.drop(columns="x")}, r"tuning_data lacks the columns \['x'\]"),
        ({"tuning_data": TEST.iloc[:0]}, "tuning_data has no rows"),
        ({"augmentation_data": TEST, "teacher_preds": None}, "augmentation_data needs"),
    ],
)
def test_a_bad_argument_is_named_before_any_work(predictor, monkeypatch, arguments, message):
    monkeypatch.setattr(GibbsSampler, "fit", lambda *args, **kwargs: pytest.fail("work began"))
    with pytest.raises((ValueError, TypeError), match=message):
        distill(predictor, **arguments)


@pytest.mark.parametrize(("extra", "argument"), [("ray", "engine"), ("ctgan", "augmentation")])
def test_a_missing_extra_is_named_before_any_work(predictor, monkeypatch, extra, argument):
    monkeypatch.setitem(sys.modules, extra, None)
    monkeypatch.setattr(GibbsSampler, "fit", lambda *args, **kwargs: pytest.fail("work began"))
    with pytest.raises(ImportError, match=rf'pip install ".\[{extra}\]"'):
        distill(predictor, **{argument: extra})


def test_a_type_that_cannot_learn_soft_labels_is_named_in_a_warning(predictor, log):
    students = distill(predictor, hyperparameters={"KNN": {}, "GBM": QUICK_STUDENTS["GBM"]}, verbosity=1)
    assert students == ["LightGBM_DSTL"]
    assert [record.levelname for record in log.records if "KNN" in record.message] == ["WARNING"]


@pytest.mark.slow
def test_hyperparameters_take_presets_lists_names_and_aliases(predictor):
    assert {"LightGBM_DSTL_toy", "CatBoost_DSTL_toy"} <= set(
        distill(predictor, hyperparameters="toy", models_name_suffix="toy")
    )
    configs = [{"n_estimators": 7, "ag_args": {"name_suffix": "Short"}}, {"num_boost_round": 11}]
    students = distill(predictor, hyperparameters={"GBM": configs})
    trees = {name: predictor._trainer.load_model(name).model.num_trees() for name in students}
    assert trees == {"LightGBMShort_DSTL": 7, "LightGBM_DSTL": 11}


def test_tuning_data_alone_is_what_ranks_the_students(predictor_for):
    predictor = predictor_for(bagged=True)
    [student] = distill(predictor, tuning_data=TEST)
    assert predictor.leaderboard().set_index("model")["score_val"][student] == pytest.approx(
        -error(predictor, student, TEST)
    )


@pytest.mark.slow
def test_students_are_ranked_at_the_predictors_decision_threshold():
    predictor = fit(mixed_table(), eval_metric="f1")
    predictor.set_decision_threshold(0.9)
    [student] = distill(predictor, tuning_data=TEST)
    assert predictor.leaderboard().set_index("model")["score_val"][student] == pytest.approx(
        -error(predictor, student, TEST)
    )


def test_unlabelled_rows_are_labelled_by_the_teacher_and_used(predictor, datasets):
    distill(predictor, augmentation_data=TEST.drop(columns="y"), n_synthetic=100, extend_teacher=False)
    [dataset] = datasets
    theirs = dataset.rows.take(slice(400, 900))
    np.testing.assert_array_equal(theirs.features["x"], TEST["x"])
    np.testing.assert_allclose(theirs.labels, predictor.predict_proba(TEST)["yes"], atol=1e-6)
    assert len(dataset.rows) == 1000


@pytest.mark.slow
@pytest.mark.parametrize("problem_type", ["binary", "multiclass", "regression"])
def test_with_no_augmentation_real_rows_mix_the_softened_teacher_with_the_truth(predictor_for, problem_type, datasets):
    predictor = predictor_for(problem_type)
    distill(
        predictor, augmentation="none", augment_args={"temperature": 3, "true_label_weight": 0.25}, extend_teacher=False
    )
    rows = datasets[0].rows
    raw = mixed_table(problem_type).set_index("x", drop=False).loc[rows.features["x"]]
    teachers, truth = outputs(predictor, raw), raw["y"].to_numpy()
    if problem_type != "regression":
        teachers, truth = softmax(np.log(teachers) / 3, axis=1), truth[:, None] == np.array(predictor.class_labels)
    expected = 0.75 * teachers + 0.25 * truth
    np.testing.assert_allclose(rows.labels, expected[:, 1] if problem_type == "binary" else expected, rtol=1e-3)


def test_with_no_augmentation_hard_labels_are_the_teachers_classes(predictor, datasets):
    distill(predictor, augmentation="none", teacher_preds="hard", extend_teacher=False)
    rows = datasets[0].rows
    np.testing.assert_array_equal(rows.labels, predictor.predict(rows.features, transform_features=False) == "yes")


def test_with_no_time_to_fit_the_sampler_students_learn_the_real_rows(predictor, datasets, monkeypatch, log):
    fit_sampler = GibbsSampler.fit
    monkeypatch.setattr(GibbsSampler, "fit", lambda self, frame, time_limit: fit_sampler(self, frame, 1e-9))
    assert distill(predictor, time_limit=3000, verbosity=1) == ["LightGBM_DSTL"]
    assert len(datasets[0].rows) == 400
    assert "too little to fit the Gibbs sampler" in log.text


@pytest.mark.parametrize("shrink", ["save_space", "clone"])
def test_without_stored_rows_it_asks_for_train_data(predictor, shrink, tmp_path):
    if shrink == "clone":
        predictor = predictor.clone_for_deployment(str(tmp_path / "clone"), return_clone=True)
    else:
        predictor.save_space()
    with pytest.raises(ValueError, match="Pass them to distill as train_data"):
        distill(predictor)
    mixed_table().to_csv("train.csv", index=False)
    [student] = distill(predictor, train_data="train.csv")
    assert error(predictor, student, TEST) < 0.35


def test_an_unfitted_predictor_is_told_to_fit():
    with pytest.raises(AssertionError, match="not fit"):
        TabularPredictor("y", verbosity=0).distill(augment_method="gibbs")


def test_too_little_time_is_an_error(predictor):
    with pytest.raises(ValueError, match=r"time_limit=0\.001 is too short"):
        distill(predictor, time_limit=0.001)


def test_each_stage_logs_and_the_end_compares_teacher_and_students(predictor_for, log, capfd, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BEFORE_A_BAR_SHOWS", 0)
    distill(predictor_for(bagged=True), verbosity=2)
    for words in [
        "split into",
        "Gibbs sampler",
        "plain models",
        "Labelled",
        "Training",
        "Verdict on",
    ]:
        assert words in log.text
    [table] = [message for message in log.messages if "one row (ms)" in message]
    assert [line.split()[0] for line in table.splitlines()[1:]] == ["teacher", "student", "plain"]
    assert "Labelling:" not in capfd.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    distill(predictor_for(), verbosity=2)
    assert "Labelling:   0%" in capfd.readouterr().err


@pytest.mark.slow
def test_verbosity_0_is_silent(predictor, log, capfd, monkeypatch, recwarn, tmp_path):
    monkeypatch.setattr(progress, "SECONDS_BEFORE_A_BAR_SHOWS", 0)
    predictor = TabularPredictor.load(predictor.path, verbosity=2)
    log.clear(), capfd.readouterr()
    distill(predictor, QUICK_STUDENTS, n_synthetic=200, verbosity=0)
    assert (log.text, *capfd.readouterr()) == ("", "", "")
    assert not [warning for warning in recwarn if not issubclass(warning.category, DeprecationWarning)]
    assert [path.name for path in tmp_path.iterdir()] == ["predictor-0"]
