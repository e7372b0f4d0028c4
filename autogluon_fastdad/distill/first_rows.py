"""The rows that are labelled before any student is trained: the holdout, the real rows and the first others."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from autogluon_fastdad.columns.targets import LabelledRows, Unlabelled
from autogluon_fastdad.distill.labeller import Labeller
from autogluon_fastdad.distill.plan import SyntheticRows
from autogluon_fastdad.distill.real_rows import RealRows, as_targets
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.stream import RowStream
from autogluon_fastdad.distill.targets import bounds_of, explained_share
from autogluon_fastdad.evaluation.bootstrap import Reference
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Dataset


@dataclass(frozen=True)
class Holdout:
    """Rows that no student learns. They stop and score the students."""

    rows: LabelledRows
    """Their labels are the labeller's answers."""
    teachers: np.ndarray
    """The teacher's own answers for them."""
    answered_real_rows: Reference | None
    """Real rows in random order with the labeller's answers, unless the holdout already repeats real rows."""


def label_first_rows(
    run: Run, split: Split, unlabelled: Unlabelled | None, stream: RowStream, amounts: SyntheticRows, deadline: Deadline
) -> tuple[Dataset, Holdout | None]:
    """All kinds of rows go to the teacher together, since each call can be costly."""
    n_held_out = amounts.holdout(stream.labeller.rows_within(deadline.remaining))
    held_out, unlabelled = _holdout_rows(run, stream, unlabelled, n_held_out)
    real = split.fold(0)[0] if held_out is None else split.rows  # with a holdout, no real row has to score
    n_taken = len(held_out) if held_out is not None and stream.synthesizer and stream.synthesizer.n_rows else 0
    sampled = stream.sample(amounts.first - n_taken, deadline)
    has_others = sampled is not None or unlabelled is not None
    # Where most new rows repeat a real one, the real rows are where the student must follow the teacher.
    mostly_repeats = stream.repeat_share > run.recipe.mostly_repeats
    label_weight = _label_weight(run, split, stream.labeller) if has_others and not mostly_repeats else 0.0
    asked_real = None
    if label_weight < 1:  # they are shuffled, so that a time limit cannot cut a sorted table's last classes off
        real = real.take(np.random.default_rng(run.options.random_state).permutation(len(real)))
        asked_real = Unlabelled(real.features, real.weights)
    parts = [held_out, asked_real, unlabelled, None if amounts.by_parts else sampled]
    wanted = Unlabelled.join([part for part in parts if part is not None])
    labelled, teachers = stream.label(wanted, deadline)
    if len(labelled) < len(wanted):
        logger.warning(f"\tThe time limit stopped labelling at {len(labelled):,} of {len(wanted):,} rows in all.")

    real_start = len(held_out or ())
    others_start = real_start + len(asked_real or ())
    answered, others = labelled.take(slice(real_start, others_start)), labelled.take(slice(others_start, None))
    if amounts.by_parts and sampled is not None:
        others = LabelledRows.join([others, stream.label(sampled, deadline, by_parts=True)[0]])
    holdout = None
    if held_out is not None:
        rows = labelled.take(np.arange(min(real_start, len(labelled))))
        is_useful = len(answered) == len(real) and not mostly_repeats
        holdout = Holdout(rows, teachers[: len(rows)].copy(), Reference(real, answered.labels) if is_useful else None)
    learnt = as_targets(run, real)
    if asked_real is not None:
        softens = stream.synthesizer is None and unlabelled is None
        learnt = _real_targets(run, learnt, hardened(run, answered), label_weight, softens=softens)
    answers = np.concatenate([labelled.labels, others.labels])
    dataset = replace(
        RealRows.of(run, split).dataset,
        rows=LabelledRows.join([learnt, hardened(run, others)]) if len(others) else learnt,
        n_real=len(learnt),
        held_out=None if holdout is None else hardened(run, holdout.rows),
        n_synthetic=max(len(others) - len(unlabelled or ()), 0) + n_taken,
        bounds=None if run.host.classifies else bounds_of(answers, split.rows.labels),
    )
    return dataset, holdout


def hardened(run: Run, rows: LabelledRows) -> LabelledRows:
    """Hard labels are what ``predict`` gives, so they follow the decision threshold."""
    if run.options.teacher_preds != "hard" or not run.host.classifies or len(rows) == 0:
        return rows
    return as_targets(run, replace(rows, labels=run.host.metric.answers(rows.labels)))


def _holdout_rows(
    run: Run, stream: RowStream, unlabelled: Unlabelled | None, n_rows: int
) -> tuple[Unlabelled | None, Unlabelled | None]:
    """Return the rows to hold out, and what is left of the unlabelled ones."""
    held_out, rest, synthesizer, recipe = None, unlabelled, stream.synthesizer, run.recipe
    if synthesizer is not None:
        if synthesizer.n_rows is not None:
            n_rows = min(n_rows, synthesizer.n_rows // recipe.rows_per_holdout_row)
        held_out = stream.holdout(n_rows) if n_rows >= recipe.min_scoring_rows else None
    elif unlabelled is not None:
        order = np.random.default_rng(run.options.random_state).permutation(len(unlabelled))
        first, kept = np.split(order, [min(n_rows, len(unlabelled) // recipe.rows_per_holdout_row)])
        held_out, rest = unlabelled.take(first), unlabelled.take(np.sort(kept))
    return (held_out, rest) if len(held_out or ()) >= recipe.min_scoring_rows else (None, unlabelled)


def _label_weight(run: Run, split: Split, labeller: Labeller) -> float:
    """A real row's target lies this share of the way from the labeller's answer to its true label."""
    if not (run.options.extend_teacher and run.host.metric.rewards_the_mean):
        return 0.0
    if run.options.teacher_preds == "hard" and run.host.classifies:
        return 1.0
    explained = explained_share(split.reference.rows.take(labeller.unseen.positions), labeller.unseen.cross_fitted)
    return max(explained, run.recipe.least_label_weight)


def _real_targets(
    run: Run, real: LabelledRows, answered: LabelledRows, label_weight: float, *, softens: bool
) -> LabelledRows:
    """A time limit may have left the last real rows without an answer."""
    if not run.host.metric.rewards_the_mean:
        return answered
    truth, answers = real.labels[: len(answered)], answered.labels
    if softens and run.options.teacher_preds == "soft":
        answers = run.options.softening.targets(answers, truth, classifies=run.host.classifies)
    elif label_weight:
        answers = answers + label_weight * (truth - answers)
    elif not softens:
        return answered  # the true labels of the others would mislead
    return replace(real, labels=np.concatenate([answers, real.labels[len(answered) :]]))
