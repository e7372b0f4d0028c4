import io
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from autogluon.tabular import TabularPredictor

from autogluon_fastdad import distill_report, load_onnx
from autogluon_fastdad.cli.main import main
from autogluon_fastdad.files import csv_files, writer
from tests.support import QUANTILES, distill, fit, hard_table, mixed_table, outputs

QUICK = ["--hyperparameters", '{"GBM": {"num_boost_round": 40}}', "--augment-args", '{"num_augmented_samples": 600}']


def in_small_blocks(monkeypatch):
    for name in ("BLOCK_BYTES", "MAX_HEAD_CHARACTERS"):
        monkeypatch.setattr(csv_files, name, 30_000)


def awkward_table(seed=0):
    table = hard_table("multiclass", seed).drop(columns="written")
    region = np.array(["NA", "10.0", "10", " EU"])[np.digitize(table["x"], [-0.5, 0, 0.5])]
    return table.assign(region=region, y=table["y"].replace({"high": "=1+1"}))


@pytest.fixture(scope="module")
def distilled(tmp_path_factory):
    predictor = fit(awkward_table(), "multiclass", path=tmp_path_factory.mktemp("cli"))
    return predictor, distill(predictor, ["MLPPLUS"])[0]


@pytest.fixture
def folder(distilled):
    awkward_table(seed=1).rename(columns=str.upper).to_csv("rows.csv")
    return distilled[0].path


@pytest.mark.parametrize(
    "export",
    [
        None,
        ["model.onnx"],
        pytest.param(["c", "--c"], marks=pytest.mark.slow),
        pytest.param(["dist", "--wheel", "--name", "pricing"], marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("rows", ["rows.csv", "rows.parquet"])
def test_predict_gives_the_first_students_answers_from_a_folder_and_from_each_export(
    run, distilled, folder, monkeypatch, export, rows
):
    (predictor, student), table = distilled, awkward_table(seed=1)
    table.to_parquet("rows.parquet")
    model = folder if export is None else run("export", folder, *export).out.strip()
    in_small_blocks(monkeypatch)
    run("predict", model, rows, "--output", "answers.csv")
    found = pd.read_csv("answers.csv")
    assert list(found) == ["prediction", "'=1+1", "low", "middle"]
    np.testing.assert_allclose(found.iloc[:, 1:], outputs(predictor, table, student), atol=1e-4)
    assert found["prediction"].str.lstrip("'").tolist() == predictor.predict(table, model=student).tolist()


@pytest.mark.parametrize("problem_type", ["binary", "regression", "quantile"])
def test_predict_on_an_undistilled_predictor_of_each_type(run, predictor_for, problem_type):
    predictor, table = predictor_for(problem_type), mixed_table(problem_type, 50, seed=1)
    table.to_csv("rows.csv", index=False)
    run("predict", predictor.path, "rows.csv", "--output", "answers.parquet")
    found, expected = pd.read_parquet("answers.parquet"), predictor.predict(table)
    keys = {"binary": ["no", "yes"], "regression": [], "quantile": QUANTILES}[problem_type]
    assert list(found) == ["prediction", *map(str, keys)]
    assert found["prediction"].tolist() == (expected[0.5] if problem_type == "quantile" else expected).tolist()
    table[:0].to_csv("rows.csv", index=False)
    assert run("predict", predictor.path, "rows.csv").out.strip() == ",".join(found)


def test_an_export_of_format_1_answers_a_file(run):
    shutil.unpack_archive(Path(__file__).parent.parent / "saved" / "format_1.zip", "old")
    model = load_onnx(path := sorted(Path("old").rglob("*.onnx"))[0])
    inputs = {"numbers": 0.5, "strings": "red", "datetimes": "2024-03-25"}
    row = {name: inputs[to] for to, names in model.metadata["inputs"].items() for name in names}
    pd.DataFrame([row]).to_csv("rows.csv", index=False)
    found = pd.read_csv(io.StringIO(run("predict", path, "rows.csv").out))
    assert found["prediction"].tolist() == [pytest.approx(model.predict(row))]


def test_levels_that_are_objects_are_found_in_a_file_and_unseen_numbers_are_warned_of(run):
    table = mixed_table("regression").assign(code=lambda rows: pd.Categorical(rows["count"] % 3))
    table["band"] = pd.cut(table.pop("x"), [-9, -0.5, 0.5, 9])
    predictor = fit(table, "regression", hyperparameters={"MLPPLUS": {"max_epochs": 2}})
    rows = table.assign(code=table["code"].astype(int).mask(table.index == 0, 99))
    rows.to_csv("rows.csv", index=False)
    run("export", predictor.path, "model.onnx", "--model", "MLPPlus")
    for model in (["model.onnx"], [predictor.path, "--model", "MLPPlus"]):
        printed = run("predict", model[0], "rows.csv", *model[1:])
        found = pd.read_csv(io.StringIO(printed.out))["prediction"]
        np.testing.assert_allclose(found, predictor.predict(rows, model="MLPPlus"), atol=1e-4)
        assert (printed.err.count("'code'"), printed.err.count("'band'")) == (1, 0)


def test_a_date_format_that_reads_text_otherwise_than_training_did_is_explained(run):
    days = pd.Series(pd.date_range("2024-01-01", periods=300))
    table = pd.DataFrame({"day": days.dt.strftime("%d/%m/%Y"), "y": days.dt.month * 10.0})
    predictor = fit(table, "regression", hyperparameters={"GBM": {"num_boost_round": 5}})
    table.to_csv("rows.csv", index=False)
    assert "month first" in run("predict", predictor.path, "rows.csv", "--date-format", "%d/%m/%Y").err


def test_a_year_of_two_digits_is_refused_by_a_predictor_as_by_its_export(run):
    born = pd.Series(pd.date_range("1940-01-01", "2005-01-01", periods=300)).dt.normalize()
    table = pd.DataFrame({"born": born, "y": born.dt.year * 1.0})
    predictor = fit(table, "regression", hyperparameters={"MLPPLUS": {"max_epochs": 2}})
    run("export", predictor.path, "model.onnx", "--model", "MLPPlus")
    Path("short.csv").write_text("born\n09-Feb-53\n")
    Path("long.csv").write_text("born\n09-Feb-1953\n")
    expected = predictor.predict(pd.DataFrame({"born": pd.to_datetime(["1953-02-09"])}), model="MLPPlus")
    for source, *flags in (["model.onnx"], [predictor.path, "--model", "MLPPlus"]):
        assert "'09-Feb-53'" in run("predict", source, "short.csv", *flags, status=2).err
        found = pd.read_csv(io.StringIO(run("predict", source, "long.csv", *flags).out))
        np.testing.assert_allclose(found["prediction"], expected, rtol=1e-5)


def test_distill_passes_on_its_flags_and_saves_the_students(run, predictor):
    mixed_table(seed=2).to_csv("more.csv", sep=";", decimal=",")
    rules = ["--monotone", "X=1", "--columns", "x", "Colour", "--train-data", "more.csv", "--decimal", ","]
    printed = run("distill", predictor.path, *QUICK, *rules, "--models-name-suffix", "shell", "--num-cpus", "1")
    assert printed.out.split() == ["LightGBM_DSTL_shell"]
    report = distill_report(TabularPredictor.load(predictor.path)).set_index("model")
    rules = report.loc["LightGBM_DSTL_shell", "rules"]
    assert "monotone={'x': 1} holds" in rules
    assert "columns=['x', 'colour'] holds" in rules


def test_report_and_audit_print_and_write_what_the_library_gives(run, distilled, folder):
    predictor, student = distilled
    assert f"{student}: " in run("report", folder, "--data", "rows.csv", "--output", "report.csv").out
    expected = distill_report(predictor, awkward_table(seed=1))["score_test"]
    np.testing.assert_allclose(pd.read_csv("report.csv")["score_test"], expected, rtol=1e-5)
    assert "Scores by log_loss" in run("audit", folder, "rows.csv", "--output", "audit.html").out
    assert student in Path("audit.html").read_text(encoding="utf-8")
    awkward_table(seed=1).drop(columns="y").to_csv("rows.csv")
    assert "no labels" in run("audit", folder, "rows.csv").out


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "required: COMMAND"),
        ("report nowhere", "nowhere is not a predictor's folder"),
        ("report broken", "Cannot load the predictor"),
        ("distill {} --time-limit soon", "invalid float value: 'soon'"),
        ("distill {} --time-limit -1", "time_limit must be"),
        ("distill {} --hyperparameters {{GBM}}", "is not JSON"),
        ('distill {} --hyperparameters {{"GBM":3}}', "GBM"),
        ("distill {} --monotone x=2", "COLUMN=1 or COLUMN=-1"),
        ("distill {} --columns height", "names 'height'"),
        ("audit {} absent.csv", "There is no file absent.csv"),
        ("audit {} rows.csv --output rows.csv", "one of the inputs"),
        ("export {} model.bin", "must end in .onnx"),
        ("export {} model.onnx --wheel", "must end in .onnx"),
        ("export {} model.onnx --model WeightedEnsemble_L2", "is a bagged model or an ensemble"),
        ("export {} dist --wheel --target windows", "invalid choice: 'windows'"),
        ("export {} dist --js --precision int8", "--precision needs --c or --wheel"),
        ("export {} dist --js --name Pricing", "name must be one that npm takes"),
        ("predict {} rows.csv --reasons 0", "--reasons must be a whole number of at least 1"),
        ("predict {} rows.csv --output answers.xlsx", "must be a CSV file"),
        ("export {} rows.csv --c", "is a file"),
        ("predict {} rows.csv --output link.csv", "one of the inputs"),
        ("predict {0} rows.csv --output {0}/learner.pkl", "one of the inputs"),
        ("predict {} rows.csv --output absent/out.csv", "absent is not a folder"),
        ("predict {} rows.csv --output broken", "must be an ordinary file"),
        ("predict {} rows.csv --output old.csv --model Nobody", "--model must be one of"),
        ("predict {} rows.csv --output old.csv --encoding nonsense", "--encoding must be"),
        ("predict {} bad.csv --output old.csv", "row 502: column 'x' holds 'many'"),
        ("predict {} old.csv", "lacks the columns"),
        ("predict rows.csv rows.csv", "must end in .whl, .onnx, .c, .tgz or .jar"),
        ("predict broken/cut.onnx rows.csv", "not a whole ONNX file"),
        ("predict broken/cut.whl rows.csv", "not a whole wheel"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(run, folder, monkeypatch, command, cause):
    Path("broken").mkdir()
    for name in ("broken/predictor.pkl", "broken/cut.onnx", "broken/cut.whl", "old.csv"):
        Path(name).write_text("a,b\n")
    Path("link.csv").symlink_to("rows.csv")
    table = awkward_table()
    pd.concat([table, table[:1].assign(x="many")]).to_csv("bad.csv")
    in_small_blocks(monkeypatch)

    def files():
        return {file: file.read_bytes() for top in (Path(), Path(folder)) for file in top.rglob("*") if file.is_file()}

    before = files()
    [line] = run(*command.format(folder).split(), status=2).err.splitlines()
    assert line.startswith("fastdad: error: ")
    assert cause in line
    assert files() == before


@pytest.mark.slow
def test_the_installed_command_reads_standard_input(distilled, folder):
    command = [shutil.which("fastdad", path=sysconfig.get_path("scripts")), "predict", folder, "-"]
    printed = subprocess.run(command, input=Path("rows.csv").read_bytes(), capture_output=True, check=True).stdout
    expected = outputs(distilled[0], awkward_table(seed=1), distilled[1])
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(printed)).iloc[:, 1:], expected, atol=1e-5)


def test_a_wheel_answers_a_file_without_autogluon_or_torch(folder, run):
    run("export", folder, "dist", "--wheel")
    code = (
        "import sys; from autogluon_fastdad.cli.main import main;"
        "assert main(['predict', 'dist', 'rows.csv', '--output', 'answers.csv', '--reasons', '1']) == 0;"
        "print({'autogluon', 'torch', 'sklearn', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
    assert len(pd.read_csv("answers.csv")) == len(pd.read_csv("rows.csv"))


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows has no SIGHUP")
def test_a_closed_terminal_leaves_no_partial_file(folder, monkeypatch):
    write = writer._write_csv

    def hung_up(*arguments):
        write(*arguments)
        signal.raise_signal(signal.SIGHUP)

    monkeypatch.setattr(writer, "_write_csv", hung_up)
    before = signal.signal(signal.SIGHUP, lambda *_: pytest.fail("The command did not handle the signal"))
    with pytest.raises(SystemExit):
        main(["predict", folder, "rows.csv", "--output", "answers.csv"])
    signal.signal(signal.SIGHUP, before)
    assert [path.name for path in Path().iterdir()] == ["rows.csv"]


def test_predict_does_not_write_over_the_export_in_its_folder(run, folder):
    Path("served").mkdir()
    run("export", folder, "served/model.onnx")
    assert "one of the inputs" in run("predict", "served", "rows.csv", "--output", "served/model.onnx", status=2).err
