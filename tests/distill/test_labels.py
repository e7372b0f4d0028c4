import numpy as np
import pytest

from tests.support import QUICK_STUDENTS, distill, error, fit, mixed_table, outputs


@pytest.mark.slow
@pytest.mark.parametrize("problem_type", ["binary", "multiclass", "regression", "quantile"])
def test_every_student_comes_near_its_teacher(predictor_for, problem_type):
    predictor, test = predictor_for(problem_type), mixed_table(problem_type, seed=1)
    students = distill(predictor, QUICK_STUDENTS, n_synthetic=2000)
    assert len(students) == len(QUICK_STUDENTS)
    for student in students:
        assert error(predictor, student, test) < 1.3 * error(predictor, None, test), student
        batch = outputs(predictor, test, student)
        np.testing.assert_allclose(outputs(predictor, test.iloc[[7]], student), batch[[7]], rtol=1e-5, atol=1e-6)
        if problem_type == "quantile":
            assert (np.diff(batch, axis=1) >= 0).all()
            assert (batch[:, 2] - batch[:, 0]).mean() > 5
        elif problem_type != "regression":
            assert batch.min() >= 0
            np.testing.assert_allclose(batch.sum(axis=1), 1, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("passes_train_data", [False, True])
@pytest.mark.parametrize("weight", ["w", "balance_weight"])
def test_a_synthetic_row_takes_its_seed_rows_weight(weight, passes_train_data, datasets):
    table = mixed_table().assign(y=lambda rows: rows["x"] > 0.8)
    # Text is copied from the seed row, so its length tells the seed row's class.
    table["note"] = [f"row {i} of this table" + " and more" * 9 * int(y) for i, y in enumerate(table["y"])]
    if weight == "w":
        table["w"] = np.where(table["y"], 5.0, 1.0)
    distill(fit(table, sample_weight=weight), train_data=table if passes_train_data else None)
    rows = datasets[0].rows
    is_positive = rows.features["note.word_count"] > rows.features["note.word_count"].min()
    ratio = 5 if weight == "w" else (~table["y"]).sum() / table["y"].sum()
    assert weight not in rows.features
    np.testing.assert_allclose(rows.weights / rows.weights.min(), np.where(is_positive, ratio, 1))


def test_weighted_evaluation_ranks_by_the_weighted_score():
    def weighted(seed):
        return mixed_table(seed=seed).assign(w=lambda rows: rows["count"] ** 2 + 1)

    predictor = fit(weighted(0), sample_weight="w", weight_evaluation=True)
    [student] = distill(predictor, tuning_data=weighted(1))
    score = predictor.leaderboard().set_index("model")["score_val"][student]
    assert score == pytest.approx(-error(predictor, student, weighted(1)))
    with pytest.raises(ValueError, match="train_data has no sample weight column 'w'"):
        distill(predictor, train_data=mixed_table())
    with pytest.raises(ValueError, match="must be finite"):
        distill(predictor, train_data=weighted(0).assign(w=np.nan))


@pytest.mark.parametrize("names", [{"no": "b", "yes": "a"}, {"no": False, "yes": True}, {"no": 1, "yes": 2}])
def test_students_answer_in_the_tables_own_labels(names):
    table = mixed_table().assign(y=lambda rows: rows["y"].map(names))
    predictor = fit(table)
    answers = predictor.predict(table, model=distill(predictor)[0])
    assert answers.dtype == table["y"].dtype
    assert (answers == table["y"]).mean() > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("teacher_preds", ["hard", "onehot", None])
def test_multiclass_students_learn_hard_labels(predictor_for, teacher_preds, datasets):
    predictor, test = predictor_for("multiclass"), mixed_table("multiclass", seed=1)
    students = distill(predictor, ["GBM", "CAT", "MLPPLUS", "RF"], teacher_preds=teacher_preds)
    assert set(np.unique(datasets[0].rows.labels)) == {0, 1}
    assert datasets[0].n_synthetic == (1200 if teacher_preds == "hard" else 0)
    assert [(predictor.predict(test, model=student) == test["y"]).mean() > 0.7 for student in students] == [True] * 4


def test_a_quantile_predictor_needs_its_teacher(predictor_for):
    with pytest.raises(ValueError, match="quantile predictor"):
        distill(predictor_for("quantile"), teacher_preds=None)


@pytest.mark.slow
@pytest.mark.parametrize("bagged", [False, True])
def test_thirty_rows_with_classes_of_one_and_two(bagged):
    table = mixed_table(n_rows=30).assign(y=["a"] * 14 + ["b"] * 13 + ["pair"] * 2 + ["single"])
    predictor = fit(table, "multiclass", bagged=bagged)
    students = distill(predictor, QUICK_STUDENTS, augment_args={"max_size": 300})
    assert len(students) == len(QUICK_STUDENTS)
    for student in students:
        assert list(predictor.predict_proba(table, model=student)) == ["a", "b", "pair", "single"]


def test_classes_that_fit_dropped_are_dropped_from_train_data_too():
    table = mixed_table()
    table.loc[:1, "y"] = "rare"
    predictor = fit(table, "multiclass", eval_metric="accuracy")
    [student] = distill(predictor, train_data=table)
    assert (predictor.predict(table, model=student) == table["y"]).mean() > 0.9


@pytest.mark.slow
def test_two_positives_under_roc_auc_work_and_none_is_refused():
    table = mixed_table(n_rows=60).assign(y=[1, 1] + [0] * 58)
    predictor = fit(table, eval_metric="roc_auc", bagged=True)
    assert len(distill(predictor, ["GBM", "CAT", "MLPPLUS"])) == 3
    with pytest.raises(ValueError, match=r"roc_auc cannot be computed .* 1 of the 2 classes"):
        distill(predictor, tuning_data=table.iloc[2:])
