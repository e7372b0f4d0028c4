"""The last lines of a call's log: each model's expected score, the verdict, and what to do next."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from autogluon_fastdad.evaluation.comparison import BEATS, BEHIND, MATCHES, NO_BETTER, TOO_FEW_ROWS, gain_kept
from autogluon_fastdad.evaluation.rules import in_words
from autogluon_fastdad.host.record import Measurement, Record
from autogluon_fastdad.host.scoring import Metric
from autogluon_fastdad.host.verbosity import DETAIL
from autogluon_fastdad.runtime.log import logger

SHIP_IT = "check it on new rows with audit(predictor, rows), and ship it with export_wheel(predictor, folder)"
NEXT_STEPS = {
    BEATS: SHIP_IT,
    MATCHES: SHIP_IT,
    BEHIND: f"give a longer time_limit to close the gap, or {SHIP_IT}",
    NO_BETTER: "give a longer time_limit, or serve the plain model by its name",
    TOO_FEW_ROWS: "let new labelled rows settle it, with audit(predictor, rows)",
    None: "compare it with the other models on new rows, with predictor.leaderboard(rows)",
}


class Entry(NamedTuple):
    role: str
    name: str
    measured: Measurement


def log_account(metric: Metric, entries: Sequence[Entry], record: Record, *, says_what_is_next: bool) -> None:
    """The teacher comes first, if there is one, and then the first student. ``record`` is that student's."""
    stages = ", ".join(f"{stage} {seconds:.1f}s" for stage, seconds in record.stage_seconds.items())
    logger.log(DETAIL, f"Time by stage: {stages}.")
    first = next(entry for entry in entries if entry.role == "student")
    if math.isnan(first.measured.score_val):
        logger.info(f"{first.name} has an agreement of {first.measured.agreement:.1%} with the teacher.")
        logger.info("No score is stated, since the teacher may have learnt every row.")
    else:
        _log_scores(metric, entries, first)
    for rule in record.rules:
        logger.info(f"{in_words(rule)}.")
    if first.measured.verdict is not None:
        logger.info(f"Verdict on {first.name}: {first.measured.verdict}.")
    if says_what_is_next:
        logger.info(f"Next, {NEXT_STEPS[first.measured.verdict]}.")


def _log_scores(metric: Metric, entries: Sequence[Entry], first: Entry) -> None:
    teacher = entries[0].measured.score_val if entries[0].role == "teacher" else math.nan
    better, constant = "lower" if metric.is_a_loss else "higher", metric.as_written(first.measured.score_constant)
    logger.info(f"Expected {metric.name} on new rows, {better} being better. A constant has {constant}.")
    logger.info(pd.DataFrame(_row(metric, entry, teacher) for entry in entries).to_string(index=False))


def _row(metric: Metric, entry: Entry, teachers_score: float) -> dict[str, str]:
    found = entry.measured
    kept = gain_kept(found.score_val, teachers_score, found.score_constant)
    return {
        "role": entry.role,
        "model": entry.name,
        "expected": metric.as_written(found.score_val),
        "90% interval": metric.as_written(found.score_low, found.score_high),
        "gain kept": "" if math.isnan(kept) else f"{kept:.0%}",
        "one row (ms)": f"{found.latency_one_row * 1e3:.2f}",
    }
