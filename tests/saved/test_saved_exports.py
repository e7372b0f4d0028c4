"""The wheels, jars, C and npm packages of each format, as the command and the audit open them."""

import json
import platform
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from autogluon_fastdad import audit
from autogluon_fastdad.cli.main import main
from autogluon_fastdad.export.metadata import FORMAT_VERSION
from autogluon_fastdad.export.opening import opened_export
from tests.export.support import installed, with_a_jdk
from tests.saved.make_exports import training_rows
from tests.support import distill, fit

FIRST_FORMATS = {"wheel": 2, "c": 2, "js": 3, "jar": 4}
STUDENTS = ["MLPPlus_DSTL", "LightGBM_DSTL"]


@pytest.fixture(
    params=[(kind, version) for kind, first in FIRST_FORMATS.items() for version in range(first, FORMAT_VERSION + 1)],
    ids=str,
)
def saved(request):
    """Each export's folder, with the probabilities that its predictor gave."""
    kind, version = request.param
    if kind == "js":
        installed("node")
    if kind == "jar":
        with_a_jdk()
    if kind == "wheel" and (platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc"):
        pytest.skip("the saved wheels are for x86-64 Linux")
    shutil.unpack_archive(Path(__file__).parent / f"exports_{version}.zip")
    expected = json.loads(Path("expected.json").read_text())
    return {f"{student}_{kind}": np.array(expected[f"{student}_{kind}"]) for student in STUDENTS}


@pytest.fixture(scope="module")
def successor(tmp_path_factory):
    predictor = fit(training_rows(), "multiclass", path=tmp_path_factory.mktemp("successor"))
    distill(predictor, n_synthetic=50)
    return predictor


def test_a_saved_export_answers_the_same_and_is_audited_as_a_predecessor(saved, successor):
    rows = pd.read_csv("rows.csv", parse_dates=["when"])
    for folder, probabilities in saved.items():
        with opened_export(Path(folder)) as export:
            np.testing.assert_allclose(export.answer(rows)[0], probabilities, atol=1e-4)
    of_true_class = probabilities[np.arange(len(rows)), pd.Index(successor.class_labels).get_indexer(rows["y"])]
    scores = audit(successor, "rows.csv", against=folder).scores.set_index("role")["score"]
    assert scores["predecessor"] == pytest.approx(np.log(of_true_class).mean(), abs=1e-3)


def test_a_saved_export_gives_every_named_output_that_its_format_had(saved):
    rows = pd.read_csv("rows.csv", parse_dates=["when"])
    for folder, probabilities in saved.items():
        with opened_export(Path(folder)) as export:
            names = [name for name in reversed(export.output_names) if name != "interval"]  # classes have none
            found = dict(zip(names, export.outputs(rows, names), strict=True))
            np.testing.assert_array_equal(export.outputs(rows, ["class"])[0], found["class"])
            assert (export.explain is None) == (export.metadata["format_version"] < 3)
        np.testing.assert_allclose(found["values"], probabilities, atol=1e-4)
        np.testing.assert_array_equal(found["class"][:, 0], probabilities.argmax(axis=1))
        if "explanation" in found:
            np.testing.assert_allclose(expit(found["explanation"].sum(axis=1)), probabilities.max(axis=1), atol=1e-4)


def test_the_command_answers_a_file_with_a_saved_export(saved, successor):
    for folder, probabilities in saved.items():
        assert main(["predict", folder, "rows.csv", "--output", "answers.csv"]) == 0
        wanted = np.array(successor.class_labels)[probabilities.argmax(axis=1)]
        assert pd.read_csv("answers.csv")["prediction"].tolist() == wanted.tolist()
