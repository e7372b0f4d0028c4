"""How a page writes its numbers and its tables."""

from __future__ import annotations

import math

import pandas as pd


def table(frame: pd.DataFrame) -> str:
    """The index is the first column, under its name if it has one. A missing value leaves its cell empty."""
    header = [frame.index.name or "", *frame.columns]
    rows = [header, ["---"] * len(header), *frame.itertuples(name=None)]
    return "\n".join("| " + " | ".join("" if pd.isna(cell) else str(cell) for cell in row) + " |" for row in rows)


def rounded(value: float, digits: int = 2) -> str:
    """Write a number to so many significant digits, with no exponent. A missing one gives an empty text."""
    if pd.isna(value):
        return ""
    if value == 0:
        return "0"
    value = float(f"{value:.{digits}g}")
    n_decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    return f"{value:,.{n_decimals}f}"


def spread(values: pd.Series, digits: int = 2) -> str:
    """Write the median, and the range in brackets."""
    median, least, greatest = (rounded(value, digits) for value in values.agg(["median", "min", "max"]))
    return f"{median} ({least} to {greatest})"


def percent(share: float, n_decimals: int = 1) -> str:
    """Write a change with its sign."""
    return f"{share:+.{n_decimals}%}"


def count(holds: pd.Series) -> str:
    """Write how many of some conditions hold."""
    return f"{int(holds.sum())} of {len(holds)}"
