import itertools
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from autogluon_fastdad import Augmenter, GibbsSampler
from autogluon_fastdad.augment.gan import Ctgan
from autogluon_fastdad.augment.mixers import CutMix, Munge, Spunge
from autogluon_fastdad.runtime import deadline
from tests.support import distill, error, fit, hard_table, mixed_table

each_mixer = pytest.mark.parametrize("mixer", [CutMix, Munge, Spunge])


@each_mixer
def test_rows_are_valid_and_new(mixer):
    real = hard_table().assign(sparse=lambda t: t["z"].clip(lower=1.2) - 1.2, wide=lambda t: (t["x"] * 900).astype(int))
    real.loc[:3, "z"] = [np.inf, -np.inf, 1e30, 1e300]
    rows, seeds = mixer(0).fit(real).sample_chunk(range(3000))
    pd.testing.assert_series_equal(rows.dtypes, real.dtypes)
    pd.testing.assert_series_equal(rows.isna().mean(), real.isna().mean(), atol=0.07, rtol=0)
    assert all(
        rows[name].between(real[name].min(), real[name].max()).all() for name in ["x", "count", "sparse", "wide"]
    )
    assert set(rows.loc[rows["z"].abs() > 10, "z"]) <= set(real["z"])
    assert (rows["sparse"] == 0).mean() == pytest.approx((real["sparse"] == 0).mean(), abs=0.04)
    assert (rows.astype(str).to_numpy() != real.astype(str).to_numpy()[seeds]).any(axis=1).mean() > 0.8
    assert isinstance(mixer(0), Augmenter)


def numbered_rows():
    """Each cell names its row, as a level so that no noise is added."""
    return pd.DataFrame({column: pd.Categorical(range(200)) for column in "abcdefghij"})


def test_cutmix_takes_half_its_cells_from_one_other_row():
    rows, seeds = CutMix(0).fit(numbered_rows()).sample_chunk(range(2000))
    assert max(len(set(row)) for row in rows.to_numpy()) == 2
    assert (rows.to_numpy() == seeds[:, None]).mean() == pytest.approx(0.5, abs=0.02)


def test_spunge_redraws_its_share_of_cells_and_at_least_one():
    rows, seeds = Spunge(0, frac_perturb=0.2).fit(numbered_rows()).sample_chunk(range(4000))
    assert (rows.to_numpy() != seeds[:, None]).sum(axis=1).mean() == pytest.approx(10 * 0.2 + 0.8**10, abs=0.08)


def test_munge_swaps_with_the_neighbour_that_a_plain_search_finds():
    real = mixed_table(n_rows=80)[["x", "z", "town"]]
    scaled = (real[["x", "z"]] / real[["x", "z"]].std(ddof=0)).to_numpy()
    neighbours = [
        min(
            (j for j in range(80) if j != i),
            key=lambda j: ((scaled[i] - scaled[j]) ** 2).sum() + (real.town[i] != real.town[j]),
        )
        for i in range(80)
    ]
    rows, seeds = Munge(0, perturb_prob=1, s=1e9).fit(real).sample_chunk(range(80))
    pd.testing.assert_frame_equal(rows, real.iloc[np.array(neighbours)[seeds]].reset_index(drop=True), atol=1e-6)


def test_munges_noise_is_the_distance_over_s():
    real = mixed_table(n_rows=400)[["x", "z"]]
    (exact, seeds), (noisy, _) = (Munge(0, perturb_prob=1, s=s).fit(real).sample_chunk(range(4000)) for s in (1e9, 2))
    standardised = (noisy["x"] - exact["x"]) / np.abs(exact["x"] - real["x"].to_numpy()[seeds])
    assert standardised.std() == pytest.approx(1 / 2, abs=0.04)


@pytest.mark.parametrize("augmentation", ["munge", "spunge", "cutmix", GibbsSampler(rounds=2)], ids=str)
def test_each_augmenter_teaches_a_student_through_the_one_pipeline(predictor, augmentation, datasets):
    [student], test = distill(predictor, augmentation=augmentation), mixed_table(seed=1)
    assert datasets[0].n_synthetic == 1200
    assert error(predictor, student, test) < 1.2 * error(predictor, None, test)


@pytest.mark.slow
def test_ctgan_is_seeded_and_keeps_to_the_real_values():
    real = mixed_table(n_rows=150)[["count", "colour", "gappy"]]
    rows, again, other = (Ctgan(seed, epochs=2).fit(real).sample(400) for seed in (0, 0, 1))
    pd.testing.assert_frame_equal(rows, again)
    pd.testing.assert_series_equal(rows.dtypes, real.dtypes)
    assert not rows.equals(other)
    assert set(rows["colour"]) == set(real["colour"])
    assert rows["gappy"].nunique() > 100
    assert rows["gappy"].dropna().between(real["gappy"].min(), real["gappy"].max()).all()
    assert isinstance(Ctgan(0), Augmenter)


def test_ctgan_stops_at_its_time_limit_with_what_it_has_learnt(monkeypatch):
    readings = itertools.count()
    monkeypatch.setattr(deadline, "time", SimpleNamespace(perf_counter=lambda: next(readings)))
    real = mixed_table(n_rows=50)[["colour"]]
    assert len(Ctgan(0, epochs=10**6).fit(real, time_limit=7).sample(20)) == 20
    assert next(readings) < 10
    with pytest.raises(deadline.OutOfTime):
        Ctgan(0).fit(real, time_limit=0.5)


class Resampler:
    def __init__(self, change=lambda rows: rows):
        self.change = change

    def fit(self, frame, time_limit=None):
        self.frame = frame

    def sample(self, n):
        return self.change(self.frame.sample(n, replace=True, random_state=0))


def test_a_users_rows_take_the_weight_of_the_nearest_real_row(datasets):
    predictor = fit(mixed_table().assign(w=lambda rows: np.exp(rows["x"])), sample_weight="w")
    nudge = partial(np.linspace, 1e-6, 1e-5)  # copies of real rows would be dropped
    distill(predictor, augmentation=Resampler(lambda rows: rows.assign(z=rows["z"] + nudge(len(rows))).iloc[:, ::-1]))
    rows = datasets[0].rows
    assert len(rows) > 1000
    np.testing.assert_allclose(rows.weights, np.exp(rows.features["x"]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.to_numpy(), "must return a DataFrame"),
        (lambda rows: rows.iloc[:5], "gave 5 rows"),
        (lambda rows: rows.drop(columns="x"), "must return the columns"),
        (lambda rows: rows.assign(town=99), "99.*column 'town' cannot hold"),
        (lambda rows: rows.assign(flag=300), "300.*column 'flag' cannot hold"),
        (lambda rows: rows.assign(count=np.nan), "column 'count'"),
    ],
)
def test_a_users_bad_rows_are_refused_by_name(predictor, change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        distill(predictor, augmentation=Resampler(change))
