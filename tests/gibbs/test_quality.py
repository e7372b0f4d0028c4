import numpy as np
import pandas as pd
import pytest

from autogluon_fastdad import sample_quality
from tests.support import mixed_table


def table(seed):
    rows = mixed_table("regression", 1000, seed)
    days = pd.to_datetime(rows["count"], unit="D", utc=True).mask(rows["gappy"].isna())
    return rows.assign(day=days, huge=rows["z"].mask(rows["z"] > 2, np.inf), town=rows["town"].astype("string"))


@pytest.fixture(scope="module")
def second_draw():
    return sample_quality(table(0), table(1).iloc[:, ::-1])


def test_a_second_draw_of_the_same_distribution_cannot_be_told_apart(second_draw):
    assert second_draw == pytest.approx({"mmd": 0.05, "fidelity": 0, "detection_auc": 0.5}, abs=0.05)


def test_broken_dependence_between_columns_is_detected(second_draw):
    synthetic = table(1).assign(y=table(2)["y"])
    quality = sample_quality(table(0), synthetic)
    assert quality["detection_auc"] > 0.75
    assert quality["fidelity"] > 0.15
    assert quality["mmd"] > second_draw["mmd"]


def test_mmd_equals_the_formula_on_one_hot_rows():
    real, synthetic = (mixed_table(n_rows=300, seed=seed)[["x", "town"]] for seed in (0, 1))
    synthetic["x"] += 0.5
    both = pd.get_dummies(pd.concat([real, synthetic]), dtype=float)
    both["x"] = (both["x"] - real["x"].mean()) / real["x"].std(ddof=0)
    distances = ((both.to_numpy()[:, None] - both.to_numpy()) ** 2).sum(axis=2)
    kernel = sum(np.exp(-distances / (2 * width**2)) for width in (1, 2, 4, 8, 16))
    expected = np.sqrt(kernel[:300, :300].mean() + kernel[300:, 300:].mean() - 2 * kernel[:300, 300:].mean())
    assert sample_quality(real, synthetic)["mmd"] == pytest.approx(expected)


def test_unique_levels_do_not_give_away_which_frame_a_row_is_from():
    real, synthetic = (pd.DataFrame({"id": [f"{seed}-{i}" for i in range(600)]}) for seed in (0, 1))
    assert sample_quality(real, synthetic)["detection_auc"] == pytest.approx(0.5, abs=0.07)


def test_only_max_rows_of_a_large_table_are_used():
    large = pd.DataFrame({"x": np.random.default_rng(0).normal(size=1_000_000)})
    assert sample_quality(large, large + 3, max_rows=200)["detection_auc"] > 0.9


@pytest.mark.parametrize(
    ("synthetic", "message"),
    [
        (table(1).drop(columns="x"), r"only one has \['x'\]"),
        (table(1).iloc[:3], "at least 10 rows"),
        (table(1).assign(x="word"), "Column 'x'"),
        (table(1).assign(day=1), "Column 'day'"),
    ],
)
def test_frames_that_cannot_be_compared_are_refused(synthetic, message):
    with pytest.raises(ValueError, match=message):
        sample_quality(table(0), synthetic)
