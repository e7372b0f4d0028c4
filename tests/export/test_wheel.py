import json
import pickle
import subprocess
import sys
import threading
import venv
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest

from autogluon_fastdad import export_onnx, export_wheel, load_onnx
from autogluon_fastdad.export.wheel.loading import imported
from tests.export.support import notes, quick_students
from tests.support import QUANTILES, REPOSITORY, fit, hard_table, mixed_table

pytestmark = pytest.mark.slow

# Each of these would be code if it were pasted into C or Python.
NAME = "\"); exit(3); /* \\ ??/ %s\n''' größe"
LEVEL, CLASS = "*/ #error \0 \\", "'); raise SystemExit # $x \"\n"


def table(seed=0):
    rows = mixed_table(seed=seed).rename(columns={"x": NAME, "z": 7}).replace({"red": LEVEL, "yes": CLASS})
    return rows.assign(
        day=(pd.Timestamp("2022") + pd.to_timedelta(rows["count"] * 40, unit="D")).dt.strftime("%d %b %Y")
    )


ROWS = table(seed=1).drop(columns="y")
ROW = {str(name): cell for name, cell in ROWS.iloc[0].to_dict().items()}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    predictor = fit(table(), path=folder / "predictor", hyperparameters={"XT": {"n_estimators": 10}})
    student = quick_students(predictor)[0]
    predictor.set_decision_threshold(0.8)
    return predictor, student, export_wheel(predictor, folder / "dist", name="pricing")


@pytest.fixture(scope="module")
def model(built):
    with imported(built[2]) as module:
        yield module


def test_it_answers_as_the_predictor_and_the_onnx_loader_do(built, model):
    predictor, student, _ = built
    loaded = load_onnx(export_onnx(predictor, "model.onnx", model=student))
    pd.testing.assert_series_equal(model.predict(ROWS), predictor.predict(ROWS, model=student))
    pd.testing.assert_frame_equal(
        model.predict_proba(ROWS), predictor.predict_proba(ROWS, model=student), check_dtype=False, atol=1e-6
    )
    assert model.predict(ROW) == model.predict(MappingProxyType(ROW)) == loaded.predict(ROW)
    assert model.predict_proba(ROWS.iloc[0].to_dict()) == pytest.approx(loaded.predict_proba(ROW), abs=1e-6)
    assert (model.metadata, model.columns, model.classes) == (loaded.metadata, loaded.columns, loaded.classes)


def test_many_rows_are_answered_in_the_form_that_they_came_in(model):
    rows = ROWS.iloc[:30].to_dict("records")
    each = [model.predict_proba(row) for row in rows]
    assert model.predict_proba(rows) == each
    assert model.predict_proba(ROWS.iloc[:30].to_dict("list")) == pd.DataFrame(each).to_dict("list")
    arrays = {name: column.to_numpy()[:30] for name, column in ROWS.items()}
    np.testing.assert_array_equal(model.predict_proba(arrays)[CLASS], [answer[CLASS] for answer in each], strict=False)
    assert model.predict(arrays).tolist() == model.predict(rows) == [*map(model.predict, rows)]
    assert model.predict([]) == []
    assert model.predict_proba(ROWS.iloc[:0]).shape == (0, 2)
    np.testing.assert_array_equal(model.predict(pd.concat([ROWS] * 80)), np.tile(model.predict(ROWS), 80))


@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [
        ({name: cell for name, cell in ROW.items() if name != "town"}, ValueError, r"missing columns \['town'\]"),
        ({**ROWS.to_dict("list"), "town": ["a"]}, ValueError, "'town' has 1 values"),
        ({**ROWS.to_dict("list"), "count": np.zeros((500, 2))}, ValueError, "'count' must have one dimension"),
        (pd.concat([ROWS, ROWS["town"]], axis=1), ValueError, "more than once"),
        ([ROW, 3], TypeError, "must be a dict"),
        (ROWS.iloc[0], TypeError, "One row must be a dict"),
        (np.zeros((2, 8)), TypeError, "not ndarray"),
        (None, TypeError, "not NoneType"),
    ],
)
def test_rows_of_the_wrong_shape_are_an_error(model, rows, error, message):
    with pytest.raises(error, match=message):
        model.predict(rows)


def test_a_cell_that_empties_its_row_while_it_is_read_does_not_crash(model):
    class Emptying:
        def __float__(self):
            row.clear()
            return 1.0

    row = {**ROW, "count": Emptying()}
    with pytest.raises(ValueError, match="missing columns"):
        model.predict(row)


def test_calls_keep_no_reference_to_the_cells(model):
    town = "".join(["town ", "3"])
    row = {**ROW, "town": town}
    before = sys.getrefcount(town)
    model.predict(row), model.predict([row] * 10)
    with pytest.raises(ValueError, match="'day'"):
        model.predict([row, {**row, "day": 3}])
    assert sys.getrefcount(town) == before


def test_threads_share_it_and_a_batch_lets_another_thread_run(model):
    rows = ROWS.to_dict("records")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict_proba, [*rows, rows, rows])) == [
            *(each := model.predict_proba(rows)),
            each,
            each,
        ]

    # With so long an interval, the other thread runs only when this one gives up the GIL.
    go, ran, interval = threading.Event(), [], sys.getswitchinterval()
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(model.predict(rows) and ran for _ in range(5000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_it_installs_and_runs_and_unpickles_where_nothing_else_is(built, model, tmp_path):
    wheel, python = built[2], str(tmp_path / "env" / "bin" / "python")
    assert "-cp310-abi3-" in wheel.name
    venv.create(tmp_path / "env", symlinks=True)
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-index", wheel], check=True)
    code = """if True:
        import sys
        before = set(sys.modules)
        import pricing
        imported = sorted(set(sys.modules) - before)
        import importlib.util, json, multiprocessing, pickle
        assert importlib.util.find_spec("numpy") is None
        rows = json.load(sys.stdin)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            answers = pool.map(pricing.predict_proba, rows)
        print(json.dumps([imported, answers, pickle.loads(pickle.dumps(pricing)).predict_proba(rows)]))
    """
    rows = ROWS.iloc[:20].to_dict("records")
    result = subprocess.run([python, "-I", "-c", code], input=json.dumps(rows), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    imported_modules, *answers = json.loads(result.stdout)
    assert answers == [model.predict_proba(rows)] * 2
    packages = {name.partition(".")[0] for name in imported_modules}
    assert packages <= {"pricing", "__future__", "encodings", "importlib", "warnings"}
    assert pickle.loads(pickle.dumps(model)) is model


def test_the_stubs_give_the_types_of_this_models_answers(built):
    with zipfile.ZipFile(built[2]) as archive:
        stubs = archive.read("pricing/__init__.pyi").decode()
        assert "pricing/py.typed" in archive.namelist()
    names = {}
    exec(stubs, names)
    assert names["_Class"] is names["_Answer"] is str


def test_a_quantile_row_is_a_dict_and_has_no_probabilities(taught):
    predictor, rows = taught("quantile"), hard_table("quantile").assign(note=notes(500)).iloc[:1]
    with imported(export_wheel(predictor, "dist", model="CatBoost_DSTL", data=rows)) as model:
        answer = model.predict(rows.iloc[0].to_dict())
        assert list(answer) == QUANTILES
        np.testing.assert_allclose([list(answer.values())], predictor.predict(rows, model="CatBoost_DSTL"), rtol=1e-6)
        with pytest.raises(ValueError, match="quantile model has no probabilities"):
            model.predict_proba(rows.iloc[0].to_dict())


@pytest.mark.parametrize("name", ["json", "class", "numpy", "9lives"])
def test_a_name_that_could_not_be_imported_is_refused(built, name):
    with pytest.raises(ValueError, match=f"name must.*'{name}'"):
        export_wheel(built[0], "dist", name=name)
    assert not Path("dist").exists()


def test_the_serving_example_answers_each_line_or_names_what_is_wrong_with_it(built, model, tmp_path):
    with zipfile.ZipFile(built[2]) as archive:
        archive.extractall(tmp_path)
    changes = ({"town": "new"}, {"count": "many"}, {"town": "Köln"})
    lines = [json.dumps(ROW | change, ensure_ascii=False) for change in changes]
    content = b"\n".join([lines[0].encode("utf-8-sig"), lines[1].encode(), lines[2].encode("cp1252", "replace"), b"[]"])
    command = [sys.executable, "-S", REPOSITORY / "examples" / "serve.py", "pricing"]
    served = subprocess.run(command, input=content, capture_output=True, env={"PYTHONPATH": str(tmp_path)})
    good, word, encoded, no_row = map(json.loads, served.stdout.splitlines())
    row = ROW | changes[0]
    assert good == {"prediction": model.predict(row), "probabilities": [*model.predict_proba(row).values()]}
    assert served.stderr.count(b"Column 'town' has a value that training did not have") == 1
    assert "Column 'count' must hold numbers, not 'many'" in word["error"]
    assert "utf-8" in encoded["error"]
    assert "one row" in no_row["error"]
    assert served.returncode == 1
