"""The real rows: those that are learnt, those that score, and the folds of the teacher that keep the two apart."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from autogluon.core.utils import default_holdout_frac

from autogluon_fastdad.columns.copies import positions_among, repeat_share, row_hashes, with_labels
from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.distill.structure import Structure, find_structure
from autogluon_fastdad.evaluation.bootstrap import Reference
from autogluon_fastdad.host.folds import USUAL_FOLDS, Validation
from autogluon_fastdad.host.predictor import Host

MIN_ROWS = 4
MAX_NEW_ROWS_OF_A_FOLD = 5000
"""The teacher must predict for each of them."""


@dataclass(frozen=True)
class Fold:
    train: np.ndarray
    """Positions in ``Split.rows``."""
    held_out: np.ndarray
    """Positions in ``Split.reference``."""


@dataclass(frozen=True)
class Split:
    rows: LabelledRows
    """All that students may learn."""
    reference: Reference
    """Rows that the teacher predicts without having learnt them. Its predictions are ``None`` until it is asked."""
    folds: list[Fold]
    source: str
    """Of the first fold's held-out rows: ``"tuning_data"``, ``"holdout"`` or ``"training rows"``."""
    is_cross_validated: bool = False
    """Then the reference rows are among ``rows``."""
    teacher_saw_validation: bool = False
    is_in_time_order: bool = False
    own_folds: Split | None = None
    """A bag's, where ``tuning_data`` scores. The blend is chosen on them, so it is not scored on rows that chose it."""
    unweighted: Split | None = None
    """The split before its rows got the teacher's class weights, if they did."""

    @property
    def choosing(self) -> Split:
        """The split on which the members are fitted and weighed."""
        return self.own_folds or self

    @property
    def as_given(self) -> Split:
        return self.unweighted or self

    def predicted_by(self, *out_of_fold: np.ndarray) -> np.ndarray:
        """The positions of the reference rows that have each of these predictions, fold by fold."""
        positions = np.concatenate([fold.held_out for fold in self.folds])
        return positions[~np.isnan(np.column_stack([found[positions] for found in out_of_fold])).any(axis=1)]

    def fold(self, position: int) -> tuple[LabelledRows, LabelledRows]:
        fold = self.folds[position]
        train = self.rows if len(fold.train) == len(self.rows) else self.rows.take(fold.train)
        return train, self.reference.rows.take(fold.held_out)

    def with_class_weights(self, of_each_class: np.ndarray) -> Split:
        def weighted(rows: LabelledRows) -> LabelledRows:
            return replace(rows, weights=of_each_class[rows.labels] * (1 if rows.weights is None else rows.weights))

        return replace(
            self,
            rows=weighted(self.rows),
            reference=replace(self.reference, rows=weighted(self.reference.rows)),
            own_folds=self.own_folds and self.own_folds.with_class_weights(of_each_class),
            unweighted=self,
        )

    @cached_property
    def validation(self) -> LabelledRows:
        return self.reference.rows.take(self.folds[0].held_out)

    @property
    def every_row(self) -> LabelledRows:
        """All that the predictor or the students were fitted to."""
        is_apart = self.source != "tuning_data" and not self.is_cross_validated
        return LabelledRows.join([self.rows, self.reference.rows]) if is_apart else self.rows

    @property
    def is_leaked(self) -> bool:
        return self.teacher_saw_validation and not self.is_cross_validated

    @property
    def score_method(self) -> str:
        """For a model that has not learnt the validation rows."""
        method = "validation rows" if self.source == "training rows" else self.source
        if self.is_cross_validated:
            return f"out-of-fold + {method}"
        return f"{method} that the teacher may have learnt" if self.is_leaked else method

    @cached_property
    def fingerprint(self) -> int:
        """Scores compare only if this is the same."""
        return int(row_hashes(with_labels(self.reference.rows)).sum() >> np.uint64(12))


@dataclass(frozen=True)
class _Known:
    """The predictor's own rows, its holdout last, and how the teacher was validated on them."""

    rows: LabelledRows
    n_learnt: int
    held_out: list[np.ndarray]
    trained: list[np.ndarray]
    is_holdout: bool
    predictions: np.ndarray | None
    """For the holdout, or for every row. ``None`` if they are lost, or if the teacher can still be asked."""
    structure: Structure | None
    has_own_splits: bool


def split_rows(host: Host, options: DistillOptions, teacher: str | None) -> Split:
    """Prefer rows that the teacher has not learnt: ``tuning_data``, new rows of ``train_data``, or its own folds."""
    known = _known_rows(host, teacher, is_needed=options.train_data is None)
    if options.train_data is None:
        assert known is not None
        rows, groups, positions = known.rows, host.rows.stored_groups(), np.arange(len(known.rows))
    else:
        rows, groups = host.rows.labelled(options.train_data, "train_data", needs_weights=True)
        positions = np.full(len(rows), -1) if known is None else _positions(known.rows, rows)
    structure = None if known is None else known.structure
    if groups is None or len(groups) != len(rows):
        groups = None if structure is None else structure.groups(rows.features)
    if rows.weights is not None and len(kept := np.flatnonzero(rows.weights)) < len(rows):
        rows, positions, groups = rows.take(kept), positions[kept], None if groups is None else groups[kept]

    def is_enough(n_rows: int) -> bool:
        return n_rows >= max(min(options.recipe.min_scoring_rows, len(rows) / 2), MIN_ROWS)

    has_new_rows = known is not None and is_enough((positions < 0).sum())
    own = (
        None
        if known is None or has_new_rows
        else _on_known_folds(known, rows, positions, groups, options.recipe.min_scoring_rows)
    )
    if own is not None and options.train_data is not None and 2 * (positions >= 0).sum() < len(rows):
        own = None
    if options.tuning_data is not None:
        if options.train_data is None and known is not None and known.is_holdout:
            own, rows = None, rows.take(np.flatnonzero(positions < known.trained[0].size))
        split = _on_tuning_data(host, options, known, rows, own if own and own.is_cross_validated else None)
    elif own is not None:
        split = own
    elif len(rows) < MIN_ROWS:
        raise ValueError(f"Distilling needs at least {MIN_ROWS} rows, or tuning_data, but there are {len(rows)}")
    else:
        if groups is None and known is not None and known.has_own_splits:  # the rows' order is the best guess left
            groups, structure = np.arange(len(rows)), Structure(None, is_time=True)
        eligible = np.flatnonzero(positions < 0) if has_new_rows else None
        split = _on_new_folds(host, options, rows, groups, eligible, structure is not None and structure.is_time)
    split = replace(split, is_in_time_order=structure is not None and structure.is_time)
    return _with_a_scorable_fold_first(host, split)


def _known_rows(host: Host, teacher: str | None, *, is_needed: bool) -> _Known | None:
    stored, holdout = host.rows.stored() if is_needed else host.rows.stored_if_any()
    if stored is None:
        return None
    validation = None if teacher is None else Validation(host.predictor, teacher)
    is_refit, n_stored = teacher is not None and host.models.is_refit(teacher), len(stored)
    rows = stored if holdout is None else LabelledRows.join([stored, holdout])
    predictions = validation.unseen_predictions() if validation and (is_refit or holdout is None) else None
    if holdout is not None:
        splits = [(np.arange(n_stored), np.arange(n_stored, len(rows)))]
    else:
        splits = validation.splits(stored.features, stored.labels) if validation else []
    trained, held_out = [train for train, _ in splits], [held for _, held in splits]
    has_own_splits = validation is not None and validation.has_own_splits
    parts = [*trained, *held_out] if holdout is not None else held_out
    structure = find_structure(rows.features, parts) if holdout is not None or has_own_splits else None
    n_learnt = len(rows) if is_refit else n_stored
    return _Known(rows, n_learnt, held_out, trained, holdout is not None, predictions, structure, has_own_splits)


def _on_known_folds(
    known: _Known, rows: LabelledRows, positions: np.ndarray, groups: np.ndarray | None, min_scoring_rows: int
) -> Split | None:
    """``positions`` say where each of ``rows`` stands among the known ones. The few that are new are only learnt."""
    is_learnt = known.n_learnt == len(known.rows)
    if not known.held_out or (known.predictions is None and not known.is_holdout):
        return None
    is_scored = np.isin(positions, np.concatenate(known.held_out))
    teachers = None
    if known.predictions is not None:
        at = positions - (len(known.rows) - len(known.predictions))
        is_scored[is_scored] = np.isfinite(known.predictions[at[is_scored]].reshape(is_scored.sum(), -1)).all(axis=1)
        teachers = known.predictions[at[is_scored]]
    scored = np.flatnonzero(is_scored)
    folds = [
        Fold(
            np.flatnonzero(np.isin(positions, train) | (positions < 0)),
            np.flatnonzero(np.isin(positions[scored], held)),
        )
        for train, held in zip(known.trained, known.held_out, strict=True)
    ]
    folds = [fold for fold in folds if len(fold.train) and len(fold.held_out)]
    n_held_out = sum(map(len, known.held_out))
    if not folds or len(scored) < min(min_scoring_rows, len(rows) / 2, n_held_out / 2):
        return None
    if (groups is None and known.has_own_splits) or (
        known.structure is not None and known.structure.is_time and len(folds) > 1
    ):
        groups = np.zeros(len(rows), np.int64)
        for number, fold in enumerate(folds):
            groups[scored[fold.held_out]] = number
    reference = Reference(
        rows if is_scored.all() else rows.take(scored), teachers, None if groups is None else groups[scored]
    )
    source = "holdout" if known.is_holdout else "training rows"
    if teachers is None:
        return _with_one_holdout(rows.take(folds[0].train), reference, source, is_seen=is_learnt)
    folds.sort(key=lambda fold: -len(fold.train) * len(fold.held_out))  # folds by time or by group differ in size
    return Split(rows, reference, folds, source, is_cross_validated=True, teacher_saw_validation=True)


def _on_tuning_data(
    host: Host, options: DistillOptions, known: _Known | None, rows: LabelledRows, own: Split | None
) -> Split:
    assert options.tuning_data is not None
    tuning, groups = host.rows.labelled(options.tuning_data, "tuning_data", needs_weights=host.metric.is_weighted)
    if (weights := tuning.weights) is not None:
        tuning, groups = tuning.with_some_weight(), None if groups is None else groups[weights > 0]
    if groups is None and known is not None and known.structure is not None:
        groups = known.structure.groups(tuning.features)
    is_seen = known is not None and _mostly_among(known.rows.take(slice(known.n_learnt)), tuning)
    if own is not None and len(tuning) < options.recipe.min_scoring_rows and options.train_data is None and not is_seen:
        return own
    return replace(
        _with_one_holdout(rows, Reference(tuning, None, groups), "tuning_data", is_seen=is_seen), own_folds=own
    )


def _on_new_folds(
    host: Host,
    options: DistillOptions,
    rows: LabelledRows,
    groups: np.ndarray | None,
    unseen: np.ndarray | None,
    is_time: bool,
) -> Split:
    """Folds of the ``unseen`` rows. If none is known to be, one holdout that the teacher may have learnt."""
    eligible = np.arange(len(rows)) if unseen is None else unseen
    share = options.holdout_frac or (default_holdout_frac(len(rows)) if unseen is None else 1 / USUAL_FOLDS)
    generator = np.random.default_rng(options.random_state)
    if groups is None:
        classes = rows.labels[eligible] if host.classifies else np.zeros(len(eligible))
        places = _places_within_classes(classes, generator)
    else:
        places = _places_of_groups(groups[eligible], None if is_time else generator)
    parts = [eligible[np.flatnonzero(places // share == number)] for number in range(max(int(1 / share), 1))]
    parts = [part for part in parts if 0 < len(part) < len(rows)][: 1 if unseen is None else None]
    if not parts:
        raise ValueError(
            "No class has two rows, or there is only one group, so none can be held out. Pass tuning_data."
        )
    scored = [
        part if unseen is None else np.sort(generator.permutation(part)[:MAX_NEW_ROWS_OF_A_FOLD]) for part in parts
    ]
    positions, ends = np.concatenate(scored), np.cumsum([len(part) for part in scored])
    if is_time and len(parts) > 1:
        groups = np.zeros(len(rows), np.int64)
        groups[positions] = np.searchsorted(ends, np.arange(len(positions)), side="right")
    reference = Reference(rows.take(positions), None, None if groups is None else groups[positions])
    folds = [
        Fold(np.setdiff1d(np.arange(len(rows)), part), np.arange(end - len(some), end))
        for part, some, end in zip(parts, scored, ends, strict=True)
    ]
    if unseen is None:
        return _with_one_holdout(rows.take(folds[0].train), reference, "training rows", is_seen=True)
    return Split(rows, reference, folds, "training rows", is_cross_validated=True)


def _with_one_holdout(train: LabelledRows, reference: Reference, source: str, *, is_seen: bool) -> Split:
    fold = Fold(np.arange(len(train)), np.arange(len(reference.rows)))
    return Split(train, reference, [fold], source, teacher_saw_validation=is_seen)


def _places_within_classes(classes: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Each class is spread at random from 0 to 1. A class of one row is at 1, and so is never held out."""
    shuffled = pd.Series(generator.random(len(classes))).groupby(classes)
    sizes = shuffled.transform("size").to_numpy()
    return np.where(sizes > 1, (shuffled.rank(method="first").to_numpy() - 1) / sizes, 1.0)


def _places_of_groups(groups: np.ndarray, generator: np.random.Generator | None) -> np.ndarray:
    """Whole groups are spread from 0 to 1: at random, or with no generator the latest first."""
    codes = np.unique(groups, return_inverse=True)[1]
    n_groups = codes.max() + 1
    return (np.arange(n_groups)[::-1] if generator is None else generator.permutation(n_groups))[codes] / n_groups


def _positions(known: LabelledRows, rows: LabelledRows) -> np.ndarray:
    return positions_among(with_labels(known), with_labels(rows))


def _mostly_among(known: LabelledRows, rows: LabelledRows) -> bool:
    """In a table with few distinct rows, new rows repeat known ones by chance."""
    by_chance = repeat_share(row_hashes(with_labels(known)))
    return bool((_positions(known, rows) >= 0).mean() > (1 + by_chance) / 2)


def _with_a_scorable_fold_first(host: Host, split: Split) -> Split:
    """Fail now, and not after training, if no fold's rows can tell one student from another."""
    if not host.classifies:
        return split
    n_classes = host.n_classes or 2
    for position, fold in enumerate(split.folds):
        rows = split.reference.rows.without_features().take(fold.held_out)
        guesses = np.random.default_rng(0).dirichlet(np.ones(n_classes), size=len(rows))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                score = host.metric.score(rows, guesses[:, 1] if host.problem_type == "binary" else guesses)
        except ValueError:
            continue
        if not np.isnan(score):
            return replace(split, folds=split.folds[position:] + split.folds[:position])
    raise ValueError(
        f"{host.metric.name} cannot be computed on the {len(split.validation)} validation rows, which hold "
        f"{len(np.unique(split.validation.labels))} of the {n_classes} classes. Pass tuning_data with every class."
    )
