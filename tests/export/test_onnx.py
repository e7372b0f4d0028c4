import numpy as np
import pandas as pd
import pytest
from autogluon.features import generators
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from autogluon_fastdad import export_onnx, load_onnx
from autogluon_fastdad.export.frontends.trees import rounded_down
from autogluon_fastdad.export.onnx import assembly
from autogluon_fastdad.export.onnx.dates import date_part
from autogluon_fastdad.export.onnx.graph import Graph, floats
from autogluon_fastdad.export.onnx.runner import import_onnxruntime
from autogluon_fastdad.host.transform import DATE_PARTS
from tests.export.support import notes, quick_students
from tests.support import fit, mixed_table, outputs


def assert_agrees(predictor, model, rows, **arguments):
    exported = load_onnx(export_onnx(predictor, "model.onnx", model=model, **arguments))
    found = exported.predict_proba(rows) if predictor.can_predict_proba else exported.predict(rows)
    np.testing.assert_allclose(found, outputs(predictor, rows, model), atol=2e-5, rtol=1e-6, err_msg=model)
    if predictor.can_predict_proba:
        assert list(found.columns) == predictor.class_labels
        assert exported.predict(rows).tolist() == predictor.predict(rows, model=model).tolist()
    return exported


@pytest.mark.parametrize(
    "names", [{"no": False, "yes": True}, {"no": 2, "yes": 1}, {"no": 0.5, "yes": 1.5}, {"no": "nä", "yes": "是"}]
)
def test_labels_keep_their_type_whichever_class_is_positive(names):
    table = mixed_table().assign(y=lambda rows: rows["y"].map(names))
    predictor = fit(table, positive_class=names["no"])
    exported = assert_agrees(predictor, quick_students(predictor)[0], table)
    assert type(exported.predict(table.iloc[0].to_dict())) is type(names["no"])


@pytest.mark.parametrize("problem_type", ["binary", "multiclass"])
def test_a_class_that_fit_dropped_is_left_out(problem_type):
    table = mixed_table(problem_type)
    table.loc[:1, "y"] = "m rare"
    predictor = fit(table, "multiclass", eval_metric="accuracy")
    [student] = quick_students(predictor)
    exported = load_onnx(export_onnx(predictor, "student.onnx"))
    expected = predictor.predict_proba(table, model=student).drop(columns="m rare")
    assert exported.classes == list(expected)
    np.testing.assert_allclose(exported.predict_proba(table), expected, atol=1e-5)
    assert exported.predict(table).tolist() == predictor.predict(table, model=student).tolist()


@pytest.mark.parametrize("columns", [["colour"], ["x"], ["flag"]])
def test_tables_of_one_kind_of_column_export(columns):
    table = mixed_table()[[*columns, "y"]]
    predictor = fit(table)
    for student in quick_students(predictor, ["GBM", "CAT", "PNN"]):
        assert_agrees(predictor, student, table)


def test_deep_catboost_trees_and_integer_column_names_export():
    table = mixed_table().rename(columns={"x": 0, "town": 1})
    predictor = fit(table)
    [student] = quick_students(predictor, hyperparameters={"CAT": {"depth": 9, "iterations": 10}})
    assert assert_agrees(predictor, student, table).predict(table.iloc[0].to_dict()) in ("yes", "no")


def test_a_deployment_clone_exports_given_rows_to_compare_on(predictor, tmp_path):
    clone = predictor.clone_for_deployment(
        str(tmp_path / "clone"), model=quick_students(predictor)[0], return_clone=True
    )
    with pytest.raises(ValueError, match="Pass them to export_onnx as data"):
        export_onnx(clone, "model.onnx")
    assert_agrees(clone, None, mixed_table(seed=1), data=mixed_table())


def test_the_first_student_stands_in_for_a_best_model_that_cannot_be_exported(predictor):
    student = quick_students(predictor)[0]
    predictor.set_model_best("LightGBM")
    predictor.set_decision_threshold(0.8)
    assert load_onnx(export_onnx(predictor, "model.onnx")).metadata["model"] == student
    assert_agrees(predictor, student, mixed_table(seed=1))


def test_an_export_that_differs_is_refused_and_the_old_file_stays(predictor, tmp_path, monkeypatch):
    [student], add_model = quick_students(predictor), assembly.add_model
    (tmp_path / "out").mkdir()
    path = export_onnx(predictor, tmp_path / "out" / "model.onnx", model=student)
    before = {file: file.read_bytes() for file in (path, path.with_suffix(".json"))}
    monkeypatch.setattr(assembly, "add_model", lambda graph, *rest: graph("Add", add_model(graph, *rest), floats(0.01)))
    with pytest.raises(RuntimeError, match=r"differs from the predictor.*the ONNX graph"):
        export_onnx(predictor, path, model=student)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_a_failed_write_leaves_the_old_file_and_no_other(predictor, tmp_path, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError("No space left on device")

    [student], path = quick_students(predictor), tmp_path / "model.onnx"
    old = export_onnx(predictor, path, model=student).read_bytes()
    monkeypatch.setattr(type(path), "write_bytes", write_half)
    with pytest.raises(OSError, match="No space"):
        export_onnx(predictor, path, model=student)
    assert {file: file.read_bytes() for file in tmp_path.glob("*onnx*")} == {path: old}


def test_models_that_cannot_be_exported_are_named_with_the_way_out(predictor_for):
    with pytest.raises(ValueError, match=r"LightGBM_BAG_L1, which is a bagged model.*Distill it"):
        export_onnx(predictor_for(bagged=True), "model.onnx", model="LightGBM_BAG_L1")
    with pytest.raises(ValueError, match=r"Cannot export LightGBM\. .*Distill it"):
        export_onnx(predictor_for(), "model.onnx", model="LightGBM")
    with pytest.raises(ValueError, match="not 'nothing'"):
        export_onnx(predictor_for(), "model.onnx", model="nothing")
    with pytest.raises(ValueError, match="folder that exists"):
        export_onnx(predictor_for(), "nowhere/model.onnx")


class Doubler(generators.IdentityFeatureGenerator):
    def _transform(self, X):
        return 2 * X


def test_custom_generators_are_named_with_the_way_out():
    generator = generators.AutoMLPipelineFeatureGenerator(vectorizer=TfidfVectorizer(), verbosity=0)
    with_text = fit(mixed_table().assign(note=notes(500)), fit_args={"feature_generator": generator})
    with pytest.raises(ValueError, match=r"text features use TfidfVectorizer.*Fit again"):
        export_onnx(with_text, "model.onnx", model=quick_students(with_text)[0])
    generator = generators.PipelineFeatureGenerator(generators=[[Doubler(features_in=["x"])]])
    custom = fit(mixed_table(), fit_args={"feature_generator": generator})
    with pytest.raises(ValueError, match=r"Doubler works on \['x'\].*fit again"):
        export_onnx(custom, "model.onnx", model=quick_students(custom)[0])


def test_date_parts_equal_pandas_on_every_day_that_it_can_hold():
    times = pd.date_range("1678-01-01", "2261-12-31", freq="23h59min59s")
    graph = Graph()
    source = graph.input("times", np.int64, 1)
    for part in DATE_PARTS:
        graph.output(part, date_part(graph, source, part, 10**9), np.int64, 1)
    session = import_onnxruntime().InferenceSession(graph.to_model({}).SerializeToString())
    for part, found in zip(DATE_PARTS, session.run(None, {"times": times.asi8[:, None]}), strict=True):
        np.testing.assert_array_equal(found[:, 0], getattr(times, part), err_msg=part)


@given(st.floats(-1e30, 1e30))
def test_a_rounded_threshold_splits_neighbouring_float32s_as_the_exact_one_does(threshold):
    near = np.float32(threshold)
    values = np.array([np.nextafter(near, -np.inf), near, np.nextafter(near, np.inf)], dtype=np.float32)
    np.testing.assert_array_equal(values <= rounded_down(np.array([threshold])), values.astype(float) <= threshold)
