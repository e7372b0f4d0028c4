"""The C reader against the plain one in Python, and both against pandas."""

import datetime as dt
import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autogluon_fastdad.rows.tables import NOT_A_TIME
from autogluon_fastdad.values.reader import Column
from tests.export.support import assert_readers_agree

WRITTEN = Column(
    name="when", input="datetimes", kind="datetime", unreadable_is_missing=True, earliest_year=dt.date.today().year - 50
)
DAYS = "%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%Y%m%d|%m/%d/%Y|%d/%m/%Y|%d.%m.%Y|%d-%m-%Y|%m/%d/%y|%d/%m/%y"
DAYS += "|%d %B %Y|%d-%b-%Y|%B %d, %Y|%b %d %Y"
CLOCKS = "| %H:%M| %H:%M:%S| %H:%M:%S.%f| %I:%M %p| %H:%M:%SZ| %H:%M:%S+05:30| %H:%M:%S -0800| %H:%M UTC"
DATES = st.builds(
    lambda moment, day, clock: moment.replace(day=min(moment.day, 28)).strftime(day + clock),
    st.datetimes(dt.datetime(1500, 1, 1), dt.datetime(2400, 1, 1)),
    st.sampled_from(DAYS.split("|")),
    st.sampled_from(CLOCKS.split("|")),
)
PARTS = re.split(r"\|", "2022|0|00|1|12|13|31|may|mon|t|z|pm|utc|-|/|.|,|:|+|e|inf|true|yes|NA|mm|größe|?| |\u00a0")
PIECED = st.lists(st.sampled_from(PARTS), max_size=7).map("".join)
NUMBERS = (
    st.floats().map(repr) | st.decimals().map(str) | st.from_regex(r"\A-?[0-9]{0,25}\.?[0-9]{0,25}(e-?[0-9]{1,3})?\Z")
)


def as_autogluon_reads(text):
    return pd.to_datetime(pd.Series([text]), utc=True, errors="coerce", format="mixed")[0].value


@settings(max_examples=400)
@given(DATES)
def test_the_usual_spellings_are_read_as_pandas_reads_them(text):
    assert WRITTEN.read(text)[0] == as_autogluon_reads(text)


@settings(max_examples=300)
@given(PIECED)
def test_any_other_text_is_what_pandas_makes_of_it_or_an_error(text):
    try:
        found = WRITTEN.read(text)[0]
    except ValueError:
        return
    assert found == as_autogluon_reads(text)


@pytest.mark.parametrize("text", ["unknown", "n/a", "9999-12-31", "0000-00-00", "0001-01-01", "NaT"])
def test_a_placeholder_is_missing(text):
    assert WRITTEN.read(text)[0] == as_autogluon_reads(text) == NOT_A_TIME


@st.composite
def edited(draw, texts):
    text = draw(texts)
    at = draw(st.integers(0, len(text)))
    return text[:at] + draw(st.sampled_from(["", *PARTS])) + text[at + draw(st.integers(0, 2)) :]


@pytest.mark.slow
@settings(max_examples=150)
@given(st.lists(DATES | NUMBERS | PIECED | edited(DATES | NUMBERS) | st.text(max_size=5), min_size=4, max_size=4))
def test_the_c_reads_any_text_in_any_column_as_the_plain_reader_does(served, texts):
    assert_readers_agree(served.source, served.library, texts)
