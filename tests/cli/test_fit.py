"""From a file of labelled rows to a file of answers, with its keys."""

import csv
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from autogluon.tabular import TabularPredictor
from hypothesis import given
from hypothesis import strategies as st

from autogluon_fastdad import export_onnx
from autogluon_fastdad.files.writer import as_plain_text, write_rows
from tests.support import distill, fit, house_sales, mixed_table

QUICK = ["--hyperparameters", '{"GBM": {"num_boost_round": 60}}']
KEYS = ["007", "1e5", "NA", " 12 ", "1.50", "a,b", 'say "hi"', "=1+1", "2024-01-02", "12345678901234567890123"]


def save(table, name):
    writers = {".csv": table.to_csv, ".xlsx": table.to_excel, ".parquet": table.to_parquet}
    writers[Path(name).suffix](name, index=False)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rows.csv", "rows.xlsx", "rows.parquet"])
def test_three_commands_take_a_file_to_its_answers(run, name):
    save(mixed_table(), name)
    save(new := mixed_table(seed=1), "new.csv")
    lines = run("fit", name, "my model", "--label", "Y", *QUICK).out.splitlines()
    assert lines[0].startswith("The student LightGBM_DSTL has an expected log_loss of 0.")
    assert lines[1].startswith("Its verdict: ")
    assert lines[-1].startswith("Next: fastdad export 'my model'")
    run(*shlex.split(lines[-1])[2:])
    run("predict", "dist", "new.csv", "--output", "answers.csv")
    assert (pd.read_csv("answers.csv")["prediction"] == new["y"]).mean() > 0.85


def test_weights_and_groups_are_no_features_and_the_flags_of_distill_hold(run):
    table = house_sales(300).assign(exposure=lambda rows: rows.index % 3 + 1, agent=lambda rows: rows.index // 10)
    save(table, "rows.csv")
    save(house_sales(200, seed=1), "tuning.csv")
    flags = ["--weight", "Exposure", "--group", "agent", "--monotone", "SIZE=1", "--tuning-data", "tuning.csv"]
    log = run("fit", "rows.csv", "model", "--label", "y", "--eval-metric", "mae", *flags, *QUICK).out
    predictor = TabularPredictor.load("model", verbosity=0)
    assert "mean_absolute_error" in log
    assert (predictor.features(), predictor.sample_weight) == (["size", "age"], "exposure")
    record = predictor._trainer.load_model(predictor.model_best).distillation
    assert record["rules"][0]["asked"] == {"size": 1}
    assert record["measurements"][predictor.model_best]["score_method"] == "tuning_data"


def test_counts_are_learnt_as_numbers_on_request(run):
    save(mixed_table(n_rows=200).assign(y=lambda rows: (rows["x"] > 0) + (rows["z"] > 0) * 1), "rows.csv")
    run("fit", "rows.csv", "model", "--label", "y", "--problem-type", "regression", *QUICK)
    assert TabularPredictor.load("model", verbosity=0).problem_type == "regression"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "Give --label"),
        (["--label", "price"], "lacks the columns ['price']"),
        (["--label", "y", "--weight", "y"], "--weight must name"),
        (["--label", "y", "--weight", "x"], "weights 'x' must be finite, not negative"),
        (["--label", "y", "--group", "colour"], "groups 'colour' must have no missing value"),
        (["--label", "y", "--problem-type", "regression"], "must be finite numbers"),
        (["--label", "y", "--presets", "besst"], "preset must be one of"),
        (["--label", "y", "--columns", "hue"], "hue"),
        (["--label", "y", "--time-limit", "0.01"], "too short"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_folder(run, flags, cause):
    save(mixed_table(n_rows=100), "rows.csv")
    assert cause in run("fit", "rows.csv", "model", "--verbosity", "0", *flags, status=2).err.splitlines()[-1]
    assert not Path("model").exists()


def test_the_folder_of_the_file_is_no_place_for_the_predictor(run):
    save(mixed_table(n_rows=100), "rows.csv")
    assert "new or empty folder" in run("fit", "rows.csv", ".", "--label", "y", status=2).err


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keep")
    predictor = fit(house_sales(200), "regression", path=folder / "predictor")
    distill(predictor)
    return {"folder": predictor.path, "export": export_onnx(predictor, folder / "model.onnx")}


@pytest.mark.parametrize("source", ["folder", "export"])
@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_a_key_is_carried_through_as_the_text_that_it_was(run, sources, source, name):
    rows = house_sales(len(KEYS)).assign(key=KEYS, age=lambda rows: rows["age"].map("{:07.2f}".format))
    save(rows, name)
    for output in ("answers.csv", "answers.parquet"):
        run("predict", sources[source], name, "--keep", "key", "age", "--output", output)
    as_text, stored = pd.read_csv("answers.csv", dtype=str, keep_default_na=False), pd.read_parquet("answers.parquet")
    assert list(as_text) == ["key", "age", "prediction"]
    assert as_text["key"].tolist() == [key.replace("=", "'=") for key in KEYS]
    assert (stored["key"].tolist(), stored["age"].tolist()) == (KEYS, rows["age"].tolist())
    np.testing.assert_allclose(stored["prediction"], rows["y"], rtol=0.4)


def test_a_kept_column_must_be_in_the_file_and_not_among_the_answers(run, sources):
    save(house_sales(5).assign(prediction=1), "rows.csv")
    assert "lacks the columns ['id']" in run("predict", sources["export"], "rows.csv", "--keep", "id", status=2).err
    assert "cannot copy" in run("predict", sources["export"], "rows.csv", "--keep", "prediction", status=2).err


@given(st.lists(st.text(st.characters(min_codepoint=1, codec="utf-8"), min_size=1), min_size=1, max_size=3))
def test_any_text_is_written_so_that_it_is_read_back_and_runs_as_no_formula(keys):
    write_rows([pa.table({"key": keys, "number": range(len(keys))})], Path("keys.csv"))
    with open("keys.csv", encoding="utf-8", newline="") as file:
        assert [row[0] for row in csv.reader(file)] == ["key", *map(as_plain_text, keys)]
