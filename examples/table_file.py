"""Read a user's CSV or Parquet file, and stop with the cause where it would be misread."""

from __future__ import annotations

import argparse
from pathlib import Path

import pandas as pd

LOOKS_LIKE_A_NUMBER = r"\s*[-+\u2212(]?[$€£]?\s*\d[\d\s.,'\u2019]*(?:[eE][-+]?\d+)?\s*[%€)-]?\s*"
DAY_AND_MONTH_IN_EITHER_ORDER = r"\d{1,2}[./-]\d{1,2}[./-]\d{2,4}(?:[ T].*)?"


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, help="a CSV or Parquet file")
    parser.add_argument("--label", help="the column to predict")
    csv = parser.add_argument_group("CSV files")
    csv.add_argument("--sep", default=",", help=r"the separator, such as ';' or '\t'")
    csv.add_argument("--decimal", default=".")
    csv.add_argument("--thousands")
    csv.add_argument("--encoding", default="utf-8")
    csv.add_argument("--skip-rows", type=int, default=0, help="lines above the header")
    csv.add_argument("--date-format", help="how to read dates like 01/02/2024, such as %%d/%%m/%%Y")
    csv.add_argument("--missing", nargs="*", default=[], help="further spellings of a missing value")
    csv.add_argument("--text", nargs="*", default=[], help="columns that are codes, however numeric they look")


def read_table(arguments: argparse.Namespace) -> pd.DataFrame:
    """Raises ``ValueError`` with a message for the user."""
    path, label = arguments.file, arguments.label
    is_parquet = path.suffix.lower() in (".parquet", ".pq")
    try:
        table = pd.read_parquet(path) if is_parquet else _read_csv(arguments)
    except UnicodeError as error:
        raise ValueError(f"{path} is not {arguments.encoding} text. Give --encoding, such as cp1252.") from error
    except pd.errors.ParserError as error:
        raise ValueError(f"{path}: {str(error).strip()}. Check --sep and --skip-rows.") from error
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error}") from error

    table = table.rename(columns=lambda name: str(name).strip()).dropna(how="all").dropna(how="all", axis="columns")
    if table.empty:
        raise ValueError(f"{path} has no rows of data")
    if label not in table:
        hint = "" if is_parquet else " If they look wrong, give --sep, --skip-rows or --encoding."
        raise ValueError(f"--label must be one of the columns {list(table.columns)}, not {label!r}.{hint}")
    if table[label].isna().any():
        raise ValueError(f"Data row {table[label].isna().to_numpy().argmax() + 1} has no value for {label!r}")
    if not is_parquet:
        for name in table.select_dtypes("object").columns.difference(arguments.text):
            if table[name].dropna().astype(str).str.fullmatch(DAY_AND_MONTH_IN_EITHER_ORDER).mean() > 0.8:
                table[name] = _dates(table[name], arguments.date_format)
            else:
                _refuse_misread_numbers(table[name])
        if str(table.iloc[-1, 0]).lower() in ("total", "grand total", "sum"):
            raise ValueError(f"The last row, {table.iloc[-1, 0]!r}, is a summary and not an observation. Delete it.")
    return table.reset_index(drop=True)


def _read_csv(arguments: argparse.Namespace) -> pd.DataFrame:
    table = pd.read_csv(
        arguments.file,
        sep=arguments.sep.replace(r"\t", "\t"),
        decimal=arguments.decimal,
        thousands=arguments.thousands,
        encoding=arguments.encoding,
        skiprows=arguments.skip_rows,
        na_values=arguments.missing,
        dtype=dict.fromkeys(arguments.text, str),
        skipinitialspace=True,
        low_memory=False,
    )
    if not isinstance(table.index, pd.RangeIndex):  # pandas has shifted every column to make room
        raise pd.errors.ParserError("rows have more cells than the header")
    return table.map(lambda cell: cell.strip() if isinstance(cell, str) else cell)


def _dates(column: pd.Series, date_format: str | None) -> pd.Series:
    """AutoGluon would guess the order of day and month anew for each cell."""
    if date_format is None:
        raise ValueError(f"Column {column.name!r} has dates like {column.dropna().iloc[0]!r}. Give --date-format.")
    return pd.to_datetime(column, format=date_format)


def _refuse_misread_numbers(column: pd.Series) -> None:
    """Numbers that pandas left as text would be learnt as categories."""
    cells = column.dropna().astype(str)
    unreadable = pd.to_numeric(cells, errors="coerce").isna()
    if cells.str.fullmatch(LOOKS_LIKE_A_NUMBER).mean() > 0.8 and unreadable.any():
        row = unreadable.idxmax()
        raise ValueError(
            f"Column {column.name!r} looks numeric, but data row {row + 1} holds {cells[row]!r}. "
            f"Give --decimal, --thousands or --missing, mend the cell, or keep it as text with --text."
        )
