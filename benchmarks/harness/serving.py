"""The time that a wheel takes for one row."""

from __future__ import annotations

import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable
from typing import Any

import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad import export_wheel
from autogluon_fastdad.export.wheel.loading import imported

N_ROWS = 500


def as_dicts(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """The keys are interned, as those of a program's own literals are."""
    return [{sys.intern(str(name)): cell for name, cell in row.items()} for row in rows[:N_ROWS].to_dict("records")]


def seconds_of_a_row(answer: Callable[[dict[str, Any]], Any], rows: list[dict[str, Any]]) -> float:
    """Different rows take turns, so that the model is not answering from its cache of one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return min(timeit.repeat(lambda: list(map(answer, rows)), number=3, repeat=7)) / (3 * len(rows))


def wheel_row_seconds(predictor: TabularPredictor, rows: pd.DataFrame) -> float:
    with tempfile.TemporaryDirectory() as folder, imported(export_wheel(predictor, folder)) as module:
        return seconds_of_a_row(module.predict, as_dicts(rows))
