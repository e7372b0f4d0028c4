"""A table's cells as the text that an export's own reader takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from autogluon_fastdad.rows.cells import cell_text, refusal
from autogluon_fastdad.rows.tables import Table
from autogluon_fastdad.values.reader import Column

MISSING_SIZE = -1


def row_texts(table: Table, columns: Sequence[Column]) -> pa.LargeStringArray:
    """One row's cells after another's. A missing value is null."""
    by_column = pa.concat_arrays(list(map(_column_texts, table.cells, columns)))
    return by_column.take(np.arange(len(by_column)).reshape(len(columns), table.n_rows).T.ravel())


def sizes_and_bytes(texts: pa.LargeStringArray) -> tuple[np.ndarray, bytes]:
    """The size of each text of ``row_texts``, and all their UTF-8 in that order."""
    offsets = np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1)
    sizes = np.where(texts.is_null().to_numpy(zero_copy_only=False), MISSING_SIZE, np.diff(offsets))
    return sizes, texts.buffers()[2][: offsets[-1]].to_pybytes()


def as_rows(texts: pa.LargeStringArray, n_columns: int) -> list[list[str | None]]:
    return texts.to_numpy(zero_copy_only=False).reshape(-1, n_columns).tolist()


def _column_texts(cells: Any, column: Column) -> pa.LargeStringArray:
    if isinstance(cells, np.ndarray) and column.input == "numbers":
        return pa.array(cells.astype(np.float64), from_pandas=True).cast(pa.large_string())
    if isinstance(cells, np.ndarray) and column.input == "datetimes":  # ticks in UTC
        times = cells.view(f"datetime64[{column.unit}]")
        spelt = np.datetime_as_string(times, timezone="UTC" if column.takes_zones else "naive")
        return pa.array(spelt.tolist(), pa.large_string())
    texts = []
    for cell in cells:
        try:
            text = cell_text(cell, column.input)
            texts.append(None if text is None else text.encode())
        except (TypeError, ValueError, ArithmeticError) as error:
            raise refusal(column.name, column.input, cell, error) from error
    return pa.array(texts, pa.large_string())
