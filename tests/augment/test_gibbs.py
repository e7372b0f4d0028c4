import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from autogluon_fastdad.augment.gibbs import GibbsAugmenter
from autogluon_fastdad.augment.protocol import SeededAugmenter
from autogluon_fastdad.nets.optimizers import AdamW
from autogluon_fastdad.recipe import Recipe
from tests.gibbs.tables import generator
from tests.support import mixed_table


def augmenter(**arguments):
    return GibbsAugmenter(0, Recipe(), device="cpu", **{"row_passes": 6000, **arguments})


@pytest.fixture(scope="module")
def fitted():
    return augmenter().fit(mixed_table(n_rows=200))


@pytest.mark.parametrize("method", ["sample_chunk", "realistic_chunk"])
def test_a_chunk_depends_on_its_range_alone_and_survives_pickling(fitted, method):
    loaded = pickle.loads(pickle.dumps(fitted))
    assert isinstance(loaded, SeededAugmenter)
    loaded.sample_chunk(range(50)), loaded.realistic_chunk(range(50))
    (rows, seeds), (again, same_seeds) = (getattr(each, method)(range(300, 700)) for each in (fitted, loaded))
    pd.testing.assert_frame_equal(rows, again)
    pd.testing.assert_series_equal(rows.dtypes, mixed_table().dtypes)
    np.testing.assert_array_equal(seeds, same_seeds)


def test_realistic_rows_share_no_draws_with_training_rows():
    fitted = augmenter(rounds=1, temperature=1).fit(mixed_table(n_rows=200))
    realistic, training = fitted.realistic_chunk(range(1000))[0], fitted.sample(1000)
    assert realistic["x"].isin(training["x"]).mean() < 0.05


def independent_columns():
    return pd.DataFrame(generator().normal(size=(300, 20)))


def redrawn_cells(chunk):
    rows, seeds = chunk
    return rows.to_numpy() != independent_columns().to_numpy()[seeds]


def test_each_row_redraws_its_sweeps_share_of_cells_and_keeps_the_rest_exactly():
    fitted = augmenter(row_passes=0).fit(independent_columns())
    is_redrawn = redrawn_cells(fitted.sample_chunk(range(6000)))
    pmf = np.mean([binom.pmf(range(21), 20, sweep.column_share) for sweep in Recipe.gibbs_sweeps], axis=0)
    expected = np.append(0, pmf.cumsum()[1:])  # a row that drew no cell gets one
    found = np.bincount(is_redrawn.sum(axis=1), minlength=21).cumsum() / 6000
    np.testing.assert_allclose(found, expected, atol=0.03)
    assert np.ptp(is_redrawn.mean(axis=0)) < 0.05
    assert redrawn_cells(fitted.realistic_chunk(range(500))).mean() > 0.99


def test_rounds_redraw_every_cell():
    fitted = augmenter(row_passes=0, rounds=1).fit(independent_columns())
    assert redrawn_cells(fitted.sample_chunk(range(500))).mean() > 0.99


def test_the_users_temperature_sets_the_spread_of_training_rows_but_not_of_realistic_ones():
    table = pd.DataFrame(generator().multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 1500))
    cold, hot = (augmenter(row_passes=20_000, temperature=temperature).fit(table) for temperature in (1, 100))
    assert cold.sample(3000).corr().iloc[0, 1] == pytest.approx(0.9, abs=0.06)
    assert hot.sample(3000).corr().iloc[0, 1] < 0.2
    pd.testing.assert_frame_equal(cold.realistic_chunk(range(500))[0], hot.realistic_chunk(range(500))[0])


def test_row_passes_set_the_number_of_steps(monkeypatch):
    steps, step = [], AdamW.step
    monkeypatch.setattr(AdamW, "step", lambda *arguments: steps.append(1) or step(*arguments))

    def n_steps(row_passes):
        steps.clear()
        augmenter(row_passes=row_passes).fit(mixed_table(n_rows=5000)[["x", "town"]])
        return len(steps)

    assert 0 < n_steps(0) < n_steps(6000) == n_steps(6000) < n_steps(9000)


@pytest.mark.parametrize("arguments", [{"network": "poled"}, {"rounds": 0}, {"temperature": 0}])
def test_a_bad_argument_is_refused_before_fitting(arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))} must be"):
        augmenter(**arguments)
