import datetime
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest

from autogluon_fastdad import export_onnx, load_onnx
from tests.export.support import quick_students
from tests.support import QUANTILES, REPOSITORY, fit, hard_table, mixed_table, run_python, with_surprises

ROWS = with_surprises(hard_table(seed=1)).iloc[:60]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    predictor = fit(hard_table(), path=folder / "predictor")
    return export_onnx(predictor, folder / "model.onnx", model=quick_students(predictor, ["MLPPLUS"])[0])


@pytest.fixture(scope="module")
def model(path):
    return load_onnx(path)


def test_one_row_as_a_dict_equals_its_row_in_a_frame(model):
    rows = ROWS.to_dict("records")
    assert [model.predict(row) for row in rows] == model.predict(ROWS).tolist()
    pd.testing.assert_frame_equal(
        pd.DataFrame(map(model.predict_proba, rows)), model.predict_proba(ROWS), check_dtype=False, atol=1e-6
    )


def test_order_extra_columns_index_and_dtypes_do_not_matter(model):
    changed = ROWS.iloc[:, ::-1].assign(extra="word").set_axis(["row"] * len(ROWS))
    changed = changed.astype(
        {"town": "string[pyarrow]", "colour": "category", "zip": "Int64", "maybe": "boolean", "x": object}
    )
    pd.testing.assert_frame_equal(model.predict_proba(changed), model.predict_proba(ROWS).set_axis(changed.index))


@pytest.mark.parametrize(
    "moment",
    [
        "1970-03-01T05:30:00+05:30",
        "1970-03-01T00:00:00Z",
        "1970-03-01",
        "1 March 1970",
        datetime.date(1970, 3, 1),
        datetime.datetime(1970, 2, 28, 19, tzinfo=datetime.timezone(datetime.timedelta(hours=-5))),
        np.datetime64("1970-03-01"),
    ],
)
def test_every_spelling_of_one_moment_predicts_alike(model, moment):
    row = ROWS.iloc[20].to_dict()
    assert model.predict_proba({**row, "written": moment}) == model.predict_proba(
        {**row, "written": pd.Timestamp("1970-03-01")}
    )


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": "many"}, "Column 'x' must hold numbers, not 'many'"),
        ({"when": "soon"}, "Column 'when' must hold dates"),
        ({"when": 20240102}, "Column 'when'"),
        ({"when": "9999-01-01"}, "Column 'when'"),
        ({"town": ["a", "b"]}, "Column 'town' must hold single values"),
        (None, r"missing columns \['z'\]"),
    ],
)
def test_bad_cells_and_missing_columns_are_named(model, change, message, as_frame):
    row = ROWS.drop(columns=[] if change else "z").iloc[20].to_dict() | (change or {})
    with pytest.raises(ValueError, match=message):
        model.predict(pd.DataFrame([row]) if as_frame else row)


def test_empty_and_large_frames(model):
    assert model.predict_proba(ROWS.iloc[:0]).shape == (0, 2)
    np.testing.assert_allclose(
        model.predict_proba(pd.concat([ROWS] * 30)), np.tile(model.predict_proba(ROWS), (30, 1)), atol=1e-6
    )


def test_threads_can_share_one_model(model):
    rows = ROWS.to_dict("records") * 5
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(model.predict_proba, rows)) == [model.predict_proba(row) for row in rows]


def test_it_can_be_pickled(model):
    assert pickle.loads(pickle.dumps(model)).predict_proba(ROWS).equals(model.predict_proba(ROWS))


def test_a_quantile_row_is_a_dict_and_has_no_probabilities(predictor_for):
    predictor, row = predictor_for("quantile"), mixed_table().iloc[0].to_dict()
    model = load_onnx(export_onnx(predictor, "model.onnx", model=quick_students(predictor)[0]))
    assert list(model.predict(row)) == QUANTILES
    with pytest.raises(ValueError, match="quantile model has no probabilities"):
        model.predict_proba(row)


def test_cut_foreign_and_newer_files_are_refused(path, model):
    Path("cut.onnx").write_bytes(path.read_bytes()[:1000])
    with pytest.raises(ValueError, match="not a whole ONNX file"):
        load_onnx("cut.onnx")
    file = onnx.load(path)
    for metadata, message in [
        ({}, "not written by export_onnx"),
        ({"autogluon_fastdad": json.dumps({**model.metadata, "format_version": 99})}, "format version 99"),
    ]:
        onnx.helper.set_model_props(file, metadata)
        onnx.save(file, "other.onnx")
        with pytest.raises(ValueError, match=message):
            load_onnx("other.onnx")


@pytest.mark.slow
@pytest.mark.parametrize("chosen", [None, "0"])
def test_telemetry_is_off_before_the_import_unless_the_user_has_chosen(chosen, tmp_path):
    # A stand-in for the library, so that the real one is never imported with telemetry on.
    (tmp_path / "onnxruntime.py").write_text("import os; print(os.environ['ORT_DISABLE_TELEMETRY'])")
    setting = (
        "del os.environ['ORT_DISABLE_TELEMETRY']"
        if chosen is None
        else f"os.environ['ORT_DISABLE_TELEMETRY'] = {chosen!r}"
    )
    runner = REPOSITORY / "autogluon_fastdad" / "export" / "onnx" / "runner.py"
    code = f"import os, runpy; {setting}; runpy.run_path({str(runner)!r})['import_onnxruntime']()"
    assert run_python(code, PYTHONPATH=str(tmp_path)).stdout.strip() == (chosen or "1")
