import copy
import json
import pickle
import pickletools
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from autogluon.tabular import TabularPredictor

from autogluon_fastdad import GibbsSampler, audit, distill_report, export_onnx, export_wheel, load_onnx
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.runtime import saved
from tests.gibbs.tables import table_with_rules
from tests.saved.make import estimators, with_derived_columns
from tests.support import QUICK_STUDENTS, distill, fit, mixed_table, outputs

needs_numpy_2 = pytest.mark.skipif(np.__version__ < "2", reason="NumPy 1 cannot read the archives, which NumPy 2 saved")

# Saved files name these modules, so moving a class out of one breaks them.
PICKLED_MODULES = {
    "columns.codecs",
    "columns.derived",
    "columns.features",
    "columns.grids",
    "columns.orders",
    "columns.rules",
    "columns.scaling",
    "columns.targets",
    "columns.tied",
    "columns.tree_input",
    "estimators.distilled",
    "estimators.member_model",
    "estimators.raw_rows",
    "estimators.user_models",
    "gibbs.sampler",
    "members.catboost",
    "members.kernel_ridge",
    "members.neighbours",
    "models.networks",
    "nets.embeddings",
    "nets.estimator",
    "nets.options",
    "students.catboost",
    "students.forests",
    "students.lightgbm",
    "students.networks",
    "students.nn_torch",
}


@pytest.mark.slow
def test_saved_files_name_only_the_known_modules():
    predictor = fit(mixed_table(), hyperparameters={"MLPPLUS": {"max_epochs": 1}})
    distill(predictor, QUICK_STUDENTS, n_synthetic=50)
    models = [model for model, _ in estimators()[1]]
    with_derived_columns(Path("derived"))
    folders = [predictor.path, "derived", *(model.predictor_.path for model in models)]
    pickles = [path.read_bytes() for folder in folders for path in Path(folder).rglob("*.pkl")]
    pickles.append(pickle.dumps(models[0]))
    pickles.append(pickle.dumps(GibbsSampler().fit(table_with_rules(n_rows=150))))
    texts = {
        argument for content in pickles for _, argument, _ in pickletools.genops(content) if isinstance(argument, str)
    }
    prefix = "autogluon_fastdad."
    assert {text.removeprefix(prefix) for text in texts if text.startswith(prefix)} == PICKLED_MODULES


def test_state_from_a_newer_release_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(saved, "FORMAT_VERSION", saved.FORMAT_VERSION + 1)
        content = pickle.dumps(GibbsSampler())
    with pytest.raises(ValueError, match=rf"saved in format version {saved.FORMAT_VERSION + 1}.*Upgrade"):
        pickle.loads(content)


def test_a_predictor_from_a_newer_release_is_refused(predictor, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(saved, "FORMAT_VERSION", saved.FORMAT_VERSION + 1)
        [student] = distill(predictor, n_synthetic=50)
    with pytest.raises(ValueError, match=r"LightGBMStudent was saved in format version \d+.*Upgrade"):
        TabularPredictor.load(predictor.path).predict(mixed_table(), model=student)


@pytest.fixture(params=range(1, saved.FORMAT_VERSION + 1))
def expected(request):
    """Unpack what a release of each format saved into the current folder, and return what it answered."""
    shutil.unpack_archive(Path(__file__).parent / f"format_{request.param}.zip")
    return json.loads(Path("expected.json").read_text())


@needs_numpy_2
def test_a_saved_predictor_predicts_reports_exports_and_distills(expected):
    predictor = TabularPredictor.load(
        "predictor", verbosity=0, require_version_match=False, require_py_version_match=False
    )
    rows = pd.read_csv("rows.csv", parse_dates=["when"])
    assert (
        len([name for name in expected["models"] if "_PLAIN" not in name]) == 3 + 1 + 8
    )  # the networks, their ensemble and each type of student
    assert set(predictor.model_names()) == set(expected["models"])
    for model, probabilities in expected["models"].items():
        np.testing.assert_allclose(outputs(predictor, rows, model), probabilities, atol=1e-5, err_msg=model)
    assert (distill_report(predictor)["role"] == "student").sum() == 8
    exported = load_onnx(export_onnx(predictor, "again.onnx", model="CatBoost_DSTL"))
    np.testing.assert_allclose(exported.predict_proba(rows), expected["models"]["CatBoost_DSTL"], atol=1e-4)
    assert audit(predictor, rows, "LightGBM_DSTL").scores["role"].tolist()[:2] == ["teacher", "student"]
    assert distill(predictor, n_synthetic=50) == ["LightGBM_2_DSTL"]
    assert (distill_report(predictor)["role"] == "student").sum() == 9


@needs_numpy_2
@pytest.mark.parametrize("name", ["MLPPlus", "AutoInt"])
def test_a_saved_network_is_refitted_with_the_defaults_that_it_had(expected, name):
    predictor = TabularPredictor.load(
        "predictor", verbosity=0, require_version_match=False, require_py_version_match=False
    )
    refit = predictor.refit_full(name, num_cpus=1)[name]
    before, after = (predictor._trainer.load_model(model).model.options for model in (name, refit))
    assert replace(after, max_epochs=before.max_epochs) == before


def test_a_saved_export_predicts_the_same(expected):
    found = load_onnx("student.onnx").predict_proba(pd.read_csv("rows.csv", parse_dates=["when"]))
    np.testing.assert_allclose(found, expected["models"]["MLPPlus_DSTL"], atol=1e-4)


@needs_numpy_2
def test_saved_samplers_give_the_same_rows(expected):
    samplers = pickle.loads(Path("samplers.pkl").read_bytes())
    assert [sampler.network for sampler in samplers] == ["pooled", "attention"]
    for sampler, rows in zip(samplers, expected["samples"], strict=True):
        wanted = pd.DataFrame(rows).reset_index(drop=True)
        pd.testing.assert_frame_equal(sampler.sample(20), wanted, atol=1e-3, check_column_type=False)


@pytest.mark.parametrize("expected", range(2, saved.FORMAT_VERSION + 1), indirect=True)
@needs_numpy_2
def test_calibrations_and_rules_are_saved(expected):
    for folder, served in expected["served"].items():
        predictor = TabularPredictor.load(
            folder, verbosity=0, require_version_match=False, require_py_version_match=False
        )
        for model, answers in served["models"].items():
            np.testing.assert_allclose(
                outputs(predictor, pd.DataFrame(served["rows"]), model), answers, rtol=1e-4, atol=1e-6
            )
        assert distill_report(predictor)["rules"].str.contains("columns").sum() == 3
    sampler = pickle.loads(Path("ruled_sampler.pkl").read_bytes())
    assert sampler.sample(20).astype(str).to_dict("list") == expected["ruled_samples"]


@pytest.mark.parametrize("expected", range(5, saved.FORMAT_VERSION + 1), indirect=True)
@needs_numpy_2
def test_saved_estimators_and_their_teachers_answer_as_they_did(expected):
    table, models = pickle.loads(Path("estimators.pkl").read_bytes())
    for model, answers in models:
        np.testing.assert_allclose(model.predict(table.drop(columns="y")), answers["LightGBM_DSTL"], rtol=1e-5)
        for name, values in answers.items():
            np.testing.assert_allclose(outputs(model.predictor_, table, name), values, rtol=1e-5, err_msg=name)
        assert audit(model, table).scores["role"].tolist()[:2] == ["teacher", "student"]


@pytest.mark.slow
@pytest.mark.parametrize("expected", range(5, saved.FORMAT_VERSION + 1), indirect=True)
@needs_numpy_2
def test_derived_columns_and_intervals_are_saved(expected):
    predictor = TabularPredictor.load("derived", require_version_match=False, require_py_version_match=False)
    rows = pd.DataFrame(expected["derived"]["rows"])
    for model, answers in expected["derived"]["models"].items():
        np.testing.assert_allclose(outputs(predictor, rows, model), answers, rtol=1e-4, atol=1e-5)
    with imported(export_wheel(predictor, "dist", data=rows)) as module:
        assert len(module.metadata["provenance"]["derived_columns"]) >= 2
        np.testing.assert_allclose(module.predict_interval(rows), expected["derived"]["intervals"], atol=1e-4)


def test_a_later_base_class_restores_its_own_state():
    class Base:
        def __setstate__(self, state):
            vars(self).update(state, added_by_a_later_release=True)

    class Model(saved.Versioned, Base):
        pass

    assert copy.copy(Model()).added_by_a_later_release
