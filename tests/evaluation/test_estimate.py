from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.evaluation import verdict
from autogluon_fastdad.evaluation.estimate import Estimator, Reference, standard_error
from autogluon_fastdad.evaluation.simulation import simulate_labels

SQUARED_ERROR = SimpleNamespace(
    score=lambda rows, predictions: -np.mean((rows.labels - predictions) ** 2),
    error=abs,
    optimum=0,
    needs_classes=False,
)


def rows_with(labels, weights=None):
    return LabelledRows(pd.DataFrame(index=range(len(labels))), labels, weights)


@pytest.mark.parametrize(("n_rows", "group_size"), [(400, 1), (50_000, 1), (3000, 30)])
def test_the_bootstrap_gives_the_standard_error_of_a_mean(n_rows, group_size):
    values = np.repeat(np.random.default_rng(0).normal(size=n_rows // group_size), group_size)
    found = standard_error(lambda drawn: values[drawn].mean(), n_rows, np.arange(n_rows) // group_size)
    assert found == pytest.approx(values.std() / np.sqrt(n_rows / group_size), rel=0.25)


def test_nine_intervals_in_ten_cover_the_true_score():
    rng, covered = np.random.default_rng(0), []
    for _ in range(60):
        noise = rng.normal(size=300)
        estimate = Estimator(SQUARED_ERROR, Reference(rows_with(noise), np.zeros(300)), "rows", None).teacher
        covered.append(estimate.low < -1 < estimate.high)
    assert 0.78 < np.mean(covered) < 0.99


def test_simulated_labels_add_the_squared_distance_from_the_teacher():
    rng = np.random.default_rng(0)
    teachers, fresh = rng.normal(size=3000), rng.normal(size=3000)
    real = Reference(rows_with(teachers + rng.normal(size=3000)), teachers)
    estimator, simulated = (
        Estimator(SQUARED_ERROR, real, "rows", real),
        simulate_labels(rows_with(fresh), real, classifies=False),
    )
    estimate = estimator.on_simulated(simulated, fresh + rng.normal(0, 0.5, 3000))
    assert estimate.score == pytest.approx(estimator.teacher.score - 0.25, abs=0.03)


def test_an_overconfident_teacher_is_recalibrated_before_labels_are_drawn():
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.05, 0.95, 8000)
    real = Reference(rows_with((rng.random(8000) < truth).astype(int)), expit(3 * logit(truth) + 1))
    simulated = simulate_labels(rows_with(np.full(200, expit(3 * logit(0.2) + 1))), real, classifies=True)
    assert simulated.rows.labels.mean() == pytest.approx(0.2, abs=0.03)


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(1, 60), st.integers(1, 3))
def test_simulated_values_stay_in_the_range_of_real_labels(seed, n_real, n_quantiles):
    rng, shape = np.random.default_rng(seed), () if n_quantiles == 1 else (n_quantiles,)
    labels = rng.exponential(size=n_real)
    real = Reference(rows_with(labels), rng.exponential(size=(n_real, *shape)))
    drawn = simulate_labels(rows_with(rng.normal(0, 5, (20, *shape))), real, classifies=False).rows.labels
    assert labels.min() <= drawn.min() <= drawn.max() <= labels.max()


@pytest.mark.parametrize(
    ("n_rows", "student_noise", "plain_noise", "expected"),
    [
        (5000, 0.05, 0.5, verdict.MATCHES),
        (5000, 0.05, 0.05, verdict.MATCHES),
        (5000, 0.3, 0.6, verdict.BEHIND),
        (5000, 0.6, 0.3, verdict.NO_BETTER),
        (20_000, 0.4, 0.4, verdict.NO_BETTER),
        (40, 0.05, 0.5, verdict.TOO_FEW_ROWS),
        (150, 0.4, 0.4, verdict.TOO_FEW_ROWS),
    ],
)
def test_the_verdict_follows_the_evidence(n_rows, student_noise, plain_noise, expected):
    rng = np.random.default_rng(1)
    estimator = Estimator(SQUARED_ERROR, Reference(rows_with(rng.normal(size=n_rows)), np.zeros(n_rows)), "rows", None)
    student, plain = (estimator.on_validation(rng.normal(0, noise, n_rows)) for noise in (student_noise, plain_noise))
    assert verdict.verdict(estimator, student, plain, is_flattered=False) == expected


@pytest.mark.parametrize(
    ("plain_noise", "plain_synthetic_noise", "wins"), [(1.05, 1.2, False), (1.05, 0.4, True), (0.3, 1.2, True)]
)
def test_a_plain_model_wins_only_on_the_same_rows_or_over_the_teacher_too(plain_noise, plain_synthetic_noise, wins):
    """The teacher's noise is 1, and the student's distance from it on synthetic rows is 0.8."""
    rng, n_rows = np.random.default_rng(0), 5000
    labels, errors = rng.normal(size=(2, n_rows))
    real = Reference(rows_with(labels), labels + errors)
    estimator = Estimator(SQUARED_ERROR, real, "rows", real)
    simulated = simulate_labels(rows_with(np.zeros(n_rows)), real, classifies=False)
    student = estimator.on_simulated(simulated, rng.normal(0, 0.8, n_rows))
    plain = estimator.with_synthetic_gap(
        estimator.on_validation(labels + plain_noise * errors), simulated, rng.normal(0, plain_synthetic_noise, n_rows)
    )
    assert plain.score > student.score + 0.4
    assert verdict.is_clearly_better(estimator, plain, student) == wins
    assert verdict.verdict(estimator, student, plain, is_flattered=False) == (
        verdict.NO_BETTER if wins else verdict.TOO_FEW_ROWS
    )
    assert estimator.lead(student, plain)[0] == -estimator.lead(plain, student)[0]
