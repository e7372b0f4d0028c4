"""A number that does not fit its column's type in training."""

import numpy as np
import pytest

from autogluon_fastdad import export_onnx, load_onnx
from tests.export.support import quick_students
from tests.support import fit, mixed_table

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("dtype", "beyond"), [("int8", 128), ("uint8", -1), ("int64", 1e30)])
def test_a_student_refuses_a_number_that_would_wrap_round_and_its_export_answers_it(dtype, beyond):
    table = mixed_table("regression").astype({"count": dtype}).assign(y=lambda rows: 10.0 * rows["count"])
    predictor = fit(table, "regression")
    [student] = quick_students(predictor, monotone={"count": 1})
    fitting, wrapping = table[:1].assign(count=127.0 if beyond > 0 else 0.0), table[:1].assign(count=beyond)

    assert np.isfinite(predictor.predict(wrapping)).all()  # AutoGluon's own models are left alone
    with pytest.raises(ValueError, match=f"'count' was {dtype} in training"):
        predictor.predict(wrapping, model=student)
    predictor.set_model_best(student)
    with pytest.raises(ValueError, match="wrap it round"):
        predictor.evaluate(wrapping)
    exported = load_onnx(export_onnx(predictor, "student.onnx"))
    np.testing.assert_allclose(exported.predict(wrapping), predictor.predict(fitting), atol=1e-4)
