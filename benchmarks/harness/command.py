"""What every benchmark's command takes, and how it prints a table."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from benchmarks.harness.records import add_record_arguments


def benchmark_parser(description: str | None, tables: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a folder of NAME.parquet tables and their manifest.csv")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for teachers and students")
    parser.add_argument("--tables", nargs="*", default=list(tables))
    add_record_arguments(parser)
    return parser


def show(title: str, frame: pd.DataFrame) -> None:
    print(f"\n{title}\n{frame.to_string(float_format='{:.4g}'.format)}")
