"""``fastdad fit``: from a file to a predictor's folder. It imports AutoGluon, so only that command imports it."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path
from typing import Any

import pandas as pd
from autogluon.core.utils import infer_problem_type

from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.estimators.fitting import Request, fit_and_distill
from autogluon_fastdad.estimators.tables import TrainingTable
from autogluon_fastdad.evaluation.comparison import BEATS, MATCHES
from autogluon_fastdad.files.expected import positions_of
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.log import logger


def fit_folder(
    rows: pd.DataFrame, label: str, arguments: argparse.Namespace, passed_on: dict[str, Any], deadline: Deadline
) -> str:
    """Return the last lines of the command."""
    options = DistillOptions.from_call({"verbosity": 2, **passed_on, "is_of_a_command": True})
    table = _training_table(rows, label, arguments)
    with at_verbosity(options.verbosity or 0):
        kind = f"one of {table.labels.nunique():,} classes" if table.classifies else "a number"
        logger.info(f"Learning {label!r} as {kind}, from {len(rows):,} rows of {table.columns.shape[1]} columns.")
    request = Request(
        table=table,
        teacher=arguments.presets,
        eval_metric=arguments.eval_metric,
        folder=arguments.folder,
        options=options,
    )
    return _ending(Host(fit_and_distill(request, deadline)), arguments.folder)


def _training_table(rows: pd.DataFrame, label: str, arguments: argparse.Namespace) -> TrainingTable:
    columns = rows.copy(deep=False)
    labels = columns.pop(label)
    weights, groups = (_taken_out(columns, flag, getattr(arguments, flag)) for flag in ("weight", "group"))
    if columns.empty:
        raise ValueError(f"The file has no column to predict {label!r} from")
    problem_type = arguments.problem_type or infer_problem_type(labels, silent=True)
    if problem_type != "regression":
        problem_type = "multiclass" if labels.nunique() > 2 else "binary"
    return TrainingTable(columns=columns, labels=labels, problem_type=problem_type, weights=weights, groups=groups)


def _taken_out(columns: pd.DataFrame, flag: str, typed: str | None) -> pd.Series | None:
    if typed is None:
        return None
    if len(found := positions_of(typed, columns)) != 1:
        raise ValueError(f"--{flag} must name one filled column that has no other role, not {typed!r}")
    return columns.pop(columns.columns[found[0]])


def _ending(host: Host, folder: Path) -> str:
    student, metric, quoted = host.predictor.model_best, host.metric, shlex.quote(str(folder))
    found = host.models.distillation_records()[student].measurements[student]
    interval = metric.as_written(found.score_low, found.score_high)
    lines = [
        f"The student {student} has an expected {metric.name} of {metric.as_written(found.score_val)} "
        f"({interval}). A constant has {metric.as_written(found.score_constant)}.",
    ]
    if found.verdict is not None:
        lines.append(f"Its verdict: {found.verdict}.")
    if found.verdict not in (BEATS, MATCHES):
        lines.append(f"To judge it on new rows: fastdad audit {quoted} ROWS.csv")
    lines.append(f"Next: fastdad export {quoted} dist --wheel")
    return "\n".join(lines)
