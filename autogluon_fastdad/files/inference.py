"""Each column's kind, for a table that no model has learnt yet."""

from __future__ import annotations

import re
from collections import Counter

import pandas as pd

from autogluon_fastdad.files.expected import Expected
from autogluon_fastdad.files.options import CsvOptions
from autogluon_fastdad.files.source import CODE_WITH_LEADING_ZERO, Chunk, Source
from autogluon_fastdad.rows.spellings import MISSING_WORDS

SAVED_INDEX = r"Unnamed: \d+|__index_level_\d+__"
NUMBER_IN_ANY_SPELLING = r"[-+\u2212(]?[$€£]?\s*[.,]?\d[\d\s.,'\u2019]*(?:[eE][-+]?\d+)?\s*[%€$£)-]?|[-+]?[iI]nf"
DAY_AND_MONTH = r"\d\d?[./-] ?\d\d?[./-] ?(?:\d{4}|\d\d)(?:[ T,].*)?"
CLEAR_MAJORITY = 0.9


def infer_columns(
    source: Source, chunk: Chunk, options: CsvOptions, *, as_text: set[int], label_position: int
) -> dict[int, Expected]:
    """Empty columns and a saved index are left out."""
    columns = {}
    for at, header in enumerate(source.headers):
        cells = chunk.columns[at].to_pandas()
        cells = cells.fillna("").str.strip() if source.is_text else cells
        is_filled = cells.ne("").any() if source.is_text else cells.notna().any()
        if at == label_position or ((is_filled or at in source.faults) and not re.fullmatch(SAVED_INDEX, header)):
            name = header.strip()
            if at in as_text:
                columns[at] = Expected(name, "text", is_stripped=True)
            else:
                columns[at] = _from_text(name, cells, options) if source.is_text else Expected(name, "as stored")
    if repeated := [name for name, n in Counter(column.name for column in columns.values()).items() if n > 1]:
        raise ValueError(f"{source.name} has the columns {repeated} more than once")
    return columns


def _from_text(name: str, cells: pd.Series, options: CsvOptions) -> Expected:
    """A column that is nearly all numbers is read as numbers, so that its odd cells get a message."""
    counts = cells.value_counts()
    as_text = Expected(name, "text", is_stripped=True)
    counts = counts[~(counts.index.str.casefold().isin(MISSING_WORDS) | counts.index.isin(options.missing))]
    words, shares = counts.index.str, counts / counts.sum()
    if counts.empty:
        return as_text
    if words.casefold().isin(["true", "false"]).all():
        return Expected(name, "text", levels=[True, False])
    if shares[words.fullmatch(DAY_AND_MONTH)].sum() > CLEAR_MAJORITY:
        return Expected(name, "date")
    is_number = words.fullmatch(NUMBER_IN_ANY_SPELLING)
    # A word such as "?" can fill any share of a number column, but it has few spellings.
    has_placeholders = is_number.mean() > 0.5 and not words.contains(r"\d")[~is_number].any()
    if (has_placeholders or shares[is_number].sum() > CLEAR_MAJORITY) and not words.fullmatch(
        CODE_WITH_LEADING_ZERO
    ).any():
        return Expected(name, "number", remedy="If they are codes, give --text.")
    return as_text
