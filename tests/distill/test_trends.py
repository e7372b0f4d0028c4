"""Students follow their teacher past the range of a column."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autogluon_fastdad.augment.beyond import Ranges
from tests.support import TEST_SEED, distill, fit, outputs


def demand(first_day, last_day, as_dates):
    rng = np.random.default_rng(first_day % 7 + TEST_SEED)
    days, discounts = rng.integers(first_day, last_day, 1500), rng.uniform(0, 1, 1500)
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D") if as_dates else days
    return pd.DataFrame({"day": when, "discount": discounts, "y": days / 2 + 30 * discounts + rng.normal(0, 5, 1500)})


@pytest.mark.slow
@pytest.mark.parametrize("as_dates", [False, True])
@pytest.mark.parametrize("student", [{"GBM": {"num_boost_round": 200}}, {"MLPPLUS": {"max_epochs": 15}}])
def test_a_student_follows_a_trend_for_half_the_range_on_each_side(student, as_dates):
    train = demand(200, 600, as_dates)
    predictor = fit(train, "regression", hyperparameters={"LR": {}})
    [name] = distill(predictor, hyperparameters=student, n_synthetic=15_000)
    for rows in (demand(20, 200, as_dates), demand(600, 780, as_dates)):
        teachers, students = (outputs(predictor, rows, model) for model in (None, name))
        past_the_labels = np.abs(teachers - teachers.clip(train["y"].min(), train["y"].max())).mean()
        assert np.abs(students - teachers).mean() < 0.4 * past_the_labels


@given(st.sampled_from(["int8", "uint8", "int64", "float32", "float64"]), st.integers(0, 120), st.integers(0, 99))
def test_a_moved_number_lies_within_reach_and_never_wraps_round(dtype, least, seed):
    rows = pd.DataFrame({"number": np.arange(least, 127).astype(dtype), "pair": 0})
    ranges = Ranges.of(rows, 0.5)
    moved = ranges.moved_beyond(rows, np.random.default_rng(seed))
    past = moved["number"].astype(float) - ranges.clipped(moved)["number"].astype(float)
    assert moved.dtypes.equals(rows.dtypes)
    assert past.abs().max() <= 0.5 * (126 - least) + 1
    assert ranges.is_beyond(moved).all()
    assert moved["number"].min() >= 0


def test_no_number_is_moved_past_a_lone_outlier():
    rows = pd.DataFrame({"amount": np.append(np.linspace(-1, 1, 500), 1e9)})
    moved = Ranges.of(rows, 0.5).moved_beyond(rows, np.random.default_rng(0))
    assert moved["amount"].between(-2, -1).all()
