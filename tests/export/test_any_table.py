"""Tables of every kind of column, through each augmenter, the students and the export."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autogluon_fastdad import export_onnx, load_onnx
from tests.export.support import source_of
from tests.support import QUICK_STUDENTS, distill, fit, hard_table, outputs, with_surprises

pytestmark = pytest.mark.slow

AUGMENTATIONS = ["gibbs", "munge", "spunge", "cutmix", "ctgan", "none"]
COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "single": lambda rng, n: rng.normal(size=n).astype("float32"),
    "tiny": lambda rng, n: rng.normal(size=n) * 1e-20,
    "extreme": lambda rng, n: rng.choice([0.5, -2.0, 7.0, 1e30, 1e300, np.inf, -np.inf], n),
    "count": lambda rng, n: rng.poisson(2, n).astype("uint8"),
    "huge": lambda rng, n: rng.integers(-(2**62), 2**62, n),
    "sparse": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.1),
    "flag": lambda rng, n: rng.random(n) < 0.3,
    "word": lambda rng, n: rng.choice(["ja", "größe", "NA", "a,b", "7"], n),
    "category": lambda rng, n: pd.Categorical(rng.integers(12, size=n), categories=range(14)),
    "identifier": lambda rng, n: [f"id{i}" for i in rng.permutation(n)],
    "date": lambda rng, n: pd.to_datetime(rng.integers(20_000, size=n), unit="D"),
    "zoned": lambda rng, n: pd.to_datetime(rng.integers(10**9, size=n), unit="s", utc=True).tz_convert("Asia/Tokyo"),
    "constant": lambda rng, n: np.ones(n),
    "empty": lambda rng, n: np.full(n, np.nan),
}


@st.composite
def tables(draw):
    rng, n_rows = np.random.default_rng(draw(st.integers(0, 2**16))), draw(st.sampled_from([40, 12, 33, 130]))
    table = pd.DataFrame({"x": COLUMNS[draw(st.sampled_from(["normal", "count", "word"]))](rng, n_rows)})
    for kind in draw(st.lists(st.sampled_from(list(COLUMNS)), max_size=5, unique=True)):
        column = pd.Series(COLUMNS[kind](rng, n_rows))
        table[kind] = column.mask(rng.random(n_rows) < 0.3) if draw(st.booleans()) else column
    problem_type = draw(st.sampled_from(["binary", "multiclass", "regression", "quantile"]))
    classes = {"binary": [True, False], "multiclass": ["a", "b", "c"]}.get(problem_type)
    labels = rng.normal(size=n_rows) if classes is None else np.resize(classes, n_rows)
    return table.assign(y=labels).set_axis(rng.integers(5, size=n_rows)), problem_type


def sized(augmentation):
    return {"num_augmented_samples": 1100, **({"epochs": 1} if augmentation == "ctgan" else {})}


def assert_valid_and_exportable(predictor, student, rows, path, *, is_like_training=True):
    found = outputs(predictor, rows, student)
    assert len(found) == len(rows)
    assert np.isfinite(found).all()
    if predictor.can_predict_proba:
        assert found.min() >= 0
        np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-5)
    if predictor.problem_type == "quantile":
        assert (np.diff(found, axis=1) >= 0).all()
    if student.startswith("NeuralNetTorch"):
        return
    exported = load_onnx(export_onnx(predictor, path, model=student))
    served = exported.predict_proba(rows) if predictor.can_predict_proba else exported.predict(rows)
    if not is_like_training:
        found = source_of(predictor, student).expected(rows)
    np.testing.assert_allclose(served, found, atol=2e-4, rtol=2e-4)


@settings(max_examples=12)
@given(tables(), st.sampled_from(AUGMENTATIONS), st.sampled_from(list(QUICK_STUDENTS)), st.booleans())
def test_any_table_gives_a_valid_student_and_a_faithful_export(table_and_type, augmentation, key, bagged):
    table, problem_type = table_and_type
    with tempfile.TemporaryDirectory() as folder:
        teacher = {"GBM": {"num_boost_round": 5, "min_data_in_leaf": 2}}
        predictor = fit(table, problem_type, path=Path(folder, "predictor"), bagged=bagged, hyperparameters=teacher)
        [student] = distill(predictor, [key], augmentation=augmentation, augment_args=sized(augmentation))
        assert_valid_and_exportable(predictor, student, table, Path(folder, "student.onnx"))


@pytest.mark.parametrize("augmentation", AUGMENTATIONS[:-1])
def test_every_augmenter_keeps_hard_columns_valid(augmentation, datasets):
    table = hard_table().iloc[:150].assign(sparse=lambda rows: rows["z"].clip(lower=1.2) - 1.2, w=np.arange(150) + 1.0)
    table.loc[:7, "z"] = [np.inf, -np.inf, 1e30, 1e300] * 2
    predictor = fit(table, sample_weight="w")
    [student] = distill(predictor, augmentation=augmentation, augment_args=sized(augmentation))
    [dataset] = datasets
    real, synthetic = dataset.rows.take(slice(dataset.n_real)), dataset.rows.take(slice(dataset.n_real, None))
    made = synthetic.features
    pd.testing.assert_series_equal(made.dtypes, predictor.transform_features(table).dtypes)
    assert set(synthetic.weights) <= set(real.weights)
    assert set(made["flag"]) == {0, 1}
    assert made["count"].min() >= 0
    assert (made["sparse"] == 0).mean() > 0.5
    assert set(made.loc[made["z"].abs() > 10, "z"]) <= set(real.features["z"])
    np.testing.assert_array_equal(made["when.month"], pd.to_datetime(made["when"]).dt.month)
    assert_valid_and_exportable(
        predictor,
        student,
        with_surprises(hard_table(seed=1)).assign(sparse=0.1),
        "student.onnx",
        is_like_training=False,
    )
