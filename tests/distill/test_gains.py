"""What distilling is for: a student that is better than the same model without a teacher."""

import numpy as np
import pandas as pd

from tests.support import SMALL_NET, TEST_SEED, distill, error, fit, mixed_table


def linear_table(n_rows, seed):
    """A linear teacher knows this table from a few rows, and trees need many."""
    rng = np.random.default_rng(seed + 1000 * TEST_SEED)
    table = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    return table.assign(y=table.sum(axis=1) + rng.normal(0, 0.2, n_rows))


def test_a_student_beats_the_plain_model():
    predictor, test = fit(linear_table(200, 0), "regression", hyperparameters={"LR": {}}), linear_table(3000, 1)
    [plain] = distill(predictor, hyperparameters={"GBM": {}}, teacher_preds=None)
    [student] = distill(predictor, hyperparameters={"GBM": {"num_boost_round": 200}}, n_synthetic=6000)
    assert error(predictor, student, test) < 0.8 * error(predictor, plain, test)


def test_a_stacked_teacher_distills():
    families = {"GBM": {"num_boost_round": 40}, "KNN": {}, "MLPPLUS": SMALL_NET}
    stacking = {"num_stack_levels": 1, "dynamic_stacking": False}
    predictor = fit(mixed_table("regression"), "regression", bagged=True, hyperparameters=families, fit_args=stacking)
    [student] = distill(predictor, teacher="LightGBM_BAG_L2", n_synthetic=4000, extend_teacher=False)
    test = mixed_table("regression", seed=1)
    students, teachers = (predictor.predict(test, model=model) for model in (student, "LightGBM_BAG_L2"))
    assert (students - teachers).var() < 0.03 * teachers.var()
    assert predictor._trainer.get_minimum_model_set(student) == [student]
