"""A model's prediction intervals, or why it has none."""

from __future__ import annotations

from autogluon_fastdad.columns.intervals import FEWEST_ROWS, Intervals
from autogluon_fastdad.host.record import Record


def read_intervals(problem_type: str, record: Record | None) -> Intervals | str:
    """The text says what to do instead."""
    if problem_type == "quantile":
        return "A quantile model has no predict_interval. Its predict gives the quantiles themselves."
    if problem_type != "regression":
        return f"A {problem_type} model has no intervals. Its probabilities say how sure it is."
    if record is None or record.intervals is None:
        return (
            "This model was saved without residuals, so it has no intervals. Distill again. If the teacher is frozen "
            f"or may have learnt every row, pass at least {FEWEST_ROWS} new rows to predictor.distill as tuning_data."
        )
    return Intervals.from_saved(record.intervals)
