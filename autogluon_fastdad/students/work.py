"""Work is counted in rows seen by a small network: 12 columns, and layers of 128, 128 and 64 units.

These are rough proportions, and no times. They only have to keep the students of one rung comparable.
"""

from __future__ import annotations

from collections.abc import Iterable

UNITS_OF_A_COLUMN = 16
"""A column's embedding costs as much as this many hidden units."""
UNITS_OF_A_ROW = 600
WIDTH_OF_DOUBLE_COST = 400
"""In a layer this wide, a unit's weights cost as much as the rest of it."""
STEP_WORK = 800
"""An optimiser's step costs as much as this many rows, whatever its batch."""
TREE_CELLS_OF_A_ROW = 1200
ASKED_PAIRS_OF_A_WORK_UNIT = 2500
"""For a model that compares each new row with every training row."""


def network_row_work(n_columns: int, widths: Iterable[int]) -> float:
    n_units = sum(width * (1 + width / WIDTH_OF_DOUBLE_COST) for width in widths)
    return (UNITS_OF_A_COLUMN * n_columns + n_units) / UNITS_OF_A_ROW


def boosting_round_work(n_rows: int, n_columns: float, n_outputs: int) -> float:
    return n_outputs * n_rows * (n_columns + UNITS_OF_A_COLUMN) / TREE_CELLS_OF_A_ROW
