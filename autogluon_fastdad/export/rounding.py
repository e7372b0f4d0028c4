"""A network in int8, with a stated score of its own."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.export.form.passes.int8 import rounded
from autogluon_fastdad.export.form.spec import ClassAnswers
from autogluon_fastdad.export.frontends.training import stored_rows
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.transform import raw_rows
from autogluon_fastdad.runtime.log import logger

MAX_SCORED_ROWS = 5000
ROWS_PER_CALL = 250


def in_int8(source: Source, host: Host, data: pd.DataFrame | str | None) -> Source:
    """The stated score moves by what rounding does to the score of the same labelled rows."""
    found = replace(source, spec=rounded(source.spec), unrounded=source)
    raw, labelled = _scored_rows(source, host, data)
    before, after = (_answers(one, raw) for one in (source, found))
    change = None
    if labelled is not None:
        change = host.metric.score(labelled, _as_learnt(found, after))
        change -= host.metric.score(labelled, _as_learnt(source, before))
    effect = {"rows": len(raw), "largest_change": float(np.abs(after - before).max()), "score_change": change}
    provenance = {**source.spec.provenance, "rounding": effect}
    if stated := provenance.get("score"):
        provenance["score"] = _moved(stated, change)
    moved = "" if change is None else f", and {host.metric.name} by {change:+.2g} (higher is better)"
    logger.info(f"On {len(raw):,} rows, int8 moves an answer by up to {effect['largest_change']:.2g}{moved}.")
    return replace(found, spec=replace(found.spec, provenance=provenance))


def _scored_rows(source: Source, host: Host, data: pd.DataFrame | str | None) -> tuple[pd.DataFrame, Any]:
    """Raw rows, and their labels if there are any."""
    if data is not None and host.predictor.label in (raw := host.rows.raw(data, "data")):
        raw = raw.sample(min(len(raw), MAX_SCORED_ROWS), random_state=0)
        return raw, host.rows.to_score(raw, "data")[0]
    if (rows := stored_rows(host)) is None:
        return source.rows, None
    rows = rows.take(np.random.default_rng(0).permutation(len(rows))[:MAX_SCORED_ROWS])
    return raw_rows(host.raw_columns(), rows.features), rows


def _answers(source: Source, raw: pd.DataFrame) -> np.ndarray:
    return np.concatenate([source.reference(raw[at : at + ROWS_PER_CALL]) for at in range(0, len(raw), ROWS_PER_CALL)])


def _as_learnt(source: Source, outputs: np.ndarray) -> np.ndarray:
    """As the model itself gives them."""
    answers = source.spec.answers
    if isinstance(answers, ClassAnswers):
        outputs = outputs[:, np.argsort(answers.sources)]
    return outputs[:, -1] if source.spec.n_raw == 1 and source.spec.problem_type != "quantile" else outputs


def _moved(stated: dict[str, Any], change: float | None) -> dict[str, Any]:
    """The verdict was on the unrounded student."""
    ends = {key: stated[key] for key in ("value", "low", "high")}
    ends = {key: None if value is None or change is None else value + change for key, value in ends.items()}
    return {**ends, "method": f"{stated['method']} + the change from rounding", "verdict": None}
