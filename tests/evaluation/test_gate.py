"""The audit as a gate: on the file that is shipped, and beside the one in service."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autogluon_fastdad import audit, distill_report, export_c, export_js, export_onnx, export_wheel, load_onnx
from autogluon_fastdad.cli.main import main
from autogluon_fastdad.evaluation.slices import worst_slices
from autogluon_fastdad.students.lightgbm import LightGBMStudent
from tests.export.support import installed
from tests.support import distill, error, fit, mixed_table, noisy_classes

TRAIN, TEST = noisy_classes(1500), noisy_classes(3000, seed=1)
GOOD, WEAK = "MLPPlus_DSTL", "LightGBM_DSTL"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    predictor = fit(TRAIN, path=tmp_path_factory.mktemp("gate"), bagged=True)
    distill(predictor, hyperparameters={"GBM": {"num_boost_round": 2, "learning_rate": 0.1}}, monotone={"a": 1})
    distill(predictor, ["MLPPLUS"], n_synthetic=4000)
    return predictor


def test_rows_like_those_of_training_pass(fitted):
    result = audit(fitted, TEST, against=WEAK)
    assert (result.passed, result.failures, result.n_learnt_rows) == (True, [], 0)
    assert result.reasons["column"][0] == "a"


def test_an_error_that_has_doubled_for_teacher_and_student_alike_fails(fitted):
    later = TEST.assign(y=1 - TEST["y"])
    assert 1.8 < error(fitted, GOOD, later) / error(fitted, GOOD, TEST) < 2.5
    assert "outside the stated interval" in audit(fitted, later).failures[0]


def test_a_student_behind_its_teacher_and_its_predecessor_fails_for_each(fitted):
    teacher, predecessor = audit(fitted, TEST, WEAK, against=export_onnx(fitted, "old.onnx")).failures[-2:]
    assert f"behind its teacher, {fitted.model_best}" in teacher
    excess = error(fitted, WEAK, TEST) / error(fitted, GOOD, TEST) - 1
    assert f"behind its predecessor, old.onnx, with {excess:.1%} more error" in predecessor


@pytest.mark.slow
@pytest.mark.parametrize("export", [export_wheel, export_c, export_js])
def test_an_export_gets_the_audit_of_its_student(fitted, export):
    if export is export_js:
        installed("node")
    export(fitted, "dist", WEAK)
    own, shipped = (audit(fitted, TEST, model) for model in (WEAK, "dist"))
    assert shipped.failures == own.failures
    for name in ("rules", "changes", "reasons"):
        pd.testing.assert_frame_equal(getattr(shipped, name), getattr(own, name), atol=1e-5)
    np.testing.assert_allclose(shipped.scores["score"], own.scores["score"], rtol=1e-5)


@pytest.mark.slow
def test_a_wheel_for_another_machine_is_refused(fitted):
    with pytest.raises(ValueError, match="another kind of machine"):
        audit(fitted, TEST, export_wheel(fitted, "dist", WEAK, target="musl-aarch64"))


def test_a_predecessor_keeps_its_own_columns_classes_and_threshold():
    table, test = mixed_table(), mixed_table(n_rows=1000, seed=1)
    old = fit(table, eval_metric="f1", positive_class="no")
    old.set_decision_threshold(0.8)
    distill(old)
    new = fit(table.drop(columns="z"), eval_metric="f1")
    [student], before = distill(new), load_onnx(export_onnx(old, "old.onnx")).predict(test)
    test.to_csv("rows.csv", sep=";", decimal=",")
    result, after = audit(new, "rows.csv", against="old.onnx"), new.predict(test, model=student)
    scores, changes = (
        result.scores.set_index("role")["score"],
        result.changes.set_index(["against", "change"])["n_rows"],
    )
    assert scores["predecessor"] == pytest.approx(new.eval_metric(test["y"] == "yes", before == "yes"))
    for was, now in [("no", "yes"), ("yes", "no")]:
        assert changes["predecessor", f"from {was} to {now}"] == ((before == was) & (after == now)).sum()
    teachers = new.predict(test)
    assert result.flags_added == pytest.approx((teachers[after == "yes"] == "no").mean())


def test_an_export_of_another_task_is_refused(fitted, predictor_for):
    distill(other := predictor_for("regression"), n_synthetic=50)
    with pytest.raises(ValueError, match=r"against cannot be compared.*regression"):
        audit(fitted, TEST, against=export_onnx(other, "other.onnx"))
    with pytest.raises(ValueError, match="against must be an export's path or one of"):
        audit(fitted, TEST, against="nowhere.whl")


def test_a_broken_rule_fails(fitted, monkeypatch):
    predict = LightGBMStudent._predict_proba
    monkeypatch.setattr(LightGBMStudent, "_predict_proba", lambda *given, **more: 1 - predict(*given, **more))
    assert audit(fitted, TEST, WEAK).failures[-1].startswith("The rule monotone={'a': 1} does not hold")


def test_a_file_over_its_size_limit_fails(predictor):
    distill(predictor, size_limit=60_000)
    path, rows = export_onnx(predictor, "small.onnx"), mixed_table(seed=1)
    assert audit(predictor, rows, path).rules["holds"].all()
    path.write_bytes(path.read_bytes() + b"\x32\xe0\xd4\x03" + b" " * 60_000)  # a doc_string
    assert "size_limit=60000 does not hold" in audit(predictor, rows, path).failures[-1]


def test_without_labels_it_judges_agreement_and_the_inputs(fitted, monkeypatch):
    rows = TEST.drop(columns="y")
    assert "no more" in repr(result := audit(fitted, rows))
    assert result.passed
    assert audit(fitted, rows.assign(c=rows["c"] + 1)).failures[0].endswith("these inputs have moved: c.")
    monkeypatch.setattr(LightGBMStudent, "_predict_proba", lambda _, X, **more: np.zeros(len(X)))
    assert "Agreement with the teacher has fallen" in audit(fitted, rows, WEAK).failures[0]


def test_training_rows_are_not_scored(fitted):
    result = audit(fitted, TRAIN)
    assert (result.passed, result.verdict, result.n_learnt_rows) == (False, None, len(TRAIN))
    assert "learnt" in result.failures[0]
    mixed, new = (audit(fitted, rows) for rows in (pd.concat([TRAIN, TEST]), TEST))
    np.testing.assert_allclose(mixed.scores["score"], new.scores["score"])


@pytest.mark.parametrize("bagged", [False, True])
def test_training_rows_fail_and_new_ones_pass_after_save_space(bagged, tmp_path):
    predictor = fit(TRAIN, path=tmp_path, bagged=bagged, hyperparameters={"XT": {"n_estimators": 30}, "GBM": {}})
    distill(predictor, ["MLPPLUS"], n_synthetic=4000)
    predictor.save_space()
    learnt, new = audit(predictor, TRAIN[:1000]), audit(predictor, TEST)
    assert (learnt.passed, learnt.verdict, learnt.n_learnt_rows) == (False, None, None)
    assert "learnt" in learnt.failures[0]
    assert new.failures == []
    assert "no longer has its training rows" in repr(new)


def test_missing_integers_are_counted(predictor):
    distill(predictor, n_synthetic=50)
    rows = mixed_table(seed=1)
    shift = audit(predictor, rows.assign(count=rows["count"].mask(rows.index < 150))).shift.set_index("column")
    assert shift.loc["count", "missing_now"] == pytest.approx(0.3)


@settings(max_examples=40)
@given(st.integers(7, 400), st.sampled_from([30, 10**4, 10**10]), st.booleans(), st.integers(0, 100))
def test_no_slice_names_a_value_that_under_five_rows_have(n_rows, span, as_dates, seed):
    values = pd.Series(np.random.default_rng(seed).integers(span, size=n_rows))
    if as_dates:
        values = pd.Timestamp("2000-01-01") + pd.to_timedelta(values % 10**4, unit="D")
    names = worst_slices(values.to_frame("value"), np.zeros(n_rows))["slice"]
    shown = {part for name in names for part in name.replace("under ", "").replace(" or more", "").split(" to ")}
    assert shown.isdisjoint(values.astype(str).value_counts().loc[lambda counts: counts < 5].index)
    assert n_rows < 200 or len(names) > 1


def test_an_edge_just_below_zero_is_named_0():
    values = pd.DataFrame({"value": np.linspace(-1.01, 0.99, 1000)})
    assert "0 to under 0.2" in set(worst_slices(values, np.zeros(len(values)))["slice"])


def test_the_command_checks_and_writes_json(fitted, capfd):
    TEST.to_excel("rows.xlsx", index=False)
    command = ["audit", fitted.path, "rows.xlsx", "--against", GOOD, "--output", "audit.json"]
    assert [main([*command, *flags]) for flags in (["--check"], ["--model", WEAK], ["--model", WEAK, "--check"])] == [
        0,
        0,
        1,
    ]
    found = json.loads(Path("audit.json").read_text(), parse_constant=pytest.fail)
    assert found["passed"] is False
    assert f"! {found['failures'][-1]}" in capfd.readouterr().out
    assert found["scores"][1]["score"] == pytest.approx(-error(fitted, WEAK, TEST), rel=1e-5)


def test_a_path_from_python_is_read_as_the_command_reads_it(fitted):
    Path("rows.csv").write_text("Rows of May\n\n" + TEST.to_csv(sep=";", decimal=",", index=False))
    np.testing.assert_allclose(*(distill_report(fitted, rows)["score_test"] for rows in ("rows.csv", TEST)))
    Path("rows.csv").write_text("a,b,c,y\n1,?,3,1\n")
    with pytest.raises(ValueError, match=r"row 2: column 'b' holds '\?'.*pass the frame"):
        distill_report(fitted, "rows.csv")
