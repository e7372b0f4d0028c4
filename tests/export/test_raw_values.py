"""One rule for raw values, which every reader follows. ``cases.jsonl`` holds cells, and what each means."""

import csv
import datetime as dt
import io
import json
import tracemalloc
import warnings
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from autogluon_fastdad import load_onnx
from autogluon_fastdad.export.onnx.runner import import_onnxruntime
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.rows.tables import Table
from autogluon_fastdad.values.reader import MAX_TEXT_BYTES, Reader
from tests.export.every_column import MODEL, RARE_ADDRESS, RARE_CODE, training_table
from tests.export.support import WORDS, library_of, onnx_of, packed_for_c, quick_students, source_of
from tests.support import fit

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Column")]

TABLE = training_table()
ROW = TABLE.drop(columns="y").iloc[[0]]
CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_text("utf-8").splitlines()]
BERLIN_OFFSET = dt.timezone(dt.timedelta(hours=1))


@pytest.fixture(scope="module")
def loaders(served):
    with imported(served.wheel) as wheel:
        yield {"onnx": load_onnx(served.onnx).predict, "wheel": wheel.predict}


def in_c(served, rows):
    columns = served.source.spec.columns
    return served.library.predict_text(Table(rows, columns), columns)[:, 0]


def with_cells(**cells):
    return ROW.assign(**{name: pd.Series([cell], index=ROW.index) for name, cell in cells.items()})


def predictors_answer(predictor, column, value):
    """A number goes straight to the features, since the predictor would cut it or wrap it round."""
    if column in ("whole", "byte"):
        features = predictor.transform_features(ROW).assign(**{column: value})
        return predictor.predict(features, model=MODEL, transform_features=False).item()
    if column in ("band", "hour"):
        value = next(level for level in TABLE[column] if str(level) == value)
    rows = with_cells(**{column: value})
    if column == "rate" or TABLE[column].dtype.kind == "M":
        rows = rows.astype({column: TABLE[column].dtype})
    return predictor.predict(rows, model=MODEL).item()


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['column']}={case['cell']!r}")
def test_every_reader_passes_the_file_of_cases(served, case):
    column, row = case["column"], ROW.iloc[0].to_dict() | {case["column"]: case["cell"]}
    expected = None if "error" in case else predictors_answer(served.predictor, column, case["means"])
    served.library.forget_notes()
    with imported(served.wheel) as one, imported(served.wheel) as many:  # each warns only once
        readers = {
            "wheel, a row": lambda: one.predict(row),
            "wheel, a batch": lambda: many.predict([row])[0],
            "onnx, a row": lambda: load_onnx(served.onnx).predict(row),
            "onnx, a batch": lambda: load_onnx(served.onnx).predict([row, row])[0],
            "C": lambda: in_c(served, [row])[0],
        }
        for name, answer in readers.items():
            if "error" in case:
                with pytest.raises(ValueError, match=f"Column '{column}'.*{case['error']}"):
                    answer()
                continue
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                assert answer() == pytest.approx(expected, abs=1e-5), name
            said = [str(warning.message) for warning in caught]
            assert [f"'{column}'" in text and case["note"] in text for text in said] == [True] * ("note" in case), name
    if "error" not in case:  # as the command reads rows for a predictor's folder
        frame = ROW.assign(**{column: pd.Series([case["cell"]], ROW.index, object)})
        if TABLE[column].dtype.kind != "M" or column == "two_days":
            assert served.source.expected(frame).item() == pytest.approx(expected, abs=1e-5)


def test_the_cases_can_tell_a_rare_level_and_a_typical_value_from_others(served):
    for column, values in {
        "text_level": (RARE_ADDRESS, "new"),
        "number_level": (RARE_CODE, 99),
        "whole": (60, 0),
    }.items():
        first, second = (predictors_answer(served.predictor, column, value) for value in values)
        assert abs(first - second) > 1e-4


def test_a_column_is_warned_of_once(served):
    row = ROW.iloc[0].to_dict() | {"number_level": 99}
    with imported(served.wheel) as wheel:
        for predict in (wheel.predict, load_onnx(served.onnx).predict):
            with pytest.warns(UserWarning, match="number_level") as caught:
                predict(row), predict([row] * 3), predict(row | {"number_level": 98})
            assert len(caught) == 1


def assert_all_agree(served, loaders, rows):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = served.predictor.predict(rows, model=MODEL)
    found = {"C, packed": served.library.predict(packed_for_c(served.source, rows))[:, 0], "C": in_c(served, rows)}
    for name, predict in loaders.items():
        found[f"{name}, a frame"], found[f"{name}, dicts"] = predict(rows), [*map(predict, rows.to_dict("records"))]
    for name, values in found.items():
        np.testing.assert_allclose(values, expected, atol=1e-5, rtol=1e-5, err_msg=name)


MOMENTS = st.datetimes(dt.datetime(1980, 1, 1), dt.datetime(2036, 1, 1)).filter(lambda moment: moment.hour != 2)
WHOLE_SECONDS = MOMENTS.map(lambda moment: moment.replace(microsecond=0))
CLEAR_SPELLINGS = ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%d %H:%M", "%b %d, %Y %I:%M %p"]
CLEAR_TEXT = st.builds(dt.datetime.strftime, WHOLE_SECONDS, st.sampled_from(CLEAR_SPELLINGS))
OTHER_TEXT = st.builds(dt.datetime.strftime, WHOLE_SECONDS, st.sampled_from(["%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y"]))
AWARE = WHOLE_SECONDS.map(lambda moment: moment.replace(tzinfo=BERLIN_OFFSET))
NAIVE = st.none() | MOMENTS | MOMENTS.map(dt.datetime.date) | CLEAR_TEXT
NUMBERS = st.floats(-50, 50) | st.integers(-300, 300) | st.booleans() | st.integers(0, 99).map(str)
PIECES = st.sampled_from(
    [*WORDS, *map(str.upper, WORDS), " ", " ", "\u00a0", "\x1c", "_", "'", ".", "\u0301"]
) | st.text(max_size=2)
TEXT = st.none() | st.lists(PIECES, max_size=25).map("".join) | st.lists(st.sampled_from(WORDS)).map(" ".join)
CATEGORIES = [name for name in ROW if name.endswith(("level", "flag"))] + ["smoker", "band", "hour", "two_days"]
CELLS = {
    "real": st.none() | NUMBERS | st.decimals(-50, 50, places=2),
    "half": NUMBERS,
    **dict.fromkeys(["whole", "byte"], st.integers(-128, 127)),
    **{name: st.sampled_from(TABLE[name].drop_duplicates().tolist()) for name in CATEGORIES},
    **dict.fromkeys(["nanoseconds", "microseconds", "seconds"], NAIVE),
    "zoned": st.none() | CLEAR_TEXT | AWARE | AWARE.map(dt.datetime.isoformat),
    "written": st.one_of(
        MOMENTS.map(str), NAIVE, OTHER_TEXT, AWARE, AWARE.map(str), st.sampled_from(["0000-00-00", "2022-02-30", ""])
    ),
    "note": TEXT,
    "title": TEXT,
}


@settings(max_examples=40, phases=[Phase.generate])  # shrinking would take minutes
@given(st.fixed_dictionaries(CELLS))
def test_any_row_of_values_like_those_of_training_gets_the_predictors_answer(served, loaders, cells):
    assert_all_agree(served, loaders, with_cells(**cells))


def test_the_training_rows_get_the_predictors_answers(served, loaders):
    assert_all_agree(served, loaders, TABLE.iloc[-80:])


@pytest.mark.parametrize(
    "cells",
    [
        {"seconds": np.datetime64("9999-12-31", "s"), "microseconds": "9999-12-31"},
        {"written": dt.datetime(9999, 12, 31), "seconds": dt.datetime(1969, 12, 31, 23, 59, 59)},
        {"number_level": Decimal(12), "decimal_level": 12.5, "mixed_level": 12.0},
        {"empty_level": "", "empty_flag": "", "text_level": ""},
        {"empty_level": None, "empty_flag": None, "text_level": None},
        {"note": "the " * 256, "title": "the box " * 257},
        {"note": "ΟΔΟΣ ΟΔΟΣ'Ω οδοσ ΟΔΟΣ\u0301", "title": "İyi İYİ GRÖẞE"},
    ],
)
def test_hard_cells_get_the_predictors_answer(served, loaders, cells):
    assert_all_agree(served, loaders, with_cells(**cells))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"real": "many"}, "Column 'real' must hold numbers, not 'many'"),
        ({"real": 10**400}, "Column 'real' must hold numbers, not a huge integer"),
        ({"real": np.datetime64("2020-01-01")}, "Column 'real' must hold numbers"),
        ({"nanoseconds": 20240102}, "Column 'nanoseconds'.*a bare number has no unit"),
        ({"nanoseconds": dt.datetime(9999, 12, 31)}, "Column 'nanoseconds'.*outside the range"),
        ({"nanoseconds": np.datetime64("9999-12-31", "us")}, "Column 'nanoseconds'.*outside the range"),
        ({"nanoseconds": dt.datetime(2024, 1, 1, tzinfo=BERLIN_OFFSET)}, "Column 'nanoseconds'.*training had none"),
        ({"text_level": ["a", "b"]}, "Column 'text_level' must hold single values"),
        ({"text_level": "\ud800"}, "Column 'text_level'"),
        ({"note": "é" * (MAX_TEXT_BYTES // 2 + 1)}, "Column 'note'.*at most 1,048,576 bytes"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_bad_cell_is_an_error_that_names_its_column(loaders, cells, message):
    row = ROW.iloc[0].to_dict() | cells
    arrays = {name: np.array([cell]) if isinstance(cell, np.generic) else [cell] for name, cell in row.items()}
    for predict in loaders.values():
        for rows in (row, [row], arrays):
            with pytest.raises(ValueError, match=message):
                predict(rows)


def with_string_views(rows):
    table = pyarrow.Table.from_pandas(rows)
    encoded = table["smoker"].combine_chunks().dictionary_encode()
    views = pyarrow.DictionaryArray.from_arrays(
        encoded.indices, pyarrow.array(encoded.dictionary.to_pylist(), "string_view")
    )
    return table.set_column(table.column_names.index("smoker"), "smoker", views)


def as_scalars(rows):
    table = pyarrow.Table.from_pandas(rows)
    return [{name: table[name][at] for name in table.column_names} for at in range(len(rows))]


def with_decimals(rows):
    def converted(cell):
        return Decimal(str(cell)) if type(cell) in (int, float) else cell

    return [{name: converted(cell) for name, cell in row.items()} for row in rows.to_dict("records")]


FORMS = {
    "dicts": lambda rows: rows.to_dict("records"),
    "lists": lambda rows: rows.to_dict("list"),
    "series": lambda rows: dict(rows.items()),
    "numpy": lambda rows: {name: column.to_numpy() for name, column in rows.items()},
    "arrow": pyarrow.Table.from_pandas,
    "arrow batch": pyarrow.RecordBatch.from_pandas,
    "arrow scalars": as_scalars,
    "string views": with_string_views,
    "pandas on arrow": lambda rows: pyarrow.Table.from_pandas(rows).to_pandas(types_mapper=pd.ArrowDtype),
    "nullable": lambda rows: rows.convert_dtypes(),
    "polars": polars.from_pandas,
    "csv": lambda rows: list(csv.DictReader(io.StringIO(rows.to_csv(index=False)))),
    "decimals": with_decimals,
    "bytes": lambda rows: rows.assign(smoker=rows["smoker"].str.encode("utf-8")),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gets_the_same_answers(served, loaders, form):
    rows = TABLE.iloc[-50:].astype({"half": float}).assign(mixed_level="a", empty_level="a", empty_flag="")
    rows = rows.assign(**{name: rows[name].mask(rows["y"] > 1) for name in ("zoned", "seconds")})
    expected = served.predictor.predict(rows, model=MODEL)
    for name, predict in loaders.items():
        np.testing.assert_allclose(predict(FORMS[form](rows.astype({"band": str}))), expected, atol=1e-5, err_msg=name)


def test_series_with_one_index_in_two_orders_are_refused(loaders):
    columns = dict(TABLE.iloc[:5].items())
    for predict in loaders.values():
        with pytest.raises(ValueError, match="'whole' has another index"):
            predict(columns | {"whole": columns["whole"][::-1]})


def test_one_long_text_in_a_polars_frame_is_not_copied_to_every_row(served):
    rows = polars.DataFrame({"smoker": ["x" * 15_000] + ["yes"] * 9_999})
    tracemalloc.start()
    try:
        Table(rows, [column for column in served.source.spec.columns if column.name == "smoker"])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10_000 * 15_000 / 10


def test_a_program_that_packs_rows_by_the_description_gets_the_same_answers_for_rare_levels(served):
    rows, described = TABLE.iloc[-6:], json.loads(served.onnx.with_suffix(".json").read_text("utf-8"))
    units = {column["name"]: column["unit"] for column in described["columns"] if column["input"] == "datetimes"}
    assert list(units) == described["inputs"]["datetimes"]
    assert (units["zoned"], units["seconds"]) == ("ms", "s")
    packed, loaded = packed_for_c(served.source, rows), load_onnx(served.onnx)
    assert RARE_ADDRESS in packed["strings"]
    assert (
        RARE_ADDRESS not in Reader(served.source.spec.columns).pack(Table(rows, served.source.spec.columns))["strings"]
    )
    session = import_onnxruntime().InferenceSession(served.onnx)
    [found] = session.run(["prediction"], {**packed, "text_features": loaded._text(packed["strings"])})
    np.testing.assert_allclose(found, served.predictor.predict(rows, model=MODEL), atol=1e-5)


@pytest.mark.parametrize("sign", [1, -1])
def test_monotone_holds_for_every_number_that_an_export_accepts(sign):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"price": rng.integers(120, size=400).astype("int8"), "member": rng.integers(2, size=400)})
    table = table.assign(rooms=rng.choice([3, 9], 400), y=sign * (table["price"] + 30 * table["member"]))
    predictor = fit(table, "regression", hyperparameters={"GBM": {"num_boost_round": 20}})
    students = quick_students(predictor, ("GBM", "CAT"), monotone={"price": sign, "member": sign})
    numbers = [-np.inf, -1e300, -(2**63), -129, -1, 0, 0.4, 0.6, 1, 2, 60.5, 127, 128, 256, 2**64, 1e39, np.inf]
    for student in students:
        source = source_of(predictor, student)
        library, columns = library_of(source), source.spec.columns
        for name in ("price", "member"):
            rows = [{"price": 50, "member": 1, "rooms": 3, name: number} for number in numbers]
            for found in (onnx_of(source)(rows), library.predict_text(Table(rows, columns), columns)[:, 0]):
                steps = sign * np.diff(found)
                assert steps.min() >= 0 < steps.max(), (student, name)
