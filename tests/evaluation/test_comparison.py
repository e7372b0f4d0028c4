from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.evaluation import comparison
from autogluon_fastdad.evaluation.bootstrap import Bootstrap, Estimate, Reference
from autogluon_fastdad.evaluation.comparison import Comparison, Z, expected_gap
from autogluon_fastdad.evaluation.simulation import SyntheticHoldout, simulate_labels
from autogluon_fastdad.recipe import Recipe


class SquaredError:
    needs_classes, rewards_the_mean = False, True

    def __init__(self, constant=10.0):
        """By default a constant is far off, as on a table with little noise."""
        self.constant = constant

    def score(self, rows, predictions):
        return -np.mean((rows.labels - predictions) ** 2)

    score_or_nan = score

    def perfect_score(self, rows):
        return 0.0

    def best_constant(self, rows):
        return np.full(len(rows), self.constant)


SQUARED_ERROR = SquaredError()


def rows_with(labels, weights=None):
    return LabelledRows(pd.DataFrame(index=range(len(labels))), labels, weights)


@pytest.mark.parametrize(("n_rows", "group_size"), [(400, 1), (50_000, 1), (3000, 30)])
def test_the_bootstrap_gives_the_standard_error_of_a_mean(n_rows, group_size):
    values = np.repeat(np.random.default_rng(0).normal(size=n_rows // group_size), group_size)
    mean = SimpleNamespace(score=lambda rows, predictions: predictions.mean())
    mean.score_or_nan = mean.score
    found = Bootstrap(mean, rows_with(values), np.arange(n_rows) // group_size, 1).score(values).standard_error
    assert found == pytest.approx(values.std() / np.sqrt(n_rows / group_size), rel=0.25)


def test_nine_intervals_in_ten_cover_the_true_score():
    rng, covered = np.random.default_rng(0), []
    for _ in range(60):
        noise = rng.normal(size=300)
        bootstrap = Bootstrap(SQUARED_ERROR, rows_with(noise), None, 1)
        low, high = Comparison.of(bootstrap, None, Recipe()).interval(bootstrap.score(np.zeros(300)))
        covered.append(low < -1 < high)
    assert 0.78 < np.mean(covered) < 0.99


def test_simulated_labels_add_the_squared_distance_from_the_teacher():
    rng = np.random.default_rng(0)
    teachers, fresh = rng.normal(size=3000), rng.normal(size=3000)
    real = Reference(rows_with(teachers + rng.normal(size=3000)), teachers)
    rows = SyntheticHoldout.of(rows_with(fresh), fresh, real, SQUARED_ERROR, classifies=False)
    assert rows.gap(fresh + rng.normal(0, 0.5, 3000)) == pytest.approx(-0.25, abs=0.03)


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
        (5000, 0.05, 0.5, comparison.MATCHES),
        (5000, 0.05, 0.05, comparison.MATCHES),
        (5000, 0.3, 0.6, comparison.BEHIND),
        (5000, 0.6, 0.3, comparison.NO_BETTER),
        (20_000, 0.4, 0.4, comparison.NO_BETTER),
        (40, 0.05, 0.5, comparison.TOO_FEW_ROWS),
        (150, 0.4, 0.4, comparison.TOO_FEW_ROWS),
    ],
)
def test_the_verdict_follows_the_evidence(n_rows, student_noise, plain_noise, expected):
    rng = np.random.default_rng(1)
    bootstrap = Bootstrap(SQUARED_ERROR, rows_with(rng.normal(size=n_rows)), None, 1)
    student, plain = (bootstrap.score(rng.normal(0, noise, n_rows)) for noise in (student_noise, plain_noise))
    assert Comparison.of(bootstrap, bootstrap.score(np.zeros(n_rows)), Recipe()).verdict(student, plain) == expected


@pytest.mark.parametrize(("kept", "matches"), [(0.0, False), (0.6, False), (0.99, True)])
def test_where_labels_are_mostly_noise_a_match_needs_most_of_the_teachers_gain(kept, matches):
    rng = np.random.default_rng(0)
    truth = 0.12 * rng.normal(size=200_000)
    bootstrap = Bootstrap(SquaredError(0.0), rows_with(truth + rng.normal(size=200_000)), None, 1)
    compared, student = (
        Comparison.of(bootstrap, bootstrap.score(truth), Recipe()),
        bootstrap.score((1 - (1 - kept) ** 0.5) * truth),
    )
    assert compared.excess(student, compared.teacher) < 0.02
    assert compared.gain_kept(student) == pytest.approx(kept, abs=0.05)
    assert (compared.verdict(student, None) == comparison.MATCHES) == matches


def test_a_student_that_leads_a_constant_only_by_luck_matches_no_teacher():
    rng = np.random.default_rng(0)
    bootstrap = Bootstrap(SquaredError(0.0), rows_with(labels := rng.normal(size=2000)), None, 1)
    lucky = bootstrap.score(labels.mean() + 0.05 * rng.normal(size=2000) + 0.002 * labels)
    compared = Comparison.of(bootstrap, lucky, Recipe())
    assert lucky.score > compared.constant.score
    assert compared.verdict(lucky, None) == comparison.TOO_FEW_ROWS


def test_the_best_of_many_equal_students_seldom_beats_the_teacher_but_a_better_one_does():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(30):
        bootstrap = Bootstrap(SQUARED_ERROR, rows_with(rng.normal(size=300)), None, 1, n_resamples=30)
        teacher = bootstrap.score(np.full(300, 0.3) * rng.choice([-1, 1], 300))
        students = [bootstrap.score(np.full(300, 0.3) * rng.choice([-1, 1], 300)) for _ in range(12)]
        best = max(students, key=lambda estimate: estimate.score)
        compared = Comparison.of(bootstrap, teacher, Recipe())
        verdicts.append([replace(compared, n_choices=n).verdict(best, None) for n in (1, 12)])
    naive, allowing = (np.array(verdicts) == comparison.BEATS).mean(axis=0)
    assert allowing <= 0.1 < naive
    exact = bootstrap.score(0.5 * bootstrap.rows.labels)
    assert replace(compared, n_choices=12).verdict(exact, None) == comparison.BEATS


def measured(score, error):
    return Estimate(score, error * np.resize([-1.0, 1.0], (1, 1000)))


def test_real_rows_settle_a_large_gap_and_hardly_move_a_small_one():
    def gap(synthetic, real):
        return expected_gap(synthetic, measured(real, 0.05), measured(-1, 0.1), 1.0, Recipe()).score

    assert gap(-2.0, 0.1) == pytest.approx(0.1, abs=0.01)
    assert gap(-2.0, -2.0) == pytest.approx(-2.0, abs=0.01)
    assert gap(-0.01, 0.1) == pytest.approx(0, abs=0.01)


def test_half_of_a_small_synthetic_gap_is_real_and_nearly_all_of_a_large_one():
    small, large = (expected_gap(gap, None, measured(-1, 0.1), 1.0, Recipe()).score for gap in (-0.1, -10))
    assert (small, large) == pytest.approx((-0.05, -9.75))


@given(st.floats(-1, 0))
def test_the_interval_of_a_gap_under_the_labellers_error_reaches_past_the_labeller(synthetic):
    gap = expected_gap(synthetic, None, measured(-1, 0.1), 1.0, Recipe())
    assert gap.score <= 0 < gap.score + Z * gap.standard_error


@given(st.floats(-3, 0), st.floats(-3, 3), st.floats(0.001, 1))
def test_real_rows_never_add_doubt(synthetic, real, noise):
    before, after = (
        expected_gap(synthetic, evidence, measured(-1, 0.1), 1.0, Recipe())
        for evidence in (None, measured(real, noise))
    )
    assert after.standard_error <= before.standard_error * (1 + 1e-9)
