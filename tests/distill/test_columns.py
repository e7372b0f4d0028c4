import numpy as np
import pandas as pd
import pytest

from autogluon_fastdad import GibbsSampler
from tests.support import QUICK_STUDENTS, distill, error, fit, mixed_table, outputs


@pytest.fixture
def sampled_frames(monkeypatch):
    frames, fit_sampler = [], GibbsSampler.fit
    monkeypatch.setattr(
        GibbsSampler, "fit", lambda self, frame, **kwargs: frames.append(frame) or fit_sampler(self, frame, **kwargs)
    )
    return frames


def test_synthetic_rows_keep_levels_dtypes_and_missing_rates(predictor, datasets):
    distill(predictor)
    features = datasets[0].rows.features
    real, synthetic = features.iloc[:400], features.iloc[400:]
    pd.testing.assert_series_equal(features.dtypes, predictor.transform_features(mixed_table()).dtypes)
    pd.testing.assert_series_equal(synthetic.isna().mean(), real.isna().mean(), atol=0.06, rtol=0)
    assert set(synthetic["flag"]) == {0, 1}
    assert set(synthetic["colour"].dropna()) == set(real["colour"].dropna())


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_date_parts_agree_with_the_sampled_timestamp(zone, datasets):
    table = mixed_table()
    hours = np.random.default_rng(0).integers(30_000, size=len(table))
    table["when"] = pd.to_datetime(hours, unit="h", origin="2019-01-01", utc=True).tz_convert(zone)
    table.loc[::9, "when"] = pd.NaT
    distill(fit(table))
    features = datasets[0].rows.features
    assert features["when"].nunique() > table["when"].nunique() + 150
    for part in ["year", "month", "day", "dayofweek"]:
        np.testing.assert_array_equal(features[f"when.{part}"], getattr(pd.to_datetime(features["when"]).dt, part))


def reviews(n_rows):
    rng, words = np.random.default_rng(0), [f"word{i}" for i in range(60)]
    return [" ".join(rng.choice(words, rng.integers(5, 15))) for _ in range(n_rows)]


def test_text_features_are_a_real_rows_and_cost_the_sampler_nothing(datasets, sampled_frames):
    distill(fit(mixed_table().assign(review=reviews(500))))
    features = datasets[0].rows.features
    text = features.filter(regex="__nlp__|review")
    assert text.shape[1] > 50
    assert set(map(tuple, text.iloc[400:].to_numpy())) <= set(map(tuple, text.iloc[:400].to_numpy()))
    assert set(sampled_frames[0].columns) == set(mixed_table().columns) - {"y"}


def test_a_table_of_text_alone_is_distilled_on_its_real_rows(log):
    predictor = fit(pd.DataFrame({"review": reviews(500), "y": mixed_table()["y"]}))
    assert distill(predictor, verbosity=1) == ["LightGBM_DSTL"]
    assert "real rows only" in log.text


@pytest.mark.slow
@pytest.mark.parametrize("columns", [["colour", "town"], ["x"]])
def test_every_student_learns_from_only_levels_or_only_one_number(columns):
    table = mixed_table("regression")[[*columns, "y"]]
    predictor = fit(table, "regression")
    students = distill(predictor, QUICK_STUDENTS)
    assert len(students) == len(QUICK_STUDENTS)
    assert all(error(predictor, student, table) < table["y"].std() for student in students)


@pytest.mark.slow
def test_extreme_missing_and_unseen_values_give_finite_predictions():
    table = mixed_table()
    table.loc[:7, "z"] = [np.inf, -np.inf, 1e30, 1e300] * 2
    predictor = fit(table)
    students = distill(predictor, QUICK_STUDENTS)
    assert len(students) == len(QUICK_STUDENTS)
    odd = mixed_table(n_rows=6).assign(x=[np.inf, -np.inf, 1e30, 1e300, -1e300, np.nan], town="new", colour="mauve")
    for student in students:
        assert np.isfinite(outputs(predictor, pd.concat([odd, table]), student)).all(), student
        assert error(predictor, student, mixed_table(seed=1)) < 0.45, student


@pytest.mark.slow
def test_thousands_of_levels_and_an_unseen_one():
    table = mixed_table(n_rows=4200)
    table["id"] = [f"id{i // 2}" for i in range(len(table))]
    predictor = fit(table)
    for student in distill(predictor, ["GBM", "CAT", "MLPPLUS"]):
        assert error(predictor, student, mixed_table(seed=1).assign(id="unseen")) < 0.35, student


@pytest.mark.slow
def test_names_index_and_useless_columns_do_not_change_the_student():
    def untidy(table):
        renamed = table.rename(columns={"x": 0, "z": "größe [cm]", "town": 'a,"b":{c}'})
        return renamed.assign(constant=1, empty=np.nan).set_axis(["row"] * len(table))

    test, keys = mixed_table(seed=1), ["GBM", "CAT", "MLPPLUS"]
    clean, odd = fit(mixed_table()), fit(untidy(mixed_table()))
    students = distill(clean, keys, train_data=mixed_table())
    assert set(distill(odd, keys, train_data=untidy(mixed_table()))) == set(students)
    for student in students:
        np.testing.assert_allclose(outputs(odd, untidy(test), student), outputs(clean, test, student), atol=1e-6)


def test_the_sampler_never_sees_a_row_that_scores_the_students(predictor_for, datasets, sampled_frames):
    distill(predictor_for(bagged=True), tuning_data=mixed_table(seed=1))
    validation, [sampled] = datasets[0].validation, sampled_frames
    assert (len(sampled), len(validation)) == (500, 500)
    assert not set(sampled["x"]) & set(validation.features["x"])


@pytest.mark.slow
@pytest.mark.parametrize("passes_train_data", [False, True])
def test_groups_are_held_out_whole(passes_train_data, datasets):
    table = mixed_table().assign(site=np.arange(500) % 4)
    predictor = fit(table, groups="site")
    distill(predictor, train_data=table if passes_train_data else None)
    held_out = table[table["x"].isin(datasets[0].validation.features["x"])]
    assert held_out["site"].value_counts().tolist() == [125]
