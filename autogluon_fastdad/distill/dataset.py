"""The rows that students learn from: real ones, the user's unlabelled ones, and synthetic ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from autogluon_fastdad.augment.protocol import Augmenter
from autogluon_fastdad.columns.targets import LabelledRows, one_hot
from autogluon_fastdad.distill.augmentation import fit_synthesizer
from autogluon_fastdad.distill.budget import rows_within_memory
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.stream import Labeller, Unlabelled
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.engines.catalog import open_engine
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Dataset, Student


def read_unlabelled(run: Run, train: LabelledRows) -> Unlabelled | None:
    if run.options.augmentation_data is None:
        return None
    features, weights = run.host.rows.unlabelled(run.options.augmentation_data, "augmentation_data")
    if train.weights is not None and weights is None:
        weights = np.full(len(features), train.weights.mean())
    return Unlabelled(features, weights)


def make_dataset(
    run: Run,
    split: Split,
    unlabelled: Unlabelled | None,
    augmenter: Augmenter | None,
    teacher: Teacher | None,
    students: Sequence[Student],
) -> Dataset:
    train, validation = split.train, split.validation
    if not run.host.metric.is_weighted:
        validation = replace(validation, weights=None)
    n_real = len(train) + len(unlabelled or ())
    n_wanted = _count_synthetic_rows(run, train.features, students, n_real=n_real, augments=augmenter is not None)
    if run.host.problem_type == "multiclass":
        train = replace(train, labels=one_hot(train.labels, run.host.n_outputs))
    if teacher is None:
        logger.info("Students learn the true labels of the real rows, with no teacher.")
        return Dataset(train, len(train), validation)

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
            train = _labelled_by_teacher(run, train, labeller)
        if unlabelled is not None:
            logger.info(f"Labelling the {len(unlabelled):,} rows of augmentation_data with {teacher.name} ...")
            extra = labeller.label(unlabelled, len(unlabelled))
        if synthesizer is not None:
            logger.info(f"Sampling {n_wanted:,} synthetic rows, and labelling them with {teacher.name} ...")
            synthetic = labeller.label(synthesizer, n_wanted)

    rows, n_synthetic = _joined([train, *extra, *synthetic]), sum(map(len, synthetic))
    del extra, synthetic  # before holding out makes another copy
    n_planned = n_real + (0 if synthesizer is None else n_wanted)
    if len(rows) < n_planned:
        logger.warning(f"\tThe time limit stopped labelling at {len(rows):,} of {n_planned:,} rows in all.")
    return _hold_out(Dataset(rows, len(train), validation, None, n_synthetic), run.options.random_state)


def with_more_real_rows(data: Dataset, real: LabelledRows) -> Dataset:
    if data.rows.labels.ndim > real.labels.ndim:
        real = replace(real, labels=one_hot(real.labels, data.rows.labels.shape[1]))
    return replace(data, rows=_joined([real, data.rows]), n_real=data.n_real + len(real))


def _labelled_by_teacher(run: Run, train: LabelledRows, labeller: Labeller) -> LabelledRows:
    """The real rows, with what the teacher makes of them. Those that time leaves out keep their true labels."""
    # Shuffled, so that a time limit cannot cut a sorted table's last classes off.
    train = train.take(np.random.default_rng(run.options.random_state).permutation(len(train)))
    labelled = _joined(labeller.label(Unlabelled(train.features, train.weights), len(train)))
    if run.host.problem_type == "quantile":
        return labelled
    labels, classifies = labelled.labels, run.host.problem_type != "regression"
    if run.options.teacher_preds == "soft":
        labels = run.options.softening.targets(labels, train.labels[: len(labelled)], classifies=classifies)
    return replace(train, labels=np.concatenate([labels, train.labels[len(labelled) :]]))


def _count_synthetic_rows(
    run: Run, features: pd.DataFrame, students: Sequence[Student], *, n_real: int, augments: bool
) -> int:
    size, n_outputs = run.options.size, run.host.n_outputs
    wanted = size.for_table(n_real) if augments else 0
    cells_per_row = max(student.cells_per_row(features.shape[1], n_outputs) for student in students)
    learnable = run.budget.learnable_rows(cells_per_row=cells_per_row, n_students=len(students))
    if learnable < wanted:
        logger.info(f"\tThe time limit leaves room to learn {learnable:,} of the {wanted:,} synthetic rows wanted.")
        wanted = int(learnable)
    return rows_within_memory(wanted, features, students, n_real=n_real, n_outputs=n_outputs, is_chosen=size.is_chosen)


def _hold_out(data: Dataset, seed: int) -> Dataset:
    rows, n_labelled = data.rows, len(data.rows) - data.n_real
    if n_labelled < max(RECIPE.min_rows_to_hold_out_from, data.n_real):
        return data
    n_held_out = min(int(n_labelled * RECIPE.held_out_share), RECIPE.max_held_out_rows)
    is_held_out = np.zeros(len(rows), dtype=bool)
    is_held_out[data.n_real + np.random.default_rng(seed).choice(n_labelled, n_held_out, replace=False)] = True
    return replace(data, rows=rows.take(np.flatnonzero(~is_held_out)), held_out=rows.take(np.flatnonzero(is_held_out)))


def _joined(parts: Sequence[LabelledRows]) -> LabelledRows:
    features, weights = _concatenated(parts)
    return LabelledRows(features, np.concatenate([part.labels for part in parts]), weights)


def _concatenated(parts: Sequence[LabelledRows | Unlabelled]) -> tuple[pd.DataFrame, np.ndarray | None]:
    weights = [part.weights for part in parts if part.weights is not None]
    features = pd.concat([part.features for part in parts], ignore_index=True)
    return features, np.concatenate(weights) if weights else None
