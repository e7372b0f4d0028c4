"""A model of the predictor or an export, behind the few questions that an audit asks of either."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.intervals import USUAL_COVERAGE
from autogluon_fastdad.export.explanations import Explainer
from autogluon_fastdad.export.frontends.answers import hidden_name
from autogluon_fastdad.export.frontends.intervals import read_intervals
from autogluon_fastdad.export.frontends.training import provenance_of
from autogluon_fastdad.export.metadata import columns_of
from autogluon_fastdad.export.opening import Export, opened_export
from autogluon_fastdad.export.verify import read_model
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.record import Record
from autogluon_fastdad.values.reader import Column

CHUNK_ROWS = 50_000
CHECKED_RULES = ("monotone", "latency_limit", "size_limit")


@dataclass(frozen=True)
class Answers:
    predictions: np.ndarray
    """As the predictor's own models give them."""
    decided: np.ndarray
    """The same, but with all of a row's probability on the class that it gets. An export has its own threshold."""


@dataclass(frozen=True)
class Audited:
    name: str
    answer: Callable[[pd.DataFrame], Answers]
    provenance: dict[str, Any] = field(default_factory=dict)
    record: Record | None = None
    """If it is one of this predictor's students, or was exported from one."""
    export: Export | None = None

    @property
    def rules(self) -> list[dict[str, Any]]:
        if self.record is not None:
            return self.record.rules
        asked = self.provenance.get("arguments", {})
        unchecked = {"holds": True, "evidence": "as distilled", "cost": math.nan}
        return [{"rule": rule, "asked": asked[rule], **unchecked} for rule in CHECKED_RULES if asked.get(rule)]

    def contributions(self, host: Host, raw: pd.DataFrame) -> pd.DataFrame:
        """It has no columns if the model cannot explain."""
        if self.export is None:
            with suppress(ValueError, ImportError):
                explainer = Explainer(host, self.name)
                return pd.DataFrame(explainer.matrix(raw)[0][:, 1:], columns=explainer.names)
        elif self.export.explain is not None:
            return pd.DataFrame(self.export.explain(raw)[:, 1:], columns=[one.name for one in self.export.columns])
        return pd.DataFrame()

    def bounds(self, host: Host, raw: pd.DataFrame, predictions: np.ndarray) -> tuple[np.ndarray, int] | None:
        """Its usual intervals for these rows, and the number of rows that they were made from. It may have none."""
        if self.export is None:
            found = read_intervals(host.problem_type, self.record)
            return None if isinstance(found, str) else (found.around(predictions, USUAL_COVERAGE), found.n_rows)
        if self.export.why_no_intervals:
            return None
        return self.export.outputs(raw.rename(columns=str), ["interval"])[0], self.export.metadata[
            "n_rows_behind_intervals"
        ]

    def described_columns(self, host: Host) -> list[Column]:
        """As its export has them. A student that cannot be exported has none."""
        if self.export is not None:
            return columns_of(self.export.metadata)
        with suppress(ValueError):
            return read_model(host, self.name, None).spec.columns
        return []

    def read_columns(self, host: Host, contributions: pd.DataFrame) -> set[str]:
        """The raw columns that its answers can depend on. Without explanations, all that it was allowed count."""
        known = list(contributions) if self.export is None else [one.name for one in self.export.columns]
        allowed = self.provenance.get("arguments", {}).get("columns")
        found = set(map(str, known or host.predictor.features("original")))
        return found if allowed is None else found.intersection(map(str, allowed))


def of_model(host: Host, name: str) -> Audited:
    predict, record = host.for_raw_rows(name), host.models.distillation_records().get(name)

    def answer(raw: pd.DataFrame) -> Answers:
        found = np.concatenate([predict(raw[at : at + CHUNK_ROWS]) for at in range(0, len(raw), CHUNK_ROWS)])
        return Answers(found, _certain(host, host.metric.answers(found)) if host.classifies else found)

    return Audited(name, answer, provenance_of(name, record), record)


@contextmanager
def opened(host: Host, given: str | Path, argument: str) -> Iterator[Audited]:
    if isinstance(given, str) and given in host.models.usable():
        yield of_model(host, given)
        return
    if not (isinstance(given, (str, Path)) and str(given) and Path(given).exists()):
        raise ValueError(f"{argument} must be an export's path or one of {host.models.usable()}, not {str(given)!r}")
    with opened_export(Path(given)) as export:
        _check_same_task(host, export, argument)
        provenance = export.metadata.get("provenance", {})
        record = host.models.distillation_records().get(export.metadata["model"])
        is_own = record is not None and record.provenance.get("time") == provenance.get("time")
        yield Audited(
            export.path.name, partial(_answers_of, host, export), provenance, record if is_own else None, export
        )


def _check_same_task(host: Host, export: Export, argument: str) -> None:
    predictor, described = host.predictor, export.metadata
    levels = [float(level) for level in predictor.quantile_levels] if host.problem_type == "quantile" else None
    is_known = _codes(host, described["classes"] or []) >= 0
    if described["label"] != str(predictor.label):
        problem = f"predicts {described['label']!r}, and the predictor {predictor.label!r}"
    elif bool(described["classes"]) != host.classifies or described["quantile_levels"] != levels:
        problem = f"is for a {described['problem_type']} problem with other outputs than the predictor's"
    elif host.classifies and is_known.sum() < 2:
        problem = f"has the classes {described['classes']}, and the predictor {predictor.class_labels}"
    else:
        return
    raise ValueError(f"{argument} cannot be compared, since {export.path} {problem}")


def _answers_of(host: Host, export: Export, raw: pd.DataFrame) -> Answers:
    outputs, chosen = export.answer(raw.rename(columns=str))
    if not host.classifies:
        values = outputs if host.problem_type == "quantile" else outputs[:, 0]
        return Answers(values, values)
    classes = export.metadata["classes"]
    codes, probabilities = _codes(host, classes), np.zeros((len(raw), host.n_classes or 2))
    if (is_unknown := codes[chosen] < 0).any():
        unknown = classes[np.asarray(chosen)[is_unknown][0]]
        raise ValueError(f"{export.path} answers the class {unknown!r}, which the predictor has not learnt")
    probabilities[:, codes[codes >= 0]] = outputs[:, codes >= 0]
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return Answers(
        probabilities[:, 1] if host.problem_type == "binary" else probabilities, _certain(host, codes[chosen])
    )


def _codes(host: Host, classes: list[Any]) -> np.ndarray:
    """The predictor's code for each of an export's classes, or -1. An export spells most kinds of class as text."""
    own = host.predictor.class_labels_internal_map if host.classifies else {}
    codes = {label.decode() if isinstance(label, bytes) else str(label): code for label, code in own.items()} | own
    codes |= {hidden_name(text): code for text, code in codes.items() if isinstance(text, str)}
    return np.array([codes.get(label, -1) for label in classes], int)


def _certain(host: Host, codes: np.ndarray) -> np.ndarray:
    is_binary = host.problem_type == "binary"
    return np.asarray(codes if is_binary else codes[:, None] == np.arange(host.n_outputs), np.float32)
