"""The real rows: those that students and the sampler learn from, and those that score them."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from autogluon.core.utils import default_holdout_frac
from sklearn.model_selection import GroupShuffleSplit

from autogluon_fastdad.columns.copies import positions_among, repeat_share, row_hashes
from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.evaluation.estimate import Reference
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.recipe import RECIPE

MIN_ROWS = 4


@dataclass(frozen=True)
class Split:
    train: LabelledRows
    validation: LabelledRows
    source: str
    """Where the validation rows are from: ``"tuning_data"``, ``"holdout"`` or ``"training rows"``."""
    groups: np.ndarray | None = None
    """Those of the validation rows."""
    teacher_saw_validation: bool = False
    out_of_fold: Reference | None = None
    """The teacher's unflattered predictions, where the validation rows alone cannot give a score."""
    validation_out_of_fold: np.ndarray | None = None

    @cached_property
    def all_rows(self) -> LabelledRows:
        """What students learn once out-of-fold predictions score them. ``tuning_data`` is never learnt."""
        return self.train if self.source == "tuning_data" else LabelledRows.join([self.train, self.validation])

    @property
    def is_flattering(self) -> bool:
        return self.teacher_saw_validation and self.out_of_fold is None

    @property
    def score_method(self) -> str:
        method = "validation rows" if self.source == "training rows" else self.source
        if self.out_of_fold is not None:
            return f"out-of-fold + {method}"
        return f"{method} that the teacher may have learnt" if self.is_flattering else method

    @cached_property
    def fingerprint(self) -> int:
        """Scores compare only if this is the same."""
        rows = self.validation if self.out_of_fold is None else self.out_of_fold.rows
        return int(row_hashes(_with_labels(rows)).sum() >> np.uint64(12))


def split_rows(host: Host, options: DistillOptions, teacher: str | None) -> Split:
    """Prefer rows that the teacher has not learnt: ``tuning_data``, the holdout, or new rows of ``train_data``."""
    stored, holdout = host.rows.stored() if options.train_data is None else host.rows.stored_if_any()
    rows, groups = stored, host.rows.stored_groups()
    if options.train_data is not None:
        rows, groups = host.rows.labelled(options.train_data, "train_data", needs_weights=True)
    assert rows is not None
    is_refit = teacher is not None and host.models.is_refit(teacher)
    learnt = LabelledRows.join([stored, holdout]) if stored and holdout and is_refit else stored
    out_of_fold = _out_of_fold(host, teacher, holdout or stored)

    if options.tuning_data is not None:
        validation, groups = host.rows.labelled(
            options.tuning_data, "tuning_data", needs_weights=host.metric.is_weighted
        )
        is_seen = learnt is not None and _mostly_among(learnt, validation)
        is_too_few = len(validation) < RECIPE.min_scoring_rows and options.train_data is None and not is_seen
        return Split(rows, validation, "tuning_data", groups, is_seen, out_of_fold if is_too_few else None)
    if holdout is not None and options.train_data is None:
        teachers = None if out_of_fold is None else out_of_fold.teachers
        return Split(rows, holdout, "holdout", None, is_refit, out_of_fold, teachers)

    if len(rows) < MIN_ROWS:
        raise ValueError(f"Distilling needs at least {MIN_ROWS} rows, or tuning_data, but there are {len(rows)}")
    groups = groups if groups is not None and len(groups) == len(rows) else None
    eligible, is_seen, positions = np.arange(len(rows)), True, None
    if options.train_data is not None and learnt is not None:
        new = np.flatnonzero(_positions(learnt, rows) < 0)
        if len(new) >= max(min(RECIPE.min_scoring_rows, len(rows) / 2), MIN_ROWS):
            eligible, is_seen = new, False
    if is_seen and out_of_fold is not None:
        positions = np.arange(len(rows)) if out_of_fold.rows is rows else _positions(out_of_fold.rows, rows)
        if (positions >= 0).sum() >= max(min(RECIPE.min_scoring_rows, len(rows) / 2), MIN_ROWS):
            eligible = np.flatnonzero(positions >= 0)
        else:
            positions = None

    share = min((options.holdout_frac or default_holdout_frac(len(rows))) * len(rows) / len(eligible), 1)
    if groups is not None:
        held_out = eligible[_whole_groups(groups[eligible], share, options.random_state)]
    else:
        classes = rows.labels[eligible] if host.classifies else np.zeros(len(eligible))
        held_out = eligible[_stratified(classes, share, options.random_state)]
    train = rows.take(np.setdiff1d(np.arange(len(rows)), held_out))
    split = Split(train, rows.take(held_out), "training rows", None if groups is None else groups[held_out], is_seen)
    if positions is None or out_of_fold is None or out_of_fold.teachers is None:
        return split
    return replace(split, out_of_fold=out_of_fold, validation_out_of_fold=out_of_fold.teachers[positions[held_out]])


def _out_of_fold(host: Host, teacher: str | None, rows: LabelledRows | None) -> Reference | None:
    predictions = None if teacher is None or rows is None else host.models.unseen_predictions(teacher)
    if rows is None or predictions is None or len(predictions) != len(rows):
        return None
    groups = host.rows.stored_groups()
    groups = groups if groups is not None and len(groups) == len(rows) else None
    covered = np.flatnonzero(np.isfinite(predictions).reshape(len(rows), -1).all(axis=1))
    if len(covered) == len(rows):
        return Reference(rows, predictions, groups)
    return (
        Reference(rows.take(covered), predictions[covered], None if groups is None else groups[covered])
        if len(covered)
        else None
    )


def _with_labels(rows: LabelledRows) -> pd.DataFrame:
    return rows.features.assign(**{"\0label": rows.labels.astype(np.float64)})


def _positions(known: LabelledRows, rows: LabelledRows) -> np.ndarray:
    return positions_among(_with_labels(known), _with_labels(rows))


def _mostly_among(known: LabelledRows, rows: LabelledRows) -> bool:
    """In a table with few distinct rows, new rows repeat known ones by chance."""
    by_chance = repeat_share(row_hashes(_with_labels(known)))
    return bool((_positions(known, rows) >= 0).mean() > (1 + by_chance) / 2)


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
