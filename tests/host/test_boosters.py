import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autogluon_fastdad.host import boosters
from autogluon_fastdad.host.predictor import Host
from tests.support import fit, mixed_table


@pytest.fixture
def masked_calls(monkeypatch):
    """The masks answer for any number of rows. This lists how many each call had."""
    monkeypatch.setattr(boosters, "MIN_ROWS", 1)
    monkeypatch.setattr(boosters, "BLOCK_WORDS", 7)
    monkeypatch.setattr(boosters._Masks, "are_faster_for", lambda *_: True)
    sizes, raw_outputs = [], boosters._Masks.raw_outputs

    def spy(self, rows):
        sizes.append(len(rows))
        return raw_outputs(self, rows)

    monkeypatch.setattr(boosters._Masks, "raw_outputs", spy)
    return sizes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem_type", "settings", "is_masked"),
    [
        ("binary", {}, True),
        ("multiclass", {}, True),
        ("regression", {"objective": "poisson"}, True),
        ("binary", {"sigmoid": 2}, True),
        ("regression", {"linear_tree": True}, False),
        ("regression", {"zero_as_missing": True}, False),
    ],
)
def test_a_teacher_gives_the_same_answers_for_many_rows(masked_calls, problem_type, settings, is_masked):
    teacher = {"GBM": {"num_boost_round": 40, **settings}}
    predictor = fit(mixed_table(problem_type), problem_type, bagged=True, hyperparameters=teacher)
    predictor.persist("all")
    host, rows = Host(predictor), predictor.transform_features(mixed_table(seed=1))
    found = host.models.loaded(predictor.model_best).for_many_rows()(rows)
    np.testing.assert_allclose(found, host.models.loaded(predictor.model_best)(rows), rtol=1e-6)
    assert (len(rows) in masked_calls) == is_masked
    assert isinstance(host.models.members("LightGBM_BAG_L1")[0].model, lightgbm.Booster)


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([2, 31, 32, 33, 100]), st.sampled_from([1, 3]))
def test_the_masks_find_lightgbms_own_leaves(seed, n_leaves, n_classes):
    rng = np.random.default_rng(seed)
    rows = np.column_stack(
        [rng.normal(size=(1500, 2)).round(1), rng.integers(70, size=1500), rng.integers(3, size=1500)]
    )
    rows[rng.random(1500) < 0.1, 1:3] = np.nan
    labels = np.nan_to_num(rows[:, 0] * rows[:, 1] + rows[:, 2] % 3 + rows[:, 3]).round() % 3
    objective = {"objective": "multiclass", "num_class": 3} if n_classes > 1 else {"objective": "l2"}
    params = {**objective, "num_leaves": n_leaves, "min_data_in_leaf": 2, "min_data_per_group": 5, "verbosity": -1}
    booster = lightgbm.train(params, lightgbm.Dataset(rows, labels, categorical_feature=[2, 3]), 8)
    thresholds = pd.to_numeric(booster.trees_to_dataframe()["threshold"], errors="coerce").dropna().to_numpy()
    odd = np.append(thresholds, [np.nan, np.inf, -np.inf, -1, -0.5, 0, 1e-36, 1e-34, 2.5, 69, 70, 96, 1e6] * 10)
    asked = np.where(rng.random(rows.shape) < 0.3, rng.choice(odd, rows.shape), rows)
    found = boosters.MaskedBooster(booster)._masks.raw_outputs(asked)
    np.testing.assert_allclose(found, booster.predict(asked, raw_score=True), atol=1e-12)
