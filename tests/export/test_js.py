import functools
import http.server
import json
import os
import re
import tarfile
import threading
from pathlib import Path

import numpy as np
import pytest

from autogluon_fastdad import explain, export_js
from autogluon_fastdad.export.js import writer
from autogluon_fastdad.export.js.node import evaluate
from autogluon_fastdad.export.texts import row_texts
from autogluon_fastdad.rows.tables import Table
from tests.export.every_column import MODEL
from tests.export.support import installed, quick_students, run
from tests.export.test_raw_values import CASES, ROW, predictors_answer
from tests.export.test_wheel import CLASS, table
from tests.support import REPOSITORY, fit, mixed_table

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Column")]

ROWS = table(seed=1).drop(columns="y").iloc[:300]
OBJECTS = json.loads(ROWS.to_json(orient="records", double_precision=15))


def unpacked(tarball, folder):
    with tarfile.open(tarball) as archive:
        for member in archive:
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder / "package"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("js")
    predictor = fit(table(), path=folder / "predictor", hyperparameters={"XT": {"n_estimators": 10}})
    student = quick_students(predictor)[0]
    predictor.set_decision_threshold(0.8)
    tarball = export_js(predictor, folder, name="pricing")
    return predictor, student, tarball, unpacked(tarball, folder)


def test_it_answers_and_explains_as_the_predictor_does(built):
    predictor, student, _, package = built
    expression = "[model.predict(rows), model.predictProba(rows), rows.map(model.predictProba), model.explain(rows[0])]"
    classes, many, each, one = evaluate(installed("node"), package, expression, OBJECTS)
    assert classes == predictor.predict(ROWS, model=student).tolist()
    assert many == each
    np.testing.assert_allclose(
        [row[CLASS] for row in many], predictor.predict_proba(ROWS, model=student)[CLASS], atol=1e-6
    )
    base, values = explain(predictor, OBJECTS[0])
    assert (one["base"], one["values"]) == (pytest.approx(base), pytest.approx(values, abs=1e-6))


@pytest.fixture(scope="module")
def every_column(served, tmp_path_factory):
    """The package of a model with every kind of column, and a row for it."""
    folder, columns = tmp_path_factory.mktemp("every_column_js"), served.source.spec.columns
    texts = row_texts(Table(ROW, columns), columns).to_pylist()
    row = {column.name: text for column, text in zip(columns, texts, strict=True)}
    return unpacked(export_js(served.predictor, folder, MODEL), folder), row


def test_it_passes_the_file_of_cases(served, every_column):
    package, row = every_column
    # A warning is given once, so each case gets the module afresh.
    each = """await rows.reduce(async (earlier, row, at) => {
        const found = await earlier, warnings = [], fresh = `${FOLDER}/../copy${at}`;
        (await import("node:fs")).cpSync(FOLDER, fresh, { recursive: true });
        const own = await import((await import("node:url")).pathToFileURL(`${fresh}/index.js`));
        console.warn = (text) => warnings.push(text);
        try { return [...found, [own.predict(row), warnings]]; }
        catch (error) { return [...found, [error.message, []]]; }
    }, [])""".replace("FOLDER", json.dumps(str(package)))
    found = evaluate(installed("node"), package, each, [row | {case["column"]: case["cell"]} for case in CASES])
    for case, (answer, warnings) in zip(CASES, found, strict=True):
        if "error" in case:
            assert re.search(f'"{case["column"]}".*{case["error"]}', answer), case
        else:
            assert answer == pytest.approx(
                predictors_answer(served.predictor, case["column"], case["means"]), abs=2e-5
            ), case
            assert [case.get("note") in text for text in warnings] == [True] * ("note" in case), case


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("{ ...rows[0], count: [1] }", '"count" must hold numbers.*not a single value'),
        ("{ ...rows[0], day: 20240101 }", '"day" must hold dates.*no unit'),
        ("{ ...rows[0], day: new Date(NaN) }", '"day".*invalid date'),
        (r'{ ...rows[0], town: "\ud800" }', '"town".*not valid Unicode'),
        ('{ ...rows[0], town: "é".repeat(600000) }', '"town".*at most 1,048,576 bytes'),
        ("(({ town, ...rest }) => rest)(rows[0])", r'missing columns \["town"\]'),
        ("[3]", "must be an object"),
    ],
)
def test_a_value_with_no_meaning_is_an_error_that_names_the_column(built, row, message):
    expression = f"(() => {{ try {{ model.predict({row}); }} catch (error) {{ return error.message; }} }})()"
    assert re.search(message, evaluate(installed("node"), built[3], expression, OBJECTS[:1]))


def test_javascripts_own_types_have_their_meanings(built):
    pairs = [
        ("day: new Date('2022-03-22')", "day: '22 Mar 2022'"),
        ("count: 3n, flag: true, gappy: undefined", "count: 3, flag: 1, gappy: NaN"),
        ("count: '2.50000000000000000001'", "count: 2.5"),
    ]
    calls = ", ".join(f"model.predictProba({{ ...rows[0], {cells} }})" for pair in pairs for cells in pair)
    found = evaluate(installed("node"), built[3], f"[{calls}]", OBJECTS[:1])
    assert found[::2] == found[1::2]


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "America/Sao_Paulo", "Pacific/Kiritimati"])
def test_a_date_is_the_day_that_was_meant_or_an_error_that_says_what_to_pass(every_column, monkeypatch, zone):
    monkeypatch.setenv("TZ", zone)
    package, row = every_column

    def answers(column, *cells):
        calls = [f"() => model.predict({{ ...rows, {column}: {cell} }})" for cell in cells]
        each = f"[{', '.join(calls)}].map((call) => {{ try {{ return call(); }} catch (e) {{ return e.message; }} }})"
        return evaluate(installed("node"), package, each, row)

    for column in ("seconds", "written"):
        # Sao Paulo's clocks skipped the midnight of this day.
        days = ["'2018-11-03'", "'2018-11-04'", "new Date('2018-11-04')", "new Date(2018, 10, 4)"]
        day_before, *same, timed = answers(column, *days, "new Date(2018, 10, 4, 14, 30)")
        assert same == [same[0]] * 3
        assert isinstance(same[0], float)
        assert day_before != same[0]
        assert re.search(f'"{column}".*Pass text', timed)
    instant, as_text = answers("zoned", "new Date('2022-06-01T22:30Z')", "'2022-06-02 00:30'")
    assert instant == as_text


@pytest.fixture
def project(built, tmp_path):
    """The current folder, in which npm has installed the package. It gives one row's probability of "no"."""
    Path("package.json").write_text("{}")
    run(installed("npm"), "install", "--offline", "--no-audit", "--cache", tmp_path / "cache", built[2])
    return built[0].predict_proba(ROWS[:1], model=built[1])["no"].iloc[0]


def page_in_a_browser(folder, query=""):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom virtual-time-budget=20000"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    browser = [installed("chromium"), *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={Path.cwd()}/browser"]
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = run(*browser, f"http://127.0.0.1:{server.server_port}/{query}", timeout=120)
        server.shutdown()
    return page


def bundler(name):
    path = REPOSITORY / "tests" / "export" / "bundlers" / "node_modules" / ".bin" / name
    return path if path.exists() else pytest.skip(f"{name} is not installed. `make bundlers` installs it.")


LOADING = {
    "import": 'import { predictProba } from "pricing";',
    "require": 'const { predictProba } = require("pricing");',
}
ANSWER = f"predictProba({json.dumps(OBJECTS[0])}).no"


@pytest.mark.parametrize(("way", "file"), [("import", "main.mjs"), ("require", "main.cjs")])
def test_node_loads_it(project, way, file):
    Path(file).write_text(f"{LOADING[way]} console.log({ANSWER});")
    # Later versions of Node can require an ES module, which would hide a fault that Node 18 meets.
    flag = "--no-experimental-require-module"
    flags = [flag] if flag in run(installed("node"), "--help") else []
    assert float(run("node", *flags, file)) == pytest.approx(project, abs=1e-6)


@pytest.mark.parametrize(
    ("way", "command"),
    [
        ("import", "vite build"),
        ("import", "esbuild src/index.js --bundle --outfile=dist/main.js"),
        ("require", "esbuild src/index.js --bundle --outfile=dist/main.js"),
        ("import", "webpack"),
        ("require", "webpack"),
    ],
)
def test_a_bundlers_default_build_runs_in_a_browser(project, way, command):
    name, *arguments = command.split()
    Path("src").mkdir()
    Path("src/index.js").write_text(f"{LOADING[way]} document.title = {ANSWER};")
    Path("index.html").write_text('<script type="module" src="/src/index.js"></script>')
    run(bundler(name), *arguments)
    if name != "vite":
        Path("dist/index.html").write_text('<script src="main.js"></script>')
    assert float(re.search("<title>(.*)</title>", page_in_a_browser("dist"))[1]) == pytest.approx(project, abs=1e-6)


def test_a_browser_loads_a_model_that_is_too_large_for_it_to_compile_at_once():
    rows = mixed_table("regression")
    predictor = fit(rows, "regression", hyperparameters={"MLPPLUS": {"d_layers": [1500, 1500], "max_epochs": 1}})
    package = unpacked(export_js(predictor, "npm", "MLPPlus"), Path.cwd())
    assert (package / "index.js").stat().st_size > 4 / 3 * 2**23
    script = f'import {{ predict }} from "./index.js"; document.title = predict({rows.iloc[0].to_json()});'
    (package / "index.html").write_text(f'<script type="module">{script}</script>')
    found = float(re.search("<title>(.*)</title>", page_in_a_browser(package))[1])
    assert found == pytest.approx(predictor.predict(rows[:1], model="MLPPlus").iloc[0], rel=1e-5)


@pytest.mark.usefixtures("project")
def test_a_browser_runs_the_example(built):
    Path("index.html").write_bytes((REPOSITORY / "examples" / "browser.html").read_bytes())
    page = page_in_a_browser(".", "?package=pricing")
    described = evaluate(installed("node"), built[3], "model.metadata.columns", [])
    start = {column["name"]: column["typical"] for column in described}
    wanted = evaluate(installed("node"), built[3], "model.predictProba(rows).no", start)
    assert float(re.search(r"<th>no</th><td>([^<]+)", page)[1]) == pytest.approx(wanted, rel=1e-3)


def test_without_node_the_c_is_checked_and_a_new_tarball_replaces_only_its_own(built, monkeypatch):
    monkeypatch.setattr(writer, "find_node", lambda: None)
    first = export_js(built[0], "npm", name="@shop/pricing", version="3000.1.0")
    Path("npm/shop-pricing-1.0.0.tgz").write_text("another's")
    second = export_js(built[0], "npm", name="@shop/pricing")
    assert (first.name, second.name) == ("shop-pricing-3000.1.0.tgz", "shop-pricing-3000.1.1.tgz")
    assert sorted(os.listdir("npm")) == ["shop-pricing-1.0.0.tgz", second.name]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"name": "Pricing"}, "npm takes"), ({"name": "path"}, "Node already uses"), ({"version": "1.0"}, "version must")],
)
def test_a_name_or_version_that_npm_cannot_use_is_refused(built, arguments, message):
    with pytest.raises(ValueError, match=message):
        export_js(built[0], "npm", **arguments)
