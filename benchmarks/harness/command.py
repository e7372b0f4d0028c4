"""What every benchmark's command takes, and how it prints a table."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from benchmarks.harness.records import add_record_arguments

STAMPS = ["commit", "source", "processor", "recipe", "seed", "set"]


def benchmark_parser(description: str | None, tables: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a folder of NAME.parquet tables and their manifest.csv")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for teachers and students")
    parser.add_argument("--tables", nargs="*", default=list(tables))
    add_record_arguments(parser)
    return parser


def ranges(frame: pd.DataFrame, by: str) -> pd.DataFrame:
    """Return the least, the median and the greatest of each measured number, with a column for each group."""
    numbers = frame.drop(columns=STAMPS, errors="ignore").select_dtypes("number")
    return numbers.groupby(frame[by]).agg(["min", "median", "max"]).T


def show(title: str, frame: pd.DataFrame) -> None:
    """Print the figures without their stamps, which are alike for a whole run."""
    frame = frame.drop(columns=STAMPS, errors="ignore")
    frame = frame[~frame.index.get_level_values(0).isin(STAMPS)]
    print(f"\n{title}\n{frame.to_string(float_format='{:.4g}'.format)}")
