"""The examples that answer a large table on another engine."""

import os
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from autogluon_fastdad import export_wheel
from tests.export.support import quick_students, run
from tests.support import REPOSITORY, mixed_table

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("example", "problem_type"),
    [("duckdb_function", "binary"), ("duckdb_function", "regression"), ("ray_data", "binary")],
)
def test_an_engine_gives_the_students_answers(predictor_for, example, problem_type):
    predictor = predictor_for(problem_type)
    [student], rows = quick_students(predictor), mixed_table(problem_type, 5000, seed=1).assign(number=range(5000))
    zipfile.ZipFile(export_wheel(predictor, "dist", name="pricing")).extractall("site")
    rows.to_parquet("rows.parquet")
    environment = {**os.environ, "PYTHONPATH": str(Path("site").resolve()), "RAY_ADDRESS": "local"}
    paths = (Path(name).resolve() for name in ("rows.parquet", "answers.parquet"))
    run(sys.executable, REPOSITORY / "examples" / f"{example}.py", "pricing", *paths, env=environment)
    found, expected = pd.read_parquet("answers.parquet").sort_values("number"), predictor.predict(rows, model=student)
    assert found["prediction"].tolist() == pytest.approx(expected.tolist())
