"""How much memory training a student takes, beyond the rows that it is given."""

from __future__ import annotations

from autogluon.core.models import AbstractModel

from autogluon_fastdad.columns.tree_input import MAX_ONE_HOT_CODES, MAX_TARGET_COLUMNS
from autogluon_fastdad.nets.memory import TORCH_BYTES, TableShape, peak_bytes
from autogluon_fastdad.students.forests import ForestStudent
from autogluon_fastdad.students.networks import NetworkStudent

WORKSPACE_BYTES = 150_000_000
BYTES_PER_CELL = 16
"""The float32 matrix, its parts while it is built, and the library's own copy."""
BYTES_PER_ROW = 64
BYTES_PER_OUTPUT = 56
"""Targets, scores, gradients and curvatures."""
FOREST_NODE_BYTES = 64


def training_bytes(student: AbstractModel, table: TableShape) -> int:
    if isinstance(student, NetworkStudent):  # torch is already loaded
        return WORKSPACE_BYTES + peak_bytes(table, student._options(student._user_params)) - TORCH_BYTES
    widest_level_column = max(MAX_ONE_HOT_CODES, 1 + min(table.n_outputs, MAX_TARGET_COLUMNS))
    n_cells = table.n_numbers + min(table.n_levels, widest_level_column * table.n_level_columns)
    n_bytes = table.n_rows * (BYTES_PER_ROW + BYTES_PER_CELL * n_cells + BYTES_PER_OUTPUT * table.n_outputs)
    if isinstance(student, ForestStudent):
        n_bytes += student.most_nodes(table.n_rows) * (FOREST_NODE_BYTES + 8 * table.n_outputs)
    return WORKSPACE_BYTES + n_bytes
