"""What a student predicts beside what happened: in all, by tenth of its prediction, and by slice."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.evaluation.comparison import Z
from autogluon_fastdad.evaluation.slices import slices_of
from autogluon_fastdad.host.predictor import Host

N_PARTS = 10
COLUMNS = ["by", "column", "slice", "n_rows", "predicted", "actual", "margin"]
COUNTED = {
    "regression": "the total",
    "binary": "the number of positives",
    "multiclass": "the number of rows whose likeliest class is right",
    "quantile": "the number of labels within the widest band",
}


def what_is_summed(host: Host, raw: pd.DataFrame) -> str:
    counted, column = COUNTED[host.problem_type], host.rows.weight_column
    if column is None:
        return counted
    if column in raw:
        return f"{counted}, weighted by {column!r}"
    return f"{counted}, unweighted for lack of a column {column!r}"


def totals(
    host: Host, raw: pd.DataFrame, columns: pd.DataFrame, rows: LabelledRows, predictions: np.ndarray
) -> pd.DataFrame:
    """Noise stays within ``margin`` nine times in ten.

    ``raw`` is the frame that was audited, which may hold weights. ``columns`` are the scored rows' own, for the slices.
    """
    predicted, actual, order = _of_each_row(host, rows.labels, predictions.astype(np.float64))
    if rows.weights is not None and (host.metric.is_weighted or host.rows.weight_column in raw):
        predicted, actual = predicted * rows.weights, actual * rows.weights

    def summed(at: np.ndarray) -> tuple[int, float, float, float]:
        return len(at), predicted[at].sum(), actual[at].sum(), Z * (actual[at] - predicted[at]).std() * len(at) ** 0.5

    tenths = filter(len, np.array_split(np.argsort(order, kind="stable"), N_PARTS))
    found: list[tuple[Any, ...]] = [("all", None, None, *summed(np.arange(len(rows))))]
    found += [("tenth", None, str(number), *summed(at)) for number, at in enumerate(tenths, 1)]
    by_slice = [("slice", column, name, *summed(at)) for column, name, at in slices_of(columns)]
    by_slice.sort(key=lambda row: -abs(row[4] - row[5]) / (row[6] or np.inf))  # the clearest miss comes first
    return pd.DataFrame([*found, *by_slice], columns=COLUMNS)


def _of_each_row(host: Host, labels: np.ndarray, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What each row adds to the predicted total and to the actual one, and the prediction that orders the rows."""
    if host.problem_type == "multiclass":
        return predictions.max(axis=1), 1.0 * (predictions.argmax(axis=1) == labels), predictions.max(axis=1)
    if host.problem_type == "quantile":
        levels, highest = host.predictor.quantile_levels, predictions.max(axis=1)
        lowest, share = (predictions.min(axis=1), np.ptp(levels)) if len(levels) > 1 else (-np.inf, levels[0])
        return np.full(len(labels), share), 1.0 * ((lowest <= labels) & (labels <= highest)), predictions.mean(axis=1)
    return predictions, 1.0 * (labels == 1 if host.classifies else labels), predictions
