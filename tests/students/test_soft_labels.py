import numpy as np
import pandas as pd
import pytest

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.students.catalog import STUDENTS
from autogluon_fastdad.students.interface import Dataset, FitSettings
from tests.support import QUICK_STUDENTS


def student_alone(key, problem_type, features, labels, weights=None):
    hyperparameters = {
        **QUICK_STUDENTS[key],
        **({"batch_size": 64} if key in ("MLPPLUS", "PNN", "AUTOINT", "NN_TORCH") else {}),
    }
    student = STUDENTS[key](path="", name=key, problem_type=problem_type, hyperparameters=hyperparameters)
    rows, n_classes = LabelledRows(features, labels, weights), {"binary": 2, "multiclass": 3}.get(problem_type)
    return student.learn(Dataset(rows, 0, rows, rows), FitSettings(n_classes=n_classes))


@pytest.mark.slow
@pytest.mark.parametrize("key", QUICK_STUDENTS)
@pytest.mark.parametrize("problem_type", ["binary", "multiclass"])
def test_a_student_recovers_the_probabilities_it_is_taught(key, problem_type):
    side = np.arange(2000) % 2
    truth = np.array([0.15, 0.7] if problem_type == "binary" else [[0.6, 0.3, 0.1], [0.2, 0.25, 0.55]])
    features = pd.DataFrame({"side": side.astype(float)})
    student = student_alone(key, problem_type, features, truth[side])
    np.testing.assert_allclose(student.predict_proba(features.iloc[:2]), truth, atol=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("key", QUICK_STUDENTS)
@pytest.mark.parametrize("problem_type", ["binary", "multiclass", "regression"])
def test_every_student_honours_weights(key, problem_type):
    is_heavy = np.arange(2000) % 2
    features = pd.DataFrame({"unrelated": np.arange(2000) // 2 % 3 * 1.0})
    labels = np.eye(3)[is_heavy] if problem_type == "multiclass" else is_heavy * 1.0
    predictions = student_alone(key, problem_type, features, labels, 0.2 + 1.6 * is_heavy).predict_proba(features)
    assert predictions.reshape(2000, -1)[:, int(problem_type == "multiclass")].mean() == pytest.approx(0.9, abs=0.04)
