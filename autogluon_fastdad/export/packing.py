"""Raw rows as the packed inputs that every back end takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from autogluon_fastdad.export.rows.tables import Table
from autogluon_fastdad.export.rows.values import Column

DTYPES: dict[str, Any] = {"numbers": np.float64, "strings": object, "datetimes": np.int64}

Packed = dict[str, np.ndarray]
"""From each input's name to its (rows, columns) array."""


def pack(table: Table, columns: Sequence[Column]) -> Packed:
    packed = {}
    for name, dtype in DTYPES.items():
        members = [pair for pair in zip(columns, table.cells, strict=True) if pair[0].input == name]
        packed[name] = np.empty((table.n_rows, len(members)), dtype)
        for position, (column, cells) in enumerate(members):
            packed[name][:, position] = _pack_cells(cells, column) if isinstance(cells, list) else cells
    return packed


def _pack_cells(cells: list[Any], column: Column) -> list[Any]:
    # Text repeats, so each distinct one is read once. Other values can be equal and still be read differently.
    texts = {cell: column.pack(cell) for cell in {cell for cell in cells if type(cell) is str}}
    return [texts[cell] if type(cell) is str else column.pack(cell) for cell in cells]
