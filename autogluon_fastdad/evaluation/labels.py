"""Which of an audit's labels are scored: those of rows that no model has learnt, without a few wild ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.copies import learnt_rows
from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.evaluation.wild import wild_labels
from autogluon_fastdad.host.learnt import learnt_rows_of
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.record import Record
from autogluon_fastdad.recipe import default_recipe


@dataclass(frozen=True)
class Labels:
    positions: np.ndarray
    """Of the scored rows, among all that were given."""
    rows: LabelledRows
    groups: np.ndarray | None
    n_learnt: int | None
    """It is ``None`` if the predictor no longer has its training rows."""
    are_mostly_learnt: bool
    """Too few rows are new, so all are scored, and the audit fails."""
    wild: pd.DataFrame
    """The position and the label of each row that is left out as wild."""


def labels_to_score(
    host: Host, raw: pd.DataFrame, predictions: Sequence[np.ndarray], records: Sequence[Record]
) -> Labels | None:
    """``records`` are of the audited models, the student's first. ``predictions`` are theirs for all the rows."""
    label = host.predictor.label
    if label not in raw or not len(labelled := np.flatnonzero(raw[label].notna())):
        return None
    rows, groups = host.rows.to_score(raw.iloc[labelled], "data")
    stored = [part for part in host.rows.stored_if_any() if part is not None]
    given = (learnt_rows_of(host.predictor, call) for call in {record.call for record in records})
    is_learnt = np.zeros(len(rows), bool)
    for known in filter(None, [LabelledRows.join(stored) if stored else None, *given]):
        is_learnt |= learnt_rows(known, rows)
    are_mostly_learnt = bool((~is_learnt).sum() < min(default_recipe().min_scoring_rows, len(rows) / 2))
    is_wild = np.zeros(len(rows), bool)
    if not host.classifies:
        distance = records[0].wild_distance if records else None
        is_wild = wild_labels(rows.labels, [found[labelled] for found in predictions], distance)
    kept = np.flatnonzero(~is_wild & (~is_learnt | are_mostly_learnt))
    return Labels(
        labelled[kept],
        rows.take(kept),
        None if groups is None else groups[kept],
        int(is_learnt.sum()) if stored else None,
        are_mostly_learnt,
        pd.DataFrame({"row": labelled[is_wild], "label": rows.labels[is_wild]}),
    )
