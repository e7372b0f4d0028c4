"""A wheel's batches: Arrow columns in place, threads, and times read by their parts."""

import datetime as dt

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autogluon_fastdad.export.wheel.loading import imported
from tests.export.every_column import training_table

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Column")]

TABLE = training_table().drop(columns="y")
LISTS = {name: column.tolist() for name, column in TABLE.items()}
TEXTS = [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]
NUMBERS = [pa.int8(), pa.uint8(), pa.int16(), pa.uint16(), pa.int32(), pa.uint32(), pa.int64(), pa.uint64()]
TYPES = {
    "whole": [*NUMBERS, pa.float32(), pa.float64(), pa.string()],
    "active": [pa.bool_()],
    "text_level": TEXTS,
    "note": TEXTS[:3],
    "written": TEXTS[:3],
    "nanoseconds": [pa.date32(), *map(pa.timestamp, ["s", "ms", "us", "ns"])],
    "zoned": [pa.timestamp("s", "Asia/Kolkata"), pa.timestamp("ns", "UTC"), pa.timestamp("ms")],
}


@pytest.fixture(scope="module")
def model(served):
    with imported(served.wheel) as module:
        yield module


@pytest.mark.parametrize(("name", "kind"), [(name, kind) for name, kinds in TYPES.items() for kind in kinds], ids=str)
def test_an_arrow_column_is_read_in_place_as_its_values_are(model, name, kind):
    whole = pa.array(TABLE[name], mask=(TABLE.index % 7 == 3) | TABLE[name].isna().to_numpy())
    whole = pa.array(whole.to_pylist(), kind) if kind == pa.string_view() else whole.cast(kind)
    column = pa.chunked_array([whole[5:9], whole[:0], whole[9:], whole[:5]])
    cells = model._model._batch({**LISTS, name: column}).table.cells[model.columns.index(name)]
    assert cells.values is column
    expected = model.predict({**LISTS, name: column.to_pylist()})
    np.testing.assert_array_equal(model.predict({**LISTS, name: column}), expected)
    np.testing.assert_array_equal(model.predict({**LISTS, name: column}, n_threads=3), expected)
    np.testing.assert_array_equal(model.predict({**LISTS, name: pa.concat_arrays(column.chunks)}), expected)
    np.testing.assert_array_equal(model.predict({**LISTS, name: polars.Series(column)}), expected)


def test_short_texts_that_were_cast_to_views_are_read(model):
    found = model.predict({**LISTS, "smoker": pa.array(LISTS["smoker"]).cast(pa.string_view())})
    np.testing.assert_array_equal(found, model.predict(LISTS))


def test_strided_arrays_and_arrow_backed_series_are_read(model):
    rows = TABLE.astype({"note": "string[pyarrow]", "whole": "int64[pyarrow]"})[::-2]
    np.testing.assert_array_equal(model.predict(rows), model.predict(TABLE[::-2].to_dict("list")))


def test_threads_give_the_same_answers_and_the_earliest_rows_error(model):
    rows = pd.concat([TABLE] * 5, ignore_index=True)
    np.testing.assert_array_equal(model.predict(rows, n_threads=4), model.predict(rows))
    cells = ["1"] * 700 + ["first"] + ["second"] * 1299
    for column in (cells, pa.array(cells)):
        with pytest.raises(ValueError, match="'real' must hold numbers, not 'first'"):
            model.predict({**rows, "real": column}, n_threads=4)
    for n_threads in (0, 1.5, True):
        with pytest.raises(ValueError, match="n_threads must be"):
            model.predict(rows, n_threads=n_threads)


@settings(max_examples=200)
@given(
    st.datetimes(timezones=st.none() | st.sampled_from([dt.timezone.utc, dt.timezone(dt.timedelta(minutes=-210))])),
    st.sampled_from([lambda time: time, dt.datetime.date, pd.Timestamp]),
    st.sampled_from(["nanoseconds", "microseconds", "seconds", "zoned", "written"]),
)
def test_a_time_is_read_by_its_parts_as_its_text_is(model, time, convert, name):
    def answer(cell):
        try:
            return model.predict({**{key: cells[0] for key, cells in LISTS.items()}, name: cell})
        except ValueError as error:
            return str(error).rpartition(": ")[2]

    time = time.replace(year=1990 + time.year % 60, day=min(time.day, 28)) if time.year % 3 else time
    assert answer(convert(time)) == answer(convert(time).isoformat())
