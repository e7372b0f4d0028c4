"""What a model can be asked about a row. Each kind of answer is a named output, of one type and width.

Every binding hands the C runtime a buffer for each output that it wants, and finds their sizes in this table. So a new
kind is an entry here, its arithmetic in ``c/runtime/outputs.c``, and one public function in each binding.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Output:
    name: str
    type: str
    """NumPy's name for it."""
    width: int
    """How many of that type one row has."""

    @property
    def row_bytes(self) -> int:
        return np.dtype(self.type).itemsize * self.width


def named_outputs(n_values: int, n_columns: int) -> list[Output]:
    """A compiled export knows each by its position, so a new one goes last."""
    return [
        Output("values", "float32", n_values),  # each class's probability, or the value, or each quantile
        Output("class", "int32", 1),  # the position of the predicted class, or -1 if there are no classes
        Output("explanation", "float64", 1 + n_columns),  # the base, and then each column's Shapley value
        Output("interval", "float64", 2),  # the low and the high bound, at the coverage that the call asks for
        Output("unusual", "uint8", n_columns),  # 1 where a value is far outside training's range, or an unseen level
    ]
