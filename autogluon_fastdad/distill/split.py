"""The real rows: those that students and the sampler learn from, and those that rank the students."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from autogluon.core.utils import default_holdout_frac
from sklearn.model_selection import GroupShuffleSplit

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.host.predictor import Host

MIN_ROWS = 4


@dataclass(frozen=True)
class Split:
    train: LabelledRows
    validation: LabelledRows
    source: str
    """Where the validation rows are from: ``"tuning_data"``, ``"holdout"`` or ``"training rows"``."""
    stored_positions: np.ndarray | None = None
    """Where the validation rows stand among the predictor's stored training rows, if they are some of them."""


def split_rows(host: Host, options: DistillOptions) -> Split:
    """Prefer rows that the teacher was not trained on: ``tuning_data``, then the predictor's own holdout."""
    if options.train_data is None:
        (rows, holdout), groups = host.rows.stored(), host.rows.stored_groups()
    else:
        (rows, groups), holdout = host.rows.labelled(options.train_data, "train_data", needs_weights=True), None
    if options.tuning_data is not None:
        validation, _ = host.rows.labelled(options.tuning_data, "tuning_data", needs_weights=host.metric.is_weighted)
        return Split(rows, validation, "tuning_data")
    if holdout is not None:
        return Split(rows, holdout, "holdout")

    if len(rows) < MIN_ROWS:
        raise ValueError(f"Distilling needs at least {MIN_ROWS} rows, or tuning_data, but there are {len(rows)}")
    share = options.holdout_frac or default_holdout_frac(len(rows))
    if groups is not None and len(groups) == len(rows):
        held_out = _whole_groups(groups, share, options.random_state)
    else:
        classifies = host.classifies
        held_out = _stratified(rows.labels if classifies else np.zeros(len(rows)), share, options.random_state)
    kept = np.setdiff1d(np.arange(len(rows)), held_out)
    return Split(
        rows.take(kept), rows.take(held_out), "training rows", held_out if options.train_data is None else None
    )


def _stratified(classes: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A class with two rows or more is on both sides. A class of one row stays in training."""
    generator = np.random.default_rng(seed)
    held_out = []
    for label in np.unique(classes):
        members = generator.permutation(np.flatnonzero(classes == label))
        held_out.append(members[: min(max(round(share * len(members)), 1), len(members) - 1)])
    positions = np.sort(np.concatenate(held_out))
    if len(positions) == 0:
        raise ValueError("No class has two rows, so none can be held out. Pass tuning_data.")
    return positions


def _whole_groups(groups: np.ndarray, share: float, seed: int) -> np.ndarray:
    n_groups = len(np.unique(groups))
    if n_groups < 2:
        raise ValueError("Holding out whole groups needs at least two of them. Pass tuning_data.")
    n_held_out = min(max(round(share * n_groups), 1), n_groups - 1)
    return next(GroupShuffleSplit(1, test_size=n_held_out, random_state=seed).split(groups, groups=groups))[1]


def check_scorable(host: Host, validation: LabelledRows) -> None:
    """Fail now, and not after training, if these rows cannot tell one student from another."""
    if not host.classifies:
        return
    n_classes = host.n_classes or 2
    guesses = np.random.default_rng(0).dirichlet(np.ones(n_classes), size=len(validation))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            score = host.metric.score(validation, guesses[:, 1] if host.problem_type == "binary" else guesses)
    except ValueError:
        score = np.nan
    if np.isnan(score):
        raise ValueError(
            f"{host.metric.name} cannot be computed on the {len(validation)} validation rows, which hold "
            f"{len(np.unique(validation.labels))} of the {n_classes} classes. Pass tuning_data with every class."
        )
