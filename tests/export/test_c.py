import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autogluon_fastdad import export_c
from autogluon_fastdad.export import verify
from autogluon_fastdad.export.c import writer
from autogluon_fastdad.export.c.source import c_files
from autogluon_fastdad.export.c.trees import keys_of
from tests.export.support import COMPILER, STRICT, installed, quick_students, run, source_of
from tests.support import REPOSITORY, mixed_table

pytestmark = pytest.mark.slow


def write_source(predictor, model):
    for file, text in c_files(source_of(predictor, model).spec, "student").items():
        Path(file).write_text(text)


@pytest.mark.slow
def test_the_example_answers_as_the_predictor_does_with_the_first_student(predictor):
    student = quick_students(predictor)[0]
    predictor.set_decision_threshold(0.999)
    folder = export_c(predictor, "new/folder")
    described = json.loads((folder / "student.json").read_text())
    assert (described["model"], described["outputs"]) == (student, ["no", "yes"])
    assert described["inputs"] == {"numbers": ["x", "z", "count", "flag", "gappy"], "strings": ["colour", "town"]}
    run(
        *COMPILER,
        *STRICT,
        "-I",
        folder,
        REPOSITORY / "examples/predict_row.c",
        folder / "student.c",
        "-o",
        "row",
        "-lm",
    )
    cells = ["x=0.9", "z=0.5", "count=2", "flag=True", "colour=Red", "town=town 3", "gappy="]
    no, yes, chosen = run("./row", *cells).splitlines()
    row = mixed_table().iloc[:1].assign(x=0.9, z=0.5, count=2, flag=True, colour="red", town="town 3", gappy=np.nan)
    expected = predictor.predict_proba(row, model=student).iloc[0]
    np.testing.assert_allclose([float(no.removeprefix("no:")), float(yes.removeprefix("yes:"))], expected, atol=1e-5)
    assert expected["yes"] > 0.5
    assert chosen == "The class is no."
    refused = subprocess.run(["./row", "x=many", *cells[1:]], capture_output=True, text=True)
    assert (refused.returncode, refused.stderr) == (1, "Column x: it is not a number\n")


@pytest.mark.slow
@pytest.mark.parametrize("model", ["LightGBM", "CatBoost", "PNN", "AutoInt"])
def test_random_input_trips_no_sanitizer_and_clang_finds_nothing_to_warn_of(taught, model):
    write_source(taught("multiclass"), f"{model}_DSTL")
    sanitizers = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
    run(
        installed("gcc"),
        *sanitizers,
        "-I.",
        Path(__file__).with_name("random_rows.c"),
        "student.c",
        "-o",
        "fuzz",
        "-lm",
    )
    n_answered, n_refused = map(int, run("./fuzz", env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}).split())
    assert n_answered > n_refused > 0
    run(installed("clang"), *STRICT, "-fsyntax-only", "student.c")


@pytest.mark.parametrize("model", ["LightGBM", "MLPPlus"])
@pytest.mark.slow
def test_the_plain_code_has_no_writable_globals_and_calls_no_allocator(taught, model):
    write_source(taught("binary"), f"{model}_DSTL")
    run(installed("gcc"), *STRICT, "-DSTUDENT_PLAIN_ONLY", "-fno-pie", "-fno-stack-protector", "-c", "student.c")
    symbols = [line.split()[-2:] for line in run(installed("nm"), "student.o").splitlines()]
    assert {kind for kind, _ in symbols} == {*"rRtTU"}
    assert all(name.startswith("student_") for kind, name in symbols if kind in "RT")
    needed = {name for kind, name in symbols if kind == "U"}
    assert needed <= {
        "memcpy",
        "memset",
        "memmove",
        "memcmp",
        "exp",
        "log",
        "sqrt",
        "floor",
        "frexp",
        "ldexp",
        "nearbyint",
        "copysign",
        "strtod",
    }


@pytest.mark.slow
def test_a_refusal_names_the_stage_that_differs_and_nothing_is_written(taught, monkeypatch):
    predictor, describe = taught("binary"), verify.describe

    def with_a_fault(change):
        monkeypatch.setattr(verify, "describe", lambda *arguments: change(describe(*arguments)))
        with pytest.raises(RuntimeError, match="differs from the predictor") as refusal:
            export_c(predictor, "out", model="MLPPlus_DSTL")
        assert not Path("out").exists()
        return str(refusal.value)

    monkeypatch.setattr(writer, "any_compiler", lambda: None)
    assert "the feature 'x'" in with_a_fault(lambda spec: replace(spec, numbers=[spec.numbers[1], *spec.numbers[1:]]))
    assert "model's settings" in with_a_fault(
        lambda spec: replace(spec, answers=replace(spec.answers, logit_shift=0.1))
    )


@pytest.mark.slow
def test_the_compiled_code_is_what_is_checked(taught, monkeypatch):
    def miswritten(spec, name):
        return c_files(replace(spec, answers=replace(spec.answers, logit_shift=0.1)), name)

    monkeypatch.setattr(writer, "c_files", miswritten)
    with pytest.raises(RuntimeError, match="the cause is in the C code"):
        export_c(taught("binary"), "out", model="CatBoost_DSTL")


def test_bad_arguments_are_named_before_any_work(predictor):
    Path("file").touch()
    for arguments, message in [
        ({"folder": "out", "name": "my-model"}, "name must have.*'my-model'"),
        ({"folder": "out", "name": "../up"}, "name must have"),
        ({"folder": "out", "name": "sem"}, "the C library uses.*'sem'"),
        ({"folder": "file/out"}, "'.*file' is a file"),
        ({"folder": "out"}, "has no student"),
        ({"folder": "out", "model": "LightGBM"}, "Cannot export LightGBM"),
    ]:
        with pytest.raises(ValueError, match=message):
            export_c(predictor, **arguments)


@given(st.floats(width=32, allow_nan=False), st.floats(width=32, allow_nan=False))
def test_keys_are_in_the_order_of_their_floats(first, second):
    first_key, second_key = keys_of(np.array([first, second]))
    assert (first_key > second_key) == (first > second)
