"""A workbook gives the values that a person sees in it."""

import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.worksheet.formula import ArrayFormula

from autogluon_fastdad.files.expected import Expected
from autogluon_fastdad.files.options import CsvOptions
from autogluon_fastdad.files.reader import read_rows, read_table
from autogluon_fastdad.files.workbooks import open_workbook

PATH, SHEET = Path("table.xlsx"), "xl/worksheets/sheet1.xml"
UNSAVED = "row 3 has a formula with no saved value"


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def read(**kinds):
    return read_rows(PATH, [Expected(*pair) for pair in kinds.items()], CsvOptions()).to_dict("list")


def rewrite(member, old, new):
    with zipfile.ZipFile(PATH) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert old in members[member]
    with zipfile.ZipFile(PATH, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(old, new) if name == member else content)


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from([0.5, 1.234]), st.integers(0, 1)), min_size=1))
def test_the_cells_that_pandas_merges_in_an_index_have_their_values(keys):
    rows = pd.DataFrame(keys, columns=["region", "rate", "shop"]).assign(n=1)
    rows.set_index(["region", "rate", "shop"]).to_excel(PATH)
    assert read(region="text", rate="number", shop="number", n="number") == rows.to_dict("list")


def test_a_merged_range_fills_its_own_cells_and_a_merged_title_fills_none():
    book = book_of(["Sales"], ["a", "b", "c"], ["x", None, 1], [None, None, 2], [None, "z", 3])
    for cells in ("A1:C1", "A3:B4"):
        book.active.merge_cells(cells)
    book.save(PATH)
    assert read(a="text", b="text") == {"a": ["x", "x", None], "b": ["x", "x", "z"]}


def test_a_formula_whose_saved_value_is_empty_text_is_missing():
    book_of(["a", "b"], [1, "x"], [2, '=IF(A3>5,"x","")']).save(PATH)
    rewrite(SHEET, b'<c r="B3">', b'<c r="B3" t="str">')
    assert read(b="text") == {"b": ["x", None]}


def test_a_zero_that_awaits_calculation_is_refused_only_in_a_column_that_is_read():
    with xlsxwriter.Workbook(PATH) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["a", "b", "c"], [0, 5, 6], [2, "=A3-2"]]):
            sheet.write_row(at, 0, row)
        sheet.write_formula("C3", "=A3*2", value=4)
    assert read(a="number", c="number") == {"a": [0, 2], "c": [6, 4]}
    with pytest.raises(ValueError, match=UNSAVED):
        read(b="number")
    rewrite("xl/workbook.xml", b' fullCalcOnLoad="1"', b"")  # as a spreadsheet saves it
    assert read(b="number") == {"b": [5, 0]}


@pytest.mark.parametrize("name", ["b", "c"])
def test_an_unsaved_array_formula_is_refused_in_each_of_its_columns(name):
    book = book_of(["a", "b", "c"], [1, 2, 3], [4])
    book.active["B3"] = ArrayFormula("B3:C3", "=B2:C2*2")
    book.save(PATH)
    with pytest.raises(ValueError, match=UNSAVED):
        read(**{name: "number"})


def test_a_column_of_unsaved_formulas_is_not_left_out_of_a_table_to_learn_from():
    book_of(["y", "b"], [1], [2, "=A3"]).save(PATH)
    with pytest.raises(ValueError, match=UNSAVED):
        read_table(PATH, "y", CsvOptions())


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_copy_of_the_table_is_ignored(state):
    book = book_of(["a", "old"], [1, 1])
    book.active.sheet_state = state
    current = book.create_sheet("Current")
    for row in (["a"], [2]):
        current.append(row)
    book.active = current
    book.save(PATH)
    assert read(a="number") == {"a": [2]}


def test_formatted_empty_cells_far_away_add_no_rows_or_columns():
    book = book_of(["a", "b"], [1, 2])
    for place in ("XFD1", "A1048576"):
        book.active[place].number_format = "0.00"
    book.save(PATH)
    source = open_workbook(PATH, ["a"])
    assert (source.headers, list(map(len, source.chunks))) == (["a", "b"], [1])


@pytest.mark.parametrize(("old", "new"), [(b"</sheetData>", b""), (b"<v>99</v>", b"<v>many</v>")])
def test_a_damaged_sheet_is_named(old, new):
    book_of(["a"], *([n] for n in range(100))).save(PATH)
    rewrite(SHEET, old, new)
    with pytest.raises(ValueError, match=r"Cannot read table\.xlsx as a workbook"):
        read(a="number")


@pytest.mark.parametrize("n_rows", [3, 100])
def test_data_bars_give_no_warning(recwarn, n_rows):
    with xlsxwriter.Workbook(PATH) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["a", *range(n_rows)])
        sheet.conditional_format(1, 0, n_rows, 0, {"type": "data_bar", "data_bar_2010": True})
    assert read(a="number") == {"a": list(range(n_rows))}
    assert not [warning for warning in recwarn if warning.category is UserWarning]


def test_a_code_keeps_the_zeros_that_its_format_shows():
    book = book_of(["zip", "y"], [1067, 1], [53111, 2])
    for cell in book.active["A"]:
        cell.number_format = "00000"
    book.save(PATH)
    assert read(zip="text") == {"zip": ["01067", "53111"]}
    assert read(zip="number") == {"zip": [1067, 53111]}
    assert read_table(PATH, "y", CsvOptions())[0]["zip"].tolist() == ["01067", "53111"]
