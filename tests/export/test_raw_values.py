"""One set of rules for raw values: the predictor, ONNX, the C and the wheel give one answer.

The model is a network, since any change in any feature moves its answer.
"""

import datetime as dt
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from autogluon_fastdad import export_wheel
from autogluon_fastdad.export.rows.values import MAX_TEXT_BYTES
from autogluon_fastdad.export.wheel.loading import imported
from tests.export.support import WORDS, library_of, notes, onnx_of, source_of
from tests.support import fit

pytestmark = pytest.mark.slow

N_ROWS = 400
BERLIN_OFFSET = dt.timezone(dt.timedelta(hours=1))


def training_table():
    rng = np.random.default_rng(0)

    def days(unit="ns"):
        return (pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(900, size=N_ROWS), unit="D")).as_unit(unit)

    def one_of(*values):
        return rng.choice(np.array(values, dtype=object), N_ROWS)

    written = pd.Series(days().strftime("%Y-%m-%d")).mask(rng.random(N_ROWS) < 0.1, one_of("unknown", "9999-12-31"))
    return pd.DataFrame(
        {
            "real": rng.normal(size=N_ROWS),
            "half": rng.normal(size=N_ROWS).astype("float16"),
            "whole": rng.integers(20, size=N_ROWS),
            "byte": rng.integers(200, size=N_ROWS).astype("uint8"),
            "flag": rng.choice([0, 12], N_ROWS),
            "number_level": pd.Categorical(rng.choice([0, 12, 13], N_ROWS)),
            "text_level": one_of("1", "12", "größe", "a level of many bytes", None),
            "empty_level": pd.Categorical(one_of("", "a", "12", None)),
            "empty_flag": one_of("", None),
            "decimal_level": one_of(Decimal("0.1"), Decimal("12"), Decimal("12.5"), None),
            "mixed_level": one_of(12, "a", "x13", *"bcdefghij"),
            "nanoseconds": days(),
            "microseconds": days("us"),
            "seconds": days("s"),
            "zoned": days("ms").tz_localize("Europe/Berlin"),
            "written": written,
            "two_days": pd.to_datetime(one_of("2022-03-04", "2023-01-01")),
            "note": notes(N_ROWS),
            "title": notes(N_ROWS, seed=1),
            "y": rng.normal(size=N_ROWS),
        }
    )


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder, network = tmp_path_factory.mktemp("raw"), {"MLPPLUS": {"max_epochs": 1, "d_layers": [16]}}
    predictor = fit(training_table(), "regression", path=folder / "predictor", hyperparameters=network)
    predictor.persist(["MLPPlus"])
    source = source_of(predictor, "MLPPlus")
    library = library_of(source)
    with imported(export_wheel(predictor, folder, model="MLPPlus")) as wheel:
        yield source, {"onnx": onnx_of(source), "wheel": wheel.predict}, library


ROW = training_table().drop(columns="y").iloc[[0]]


def assert_all_agree(served, rows):
    source, loaders, library = served
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = source.predictor.predict(rows, model="MLPPlus")
    found = {"C": library.predict(source.packed(rows))[:, 0]}
    for name, predict in loaders.items():
        found[f"{name}, a frame"], found[f"{name}, dicts"] = predict(rows), [*map(predict, rows.to_dict("records"))]
    for name, values in found.items():
        np.testing.assert_allclose(values, expected, atol=1e-5, rtol=1e-5, err_msg=name)


def with_cells(**cells):
    return ROW.assign(**{name: pd.Series([cell], index=ROW.index) for name, cell in cells.items()})


LEVELS = [
    None,
    np.nan,
    "",
    "12",
    "12.0",
    "13",
    12,
    12.0,
    13,
    -0.0,
    0.1,
    12.5,
    Decimal("12.00"),
    Decimal("0.10"),
    "a",
    "größe",
]
LEVELS += ["a level of many bytes", "a level of many bytez", "1\0", 2**70]
MOMENTS = st.datetimes(dt.datetime(1980, 1, 1), dt.datetime(2036, 1, 1)).filter(lambda moment: moment.hour != 2)
WHOLE_SECONDS = MOMENTS.map(lambda moment: moment.replace(microsecond=0))
SPELLINGS = [
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%S.%f",
    "%Y-%m-%d %H:%M",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%Y",
    "%b %d, %Y %I:%M %p",
]
LOCAL_TEXT = st.builds(dt.datetime.strftime, WHOLE_SECONDS, st.sampled_from(SPELLINGS))
AWARE = WHOLE_SECONDS.map(lambda moment: moment.replace(tzinfo=BERLIN_OFFSET))
NAIVE = st.none() | MOMENTS | MOMENTS.map(dt.datetime.date) | LOCAL_TEXT
NUMBERS = st.none() | st.floats(-50, 50) | st.integers(-300, 300) | st.booleans() | st.integers(0, 99).map(str)
PIECES = st.sampled_from(
    [*WORDS, *map(str.upper, WORDS), " ", " ", "\u00a0", "\x1c", "_", "'", ".", "\u0301"]
) | st.text(max_size=2)
TEXT = st.none() | st.lists(PIECES, max_size=25).map("".join) | st.lists(st.sampled_from(WORDS)).map(" ".join)
CELLS = {
    **dict.fromkeys(["real", "half", "whole"], NUMBERS | st.decimals(-50, 50, places=2)),
    "byte": st.integers(-300, 600),
    **dict.fromkeys([name for name in ROW if name.endswith(("level", "flag"))], st.sampled_from(LEVELS)),
    **dict.fromkeys(["nanoseconds", "microseconds", "seconds"], NAIVE),
    "zoned": st.none() | LOCAL_TEXT | AWARE | AWARE.map(dt.datetime.isoformat),
    "written": MOMENTS.map(str)
    | NAIVE
    | AWARE
    | AWARE.map(str)
    | st.sampled_from(["unknown", "9999-12-31", "0000-00-00", "2022-02-30", ""]),
    "two_days": st.sampled_from([None, pd.Timestamp("2022-03-04"), pd.Timestamp("2023-01-01"), "2023-01-01"]),
    "note": TEXT,
    "title": TEXT,
}


@settings(max_examples=40, phases=[Phase.generate])  # shrinking would take minutes
@given(st.fixed_dictionaries(CELLS))
def test_any_row_gets_the_predictors_answer(served, cells):
    assert_all_agree(served, with_cells(**cells))


def test_the_training_rows_get_the_predictors_answers(served):
    assert_all_agree(served, training_table().iloc[:80])


@pytest.mark.parametrize(
    "cells",
    [
        {
            "seconds": np.datetime64("9999-12-31", "s"),
            "microseconds": "9999-12-31",
            "written": dt.datetime(9999, 12, 31),
        },
        {"zoned": "2022-07-01", "written": "2022-07-01 23:30", "seconds": dt.datetime(1969, 12, 31, 23, 59, 59)},
        {"text_level": 12, "number_level": "12", "decimal_level": 0.1, "mixed_level": "12", "flag": "12"},
        {
            "text_level": "12",
            "number_level": Decimal(12),
            "decimal_level": 12.5,
            "mixed_level": 12.0,
            "flag": Decimal(12),
        },
        {"empty_level": "", "empty_flag": "", "text_level": ""},
        {"empty_level": None, "empty_flag": None, "text_level": None},
        {"note": "the " * 256, "title": "the box " * 257},
        {"note": "ΟΔΟΣ ΟΔΟΣ'Ω οδοσ ΟΔΟΣ\u0301", "title": "İyi İYİ GRÖẞE"},
    ],
)
def test_hard_cells_get_the_predictors_answer(served, cells):
    assert_all_agree(served, with_cells(**cells))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"real": "many"}, "Column 'real' must hold numbers, not 'many'"),
        ({"real": 10**400}, "Column 'real' must hold numbers, not a huge integer"),
        ({"real": np.datetime64("2020-01-01")}, "Column 'real' must hold numbers"),
        ({"nanoseconds": "soon"}, "Column 'nanoseconds' must hold dates"),
        ({"nanoseconds": 20240102}, "Column 'nanoseconds'.*a bare number has no unit"),
        ({"nanoseconds": dt.datetime(9999, 12, 31)}, "Column 'nanoseconds'.*outside the range"),
        ({"nanoseconds": np.datetime64("9999-12-31", "us")}, "Column 'nanoseconds'.*outside the range"),
        ({"zoned": "2022-03-27 02:30"}, "Column 'zoned'.*skip or repeat"),
        ({"text_level": ["a", "b"]}, "Column 'text_level' must hold single values"),
        ({"text_level": "\ud800"}, "Column 'text_level'"),
        ({"note": "é" * (MAX_TEXT_BYTES // 2 + 1)}, "Column 'note'.*at most 1,048,576 bytes"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_bad_cell_is_an_error_that_names_its_column(served, cells, message):
    row = ROW.iloc[0].to_dict() | cells
    arrays = {name: np.array([cell]) if isinstance(cell, np.generic) else [cell] for name, cell in row.items()}
    for predict in served[1].values():
        for rows in (row, [row], arrays):
            with pytest.raises(ValueError, match=message):
                predict(rows)


FORMS = {
    "dicts": lambda rows: rows.to_dict("records"),
    "lists": lambda rows: rows.to_dict("list"),
    "series": lambda rows: dict(rows.items()),
    "numpy": lambda rows: {name: column.to_numpy() for name, column in rows.items()},
    "arrow": pyarrow.Table.from_pandas,
    "arrow batch": pyarrow.RecordBatch.from_pandas,
    "pandas on arrow": lambda rows: pyarrow.Table.from_pandas(rows).to_pandas(types_mapper=pd.ArrowDtype),
    "nullable": lambda rows: rows.convert_dtypes(),
    "polars": polars.from_pandas,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gets_the_same_answers(served, form):
    source, loaders, _ = served
    rows = training_table().iloc[:50].astype({"half": float}).assign(mixed_level="a")
    rows = rows.assign(
        **{name: rows[name].mask(rows["y"] > 1) for name in ("whole", "zoned", "seconds", "number_level")}
    )
    expected = source.predictor.predict(rows, model="MLPPlus")
    for name, predict in loaders.items():
        np.testing.assert_allclose(predict(FORMS[form](rows)), expected, atol=1e-5, err_msg=name)
