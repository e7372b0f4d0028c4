import datetime as dt

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autogluon_fastdad.export.rows import dates
from autogluon_fastdad.export.rows.values import Column

WRITTEN = Column("when", "datetimes", "datetime", unreadable_is_missing=True)
DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%m/%d/%y",
    "%d/%m/%y",
]
DAYS += ["%d %B %Y", "%d-%b-%Y", "%B %d, %Y", "%b %d %Y"]
CLOCKS = [
    "",
    " %H:%M",
    " %H:%M:%S",
    " %H:%M:%S.%f",
    " %I:%M %p",
    " %H:%M:%SZ",
    " %H:%M:%S+05:30",
    " %H:%M:%S -0800",
    " %H:%M UTC",
]


@pytest.fixture
def without_pandas(monkeypatch):
    monkeypatch.setattr(dates, "find_spec", lambda name: None)


def as_autogluon_reads(text):
    return pd.to_datetime(pd.Series([text]), utc=True, errors="coerce", format="mixed")[0].value


@settings(max_examples=400)
@given(st.datetimes(dt.datetime(1500, 1, 1), dt.datetime(2400, 1, 1)), st.sampled_from(DAYS), st.sampled_from(CLOCKS))
def test_the_usual_spellings_need_no_pandas_and_read_as_it_reads_them(without_pandas, moment, day, clock):
    text = moment.replace(day=min(moment.day, 28)).strftime(day + clock)
    assert WRITTEN.pack(text) == as_autogluon_reads(text)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(["2022", "0", "00", "1", "13", "31", "may", "-", "/", ".", " ", ":", "?"]), max_size=6))
def test_any_other_text_is_what_pandas_makes_of_it(parts):
    assert WRITTEN.pack("".join(parts)) == as_autogluon_reads("".join(parts))


@pytest.mark.parametrize("text", ["unknown", "n/a", "9999-12-31", "0000-00-00", "0001-01-01", "NaT"])
def test_a_placeholder_is_missing_without_pandas_too(without_pandas, text):
    assert WRITTEN.pack(text) == as_autogluon_reads(text) == dates.NOT_A_TIME


def test_without_pandas_a_rare_spelling_is_an_error_and_not_a_missing_date(without_pandas):
    with pytest.raises(ValueError, match=r"Column 'when'.*ISO 8601, or install pandas"):
        WRITTEN.pack("Friday the 4th of March, 2022")
