import csv
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autogluon_fastdad.files.writer import check_format, write_rows
from autogluon_fastdad.runtime import files


def cells_of(frame):
    write_rows([pa.table(frame)], Path("out.csv"))
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@given(st.text('=+-@\t\r\n ,"a(', min_size=1, max_size=6))
def test_no_text_becomes_a_formula_and_none_is_lost(text):
    for [cell] in cells_of(pd.DataFrame({text: [text]})):
        assert not cell.lstrip().startswith(tuple("=+-@"))
        assert not cell.startswith(("\t", "\r"))
        assert cell.removeprefix("'") == text


def test_a_negative_number_stays_a_number():
    assert cells_of(pd.DataFrame({"-1": [-2.5], "b": ["-1"], "c": ["-1+1"]})) == [
        ["-1", "b", "c"],
        ["-2.5", "-1", "'-1+1"],
    ]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failure_leaves_the_old_file_and_nothing_else(name):
    def chunks():
        yield pa.table({"a": [1]})
        raise ValueError("a bad row")

    Path(name).write_text("old")
    with pytest.raises(ValueError, match="a bad row"):
        write_rows(chunks(), Path(name))
    assert {file.name: file.read_text() for file in Path().iterdir()} == {name: "old"}


@pytest.mark.parametrize("n_refusals", [2, 1000])
def test_a_file_that_is_open_on_windows_is_waited_for_and_then_named(monkeypatch, n_refusals):
    refusals, replace = iter(range(1, n_refusals + 1)), Path.replace

    def refusing(self, target):
        if next(refusals, 0):
            raise PermissionError(13, "Access is denied")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr(files, "REPLACE_PAUSE_SECONDS", 0)
    if n_refusals == 2:
        assert cells_of(pd.DataFrame({"a": [1]})) == [["a"], ["1"]]
    else:
        with pytest.raises(PermissionError, match=r"out\.csv\. Close it"):
            cells_of(pd.DataFrame({"a": [1]}))


def test_an_output_is_what_its_name_says_and_keeps_its_mode():
    Path("out.csv.gz").touch(0o600)
    write_rows([pa.table({"a": [True], "b": [0.5]})], Path("out.csv.gz"))
    assert pd.read_csv("out.csv.gz", dtype=str).to_dict("list") == {"a": ["True"], "b": ["0.5"]}
    assert Path("out.csv.gz").stat().st_mode & 0o777 == 0o600
    with pytest.raises(ValueError, match="must be a CSV file"):
        check_format(Path("out.xlsx"))


@pytest.mark.parametrize("name", ["out.tsv", "out.TAB", "out.tsv.xz"])
def test_an_output_named_for_tabs_has_them(name):
    rows = {"a\tb": ["x\ty", "z"], "c": [1.5, 2.5]}
    write_rows([pa.table(rows)], Path(name))
    assert pd.read_csv(name, sep="\t").to_dict("list") == rows
