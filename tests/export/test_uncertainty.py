"""``predict_interval`` and ``unusual``, from the fitted intervals to every binding, the command and the audit."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from autogluon_fastdad import audit, export_c, export_jar, export_js, export_onnx, export_wheel, load_onnx
from autogluon_fastdad.cli.main import main
from autogluon_fastdad.columns.intervals import COVERAGES, Intervals, limits_of
from autogluon_fastdad.columns.ranges import range_of
from autogluon_fastdad.export.opening import opened_export
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.host.predictor import Host
from tests.export.support import installed, quick_students, with_a_jdk
from tests.support import claims, distill, fit, mixed_table, skewed_prices

pytestmark = pytest.mark.filterwarnings("ignore:Column")

# On these prices the student has a fifth less error than the out-of-fold predictions behind its 90% intervals.
LEAST_COVERED, MOST_COVERED = 0.88, 0.96


def noisy(kind, n_rows, seed):
    """True means, and labels around them."""
    rng = np.random.default_rng(seed)
    means = np.exp(rng.normal(3, 1, n_rows))
    if kind == "steady":
        return means, means + rng.normal(0, 2, n_rows)
    if kind == "growing":
        return means, means * rng.gamma(9, 1 / 9, n_rows)
    return means, (rng.random(n_rows) < 0.3) * means * rng.exponential(1 / 0.3, n_rows)


def fitted(predictions, labels, groups=None):
    return Intervals.fit(predictions, labels, groups, (0.0, 3000.0), limits_of(labels))


def is_covered(bounds, labels):
    return (bounds[:, 0] <= labels) & (labels <= bounds[:, 1])


@pytest.mark.parametrize("kind", ["steady", "growing", "mostly zero"])
@pytest.mark.parametrize("coverage", [0.77, 0.9, 0.99])
def test_an_interval_has_its_coverage_in_each_third(kind, coverage):
    intervals, (means, labels) = fitted(*noisy(kind, 5000, 0)), noisy(kind, 30_000, 1)
    covered = is_covered(intervals.around(means, coverage), labels)
    assert covered.mean() == pytest.approx(coverage, abs=0.015)
    assert min(third.mean() for third in np.array_split(covered[np.argsort(means)], 3)) > coverage - 0.03


def test_the_width_follows_the_prediction_only_where_the_noise_does():
    at = np.array([5.0, 50.0, 500.0])
    steady, growing = (np.ptp(fitted(*noisy(kind, 5000, 0)).around(at, 0.9), axis=1) for kind in ("steady", "growing"))
    np.testing.assert_allclose(steady[:2], 2 * 1.645 * 2, rtol=0.12)
    np.testing.assert_allclose(growing / at, 1.08, rtol=0.25)


def test_a_few_groups_that_err_together_widen_it():
    rng, groups = np.random.default_rng(0), np.arange(2000) // 200
    means = rng.uniform(10, 20, 2000)
    labels = means + rng.normal(size=10)[groups] + rng.normal(0, 0.3, 2000)
    as_rows, as_groups = (
        np.ptp(fitted(means, labels, own).around(means, 0.8), axis=1).mean() for own in (None, groups)
    )
    assert as_groups > 1.1 * as_rows


@settings(max_examples=25)
@given(arrays(np.float64, (40, 2), elements=st.sampled_from([0.0, 1.0, 2.5, 1e6]) | st.floats(0, 1e3)))
def test_intervals_are_ordered_nested_and_within_what_the_labels_allow(pairs):
    intervals = Intervals.fit(*pairs.T, None, (0.0, 1e6), limits_of(pairs[:, 1]))
    bounds = np.stack([intervals.around(np.array([0, 0.5, 3, 999, 1e6]), coverage) for coverage in COVERAGES])
    assert np.isfinite(bounds).all()
    assert (bounds[..., 0] >= 0).all()
    assert (bounds[..., 0] <= bounds[..., 1]).all()
    assert (np.diff(bounds, axis=0) * [-1, 1] >= 0).all()


@given(arrays(np.float64, 60, elements=st.floats(allow_nan=True) | st.sampled_from([0.0, 1.0, 7.3])))
def test_five_rows_reach_each_end_of_a_range(values):
    if (found := range_of(values)) is not None:
        low, high = found["range"]
        assert min((values <= low).sum(), (values >= high).sum()) >= 5
        assert all(margin is None or margin >= 0 for margin in found["margins"])
        json.dumps(found, allow_nan=False)


def test_a_range_gives_no_one_rows_value_away():
    values = np.random.default_rng(0).lognormal(size=500)
    assert not set(range_of(values)["range"]) & set(values)


def diamonds(n_rows, seed):
    rng = np.random.default_rng(seed)
    table = skewed_prices(n_rows, seed).assign(
        carat=rng.uniform(0.2, 3, n_rows), cut=rng.choice(["fair", "good", "ideal"], n_rows)
    )
    table["sold"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=n_rows), unit="D")
    return table.assign(y=table["y"] * table["carat"])


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    predictor = fit(diamonds(2000, 0), "regression", path=tmp_path_factory.mktemp("priced"), bagged=8)
    distill(predictor, ["MLPPLUS"])
    return predictor


@pytest.fixture(scope="module")
def wheel(priced, tmp_path_factory):
    return export_wheel(priced, tmp_path_factory.mktemp("dist"))


def with_odd_cells():
    """Rows, and the columns that are unusual in each."""
    rows = diamonds(600, 1).assign(a=0.0, b=0.0, c=0.0)
    odd = [("carat", 500), ("carat", -0.01), ("a", np.inf), ("cut", "rough"), ("sold", pd.Timestamp("2030-01-01"))]
    for position, (column, value) in enumerate(odd):
        rows.loc[position, column] = value
    rows.loc[5, ["carat", "b"]], rows.loc[6, ["carat", "cut"]], rows.loc[7, "carat"] = 1e3, None, 3.2
    return rows, [[column] for column, _ in odd] + [["b", "carat"]] + [[]] * 594


@pytest.mark.slow
@pytest.mark.parametrize("export", [export_wheel, export_c, export_js, export_jar])
def test_every_binding_gives_the_same_intervals_and_names_the_same_columns(priced, export):
    if export is export_js:
        installed("node")
    if export is export_jar:
        with_a_jdk()
    (rows, expected), path = with_odd_cells(), Path(export(priced, "folder"))
    intervals = Intervals.from_saved(Host(priced).models.distillation_records()["MLPPlus_DSTL"].intervals)
    with opened_export(path, coverage=0.83) as opened:
        values, bounds, flags = opened.outputs(rows, ["values", "interval", "unusual"])
        names = np.array([column.name for column in opened.columns])
    np.testing.assert_allclose(bounds, intervals.around(values[:, 0], 0.83), rtol=1e-9)
    assert [names[own == 1].tolist() for own in flags] == expected
    with (
        opened_export(path, coverage=0.3) as opened,
        pytest.raises((ValueError, RuntimeError), match=r"from 0\.5 to 0\.99"),
    ):
        opened.outputs(rows, ["interval"])


@pytest.mark.slow
def test_a_wheels_intervals_cover_new_prices_in_the_form_of_predict(wheel):
    rows = diamonds(4000, 2).set_axis(range(7, 4007))
    with imported(wheel) as pricing:
        low, high = pricing.predict_interval(rows)
        assert low.index.equals(rows.index)
        assert LEAST_COVERED < rows["y"].between(low, high).mean() < MOST_COVERED
        assert low.min() >= 0
        records = rows[:3].to_dict("records")
        np.testing.assert_allclose(pricing.predict_interval(records), [low[:3], high[:3]], rtol=1e-4)
        assert pricing.predict_interval(records[0]) == pytest.approx((low[7], high[7]), rel=1e-4)
        assert pricing.predict_interval([]) == ([], [])
        for coverage, error in [(90, ValueError), (np.nan, ValueError), ("0.9", TypeError), (None, TypeError)]:
            with pytest.raises(error, match=r"from 0\.5 to 0\.99"):
                pricing.predict_interval(records[0], coverage)


@pytest.mark.slow
def test_predict_warns_once_of_a_far_value_and_unusual_never_does(priced, wheel):
    row = diamonds(1, 3).assign(a=0.0, b=0.0, c=0.0).to_dict("records")[0]
    with imported(wheel) as pricing, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert pricing.unusual([row, row | {"carat": 500}]) == [[], ["carat"]]
        assert not caught
        for model in (pricing, load_onnx(export_onnx(priced, "pricing.onnx"))):
            model.predict(row | {"carat": 500}), model.predict([row | {"carat": -1}])
        assert [str(one.message)[:36] for one in caught] == ["Column 'carat' has a value far outsi"] * 2
        assert pricing.unusual(row | {"carat": "500"}) == ["carat"]


@pytest.mark.slow
def test_the_command_adds_the_same_columns_for_a_wheel_and_for_its_predictor(priced, wheel):
    rows, expected = with_odd_cells()
    rows.to_csv("rows.csv", index=False)
    for source, output in ((wheel, "wheel.csv"), (priced.path, "folder.csv")):
        assert not main(["predict", str(source), "rows.csv", "--interval", "0.8", "--unusual", "--output", output])
    found = pd.read_csv("wheel.csv")
    assert list(found) == ["prediction", "low", "high", "unusual"]
    assert found["unusual"].fillna("").tolist() == list(map("; ".join, expected))
    pd.testing.assert_frame_equal(found, pd.read_csv("folder.csv"), rtol=1e-3)


@pytest.mark.slow
def test_the_command_refuses_an_interval_that_cannot_be_had(priced, predictor, capsys):
    quick_students(predictor)
    diamonds(3, 0).to_csv("rows.csv", index=False)
    graph = export_onnx(priced, "pricing.onnx")
    for source, flags, message in [
        (priced.path, ["--interval", "90"], "from 0.5 to 0.99"),
        (predictor.path, ["--interval", "0.9"], "Its probabilities say how sure it is"),
        (graph, ["--interval", "0.9"], "Export the model again"),
        (graph, ["--unusual"], "Export the model again"),
    ]:
        assert main(["predict", str(source), "rows.csv", *flags]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.slow
def test_the_audit_measures_coverage_and_unusual_rows(priced, wheel):
    rows = diamonds(1500, 4)
    rows.loc[:29, "carat"] *= -1
    for model in (None, wheel):
        found = audit(priced, rows, model)
        assert LEAST_COVERED < found.coverage["covered"] < MOST_COVERED
        assert not [failure for failure in found.failures if "intervals" in failure]
        assert found.unusual.iloc[0].tolist() == ["carat", 0.02]
    noisier = rows.assign(y=rows["y"] * np.random.default_rng(0).lognormal(0, 1, len(rows)))
    assert [failure for failure in audit(priced, noisier, wheel).failures if "intervals hold only" in failure]


@pytest.mark.slow
def test_one_missed_label_does_not_fail_the_intervals(priced):
    rows = diamonds(200, 4)
    found = audit(priced, rows.assign(y=5 * rows["y"][:1] + 100))
    assert found.coverage["covered"] == 0
    assert not [failure for failure in found.failures if "intervals" in failure]


@pytest.mark.slow
def test_a_student_of_a_holdout_never_goes_below_a_cost_of_zero():
    predictor, rows = fit(claims(3000), "regression"), claims(5000, seed=1)
    distill(predictor)
    with imported(export_wheel(predictor, "dist")) as costs:
        low, high = costs.predict_interval(rows)
    assert (low == 0).all()
    assert 0.86 < (rows["y"] <= high).mean() < 0.94


@pytest.mark.slow
def test_a_model_without_residuals_says_what_to_do(served):
    with imported(served.wheel) as network, pytest.raises(ValueError, match=r"saved without residuals.*Distill again"):
        network.predict_interval(served.source.rows[:2])


def test_a_student_whose_teacher_has_learnt_every_row_gets_no_intervals(predictor_for):
    predictor = predictor_for("regression")
    [student] = distill(predictor, tuning_data=mixed_table("regression")[:200], n_synthetic=100)
    assert Host(predictor).models.distillation_records()[student].intervals is None
