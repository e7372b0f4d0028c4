import argparse
import contextlib
import io
import re
import runpy
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest

from autogluon_fastdad.nets.options import AutoIntOptions, PNNOptions
from benchmarks import results_page
from examples.table_file import add_file_arguments, read_table
from tests.processes import in_subprocess
from tests.support import REPOSITORY, mixed_table

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
CLEAN = "size,town,y\n1.5,Köln,a\n2000.25,Bonn,b\n"


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def as_main(script, arguments):
    sys.argv, sys.path[:0] = [str(script), *arguments], [str(script.parent)]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(script), run_name="__main__")
    return printed.getvalue()


def run_script(script, *arguments):
    _, outcome = in_subprocess(as_main, script, arguments)
    assert isinstance(outcome, str), outcome
    return outcome


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if python_blocks(page)], ids=lambda page: page.name)
def test_a_pages_python_examples_run(page):
    Path("page.py").write_text("\n".join(python_blocks(page)), encoding="utf-8")
    run_script(Path("page.py"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_hyperparameter_is_documented():
    page = (REPOSITORY / "docs" / "networks.md").read_text(encoding="utf-8")
    assert [
        field.name for field in (*fields(PNNOptions), *fields(AutoIntOptions)) if f"`{field.name}`" not in page
    ] == []


def run_example(name, *arguments):
    return run_script(REPOSITORY / "examples" / name, *arguments)


@pytest.mark.slow
def test_the_demo_takes_a_users_file_and_starts_no_ray(monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
    mixed_table("regression", 120).to_parquet("mine.parquet")
    demo = [sys.executable, REPOSITORY / "examples" / "distill_table.py"]
    arguments = ["mine.parquet", "--label", "y", "--time-limit", "30", "--export", "mine.onnx"]
    printed = subprocess.run([*demo, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout
    errors = dict(re.findall(r"^ *(teacher|undistilled|student) +\S+ +([\d.]+)", printed, flags=re.MULTILINE))
    assert list(errors) == ["teacher", "undistilled", "student"]
    assert float(errors["student"]) < 0.7 * mixed_table("regression")["y"].std()
    assert "microseconds" in printed.splitlines()[-1]
    assert Path("mine.onnx").exists()
    assert not list(tmp_path.glob("ray/session*"))


@pytest.mark.slow
def test_the_own_augmenter_example_teaches_a_student_that_agrees_with_its_teacher():
    [student] = [line.split() for line in run_example("own_augmenter.py").splitlines() if " student " in line]
    assert float(student[-1]) > 0.9


def test_the_results_page_is_what_the_committed_table_gives():
    assert results_page.PAGE.read_text(encoding="utf-8") == results_page.render()


@pytest.mark.slow
def test_the_gate_study_draws_its_picture():
    mixed_table(n_rows=200).to_csv("mine.csv", index=False)
    assert "Test AUROC with every column: 0." in run_example("gate_study.py", "mine.csv", "--label", "y")
    assert Path("gates.png").exists()


def read(text, *options, encoding="utf-8"):
    Path("table.csv").write_bytes(text.encode(encoding))
    parser = argparse.ArgumentParser()
    add_file_arguments(parser)
    return read_table(parser.parse_args(["table.csv", "--label", "y", *options]))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), []),
        (CLEAN + ",,\n\n", []),
        (CLEAN.replace("\n", ",\n"), []),
        (CLEAN.replace(",", " , "), []),
        ("Report\n" + CLEAN, ["--skip-rows", "1"]),
        ("size;town;y\n1,5;Köln;a\n2.000,25;Bonn;b\n", ["--sep", ";", "--decimal", ",", "--thousands", "."]),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(text, options):
    expected = pd.DataFrame({"size": [1.5, 2000.25], "town": ["Köln", "Bonn"], "y": ["a", "b"]})
    pd.testing.assert_frame_equal(read(text, *options), expected)


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        (CLEAN, "cp1252", "not utf-8 text. Give --encoding"),
        (CLEAN.replace(",", ";"), "utf-8", r"\['size;town;y'\].*--sep"),
        (CLEAN.replace("2000.25", '"2,000.25"'), "utf-8", "'size' looks numeric, but data row 2 holds '2,000.25'"),
        ("town,y\nBonn,1\nKiel,2\nTotal,3\n", "utf-8", "'Total', is a summary"),
        ("day,y\n01/02/2024,a\n", "utf-8", "'day' has dates like '01/02/2024'. Give --date-format"),
        (CLEAN.replace(",b", ","), "utf-8", "Data row 2 has no value for 'y'"),
        (CLEAN.replace(",a", ",a,9").replace(",b", ",b,9"), "utf-8", "more cells than the header"),
    ],
)
def test_a_file_that_would_be_misread_is_refused_with_the_cause(text, encoding, message):
    with pytest.raises(ValueError, match=message):
        read(text, encoding=encoding)


def test_a_date_format_settles_the_order_of_day_and_month():
    assert read("day,y\n01/02/2024,a\n", "--date-format", "%d/%m/%Y")["day"].tolist() == [pd.Timestamp("2024-02-01")]
