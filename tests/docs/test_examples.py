import contextlib
import io
import os
import re
import runpy
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest

from autogluon_fastdad.nets.options import AutoIntOptions, PNNOptions
from tests.export.support import with_a_jdk
from tests.processes import in_subprocess
from tests.support import REPOSITORY, mixed_table

MANUAL = sorted(REPOSITORY.glob("docs/*.md"))
JVM = REPOSITORY / "docs" / "jvm.md"
PAGES = [
    *sorted(REPOSITORY.glob("*.md")),
    *MANUAL,
    *sorted(REPOSITORY.glob("benchmarks/reports/*.md")),
    REPOSITORY / "benchmarks/README.md",
]


def blocks(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def as_main(script, arguments):
    sys.argv, sys.path[:0] = [str(script), *arguments], [str(script.parent)]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(script), run_name="__main__")
    return printed.getvalue()


def run_script(script, *arguments):
    _, outcome = in_subprocess(as_main, script, arguments)
    assert isinstance(outcome, str), outcome
    return outcome


def run_python_blocks(page):
    Path("page.py").write_text("\n".join(blocks(page)), encoding="utf-8")
    run_script(Path("page.py"))


def run_shell_blocks(page):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["sh", "-ec", "\n".join(blocks(page, "sh"))]
    return subprocess.run(
        command, env={**os.environ, "PATH": path}, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page) and page != JVM], ids=lambda page: page.name)
def test_a_pages_python_examples_run(page):
    run_python_blocks(page)


@pytest.mark.slow
def test_the_commands_of_the_manual_answer_every_row():
    run_shell_blocks(REPOSITORY / "docs" / "command.md")
    answers = pd.read_csv("answers.csv")
    assert answers["patient"].tolist() == list(range(330, 442))
    assert ((answers["low"] < answers["prediction"]) & (answers["prediction"] < answers["high"])).all()


@pytest.mark.slow
def test_the_java_program_of_the_manual_prices_its_stone():
    with_a_jdk()
    run_python_blocks(JVM)
    Path("Quote.java").write_text(*blocks(JVM, "java"), encoding="utf-8")
    assert float(run_shell_blocks(JVM).split()[0]) == pytest.approx(4000 * 0.7 * 1.2, rel=0.05)


def test_the_index_of_the_manual_leads_to_every_page():
    index = (REPOSITORY / "docs" / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in MANUAL if f"({page.name})" not in index] == ["README.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_to_files(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), flags=re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], target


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
    arguments = ["mine.parquet", "--label", "y", "--time-limit", "30", "--wheel-folder", "dist"]
    printed = subprocess.run([*demo, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout
    errors = dict(re.findall(r"^(teacher|plain model|student) +([\d.]+) .* us", printed, flags=re.MULTILINE))
    assert list(errors) == ["teacher", "plain model", "student"]
    assert float(errors["student"]) < 0.7 * mixed_table("regression")["y"].std()
    assert re.fullmatch(r"student .* us +[\d.]+ us", printed.splitlines()[-1])
    assert len(list(Path("dist").glob("*.whl"))) == 1
    assert not list(tmp_path.glob("ray/session*"))


@pytest.mark.slow
def test_the_own_augmenter_example_teaches_a_student_that_agrees_with_its_teacher():
    [student] = [line.split() for line in run_example("own_augmenter.py").splitlines() if " student " in line]
    assert float(student[-1]) > 0.9


@pytest.mark.slow
def test_the_gate_study_draws_its_picture():
    mixed_table(n_rows=200).to_csv("mine.csv", index=False)
    assert "Test AUROC with every column: 0." in run_example("gate_study.py", "mine.csv", "--label", "y")
    assert Path("gates.png").exists()
