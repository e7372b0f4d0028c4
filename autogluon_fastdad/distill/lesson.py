"""The rows that students learn from: real ones, the user's unlabelled ones, and synthetic ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from autogluon.core.models import AbstractModel

from autogluon_fastdad.augment.protocol import Augmenter
from autogluon_fastdad.columns.targets import LabelledRows, one_hot
from autogluon_fastdad.distill.labelling import Labeller, Unlabelled
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.sizing import count_synthetic_rows
from autogluon_fastdad.distill.synthesis import fit_synthesizer
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.engines.catalog import open_engine
from autogluon_fastdad.runtime.log import logger

MIN_ROWS_TO_HOLD_BACK_FROM = 1000
HELD_BACK_SHARE = 0.1
MAX_HELD_BACK_ROWS = 2000


@dataclass(frozen=True)
class Lesson:
    rows: LabelledRows
    n_real: int
    """How many of the first rows are the real training rows."""
    held_back: LabelledRows | None = None
    """Teacher-labelled rows to stop on, where there are enough of them to outweigh the real ones."""
    n_synthetic: int = 0


def read_unlabelled(run: Run, train: LabelledRows) -> Unlabelled | None:
    if run.options.augmentation_data is None:
        return None
    features, weights = run.host.unlabelled_rows(run.options.augmentation_data, "augmentation_data")
    if train.weights is not None and weights is None:
        weights = np.full(len(features), train.weights.mean())
    return Unlabelled(features, weights)


def prepare_lesson(
    run: Run,
    train: LabelledRows,
    unlabelled: Unlabelled | None,
    augmenter: Augmenter | None,
    teacher: Teacher | None,
    students: Sequence[AbstractModel],
) -> Lesson:
    n_real = len(train) + len(unlabelled or ())
    n_wanted = count_synthetic_rows(run, train.features, students, n_real=n_real, augments=augmenter is not None)
    if run.host.problem_type == "multiclass":
        train = replace(train, labels=one_hot(train.labels, run.host.n_outputs))
    if teacher is None:
        logger.info("Students learn the true labels of the real rows, with no teacher.")
        return Lesson(train, len(train))

    synthesizer = None
    if augmenter is not None and n_wanted:
        real = Unlabelled(train.features, train.weights)
        seeds = real if unlabelled is None else Unlabelled(*_concatenated([real, unlabelled]))
        synthesizer = fit_synthesizer(run, augmenter, seeds, n_wanted)

    deadline, extra, synthetic = run.budget.for_labelling(), [], []
    with open_engine(run.options.engine, n_cpus=run.n_cpus) as engine:
        labeller = Labeller(teacher, engine, deadline, run.stopwatch)
        # A true label is not a quantile; and with no other rows, the teacher has only these to teach on.
        if run.host.problem_type == "quantile" or (synthesizer is None and unlabelled is None):
            logger.info(f"Labelling the {len(train):,} real rows with {teacher.name} ...")
            train = _taught(run, train, labeller)
        if unlabelled is not None:
            logger.info(f"Labelling the {len(unlabelled):,} rows of augmentation_data with {teacher.name} ...")
            extra = labeller.label(unlabelled, len(unlabelled))
        if synthesizer is not None:
            logger.info(f"Sampling {n_wanted:,} synthetic rows, and labelling them with {teacher.name} ...")
            synthetic = labeller.label(synthesizer, n_wanted)

    rows, n_synthetic = _joined([train, *extra, *synthetic]), sum(map(len, synthetic))
    del extra, synthetic  # before holding back makes another copy
    n_planned = n_real + (0 if synthesizer is None else n_wanted)
    if len(rows) < n_planned:
        logger.warning(f"\tThe time limit stopped labelling at {len(rows):,} of {n_planned:,} rows in all.")
    return _hold_back(rows, len(train), n_synthetic, run.options.random_state)


def with_more_real_rows(lesson: Lesson, real: LabelledRows) -> Lesson:
    if lesson.rows.labels.ndim > real.labels.ndim:
        real = replace(real, labels=one_hot(real.labels, lesson.rows.labels.shape[1]))
    return replace(lesson, rows=_joined([real, lesson.rows]), n_real=lesson.n_real + len(real))


def _taught(run: Run, train: LabelledRows, labeller: Labeller) -> LabelledRows:
    """The real rows, with what the teacher makes of them. Those that time leaves out keep their true labels."""
    # Shuffled, so that a time limit cannot cut a sorted table's last classes off.
    train = train.take(np.random.default_rng(run.options.random_state).permutation(len(train)))
    taught = _joined(labeller.label(Unlabelled(train.features, train.weights), len(train)))
    if run.host.problem_type == "quantile":
        return taught
    labels, classifies = taught.labels, run.host.problem_type != "regression"
    if run.options.teacher_preds == "soft":
        labels = run.options.softening.targets(labels, train.labels[: len(taught)], classifies=classifies)
    return replace(train, labels=np.concatenate([labels, train.labels[len(taught) :]]))


def _hold_back(rows: LabelledRows, n_real: int, n_synthetic: int, seed: int) -> Lesson:
    n_taught = len(rows) - n_real
    if n_taught < max(MIN_ROWS_TO_HOLD_BACK_FROM, n_real):
        return Lesson(rows, n_real, None, n_synthetic)
    n_held_back = min(int(n_taught * HELD_BACK_SHARE), MAX_HELD_BACK_ROWS)
    is_held_back = np.zeros(len(rows), dtype=bool)
    is_held_back[n_real + np.random.default_rng(seed).choice(n_taught, n_held_back, replace=False)] = True
    return Lesson(
        rows.take(np.flatnonzero(~is_held_back)), n_real, rows.take(np.flatnonzero(is_held_back)), n_synthetic
    )


def _joined(parts: Sequence[LabelledRows]) -> LabelledRows:
    features, weights = _concatenated(parts)
    return LabelledRows(features, np.concatenate([part.labels for part in parts]), weights)


def _concatenated(parts: Sequence[LabelledRows | Unlabelled]) -> tuple[pd.DataFrame, np.ndarray | None]:
    weights = [part.weights for part in parts if part.weights is not None]
    features = pd.concat([part.features for part in parts], ignore_index=True)
    return features, np.concatenate(weights) if weights else None
