"""The default call, with the default recipe and nothing fixed by hand."""

import numpy as np
import pytest
from autogluon.tabular import TabularPredictor

from autogluon_fastdad import audit, distill_report
from autogluon_fastdad.distill.fit import Candidate
from autogluon_fastdad.distill.labeller import Labeller
from tests.support import error, mixed_table, outputs

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("whole_budget")]
BAG = {"num_bag_folds": 5, "ag_args_ensemble": {"fold_fitting_strategy": "sequential_local"}}


def test_it_halves_its_students_labels_by_parts_and_ends_as_good_as_its_teacher(monkeypatch):
    """A bag of networks of many members is slow to ask, and each of its five folds costs a fifth of that."""
    predictor, test = TabularPredictor("y", verbosity=0), mixed_table("regression", 3000, seed=1)
    slow_to_ask = {"MLPPLUS": {"n_members": 12, "d_layers": [384, 384], "max_epochs": 8}}
    predictor.fit(mixed_table("regression"), hyperparameters=slow_to_ask, num_cpus=1, **BAG)
    works, by_parts, fit, label = {}, [], Candidate.fit, Labeller.label_by_parts

    def noting_the_work(self, work, deadline):
        works.setdefault(self.unfitted.name, []).append(work)
        return fit(self, work, deadline)

    monkeypatch.setattr(Candidate, "fit", noting_the_work)
    monkeypatch.setattr(Labeller, "label_by_parts", lambda self, rows: by_parts.append(len(rows)) or label(self, rows))
    students = predictor.distill(augment_method="gibbs")

    n_fits = [len(works[student]) for student in students]
    assert sorted(students) == ["CatBoost_DSTL", "LightGBM_DSTL", "MLPPlus_DSTL"]
    assert 1 <= min(n_fits) < max(n_fits)
    assert all(np.all(np.diff(works[student]) > 0) for student in students)
    assert sum(by_parts) >= 5000
    assert error(predictor, students[0], test) < 1.05 * error(predictor, None, test)
    stated = distill_report(predictor).set_index("model").loc[students[0], "score_val"]
    assert stated == pytest.approx(-error(predictor, students[0], test), rel=0.2)
    assert audit(predictor, test).totals.iloc[0]["predicted"] == pytest.approx(test["y"].sum(), rel=0.01)


def test_one_seed_gives_one_student_after_a_holdout(predictor_for):
    first, second, test = predictor_for(), predictor_for(), mixed_table(n_rows=2000, seed=1)
    students = [one.distill(augment_method="gibbs")[0] for one in (first, second)]
    np.testing.assert_array_equal(outputs(first, test, students[0]), outputs(second, test, students[1]))
    assert error(first, students[0], test) < 1.05 * error(first, None, test)
