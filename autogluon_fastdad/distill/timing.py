"""Finding what a call to the teacher costs, without risking a time limit on it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from autogluon_fastdad.distill.members import Cost
from autogluon_fastdad.distill.plan import seconds_to_risk
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.evaluation.measure import Latency, one_row_seconds
from autogluon_fastdad.host.folds import Predict
from autogluon_fastdad.host.models import QUICK_ROW_SECONDS
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime

COSTLY_CALL_SECONDS = 0.6
MIN_LABELLED_ROWS = 256
"""A teacher that cannot label these within the time limit is refused."""
CALL_NOISE_FACTOR = 2


@dataclass
class _Timings:
    calls: list[tuple[int, float]] = field(default_factory=list)
    """The rows and the seconds of each call so far."""

    @property
    def call_seconds(self) -> float:
        return min(seconds for _, seconds in self.calls)

    @property
    def row_seconds(self) -> float:
        return self._per_row(self.call_seconds)

    @property
    def least_row_seconds(self) -> float:
        """What a row surely costs, since the noise of a call's fixed cost can swamp a few rows."""
        return self._per_row(CALL_NOISE_FACTOR * self.call_seconds)

    @property
    def are_costly(self) -> bool:
        return self.call_seconds > COSTLY_CALL_SECONDS and self.call_seconds > 100 * self.least_row_seconds

    def _per_row(self, call_seconds: float) -> float:
        n_rows, seconds = max(self.calls)
        return max((seconds - call_seconds) / max(n_rows - 1, 1), 1e-9)


def timed(
    run: Run, for_one_row: Predict, for_many: Predict, features: pd.DataFrame, deadline: Deadline
) -> tuple[np.ndarray, Cost, Latency]:
    """The answers for these rows. Under a time limit, the calls grow until the cost of a row is known."""
    timings = _Timings([(1, one_row_seconds(for_one_row, features))])
    while True:
        (n_timed, seconds), n_rows = timings.calls[-1], len(features)
        if n_timed > 1 or 2 * seconds > deadline.remaining:
            _check_affordable(run, timings, n_rows, deadline)
        is_known = n_timed > 1 and (timings.are_costly or seconds > 2 * CALL_NOISE_FACTOR * timings.call_seconds)
        if deadline.time_limit is not None and not is_known:
            growth = seconds_to_risk(run.recipe, deadline) / max(seconds, 1e-9)  # at worst, the cost follows the rows
            n_rows = min(int(n_timed * max(growth, 2 if n_timed == 1 else 8)), n_rows)
        timer = Deadline()
        answers = for_many(features.iloc[:n_rows])
        timings.calls.append((n_rows, timer.elapsed))
        if n_rows == len(features):
            _check_affordable(run, timings, 0, deadline)
            cost = Cost(
                timings.call_seconds, timings.row_seconds, _steady_row_seconds(run, timings), timings.are_costly
            )
            return answers, cost, Latency(timings.calls[0][1], timings.calls[-1][1] / n_rows)


def _steady_row_seconds(run: Run, timings: _Timings) -> float:
    """This is from the times that ``fit`` recorded, which bill a costly call to its few rows.

    For such a teacher the measured cost counts, in steps that are too coarse for noise to move.
    """
    recorded = run.host.models.costs(str(run.teacher_name))[1]
    if not timings.are_costly or 4 * timings.row_seconds > recorded:
        return recorded
    return 4.0 ** math.ceil(math.log(max(timings.row_seconds, QUICK_ROW_SECONDS), 4))


def _check_affordable(run: Run, timings: _Timings, n_rows_to_score: int, deadline: Deadline) -> None:
    n_calls = 2 if n_rows_to_score else 1
    needed = n_calls * timings.call_seconds + (n_rows_to_score + MIN_LABELLED_ROWS) * timings.least_row_seconds
    if deadline.time_limit is not None and needed > deadline.remaining - seconds_to_risk(run.recipe, deadline):
        raise OutOfTime(
            f"time_limit={run.options.time_limit:g} is too short for the teacher {run.teacher_name}, which costs about "
            f"{timings.call_seconds:.2g} seconds a call and {timings.row_seconds:.2g} seconds a row. Allow at least "
            f"{2 * (deadline.elapsed + needed):.0f} seconds, or choose a faster teacher."
        )
