"""How much memory training a student takes, beyond the rows that it is given."""

from __future__ import annotations

from autogluon_fastdad.columns.tree_input import MAX_ONE_HOT_CODES, MAX_TARGET_COLUMNS
from autogluon_fastdad.nets.memory import TableShape

BYTES_PER_CELL = 16
"""The float32 matrix, its parts while it is built, and the library's own copy."""
BYTES_PER_ROW = 64
BYTES_PER_OUTPUT = 56
"""Targets, scores, gradients and curvatures."""


def matrix_bytes(table: TableShape) -> int:
    widest_level_column = max(MAX_ONE_HOT_CODES, 1 + min(table.n_outputs, MAX_TARGET_COLUMNS))
    n_cells = table.n_numbers + min(table.n_levels, widest_level_column * table.n_level_columns)
    return table.n_rows * (BYTES_PER_ROW + BYTES_PER_CELL * n_cells + BYTES_PER_OUTPUT * table.n_outputs)
