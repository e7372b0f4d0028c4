"""A file as people save it gives the clean file's rows, or a message that names the cause."""

import argparse
import gzip
import io
import sys
import zipfile
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autogluon_fastdad.files import csv_files
from autogluon_fastdad.files.expected import Expected
from autogluon_fastdad.files.options import CsvOptions, add_table_arguments
from autogluon_fastdad.files.reader import TableWarning, as_frame, read_rows, read_table, stream_columns

CLEAN = "size,town,y\n1.5,Köln,a\n2000.25,Bonn,b\n"
ROWS = pd.DataFrame({"size": [1.5, 2000.25], "town": ["Köln", "Bonn"], "y": ["a", "b"]})
COLUMNS = [Expected("size", "number"), Expected("town", "text", ["Bonn", "Köln"]), Expected("y", "text", ["a", "b"])]


def saved(content, flags):
    Path("table.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    parser = argparse.ArgumentParser()
    add_table_arguments(parser)
    return Path("table.csv"), CsvOptions.from_arguments(parser.parse_args(flags))


def to_learn(content, *flags):
    path, options = saved(content, flags)
    return read_table(path, "y", options)[0]


def for_a_model(content, *flags, columns=COLUMNS):
    path, options = saved(content, flags)
    return pd.concat(map(as_frame, stream_columns(path, columns, options)), ignore_index=True)


def one_column(column, cells, *flags):
    content = "\n".join(["id;it", *(f"{at};{cell}" for at, cell in enumerate(cells))])
    return for_a_model(content, "--sep", ";", *flags, columns=[column])["it"].tolist()


both_ways = pytest.mark.parametrize("read", [to_learn, for_a_model])


@both_ways
@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), []),
        ('\ufeff"size","town","y"\n"1.5","Köln","a"\n"2000.25","Bonn","b"', []),
        (CLEAN + ",,\n\n", []),
        (CLEAN.replace("a\n", "a\n\n"), []),
        (CLEAN.replace("\n", ",\n"), []),
        (CLEAN.replace(",", " , "), []),
        (CLEAN.replace(",", ";"), []),
        (CLEAN.replace(",", "\t"), []),
        (CLEAN.replace(",", "\t"), ["--sep", r"\t"]),
        (CLEAN.replace(",", "|"), ["--sep", "|"]),
        (ROWS.to_csv(), []),
        ("Report, March\n\n" + CLEAN, ["--skip-rows", "2"]),
        ("Report, March\n\n" + CLEAN, []),
        ("Report of y,,\n,,\n" + CLEAN, []),
        ("\n" + CLEAN, []),
        (CLEAN.replace("\n", "\r"), []),
        (CLEAN.replace("2000.25", '"2,000.25"'), []),
        ("size;town;y\n1,5;Köln;a\n2.000,25;Bonn;b\n", []),
        ("size;town;y\n1,5;Köln;a\n2 000,25;Bonn;b\n", []),
        ('size,town,y\n"1,5",Köln,a\n"2000,25",Bonn,b\n', []),
        ('"a, b";"c,\nd";size;town;y\n;;1.5;Köln;a\n;;2000.25;Bonn;b\n', []),
        (CLEAN.encode("cp1252"), ["--encoding", "cp1252"]),
        (CLEAN.encode("utf-16"), ["--encoding", "utf-16"]),
        ("size;town;y\n1,5;Köln;a\n2.000,25;Bonn;b\n", ["--sep", ";", "--decimal", ",", "--thousands", "."]),
    ],
)
def test_a_resaved_file_reads_as_the_clean_one(read, content, flags):
    pd.testing.assert_frame_equal(read(content, *flags), ROWS)


@both_ways
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not utf-8 text. Give --encoding"),
        (CLEAN.encode("utf-16"), "not utf-8 text. Give --encoding"),
        ("", "has no header"),
        ('size,town,y\n"1,234",Bonn,a\n7,Bonn,a\n', "row 2: column 'size' holds '1,234', which may be.*--decimal"),
        ("size;town;y\n1.234;Bonn;a\n7;Bonn;a\n", "row 2: column 'size' holds '1.234', which may be.*--decimal"),
        ("size\ttown\ty\n1.234\tBonn\ta\n7\tBonn\ta\n", "row 2: column 'size' holds '1.234', which may be.*--decimal"),
        ("size;town;y\n1.5;Bonn;a\n2,5;Bonn;a\n", "row 3: column 'size' holds '2,5', which is not a number"),
        (CLEAN.replace(",b", ",b,9"), "row 3 has 4 cells, but the header has 3"),
        (CLEAN.replace(",b", ""), "row 3 has 2 cells, but the header has 3"),
        (CLEAN.replace("Bonn", '"Bonn'), "a quote from row 3 on is never closed"),
        (CLEAN.replace(",a", ',"a'), "a quote from row 2 on is never closed"),
        (CLEAN + ",Total,c\n", "row 4 holds totals"),
        ("size,town,y,y\n1,Bonn,a,b\n", "'y' 2 times"),
    ],
)
def test_a_file_that_would_be_misread_is_refused_with_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@both_ways
def test_a_question_mark_in_a_quarter_of_a_number_column_is_missing_once_it_is_named(read):
    content = "size,town,y\n" + "1,Bonn,a\n2,Bonn,a\n?,Bonn,b\n3,Bonn,b\n"
    with pytest.raises(ValueError, match=r"row 4: column 'size' holds '\?'.*--missing"):
        read(content)
    np.testing.assert_array_equal(read(content, "--missing", "?")["size"], [1, 2, np.nan, 3])


def test_the_region_na_and_codes_that_look_like_numbers_stay_text():
    content = "region,code,zip,n,y\nNA,10.0,01067,NA,a\nEU,10,53111,2,b\n,A7,20095,3,a\n"
    learnt = to_learn(content)
    assert learnt.drop(columns="n").to_dict("list") == {
        "region": ["NA", "EU", None],
        "code": ["10.0", "10", "A7"],
        "zip": ["01067", "53111", "20095"],
        "y": ["a", "b", "a"],
    }
    np.testing.assert_array_equal(learnt["n"], [np.nan, 2, 3])
    assert one_column(Expected("it", "text", ["NA", "10", "10.0"]), ["NA", "10.0", "10"]) == ["NA", "10.0", "10"]
    assert to_learn("zip,y\n53111,a\n", "--text", "ZIP")["zip"].tolist() == ["53111"]


def test_levels_that_were_not_text_come_back_as_they_were():
    column = Expected("it", "text", [0, 7, 2**60 + 1, Decimal("0.1"), "x"])
    assert one_column(column, ["7.0", " 0", 2**60 + 1, "0.10", "x"]) == [7, 0, 2**60 + 1, Decimal("0.1"), "x"]
    assert one_column(Expected("it", "text", [True], is_flag=True), ["TRUE", "true", ""]) == [True, True, None]
    assert one_column(Expected("it", "text", ["true", " a"]), ["TRUE", "a", " a"]) == ["true", " a", " a"]
    assert one_column(Expected("it", "text", ["São Paulo"]), ["Sa\u0303o\u00a0Paulo"]) == ["São Paulo"]
    assert one_column(Expected("it", "number"), ["TRUE", "False", 2**62 + 1]) == [1, 0, 2**62 + 1]


def test_values_that_the_model_does_not_know_are_named(recwarn):
    flag = Expected("it", "text", ["yes"], is_flag=True)
    one_column(flag, ["yes", "no", "no"])
    assert not recwarn
    with pytest.warns(TableWarning, match=r"'it' .* \['Y', 'N'\]"):
        one_column(flag, ["Y", "N"])
    with pytest.warns(TableWarning, match="KÃ¶ln"):
        for_a_model(CLEAN, "--encoding", "cp1252")


@pytest.mark.parametrize("flags", [[], ["--decimal", ",", "--thousands", "."]])
def test_a_day_first_date_is_never_a_number_and_is_never_guessed(flags):
    content, day = "day;y\n11.03.2024;a\n", pd.Timestamp("2024-03-11")
    with pytest.raises(ValueError, match=r"column 'day' holds '11\.03\.2024'.*--date-format"):
        to_learn(content, *flags)
    assert to_learn(content, *flags, "--date-format", "%d.%m.%Y")["day"].tolist() == [day]
    with pytest.raises(ValueError, match="not a number"):
        one_column(Expected("it", "number"), ["11.03.2024"], *flags)


def test_a_date_column_takes_what_is_certain_and_refuses_the_rest():
    column, day = Expected("it", "date"), pd.Timestamp("2024-03-25")
    assert one_column(column, ["2024-03-25", "25/03/2024", "3/25/2024", "25 Mar 2024", ""]) == [day] * 4 + [None]
    assert one_column(column, ["25/03/24", "2024-03-25"], "--date-format", "%d/%m/%y") == [day, day]
    assert one_column(Expected("it", "date", has_placeholders=True), ["unknown"]) == [None]
    for cell in ("Sun 01/12/2024", "10:30 01/12/2024", "01.12.2024.", "01 12 2024", "011224"):
        with pytest.raises(ValueError, match="Give --date-format"):
            one_column(column, [cell])
    for cell in ("45376", "unknown", "25/03/24", "10:30", "2024-13-45"):
        with pytest.raises(ValueError, match=f"row 2: column 'it' holds '{cell}'"):
            one_column(column, [cell])
    with pytest.raises(ValueError, match="does not fit --date-format"):
        one_column(column, ["03/25/2024"], "--date-format", "%d/%m/%Y")


@pytest.mark.parametrize("cell", ["09-Feb-53", "Feb 9th, 1953", "1953-02-09 10h"])
def test_a_date_that_an_export_refuses_is_refused_for_a_predictor_too(cell):
    with pytest.raises(ValueError, match=f"row 2: column 'it' holds '{cell}', which is no certain date"):
        one_column(Expected("it", "date"), [cell])


@settings(max_examples=100)
@given(
    st.datetimes(datetime(1700, 1, 13), datetime(2200, 1, 1)).filter(lambda time: time.day > 12),
    st.sampled_from(["%Y-%m-%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%m/%d/%Y", "%a, %d %b %Y", "%B %d, %Y"]),
    st.sampled_from([" %H:%M:%S", " %I:%M:%S %p", " %H:%M:%S.%f"]),
    st.booleans(),
)
def test_a_date_with_one_meaning_reaches_a_predictor_as_that_time(time, day, clock, came_as_text):
    text, column = time.strftime(day + clock), Expected("it", "date", has_placeholders=came_as_text)
    assert one_column(column, [text]) == [datetime.strptime(text, day + clock)]


def test_a_level_that_is_a_number_is_found_in_any_spelling_of_that_number():
    column = Expected("it", "text", [1067, np.float32(0.1), 2000.5])
    found = one_column(column, ["01067", "0,1", "2.000,5", "NA"], "--decimal", ",", "--thousands", ".")
    assert found == [*column.levels, None]


def test_a_model_that_reads_text_gets_each_date_as_it_is_spelt_unless_a_flag_says_how_to_read_it():
    column = Expected("it", "date", has_placeholders=True, takes_text=True)
    cells = ["09-Feb-53", "25/03/2024", "05/05/2024", "00/00/00", "45376", "today"]
    assert one_column(column, [*cells, "?"], "--missing", "?") == [*cells, None]
    found = one_column(column, ["25.03.24", "2024-03-01", "today"], "--date-format", "%d.%m.%y")
    assert found == ["2024-03-25 00:00:00", "2024-03-01", "today"]
    for cell in ("01/02/2024", "Thu, 1.2.2024 10:30", "25/03/24"):
        with pytest.raises(ValueError, match=r"row 2: .* Give --date-format"):
            one_column(column, [cell])


def test_headers_match_in_any_case_and_with_any_padding_but_an_exact_one_wins():
    pd.testing.assert_frame_equal(for_a_model(CLEAN.replace("size,town,y", " SIZE\u00a0,Town ,Y")), ROWS)
    assert read_table(saved(CLEAN.replace(",y", ", Y "), [])[0], "y", CsvOptions())[1] == "Y"
    columns = [Expected("a", "number"), Expected("A", "number"), Expected(3, "number")]
    assert for_a_model("A,a,3\n1,2,4\n", columns=columns).to_dict("list") == {"a": [2], "A": [1], 3: [4]}
    with pytest.raises(ValueError, match=r"a column for each of \['a', 'A'\]"):
        for_a_model("a,3\n1,4\n", columns=columns)


def test_a_file_may_have_one_column_in_which_an_empty_line_is_a_missing_value():
    with pytest.warns(TableWarning, match="row 3 is empty"):
        np.testing.assert_array_equal(for_a_model("size\n1\n\n3\n\n", columns=COLUMNS[:1])["size"], [1, np.nan, 3])


def test_an_ordinary_last_row_is_not_taken_for_totals():
    assert len(one_column(Expected("it", "number"), [1, -1] * 10 + [1, 1])) == 22
    assert len(one_column(Expected("it", "number"), [10] * 12 + [120])) == 13
    assert len(to_learn("kind,y\nTotal,a\nPart,b\nTotal,a\n")) == 3


def test_a_row_with_no_label_is_named():
    with pytest.raises(ValueError, match="row 3 has no value for 'y'"):
        to_learn(CLEAN.replace(",b", ","))


@pytest.mark.parametrize(("encoding", "is_read"), [("utf-8-sig", True), ("cp1252", False)])
def test_standard_input_is_read_as_a_file_is(monkeypatch, encoding, is_read):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode(encoding))))
    if is_read:
        pd.testing.assert_frame_equal(read_rows(Path("-"), COLUMNS, CsvOptions()), ROWS)
    else:
        with pytest.raises(ValueError, match="standard input is not utf-8 text"):
            read_rows(Path("-"), COLUMNS, CsvOptions())


@pytest.mark.parametrize("ending", ["gz", "GZ", "bz2", "xz", "zip", "tar", "tar.gz"])
def test_a_compressed_file_is_read_and_a_cut_one_is_named(ending):
    ROWS.to_csv(path := Path(f"table.csv.{ending}"), index=False)
    pd.testing.assert_frame_equal(read_rows(path, COLUMNS, CsvOptions()), ROWS)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(ValueError, match=f"Cannot read {path}"):
        read_rows(path, COLUMNS, CsvOptions())


def test_zstandard_is_read_and_an_archive_of_two_files_is_refused():
    Path("table.csv.zst").write_bytes(pa.compress(CLEAN.encode(), "zstd"))
    pd.testing.assert_frame_equal(read_rows(Path("table.csv.zst"), COLUMNS, CsvOptions()), ROWS)
    with zipfile.ZipFile("two.zip", "w") as archive:
        for name in ("march.csv", "april.csv"):
            archive.writestr(name, CLEAN)
    with pytest.raises(ValueError, match="must hold one file, but it has 2"):
        read_rows(Path("two.zip"), COLUMNS, CsvOptions())


def test_a_parquet_files_types_give_way_to_the_models():
    stored = {"SIZE": ["1.5", None], "zip": [53111, 20095], "town": pd.Categorical(["Bonn ", None])}
    pd.DataFrame(stored, index=[5, 3]).to_parquet("table.parquet")
    columns = [*COLUMNS[:2], Expected("zip", "text", ["53111", "20095"])]
    rows = read_rows(Path("table.parquet"), columns, CsvOptions())
    expected = pd.DataFrame({"size": [1.5, np.nan], "town": ["Bonn", None], "zip": ["53111", "20095"]})
    pd.testing.assert_frame_equal(rows, expected)
    assert list(read_table(Path("table.parquet"), "zip", CsvOptions())[0]) == list(stored)
    with pytest.raises(ValueError, match="'zip' must hold dates, not int64"):
        read_rows(Path("table.parquet"), [Expected("zip", "date")], CsvOptions())
    Path("table.parquet").write_text(CLEAN, encoding="utf-8")
    with pytest.raises(ValueError, match="as Parquet"):
        read_rows(Path("table.parquet"), columns, CsvOptions())


@settings(max_examples=60)
@pytest.mark.filterwarnings("ignore::autogluon_fastdad.files.reader.TableWarning")
@given(
    rows=st.lists(
        st.tuples(
            st.none() | st.floats(allow_nan=False), st.none() | st.text('a1 ,;"\né', min_size=1).map("x{}x".format)
        ),
        max_size=10,
    ),
    block=st.integers(1, 30),
)
def test_what_pandas_writes_comes_back_exactly_in_chunks_of_any_size(rows, block):
    written = pd.DataFrame([*rows, (1.0, "end")], columns=["n", "t"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_files, "BLOCK_BYTES", block)
        patch.setattr(csv_files, "MAX_HEAD_CHARACTERS", 4)
        found = for_a_model(
            written.to_csv(index=False) + ",\n", columns=[Expected("n", "number"), Expected("t", "text")]
        )
    np.testing.assert_array_equal(found["n"], written["n"])
    assert found["t"].tolist() == written["t"].tolist()


@pytest.mark.parametrize("block", [7, 20, 1000])
def test_an_inch_mark_beside_cells_of_several_lines_loses_no_row(monkeypatch, block):
    monkeypatch.setattr(csv_files, "BLOCK_BYTES", block)
    monkeypatch.setattr(csv_files, "MAX_HEAD_CHARACTERS", 7)
    content = "id;it\n" + '1;5" disk\n2;"two\nlines"\n3;plain\n' * 5
    found = for_a_model(content, columns=[Expected("it", "text")])["it"].tolist()
    assert found == ['5" disk', "two\nlines", "plain"] * 5


@pytest.mark.parametrize("block", range(8, 24))
def test_a_quoted_windows_line_break_survives_wherever_a_block_ends(monkeypatch, block):
    monkeypatch.setattr(csv_files, "BLOCK_BYTES", block)
    monkeypatch.setattr(csv_files, "MAX_HEAD_CHARACTERS", 8)
    found = for_a_model("id;it\r\n" + '1;"a\r\nb"\r\n2;c\r\n' * 9, columns=[Expected("it", "text")])
    assert found["it"].tolist() == ["a\r\nb", "c"] * 9


def test_an_endless_line_is_refused_before_it_is_read_whole():
    Path("table.csv.gz").write_bytes(gzip.compress(CLEAN.encode()) + gzip.compress(b"x" * 10**7) * 1000)
    with pytest.raises(ValueError, match="row 4 has over"):
        read_rows(Path("table.csv.gz"), COLUMNS, CsvOptions())


def test_a_decimal_comma_that_first_shows_in_a_later_block_is_read(monkeypatch):
    monkeypatch.setattr(csv_files, "BLOCK_BYTES", 8)
    monkeypatch.setattr(csv_files, "MAX_HEAD_CHARACTERS", 8)
    assert one_column(Expected("it", "number"), [1, 2, 3, 4, "0,5", "1.250"]) == [1, 2, 3, 4, 0.5, 1250]


def test_a_repeated_header_is_numbered_as_fit_numbers_it():
    content, columns = "n,n,y\n1,2,a\n", [Expected("n", "number"), Expected("n.1", "number")]
    assert for_a_model(content, columns=columns).to_dict("list") == {"n": [1], "n.1": [2]}
    assert list(to_learn(content)) == list(pd.read_csv("table.csv"))


def test_na_is_missing_in_a_category_that_has_no_such_level():
    assert one_column(Expected("it", "text", ["a", "b"]), ["NA", "a"]) == [None, "a"]


def test_a_workbook_gives_the_sheet_that_has_the_columns():
    day = Expected("day", "date")
    rows = ROWS.assign(day=pd.to_datetime(["2024-03-01 00:00", "2024-01-02 10:30"]))
    with pd.ExcelWriter("table.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"About": ["this file"]}).to_excel(book, sheet_name="Notes")
        rows.to_excel(book, sheet_name="March", startrow=2, index=False)
        book.sheets["March"]["A1"] = "Sales"
    pd.testing.assert_frame_equal(read_rows(Path("table.xlsx"), [*COLUMNS, day], CsvOptions()), rows)
    with pd.ExcelWriter("table.xlsx", mode="a", engine="openpyxl") as book:
        rows.to_excel(book, sheet_name="April")
    with pytest.raises(ValueError, match=r"each of the sheets \['March', 'April'\]"):
        read_rows(Path("table.xlsx"), COLUMNS, CsvOptions())
    rows.assign(size=[1, "=1+1"]).to_excel("table.xlsx")
    with pytest.raises(ValueError, match="row 3 has a formula with no saved value"):
        read_rows(Path("table.xlsx"), COLUMNS, CsvOptions())


@pytest.mark.parametrize(
    ("cells", "flags", "sizes"),
    [
        ([1.234, 7], {}, [1.234, 7]),
        (["12,5", "301.302", 1.234, -0.05], {}, [12.5, 301302, 1.234, -0.05]),
        (["\u221212,5", "\u22123"], {}, [-12.5, -3]),
        (["12.5", "301,302", 1.234], {}, [12.5, 301302, 1.234]),
        (["301.302", 1.234], {"thousands": "."}, [301302, 1.234]),
    ],
)
def test_a_workbooks_text_has_a_decimal_mark_and_its_numbers_have_none(cells, flags, sizes):
    pd.DataFrame({"size": cells, "y": "a"}).to_excel("table.xlsx", index=False)
    path, options = Path("table.xlsx"), CsvOptions(**flags)
    assert as_frame(*stream_columns(path, COLUMNS[:1], options))["size"].tolist() == sizes
    assert read_table(path, "y", options)[0]["size"].tolist() == sizes


@settings(max_examples=25, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False, width=32), min_size=1, max_size=20))
def test_a_workbooks_numbers_keep_their_values_beside_decimal_commas(values):
    pd.DataFrame({"size": ["0,5", *values]}).to_excel("table.xlsx", index=False)
    found = read_rows(Path("table.xlsx"), COLUMNS[:1], CsvOptions())["size"]
    np.testing.assert_allclose(found, [0.5, *values], rtol=1e-14)  # a workbook keeps 16 digits


@pytest.mark.parametrize(("name", "save"), [("table.xlsx", "to_excel"), ("table.parquet", "to_parquet")])
def test_text_that_may_have_thousands_is_refused_in_a_workbook_and_in_parquet(name, save):
    getattr(pd.DataFrame({"size": ["301.302", "7"]}), save)(name, index=False)
    with pytest.raises(ValueError, match=r"holds '301\.302', which may be a fraction or a whole number"):
        read_rows(Path(name), COLUMNS[:1], CsvOptions())


def test_a_parquet_folder_is_read_in_order_and_a_null_spoils_no_long_id():
    ids = [2**60 + 1, None, 2**60 + 3]
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for at, part in enumerate((ids[:2], ids[2:])):
        pd.DataFrame({"id": pd.array(part, "Int64")}).to_parquet(f"parts/part-{at}.parquet")
    columns = [Expected("id", "text", [2**60 + 1, 2**60 + 3])]
    assert [cell for chunk in stream_columns(Path("parts"), columns, CsvOptions()) for cell in chunk["id"]] == ids
