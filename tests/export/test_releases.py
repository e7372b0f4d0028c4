"""A new release in a running process, and what an export says of its making."""

import importlib
import json
import shutil
import subprocess
import sys
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from autogluon.tabular import TabularPredictor
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from autogluon_fastdad import distill_report, export_c, export_onnx, export_wheel, load_onnx
from autogluon_fastdad.evaluation.slices import worst_slices
from autogluon_fastdad.export.frontends.training import warn_of_licences
from autogluon_fastdad.export.wheel.releases import next_version
from tests.export.every_column import RARE_ADDRESS
from tests.export.support import quick_students
from tests.support import fit, mixed_table

ROWS = mixed_table("regression", seed=1).drop(columns="y").iloc[:20]


def version_of(wheel):
    return Version(Version(wheel.name.split("-")[1]).public)


def students_of(predictor, n_rounds, **arguments):
    return quick_students(predictor, hyperparameters={"GBM": {"num_boost_round": n_rounds}}, **arguments)


def exported_model(predictor):
    return load_onnx(export_onnx(predictor, "model.onnx")).metadata["model"]


@pytest.mark.slow
def test_a_second_wheel_replaces_the_first_and_a_running_process_keeps_its_model(predictor_for, monkeypatch):
    predictor, records = predictor_for("regression"), ROWS.to_dict("records")
    monkeypatch.syspath_prepend(Path("site").resolve())
    wheels, modules, answers = [], [], []
    for n_rounds, columns in [(3, ["z", "town"]), (30, ["x", "count"])]:
        answers.append(predictor.predict(ROWS, model=students_of(predictor, n_rounds, columns=columns)[0]))
        wheels.append(export_wheel(predictor, "dist", name="monthly"))
        shutil.rmtree("site", ignore_errors=True)
        with zipfile.ZipFile(wheels[-1]) as archive:
            archive.extractall("site")
        importlib.invalidate_caches()
        modules.append(importlib.import_module("monthly"))
        for name in [name for name in sys.modules if name.startswith("monthly")]:
            del sys.modules[name]
    assert list(Path("dist").iterdir()) == wheels[1:]
    assert version_of(wheels[0]) < version_of(wheels[1])
    for module, expected in zip(modules, answers, strict=True):
        np.testing.assert_allclose(module.predict(records), expected, atol=1e-4)
        assert module.predict(records[0]) == pytest.approx(expected.iloc[0], abs=1e-4)
    assert [module.metadata["model"] for module in modules] == ["LightGBM_DSTL", "LightGBM_2_DSTL"]

    assert export_wheel(predictor, "dist", name="monthly", version="2.1").name.startswith("monthly-2.1-")
    with pytest.raises(ValueError, match="version must"):
        export_wheel(predictor, "dist", version="latest")


@given(st.datetimes(datetime(2020, 1, 1)), st.lists(st.from_regex(r"\A(1!)?[0-9]{1,5}(\.[0-9]{1,3}){0,4}(rc1)?\Z")))
def test_a_new_models_version_is_above_all_in_the_folder(time, earlier):
    found = Version(next_version(time, "abc", [*map(Version, earlier)]))
    assert all(Version(found.public) > Version(version) for version in earlier)


@pytest.mark.parametrize("name", ["Pandas", "scipy", "sklearn", "scikit_learn", "fastapi"])
def test_a_wheel_cannot_take_a_real_packages_name(predictor, name):
    with pytest.raises(ValueError, match=f"name must.*'{name}'"):
        export_wheel(predictor, "dist", name=name)


@pytest.mark.slow
def test_the_default_is_the_latest_student_that_exists_and_a_stale_save_loses_none(predictor):
    [first], stale = students_of(predictor, 3), TabularPredictor.load(predictor.path)
    [second] = students_of(predictor, 4)
    stale.save()
    predictor = TabularPredictor.load(predictor.path)
    assert exported_model(predictor) == second
    predictor.delete_models(models_to_delete=[second], dry_run=False, delete_from_disk=False)
    predictor.save()
    assert exported_model(TabularPredictor.load(predictor.path)) == first


@pytest.mark.slow
def test_an_export_says_how_its_student_was_made(predictor):
    [student] = students_of(predictor, 3, random_state=7)
    told = json.loads((export_c(predictor, "c") / "student.json").read_text())["provenance"]
    stated = distill_report(predictor).set_index("model").loc[student]
    assert (told["teacher"], told["score"]["value"]) == (predictor.model_best, stated["score_val"])
    assert told["teacher_models"]["LightGBM"] == "LGBModel"
    assert (told["arguments"]["random_state"], told["arguments"]["augmentation"]) == (7, "none")
    assert {"autogluon-fastdad", "autogluon.tabular", "torch"} <= set(told["versions"])
    assert predictor.path not in json.dumps(told)

    fingerprints = [told["training_rows"]]
    for arguments in ({}, {"train_data": mixed_table(seed=3)}):
        students_of(predictor, 3, **arguments)
        fingerprints.append(load_onnx(export_onnx(predictor, "model.onnx")).metadata["provenance"]["training_rows"])
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]


@pytest.mark.filterwarnings("error")
def test_a_licence_that_binds_students_is_warned_of():
    warn_of_licences({"teacher_models": {"LightGBM": "LGBModel"}})
    with pytest.warns(UserWarning, match="RealTabPFNv25Model.*licence"):
        warn_of_licences({"teacher_models": {"Mine": "RealTabPFNv25Model"}})


def test_the_audit_names_no_slice_of_under_five_rows():
    rows = pd.DataFrame({"address": [RARE_ADDRESS] * 2 + ["common"] * 5})
    assert worst_slices(rows, np.arange(7) < 2)["slice"].tolist() == ["common"]


@pytest.mark.slow
def test_a_flag_hides_a_value_that_was_seen_once_and_classes_of_bytes_are_their_text():
    table = mixed_table().assign(referrer=None, y=lambda rows: rows["y"].str.encode("ascii"))
    table.loc[0, "referrer"] = RARE_ADDRESS
    predictor = fit(table, hyperparameters={"MLPPLUS": {"max_epochs": 1}})
    path = export_onnx(predictor, "model.onnx", "MLPPlus")
    assert b"ann.other" not in path.read_bytes().lower()
    expected = predictor.predict_proba(table, model="MLPPlus")
    np.testing.assert_allclose(load_onnx(path).predict_proba(table), expected, atol=1e-5)
    assert load_onnx(path).classes == ["no", "yes"]


@pytest.mark.slow
def test_a_wheel_works_in_one_subinterpreter_after_another(served, tmp_path):
    with zipfile.ZipFile(served.wheel) as archive:
        archive.extractall(tmp_path)
    pytest.importorskip("_testcapi")
    code = (
        f"import sys, warnings; sys.path.insert(0, {str(tmp_path)!r}); warnings.simplefilter('ignore'); import student;"
        "print(student.predict(dict.fromkeys(student.columns) | {'real': b'1'}), flush=True)"
    )
    script = f"import _testcapi; assert [_testcapi.run_in_subinterp({code!r}) for _ in range(2)] == [0, 0]; {code}"
    result = subprocess.run([sys.executable, "-I", "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    first, *others = result.stdout.split()
    assert others == [first, first]
