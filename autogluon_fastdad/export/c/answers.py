"""The data for ``runtime/classes.c``, ``runtime/values.c`` and ``runtime/intervals.c``."""

from __future__ import annotations

import numpy as np

from autogluon_fastdad.columns.intervals import COVERAGES, USUAL_COVERAGE, Intervals
from autogluon_fastdad.export.c.data import Data
from autogluon_fastdad.export.form import spec as form


def write_answers(data: Data, answers: form.ClassAnswers | form.ValueAnswers, n_raw: int) -> None:
    data.define(N_RAW=n_raw)
    data.needs(doubles=n_raw + 1)
    if isinstance(answers, form.ValueAnswers):
        data.files["answers.c"] = "values.c"
        data.define(VALUE_SCALE=float(answers.scale), VALUE_CENTER=float(answers.center))
        data.define(HAS_LOG_LINK=answers.link == "log", HAS_ASINH_LINK=answers.link == "asinh")
        data.define(ASINH_UNIT=float(answers.asinh_unit), EXPLAINED_OUTPUT=answers.nearest_the_median)
        data.define(LOWEST_VALUE=float(answers.lowest), HIGHEST_VALUE=float(answers.highest))
        data.array("raw_shifts", answers.raw_shifts, np.float64)
        data.array("ranks", answers.ranks, np.uint32)
        data.array("shifts", answers.shifts, np.float64)
        return
    data.files["answers.c"] = "classes.c"
    data.define(
        RAW_IS_PROBABILITY=answers.raw == "probabilities",
        RAW_IS_OWN_LOGIT=answers.raw == "own logits",
        RAW_FLOOR=answers.raw_floor,
        LOGIT_SHIFT=float(answers.logit_shift),
        IS_CALIBRATED=answers.temperature is not None,
        TEMPERATURE=answers.temperature or 1.0,
        CALIBRATION_FLOOR=answers.calibration_floor,
        HAS_THRESHOLD=answers.threshold not in (None, 0.5),
        THRESHOLD=answers.threshold or 0.0,
    )
    data.array("class_sources", answers.sources, np.int32)


def write_intervals(data: Data, intervals: Intervals | str) -> None:
    data.strings("static const char *const why_no_intervals[]", [intervals if isinstance(intervals, str) else ""])
    if isinstance(intervals, str):
        intervals = Intervals(np.zeros(0), np.zeros((2, len(COVERAGES), 2)), (0.0, 0.0), 0)
    data.define(N_KNOTS=len(intervals.knots), N_COVERAGES=len(COVERAGES), USUAL_COVERAGE=USUAL_COVERAGE)
    data.define(LEAST_LABEL=intervals.limits[0], GREATEST_LABEL=intervals.limits[1])
    data.array("coverages", COVERAGES, np.float64)
    data.array("interval_knots", intervals.knots, np.float64)
    data.array("interval_bounds", intervals.bounds, np.float64)
