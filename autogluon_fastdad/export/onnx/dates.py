"""Calendar parts of UTC timestamps, in integer arithmetic."""

from __future__ import annotations

import numpy as np
import pandas as pd

from autogluon_fastdad.export.onnx.graph import Graph, integers

MINUTE, HOUR, DAY = 60, 3600, 86_400
CLOCK_PARTS = {"hour": (DAY, HOUR), "minute": (HOUR, MINUTE), "second": (MINUTE, 1)}
DAYS_IN_400_YEARS = 146_097
"""After which the Gregorian calendar repeats."""


def date_part(graph: Graph, ticks: str, part: str, ticks_per_second: int) -> str:
    if part in CLOCK_PARTS:
        whole, unit = CLOCK_PARTS[part]
        return graph("Div", graph("Mod", ticks, integers(whole * ticks_per_second)), integers(unit * ticks_per_second))
    # Div rounds towards zero, which is wrong before 1970. Mod is never negative.
    day = integers(DAY * ticks_per_second)
    days = graph("Div", graph("Sub", ticks, graph("Mod", ticks, day)), day)
    if part == "dayofweek":
        return graph("Mod", graph("Add", days, integers(pd.Timestamp(0).dayofweek)), integers(7))

    # Count from 1 March of the year 0, so that a leap day is the last of its year.
    days = graph("Add", days, integers(-np.datetime64("0000-03-01").astype(np.int64)))
    quarter_days = _affine(graph, days, 4, 3)
    century = graph("Div", quarter_days, integers(DAYS_IN_400_YEARS))
    day_of_century = graph("Div", graph("Mod", quarter_days, integers(DAYS_IN_400_YEARS)), integers(4))
    quarter_days = _affine(graph, day_of_century, 4, 3)
    day_of_year = graph("Div", graph("Mod", quarter_days, integers(1461)), integers(4))
    # From March on, every five months have 153 days.
    fifths = _affine(graph, day_of_year, 5, 2)
    if part == "day":
        return graph("Add", graph("Div", graph("Mod", fifths, integers(153)), integers(5)), integers(1))
    months_after_january = graph("Add", graph("Div", fifths, integers(153)), integers(2))
    if part == "month":
        return graph("Add", graph("Mod", months_after_january, integers(12)), integers(1))
    year = graph("Add", graph("Mul", century, integers(100)), graph("Div", quarter_days, integers(1461)))
    return graph("Add", year, graph("Div", months_after_january, integers(12)))


def _affine(graph: Graph, value: str, factor: int, offset: int) -> str:
    return graph("Add", graph("Mul", value, integers(factor)), integers(offset))
