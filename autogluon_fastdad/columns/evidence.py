"""When a pattern in a table's rows counts as a rule, and how much work may go into looking for one."""

from __future__ import annotations

import math

import numpy as np

MARGIN_NATS = 12
EXCEPTION_SHARE = 0.015
"""Real tables have typing errors. A rule may be broken this often, as a share of what chance would give."""
SCREENED_CELLS = 2**23
SCREENED_ROWS = (32, 512)
SCREEN_RATIO = 10


def is_rule(n_broken: int, n_broken_by_chance: float, n_columns: int) -> bool:
    """Whether independent columns would have broken it so often that no pair of the table could pass by luck."""
    is_surprising = n_broken_by_chance >= MARGIN_NATS + 2 * math.log(n_columns)
    return is_surprising and n_broken <= EXCEPTION_SHARE * n_broken_by_chance


def n_screened_rows(n_columns: int) -> int:
    """Every pair of columns is first tried on a few rows. The wider the table, the fewer."""
    return int(np.clip(SCREENED_CELLS // n_columns**2, *SCREENED_ROWS))


def screened(n_broken: np.ndarray, n_broken_by_chance: np.ndarray) -> np.ndarray:
    """The columns that are worth a full check, the most promising first."""
    passed = np.flatnonzero(SCREEN_RATIO * n_broken < n_broken_by_chance)
    return passed[np.argsort((SCREEN_RATIO * n_broken - n_broken_by_chance)[passed], kind="stable")]
