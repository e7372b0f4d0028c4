"""The promise of docs/exports.md: rare values are planted in every kind of column, and no export may hold them."""

import base64
import re
import shutil
import tarfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autogluon_fastdad import audit, export_c, export_jar, export_js, export_onnx, export_wheel, load_onnx
from autogluon_fastdad.columns.privacy import rounded, shown_bounds, shown_numbers
from autogluon_fastdad.export.frontends.answers import hidden_name
from autogluon_fastdad.export.verify import read_model
from autogluon_fastdad.host.predictor import Host
from tests.export.support import assert_back_ends_agree, notes, quick_students, source_of
from tests.support import fit, mixed_table

pytestmark = pytest.mark.filterwarnings("ignore:Column")

N_ROWS = 300
COMMON_TEXT = "a level that many have"
NETWORK = {"MLPPLUS": {"max_epochs": 1, "d_layers": [16, 16]}}
TREES = {"GBM": {"num_boost_round": 20, "min_data_in_leaf": 1, "min_data_in_bin": 1}}
RARE_CLASS, RARE_LABELS = "Call Jane Doe", [-7654.321, 98765.43]
# From each column to its common values and a rare one.
PLANTED = {
    "text level": ([COMMON_TEXT, "b", "c"], "Ann.Other@example.org"),
    "two texts": (["none given"], "Bo.Other@example.org"),
    "text or missing": ([None], "Cy.Other@example.org"),
    "number level": ([1, 2, 3], 4_915_112_345_678),
    "greater of two": ([0], 987_654_321),
    "lesser of two": ([0.0], -1234.5678),
    "number or missing": ([np.nan], 8642.125),
    "two categories": ([7], 31_415_926),
    "two days": ([pd.Timestamp("2020-01-01")], pd.Timestamp("1953-02-09 04:05:06")),
}


def planted_table(problem_type):
    """Four rows have each rare value, and the first of them has the rare class."""
    rng, table = np.random.default_rng(0), mixed_table(problem_type, N_ROWS)[["x", "y"]]
    for at, (name, (common, rare)) in enumerate(PLANTED.items()):
        cells = [common[index] for index in rng.integers(len(common), size=N_ROWS)]
        cells[0] = cells[3 * at + 1] = cells[3 * at + 2] = cells[3 * at + 3] = rare
        table[name] = pd.Categorical(cells) if name in ("number level", "two categories") else cells
    table["note"] = ["the secretword was late"] * 4 + notes(N_ROWS - 4)
    if problem_type == "multiclass":
        table.loc[0, "y"] = RARE_CLASS
    else:
        table.loc[:1, "y"] = RARE_LABELS
    return table


def spellings_of(value):
    """As text, and as the bytes of each type that could hold it. C also spells text as a list of its bytes."""
    if isinstance(value, str):
        return [value.encode(), ",".join(map(str, value.encode())).encode()]
    if isinstance(value, pd.Timestamp):
        return [str(value.date()).encode(), *spellings_of(value.value), *spellings_of(value.value // 10**9)]
    whole = [np.int64(value).tobytes()] if isinstance(value, int) else []
    sizes = [size * sign for size in (value, value / 2, float(np.float32(value))) for sign in (1, -1)]
    as_floats = [np.float64(size).tobytes() for size in sizes]
    return [str(abs(value)).encode(), f"{abs(value):.8e}".encode(), *whole, *as_floats]


def every_byte(path):
    if path.suffix in (".whl", ".jar"):
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    if path.suffix == ".tgz":
        with tarfile.open(path) as archive:
            text = b"".join(archive.extractfile(member).read() for member in archive)
        return text + b"".join(map(base64.b64decode, re.findall(rb'"([A-Za-z0-9+/]{100,}=*)"', text)))
    return path.read_bytes().replace(b",\n", b",") if path.suffix == ".c" else path.read_bytes()


def has_a_jdk():
    return shutil.which("javac") is not None


def exported_files(predictor, student, data):
    arguments = {"model": student, "data": data}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Under 5 training rows")
        for export in (export_wheel, export_js, export_c, *[export_jar] * has_a_jdk()):
            export(predictor, student, **arguments)
        export_onnx(predictor, Path(student, "graph.onnx"), **arguments)
    return {path: every_byte(path) for path in Path(student).iterdir()}


def as_format_4(predictor, student, background):
    """Its record counted no labels, and had the numbers of real rows."""
    model = predictor._trainer.load_model(student)
    summary = model.distillation["summary"]
    del summary["common_labels"]
    summary["background"] |= background
    summary["typical"] |= {name: values[8] for name, values in background.items()}
    model.save()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem_type", "metric", "students", "state"),
    [
        ("multiclass", "accuracy", NETWORK, "as distilled"),  # fit drops the rare class
        ("multiclass", "log_loss", NETWORK, "without rows"),  # fit copies its row
        ("multiclass", "log_loss", TREES, "format 4"),
        ("regression", "rmse", NETWORK, "format 4 without rows"),
        ("regression", "rmse", TREES, "as distilled"),
    ],
)
def test_no_byte_of_any_export_shows_a_value_that_under_five_rows_have(problem_type, metric, students, state):
    table = planted_table(problem_type)
    table["y"] = table["y"].where(table["y"].isin([RARE_CLASS, *RARE_LABELS]), with_levels_effect(table))
    predictor = fit(table, problem_type, eval_metric=metric)
    [student] = quick_students(predictor, hyperparameters=students)
    if "format 4" in state:
        as_format_4(predictor, student, {})
    if "without rows" in state:
        predictor.save_space()
    files = exported_files(predictor, student, table[-20:] if "without rows" in state else None)

    secrets = [*(rare for _, rare in PLANTED.values()), "secretword", RARE_CLASS, *RARE_LABELS]
    suffixes = [".c", ".h", *[".jar"] * has_a_jdk(), ".json", ".json", ".onnx", ".tgz", ".whl"]
    assert sorted(path.suffix for path in files) == suffixes
    for path, content in files.items():
        assert path.suffix == ".h" or any(one in content for one in spellings_of(COMMON_TEXT)), path
        lower = content.lower()
        assert [one for one in secrets if any(spelt.lower() in lower for spelt in spellings_of(one))] == [], path
    if students is NETWORK:
        assert set(PLANTED) <= set(load_onnx(Path(student, "graph.onnx")).columns)


def with_levels_effect(table):
    """The label depends on a category, so that trees read it."""
    has_level = table["text level"] == COMMON_TEXT
    return table["y"].mask(has_level, "high") if table["y"].dtype == object else table["y"] + 5000 * has_level


@pytest.mark.slow
def test_hidden_values_still_get_the_predictors_answers_and_a_rare_class_gets_another_name():
    table = planted_table("multiclass")
    predictor = fit(table, "multiclass", hyperparameters=NETWORK)
    assert_back_ends_agree(source_of(predictor, "MLPPlus"), table)
    with pytest.warns(UserWarning, match=f"'{RARE_CLASS}': '{hidden_name(RARE_CLASS)}'"):
        exported = load_onnx(export_onnx(predictor, "student.onnx", "MLPPlus"))
    expected = predictor.predict_proba(table, model="MLPPlus").rename(columns={RARE_CLASS: hidden_name(RARE_CLASS)})
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # a rare value is not an unseen one
        pd.testing.assert_frame_equal(exported.predict_proba(table), expected, check_dtype=False, atol=1e-5)
    rare, nearer = (exported.predict_proba(table[-1:].assign(**{"greater of two": n})) for n in (987_654_321, 9e8))
    pd.testing.assert_frame_equal(rare, nearer)
    scores = audit(predictor, table, "student.onnx", against="MLPPlus").scores.set_index("role")["score"]
    assert scores["student"] == pytest.approx(scores["predecessor"], rel=1e-4)


@pytest.mark.slow
def test_an_older_record_without_its_rows_needs_them_all_to_count_its_classes():
    table = planted_table("multiclass")
    predictor = fit(table, "multiclass")
    as_format_4(predictor, quick_students(predictor)[0], {})
    predictor.save_space()
    with pytest.warns(UserWarning, match="kept no count of its classes"):
        assert RARE_CLASS in load_onnx(export_onnx(predictor, "student.onnx", data=table[:20])).classes
    with pytest.warns(UserWarning, match="other names"):
        classes = load_onnx(export_onnx(predictor, "student.onnx", data=table)).classes
    assert sorted(classes) == ["high", "low", "middle", hidden_name(RARE_CLASS)]


@pytest.mark.slow
@pytest.mark.parametrize("state", ["as distilled", "without rows", "format 4", "format 4 without rows"])
def test_neither_the_background_nor_a_typical_value_has_a_rows_identifier(state):
    rng, names = np.random.default_rng(0), ["account", "card"]
    table = mixed_table("regression").assign(**{name: rng.integers(10**12, size=500).cumsum() for name in names})
    predictor = fit(table, "regression")
    [student] = quick_students(predictor, hyperparameters=NETWORK, columns=names)
    if "format 4" in state:
        as_format_4(predictor, student, {name: table[name][15::31].astype(float).tolist() for name in names})
    if "without rows" in state:
        predictor.save_space()
    spec = read_model(Host(predictor), student, None).spec
    for column, values in zip(spec.columns, spec.background.numbers.T, strict=True):
        real = table[column.name]
        assert not real.isin([*values, column.typical]).any()
        np.testing.assert_allclose(np.sort(values), real[15::31], atol=0.02 * real.max())


@pytest.mark.slow
def test_no_background_row_is_a_real_one_in_the_columns_that_the_export_reads():
    table = mixed_table("regression").assign(ticket=np.arange(500), seat=np.arange(500) + 1000)
    predictor = fit(table, "regression")
    [student] = quick_students(predictor, hyperparameters=NETWORK, columns=["ticket", "seat"])
    tickets, seats = read_model(Host(predictor), student, None).spec.background.numbers.T
    assert (seats != tickets + 1000).all()


FINITE = st.floats(-1e300, 1e300)


@given(FINITE, st.floats(1e-300, 1e300))
def test_rounding_moves_a_value_by_at_most_an_eighth_of_the_gap(value, gap):
    assert abs(rounded(value, gap) - value) <= gap / 8 * (1 + 1e-9) + np.spacing(abs(value))


@given(st.lists(FINITE, min_size=1, max_size=16))
def test_rounding_keeps_the_order_of_values_and_every_common_one(values):
    values = sorted(values)
    found = shown_numbers(values, np.repeat(values[0], 5))
    assert found == sorted(found)
    assert (found[0], len(set(found))) == (values[0], len(set(values)))


@given(FINITE, FINITE)
def test_bounds_only_widen_by_a_hundredth_and_only_once(lowest, highest):
    low, high = shown_bounds(lowest, highest, [])
    assert lowest - 0.0101 * abs(lowest) <= low <= lowest
    assert highest <= high <= highest + 0.0101 * abs(highest)
    assert shown_bounds(low, high, []) == (low, high)
    assert shown_bounds(lowest, np.inf, [lowest]) == (lowest, np.inf)
