"""A student's rules: in words for the report, and checked again for the audit."""

from __future__ import annotations

import math
import tempfile
import timeit
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.evaluation.audited import Audited
from autogluon_fastdad.export.sizes import SMALLEST_WHEEL_LIMIT
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.export.wheel.writer import export_wheel
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.transform import UnreadableTransform

SWEPT_ROWS = 200
SWEPT_VALUES = 25
ROUNDING = 1e-6
LATENCY_TOLERANCE = 1.2
"""Timings vary by about this much."""


def in_words(rule: dict[str, Any]) -> str:
    cost = "" if math.isnan(rule["cost"]) else f", and costs {rule['cost']:.1%} more error"
    return f"{rule['rule']}={rule['asked']} {'holds' if rule['holds'] else 'does not hold'} ({rule['evidence']}){cost}"


def check_again(host: Host, model: Audited, raw: pd.DataFrame) -> pd.DataFrame:
    """What can be measured on these rows, this file and this machine replaces what ``distill`` recorded."""
    checked = []
    for rule in model.rules:
        name, asked = rule["rule"], rule["asked"]
        if name == "monotone":
            n_broken, n_sweeps = _broken_sweeps(host, model, asked, raw)
            rule = {**rule, "holds": n_broken == 0, "evidence": f"{n_broken} of {n_sweeps} sweeps broke it"}
        elif name == "latency_limit" and (seconds := _compiled_seconds(host, model, raw)) is not None:
            holds = seconds <= LATENCY_TOLERANCE * asked
            rule = {**rule, "holds": holds, "evidence": f"{seconds:.3g} seconds, measured here"}
        elif name == "size_limit" and model.export is not None:
            path = model.export.path
            if path.suffix == ".onnx" or (path.suffix == ".whl" and asked >= SMALLEST_WHEEL_LIMIT):
                n_bytes = path.stat().st_size
                rule = {**rule, "holds": n_bytes <= asked, "evidence": f"the file has {n_bytes:,} bytes"}
        checked.append(rule)
    return pd.DataFrame(checked, columns=["rule", "asked", "holds", "evidence", "cost"])


def _broken_sweeps(host: Host, model: Audited, directions: dict[Any, int], raw: pd.DataFrame) -> tuple[int, int]:
    raw = raw.rename(columns=str)
    rows, n_broken, orders = raw.sample(min(len(raw), SWEPT_ROWS), random_state=0), 0, {}
    directions = {
        str(name): sign for name, sign in directions.items() if str(name) in raw and raw[str(name)].notna().any()
    }
    with suppress(UnreadableTransform):
        orders = {str(column.name): column.order for column in host.raw_columns()}
    for name, sign in directions.items():
        order = orders.get(name)
        values = np.sort(pd.to_numeric(raw[name].dropna()).unique()) if order is None else pd.Series(order).to_numpy()
        values = values[np.unique(np.linspace(0, len(values) - 1, SWEPT_VALUES).astype(int))]
        swept = rows.iloc[np.repeat(np.arange(len(rows)), len(values))].assign(**{name: np.tile(values, len(rows))})
        answers = model.answer(swept).predictions.astype(np.float64).reshape(len(rows), -1)
        n_broken += int((sign * np.diff(answers, axis=1) < -ROUNDING * np.abs(answers[:, 1:])).any(axis=1).sum())
    return n_broken, len(rows) * len(directions)


def _compiled_seconds(host: Host, model: Audited, raw: pd.DataFrame) -> float | None:
    """One row through its wheel, if it is one or one can be built here."""
    if model.export is not None:
        return model.export.module and _row_seconds(model.export.module, raw)
    with tempfile.TemporaryDirectory() as folder:
        try:
            wheel = export_wheel(host.predictor, folder, model.name, data=raw)
        except (ImportError, RuntimeError):
            return None
        with imported(wheel) as module:
            return _row_seconds(module, raw)


def _row_seconds(module: Any, raw: pd.DataFrame) -> float:
    predict, rows = module.predict, raw.head(SWEPT_ROWS).rename(columns=str).to_dict("records")
    return min(timeit.repeat(lambda: [predict(row) for row in rows], number=5, repeat=9)) / (5 * len(rows))
