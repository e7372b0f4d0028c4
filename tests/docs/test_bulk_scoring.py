"""The examples that answer a large table on another engine."""

import os
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from autogluon_fastdad import export_jar, export_wheel
from tests.export.support import quick_students, run, with_a_jdk
from tests.support import REPOSITORY, fit, hard_table, mixed_table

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


@pytest.mark.parametrize("form", ["wheel", "jar"])
def test_spark_gives_the_students_answers(form):
    jdk, spark = with_a_jdk(), Path(pytest.importorskip("pyspark").__file__).parent
    columns = ["x", "count", "flag", "colour", "gappy", "when", "y"]
    predictor, rows = fit(hard_table("regression")[columns], "regression"), hard_table("regression", seed=1)[columns]
    [student] = quick_students(predictor, ["MLPPLUS"])
    rows.assign(number=range(len(rows))).to_parquet("rows.parquet", coerce_timestamps="us")
    if form == "wheel":
        zipfile.ZipFile(export_wheel(predictor, "dist", name="pricing")).extractall("site")
        job = [REPOSITORY / "examples" / "spark_wheel.py", "pricing"]
    else:
        jar = export_jar(predictor, "lib", name="pricing")
        jdk.run("javac", "-cp", f"{jar}:{spark}/jars/*", "-d", "classes", REPOSITORY / "examples" / "SparkJar.java")
        jdk.run("jar", "cf", "job.jar", "-C", "classes", ".")
        job = ["--jars", jar, "--class", "SparkJar", "job.jar"]
    environment = {
        "PYTHONPATH": str(Path("site").resolve()),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_HOME": str(spark),
    }
    local = ["--master", "local[2]", "--conf", "spark.ui.enabled=false", "--conf", "spark.driver.host=127.0.0.1"]
    environment = {**os.environ, **environment, "SPARK_LOCAL_IP": "127.0.0.1"}
    run(spark / "bin" / "spark-submit", *local, *job, "rows.parquet", "answers", env=environment)
    found, expected = pd.read_parquet("answers").sort_values("number"), predictor.predict(rows, model=student)
    assert found["prediction"].tolist() == pytest.approx(expected.tolist())
