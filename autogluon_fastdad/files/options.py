"""How a CSV file is spelt, and the flags that say so."""

from __future__ import annotations

import argparse
import codecs
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from autogluon_fastdad.runtime.checks import check_count


@dataclass(frozen=True, kw_only=True)
class CsvOptions:
    sep: str | None = None
    decimal: str | None = None
    """With ``None``, the header shows the separator, and the cells show the decimal mark."""
    thousands: str | None = None
    encoding: str = "utf-8"
    skip_rows: int = 0
    date_format: str | None = None
    missing: Sequence[str] = ()
    text: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_count("--skip-rows", self.skip_rows, minimum=0)
        for flag, mark in (("--decimal", self.decimal), ("--thousands", self.thousands)):
            if mark is not None and (len(mark) != 1 or mark.isalnum()):
                raise ValueError(f"{flag} must be one mark, such as ',', not {mark!r}")
        if self.sep is not None and (len(self.sep) != 1 or not self.sep.isascii() or self.sep in '"\r\n'):
            raise ValueError(f"--sep must be one ASCII character, such as '|', not {self.sep!r}")
        if self.decimal is not None and self.decimal == self.thousands:
            raise ValueError(f"--decimal and --thousands must differ, but both are {self.decimal!r}")
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise ValueError(f"--encoding must be a name such as cp1252, not {self.encoding!r}") from None

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> CsvOptions:
        return cls(**{field.name: getattr(arguments, field.name) for field in fields(cls) if field.name in arguments})


def add_csv_arguments(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("CSV files")
    group.add_argument("--sep", type=lambda text: text.replace(r"\t", "\t"), help=r"the separator, such as '|' or '\t'")
    group.add_argument("--decimal", help="the decimal mark, if the cells leave it open")
    group.add_argument("--thousands", help="the mark between groups of digits")
    group.add_argument("--encoding", default="utf-8", help="such as cp1252 or utf-16")
    group.add_argument("--skip-rows", type=int, default=0, help="lines above the header")
    group.add_argument("--date-format", help="how to read dates like 01/02/2024, such as %%d/%%m/%%Y")
    group.add_argument("--missing", nargs="*", default=[], help="further spellings of a missing value")
    return group


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    """For a file to learn from, where no model says what each column is."""
    parser.add_argument("file", nargs="?", type=Path, help="a CSV, xlsx or Parquet file")
    parser.add_argument("--label", help="the column to predict")
    group = add_csv_arguments(parser)
    group.add_argument("--text", nargs="*", default=[], help="columns that are codes, however numeric they look")
