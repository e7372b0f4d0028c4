"""The parts of a Parquet folder are one table, or a message names the part that is not."""

from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autogluon_fastdad.files.expected import Expected
from autogluon_fastdad.files.options import CsvOptions
from autogluon_fastdad.files.reader import read_rows, read_table

FOLDER = Path("parts")


def save(*parts):
    FOLDER.mkdir()
    for at, part in enumerate(parts):
        pq.write_table(pa.table(part), FOLDER / f"part-{at}.parquet")


def read(**kinds):
    return read_rows(FOLDER, [Expected(*pair) for pair in kinds.items()], CsvOptions()).to_dict("list")


def test_parts_whose_types_differ_share_the_one_that_holds_them_all():
    save(
        {"n": [1], "town": [None]},
        {"town": pa.array(["Bonn"]).dictionary_encode(), "n": [2.5]},
        {"n": pa.array([3], pa.int8()), "town": pa.array(["Köln"], pa.large_string())},
        {"no rows": []},
    )
    assert read(n="number", town="text") == {"n": [1, 2.5, 3], "town": [None, "Bonn", "Köln"]}


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"Rate": [0.2]}, r"part-1\.parquet lacks the column 'rate'"),
        ({"rate": ["high"]}, r"part-1\.parquet holds 'rate' as string, but earlier parts hold it as double"),
    ],
)
def test_a_part_that_differs_is_named_if_that_column_is_needed(second, message):
    save({"rate": [0.1], "y": [1]}, {**second, "y": [2]})
    with pytest.raises(ValueError, match=message):
        read(rate="number")
    with pytest.raises(ValueError, match=message):
        read_table(FOLDER, "y", CsvOptions())
    assert read(y="number") == {"y": [1, 2]}


def test_a_column_that_only_a_later_part_has_is_not_left_out_in_silence():
    save({"y": [1]}, {"y": [2], "rate": [0.1]})
    with pytest.raises(ValueError, match=r"part-0\.parquet lacks the column 'rate'"):
        read_table(FOLDER, "y", CsvOptions())


def test_a_categorys_parts_are_still_a_category_to_learn_from():
    save(*({"zip": pa.array([town]).dictionary_encode(), "y": [1]} for town in ("a", "b")))
    assert read_table(FOLDER, "y", CsvOptions())[0]["zip"].dtype == "category"


def test_the_names_of_partitions_keep_their_leading_zeros():
    rows = pd.DataFrame({"y": [1, 2], "zip": ["01067", "53111"], "year": [2023, 2024]})
    rows.to_parquet(FOLDER, partition_cols=["zip", "year"])
    assert read_table(FOLDER, "y", CsvOptions())[0].to_dict("list") == rows.to_dict("list")
    assert read(zip="text", year="number") == {"zip": ["01067", "53111"], "year": [2023, 2024]}
    assert read(zip="number") == {"zip": [1067, 53111]}


@settings(max_examples=30)
@given(st.lists(st.decimals(-(10**9), 10**9, places=8), min_size=1))
def test_decimals_are_learnt_as_the_nearest_numbers(prices):
    whole = pa.array([Decimal(10**17 + 1)] * len(prices), pa.decimal128(18, 0))
    pq.write_table(pa.table({"price": pa.array(prices, pa.decimal128(20, 8)), "y": whole}), "table.parquet")
    table = read_table(Path("table.parquet"), "y", CsvOptions())[0]
    assert table.dtypes.tolist() == ["float64", "int64"]
    assert table.to_dict("list") == {"price": list(map(float, prices)), "y": [10**17 + 1] * len(prices)}
