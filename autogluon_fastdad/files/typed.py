"""Text as a level or a time, for a model that takes no text. The exports' rule says what each text means."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.rows.cells import UNSEEN, level_text
from autogluon_fastdad.rows.tables import LARGEST_EXACT_INTEGER, NOT_A_TIME
from autogluon_fastdad.values.reader import NO_LEVEL_TEXT, Column

ANY_CENTURY = 1970


class Levels:
    def __init__(self, name: object, levels: Sequence[Any]) -> None:
        are_numbers = all(map(_fits_a_float, levels))
        key_of: Callable[[Any], Any] = float if are_numbers else level_text
        # Where 7 and "7" are both levels, the text is the one that a cell means.
        self._by_key = {key_of(level): level for level in sorted(levels, key=lambda level: type(level) is str)}
        self._rule = Column(
            name=str(name),
            input="numbers" if are_numbers else "strings",
            kind="category",
            levels=tuple(self._by_key),
            lists_all_levels=True,
            missing_text=NO_LEVEL_TEXT,
        )

    def find(self, text: str) -> Any:
        """``None`` if the text is a missing value. Raise ``KeyError`` if it is no level."""
        key, note = self._rule.read(text)
        if note == UNSEEN:
            raise KeyError(text)
        return self._by_key.get(key)


class Times:
    def __init__(self, name: object, *, came_as_text: bool) -> None:
        self._rule = Column(
            name=str(name),
            input="datetimes",
            kind="datetime",
            unit="ns" if came_as_text else "s",
            unreadable_is_missing=came_as_text,
            earliest_year=ANY_CENTURY if came_as_text else None,
        )

    def find(self, text: str) -> pd.Timestamp | None:
        """Raise ``ValueError`` if the rule refuses the text.

        The ticks are not used, since the zone and the century of training are for the predictor and pandas to apply.
        """
        ticks, _ = self._rule.read(text)
        return None if ticks == NOT_A_TIME else pd.Timestamp(" ".join(text.split()))


def _fits_a_float(level: Any) -> bool:
    return isinstance(level, (Real, np.bool_)) and abs(float(level)) < LARGEST_EXACT_INTEGER
