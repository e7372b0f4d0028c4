import base64
import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from autogluon_fastdad import audit, export_jar
from autogluon_fastdad.cli.main import main
from autogluon_fastdad.export.jar import archive, writer
from autogluon_fastdad.export.wheel.targets import TARGETS, this_target
from tests.export.every_column import MODEL
from tests.export.support import quick_students, with_a_jdk
from tests.export.test_raw_values import CASES, ROW, predictors_answer
from tests.support import fit, mixed_table

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Column")]

ODD_NAME = 'x"); System.exit(1); // \\u000a */ $package 😀'


@pytest.fixture(scope="module")
def jdk():
    return with_a_jdk()


@pytest.fixture
def one_target(monkeypatch):
    monkeypatch.setattr(archive, "TARGETS", {name: one for name, one in TARGETS.items() if one == this_target()})


@pytest.fixture(scope="module")
def every_column(jdk, served, tmp_path_factory):
    return export_jar(served.predictor, tmp_path_factory.mktemp("jar"), MODEL)


def answers_to(jdk, jar, changes):
    """Each change is a column, a Java type and its text. An answer is a prediction with its warnings, or a refusal."""
    usual = ROW.to_dict("records")[0] if isinstance(ROW, pd.DataFrame) else dict(ROW)
    usual = {name: ("null", "") if pd.isna(cell) else ("String", str(cell)) for name, cell in usual.items()}

    def line(column, *cell):
        cells = (usual | {column: cell}).items()
        return " ".join(f"{encoded(name)},{kind},{encoded(text)}" for name, (kind, text) in cells if kind != "absent")

    Path("rows.txt").write_text("\n".join(line(*change) for change in changes))
    printed = jdk.run("java", "-Dfile.encoding=UTF-8", Path(__file__).parent / "java" / "Cases.java", jar, "rows.txt")
    return [list(filter(None, line.split("\t"))) for line in printed.stdout.decode().splitlines()]


def with_odd_names(table):
    """LightGBM takes no line break in a column's name, so only the class has one."""
    return table.rename(columns={"x": ODD_NAME}).replace({"y": {"yes": f"{ODD_NAME}\nname.0=\u2028"}})


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def run_java(jdk, jars, body):
    Path("Main.java").write_text(
        "import java.util.*; import java.util.stream.*;"
        f"public class Main {{ public static void main(String[] arguments) throws Exception {{ {body} }} }}"
    )
    return jdk.run("java", "-Xcheck:jni", "-cp", ":".join(map(str, jars)), "Main.java").stdout.decode().splitlines()


def test_it_passes_the_file_of_cases(jdk, served, every_column):
    types = {str: "String", bool: "Boolean", int: "Long", float: "Double", type(None): "null"}
    changes = [(case["column"], types[type(case["cell"])], str(case["cell"])) for case in CASES]
    for case, (answer, *warnings) in zip(CASES, answers_to(jdk, every_column, changes), strict=True):
        if "error" in case:
            assert re.search(f'"{case["column"]}".*{case["error"]}', answer), case
        else:
            expected = predictors_answer(served.predictor, case["column"], case["means"])
            assert float(answer) == pytest.approx(expected, abs=2e-5), case
            assert [case.get("note") in text for text in warnings] == [True] * ("note" in case), case


def test_javas_own_values_mean_what_their_text_means(jdk, every_column):
    pairs = [
        ("real", "Float", "0.25", "0.25"),
        ("real", "java.math.BigDecimal", "25E-2", "0.25"),
        ("real", "Double", "NaN", ""),
        ("whole", "Short", "55", "55"),
        ("whole", "java.math.BigInteger", "55", "55"),
        ("active", "Boolean", "true", "True"),
        ("rate", "Float", "0.1", "0.1"),
        ("text_level", "Double", "12.0", "12"),
        ("mixed_level", "java.math.BigDecimal", "1.20E+1", "12"),
        ("decimal_level", "java.math.BigDecimal", "12.50", "12.5"),
        ("hour", "java.time.LocalTime", "09:00", "09:00:00"),
        ("seconds", "java.time.LocalDate", "2023-03-04", "2023-03-04"),
        ("seconds", "java.sql.Date", "2023-03-04", "2023-03-04"),
        ("nanoseconds", "java.time.LocalDateTime", "2023-03-04T05:06", "2023-03-04 05:06:00"),
        ("nanoseconds", "java.sql.Timestamp", "2023-03-04 05:06:07.5", "2023-03-04 05:06:07.5"),
        ("zoned", "java.time.Instant", "2023-03-04T05:06:00Z", "2023-03-04 06:06"),
        ("zoned", "java.time.ZonedDateTime", "2023-03-04T14:06+09:00[Asia/Tokyo]", "2023-03-04 06:06"),
        ("zoned", "java.time.OffsetDateTime", "2023-03-04T00:06-05:00", "2023-03-04 06:06"),
    ]
    changes = [
        change for column, kind, own, text in pairs for change in ((column, kind, own), (column, "String", text))
    ]
    found = answers_to(jdk, every_column, changes)
    assert found[::2] == found[1::2]
    assert all(np.isfinite(float(answer)) and not warnings for answer, *warnings in found)


def test_a_value_with_no_meaning_is_refused_by_name(jdk, every_column):
    refusals = {
        ("real", "list", "1"): '"real" must hold numbers, not a java',
        ("seconds", "Long", "20240101"): '"seconds" must hold dates.*no unit',
        ("seconds", "java.time.Instant", "2023-03-04T05:06:00Z"): '"seconds".*training had none',
        ("text_level", "surrogate", ""): '"text_level".*not valid Unicode',
        ("note", "String", "é" * 600_000): '"note".*at most 1,048,576 bytes',
        ("whole", "absent", ""): r"missing columns \[whole\]",
    }
    for [answer], message in zip(answers_to(jdk, every_column, list(refusals)), refusals.values(), strict=True):
        assert re.search(message, answer), answer


def test_it_has_a_library_for_each_target_and_classes_for_java_11(every_column):
    with zipfile.ZipFile(every_column) as jar:
        assert {f"student/native/{target}/model.bin" for target in TARGETS} <= set(jar.namelist())
        assert {jar.read(name)[7] for name in jar.namelist() if name.endswith(".class")} == {55}


@pytest.mark.usefixtures("one_target")
def test_two_models_answer_many_threads_in_one_jvm_with_their_own_types(jdk):
    table = mixed_table("multiclass")[["x", "colour", "y"]]
    named, levels = fit(table, "multiclass"), fit(mixed_table("quantile")[["x", "colour", "y"]], "quantile")
    [tree], [network] = quick_students(named), quick_students(levels, ["MLPPLUS"])
    jars = [export_jar(named, "lib", name="my_grades"), export_jar(levels, "lib", name="bands", precision="int8")]
    printed = run_java(
        jdk,
        jars,
        """List<Map<String, Object>> rows = IntStream.range(0, 600)
            .mapToObj(at -> Map.<String, Object>of("x", at / 200.0 - 1.5, "colour", at % 2 == 0 ? "red" : "blue"))
            .collect(Collectors.toList());
        List<String> grades = my_grades.Model.predict(rows);
        Map<Double, Double> band = bands.Model.predict(rows.get(0));
        var pool = new java.util.concurrent.ForkJoinPool(8);
        System.out.println(pool.submit(() -> IntStream.range(0, 60_000).parallel()
            .allMatch(at -> my_grades.Model.predict(rows.get(at % 600)).equals(grades.get(at % 600)))).get());
        System.out.println(String.join(",", grades) + "\\n" + band.get(0.9));
        try { bands.Model.predictProba(rows); } catch (RuntimeException refusal) { System.out.println(refusal); }
        try { bands.Model.predictInterval(rows); } catch (RuntimeException refusal) { System.out.println(refusal); }""",
    )
    rows = pd.DataFrame({"x": np.arange(600) / 200 - 1.5, "colour": ["red", "blue"] * 300})
    assert printed[:2] == ["true", ",".join(named.predict(rows, model=tree))]
    assert float(printed[2]) == pytest.approx(levels.predict(rows[:1], model=network)[0.9][0], abs=0.5)
    assert "no probabilities" in printed[3]
    assert "quantiles themselves" in printed[4]
    assert len(printed) == 5  # the JVM's own checks of JNI print nothing


@pytest.mark.usefixtures("one_target")
def test_users_text_stays_text_and_the_command_and_the_audit_open_a_jar(jdk):
    table = with_odd_names(mixed_table())
    predictor, new = fit(table), with_odd_names(mixed_table(seed=1))
    [student] = quick_students(predictor)
    assert not main(["export", predictor.path, "lib", "--jar", "--version", "2.1"])
    with zipfile.ZipFile("lib/student-2.1.jar") as jar:
        sources = archive.java_sources(json.loads(jar.read("student/metadata.json")), "student")
    assert not any("System.exit" in text for text in sources.values())
    new.to_parquet("new.parquet")
    assert not main(["predict", "lib", "new.parquet", "--output", "answers.parquet"])
    assert pd.read_parquet("answers.parquet")["prediction"].tolist() == predictor.predict(new, model=student).tolist()
    assert audit(predictor, new, "lib").reasons["column"][0] == ODD_NAME


@pytest.mark.usefixtures("one_target")
def test_it_replaces_only_its_own_lower_versions(jdk, predictor, every_column):
    quick_students(predictor)
    Path("lib").mkdir()
    Path("lib/student-0.1.jar").write_text("someone else's")
    first = export_jar(predictor, "lib", version="9999.0")
    shutil.copy(first, "lib/student-kept.jar")
    export_jar(predictor, "lib")
    assert sorted(path.name for path in Path("lib").iterdir()) == [
        "student-0.1.jar",
        "student-9999.1.jar",
        "student-kept.jar",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"name": "class"}, "Java package"), ({"name": "a.b"}, "ASCII letters"), ({"version": "../1"}, "version must")],
)
def test_a_bad_name_or_version_is_refused(predictor, arguments, message):
    with pytest.raises(ValueError, match=message):
        export_jar(predictor, "lib", **arguments)


def test_a_missing_jdk_is_named_before_any_work(predictor, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setattr(writer, "export", pytest.fail)
    with pytest.raises(ImportError, match="export_jar needs JDK 11 or later"):
        export_jar(predictor, "lib")
