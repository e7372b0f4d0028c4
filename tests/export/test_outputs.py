"""The named outputs, through every kind of export."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from autogluon_fastdad import export_c, export_js, export_onnx, export_wheel
from autogluon_fastdad.export.opening import opened_export
from tests.export.support import installed, quick_students
from tests.support import fit, mixed_table

pytestmark = pytest.mark.slow

ROWS = mixed_table(n_rows=600, seed=1)
"""They fill more than two of the runtime's blocks."""


@pytest.fixture(scope="module")
def distilled(tmp_path_factory):
    predictor = fit(mixed_table(), path=tmp_path_factory.mktemp("outputs"))
    [student] = quick_students(predictor)
    predictor.set_decision_threshold(0.8)
    return predictor, student


@pytest.mark.parametrize("export", [export_wheel, export_c, export_js, export_onnx])
def test_each_output_is_the_predictors_answer_whichever_others_are_asked_for(distilled, export):
    predictor, student = distilled
    if export is export_js:
        installed("node")
    path = export(predictor, "student.onnx" if export is export_onnx else "folder")
    with opened_export(Path(path), n_threads=2) as opened:
        names = [name for name in opened.output_names if name != "interval"]  # classes have none
        together = dict(zip(names, opened.outputs(ROWS, names), strict=True))
        for some in [*itertools.combinations(names, 1), *itertools.combinations(names[::-1], 2)]:
            np.testing.assert_equal(opened.outputs(ROWS, some), [together[name] for name in some])
    probabilities = predictor.predict_proba(ROWS, model=student)
    np.testing.assert_allclose(together["values"], probabilities, atol=1e-5)
    assert probabilities.columns[together["class"][:, 0]].tolist() == predictor.predict(ROWS, model=student).tolist()
    if export is not export_onnx:
        np.testing.assert_allclose(expit(together["explanation"].sum(axis=1)), probabilities["yes"], atol=1e-5)
