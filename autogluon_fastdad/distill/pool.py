"""The rows that students learn: real ones, the user's unlabelled ones, and synthetic ones, which are made on demand."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from autogluon_fastdad.columns.targets import LabelledRows, Unlabelled, one_hot
from autogluon_fastdad.distill.amounts import Amounts
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.stream import RowStream
from autogluon_fastdad.distill.targets import bounds_of
from autogluon_fastdad.evaluation.bootstrap import Reference
from autogluon_fastdad.host.folds import Predict
from autogluon_fastdad.host.verbosity import DETAIL
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Dataset

LATER_WINDOW_ROWS = 250_000
"""Streamed rows come in smaller windows, so that they add little to the peak memory."""


class RealRows:
    """A fold's true labels alone, as a plain model learns them."""

    can_grow = False

    def __init__(self, run: Run, split: Split, fold: int) -> None:
        train, held_out = split.fold(fold)
        validation = held_out if run.host.metric.is_weighted else replace(held_out, weights=None)
        self.dataset = Dataset(_as_targets(run, train), len(train), validation)

    def for_work(self, work: float, deadline: Deadline) -> Dataset:
        return self.dataset


class Pool:
    def __init__(self, run: Run, split: Split, stream: RowStream, amounts: Amounts, label_weight: float) -> None:
        self.run, self._split, self._stream, self.amounts = run, split, stream, amounts
        self.dataset, self._seeds = RealRows(run, split, 0).dataset, np.zeros(0, np.int64)
        self.fresh: LabelledRows | None = None
        """Rows that no student learns, with the labeller's predictions as their labels."""
        self.teachers_for_fresh: np.ndarray | None = None
        self.answered: Reference | None = None
        self.label_weight = label_weight
        """A real row's target lies this share of the way from the labeller's answer to its true label."""
        self.streams = False
        """If set, a fit also gets the rows that the caller asked for beyond those that are held in memory."""

    @property
    def can_grow(self) -> bool:
        return not self._stream.has_ended and self.dataset.n_synthetic < self.amounts.held

    @property
    def n_later_rows(self) -> int:
        is_full = not self._stream.has_ended and self.dataset.n_synthetic >= self.amounts.held
        return max((self.amounts.chosen or 0) - self.dataset.n_synthetic, 0) if is_full else 0

    def for_work(self, work: float, deadline: Deadline) -> Dataset:
        n_more = self.amounts.rows_for(work) - self.dataset.n_synthetic
        if n_more > self.dataset.n_synthetic // 10 and self.can_grow:
            labelling = deadline.share(RECIPE.labelling_share)
            self._add(self._sample(n_more, labelling), labelling)
        if not self.streams:
            return self.dataset
        return replace(
            self.dataset, later_rows=self._windows(self.n_later_rows, deadline), n_later_rows=self.n_later_rows
        )

    def of_the_first_fold(self, teacher: Predict, fresh: LabelledRows) -> _FoldRows:
        """Without the fold's held-out rows, or those that were made from them, and with another teacher's labels."""
        is_held_out = np.isin(self._seeds, np.setdiff1d(np.arange(len(self._split.rows)), self._split.folds[0].train))
        others = self.dataset.n_real + np.flatnonzero(~is_held_out)
        return _FoldRows(self, RealRows(self.run, self._split, 0).dataset, others, teacher, fresh)

    def start(self, unlabelled: Unlabelled | None, deadline: Deadline) -> None:
        """All kinds of rows go to the teacher together, since each call can be costly."""
        run, split, stream = self.run, self._split, self._stream
        n_fresh = min(self.amounts.fresh, stream.teacher.rows_within(deadline.remaining) / 4)
        fresh, unlabelled = self._fresh_rows(unlabelled, int(n_fresh))
        real = split.rows if fresh is not None else split.fold(0)[0]  # with fresh rows, no real one has to score
        n_taken = len(fresh) if fresh is not None and stream.synthesizer and stream.synthesizer.n_rows else 0
        sampled = self._sample(self.amounts.first - n_taken, deadline)
        # Where most new rows repeat a real one, the real rows are where the student must follow the teacher.
        has_only_real_rows = not any(sampled) and unlabelled is None
        if has_only_real_rows or stream.repeat_share > 0.5:
            self.label_weight = 0.0
        if relabels := self.label_weight < 1:
            # Shuffled, so that a time limit cannot cut a sorted table's last classes off.
            real = real.take(np.random.default_rng(run.options.random_state).permutation(len(real)))
        sampled, in_turns = ([], sampled) if stream.teacher.turns else (sampled, [])
        parts = [fresh, Unlabelled(real.features, real.weights) if relabels else None, unlabelled, *sampled]
        wanted = Unlabelled.join([part for part in parts if part is not None])
        labelled, teachers = stream.label(wanted, deadline)
        if len(labelled) < len(wanted):
            logger.warning(f"\tThe time limit stopped labelling at {len(labelled):,} of {len(wanted):,} rows in all.")

        fresh_end = len(fresh or ())
        real_end = fresh_end + len(parts[1] or ())
        if real_end > fresh_end and len(labelled) >= real_end:
            self.answered = Reference(real, labelled.labels[fresh_end:real_end])
        extra, real = self.hardened(labelled.take(slice(real_end, None))), _as_targets(run, real)
        answers = labelled.labels
        if relabels:
            softens = stream.synthesizer is None and unlabelled is None
            real = self._relabelled(real, labelled.take(slice(fresh_end, real_end)), softens=softens)
        if fresh is not None:
            self.fresh = labelled.take(np.arange(min(fresh_end, len(labelled))))
            self.teachers_for_fresh = teachers[: len(self.fresh)].copy()
        self._seeds = _seeds_of([wanted])[real_end : real_end + len(extra)]
        self.dataset = replace(
            self.dataset,
            rows=LabelledRows.join([real, extra]) if len(extra) else real,
            n_real=len(real),
            held_out=None if self.fresh is None else self.hardened(self.fresh),
            n_synthetic=max(len(extra) - len(unlabelled or ()), 0) + n_taken,
        )
        self._add(in_turns, deadline)
        if not run.host.classifies and len(answers):
            answers = np.concatenate([answers, self.dataset.rows.labels[self.dataset.n_real :]])
            self.dataset = replace(self.dataset, bounds=bounds_of(answers, split.rows.labels))

    def hardened(self, rows: LabelledRows) -> LabelledRows:
        """Hard labels are what ``predict`` gives, so they follow the decision threshold."""
        host = self.run.host
        if self.run.options.teacher_preds != "hard" or not host.classifies or len(rows) == 0:
            return rows
        return _as_targets(self.run, replace(rows, labels=host.metric.answers(rows.labels)))

    def _windows(self, n_rows: int, deadline: Deadline) -> Iterator[LabelledRows]:
        size = max(min(self.amounts.held, LATER_WINDOW_ROWS), 1)
        for start in range(0, n_rows, size):
            if deadline.passed or not (
                window := self._labelled(self._sample(min(size, n_rows - start), deadline), deadline)
            ):
                return
            self.dataset = replace(self.dataset, n_synthetic=self.dataset.n_synthetic + len(window))
            yield window

    def _add(self, sampled: list[Unlabelled], deadline: Deadline) -> None:
        if more := self._labelled(sampled, deadline):
            rows, n_synthetic = LabelledRows.join([self.dataset.rows, more]), self.dataset.n_synthetic + len(more)
            self.dataset = replace(self.dataset, rows=rows, n_synthetic=n_synthetic)
            self._seeds = np.concatenate([self._seeds, _seeds_of(sampled)[: len(more)]])

    def _labelled(self, sampled: list[Unlabelled], deadline: Deadline) -> LabelledRows | None:
        if not any(sampled):
            return None
        stream = self._stream
        return self.hardened(stream.label(Unlabelled.join(sampled), deadline, in_turns=bool(stream.teacher.turns))[0])

    def _sample(self, n_rows: int, deadline: Deadline) -> list[Unlabelled]:
        if n_rows <= 0 or self._stream.has_ended:
            return []
        logger.log(
            DETAIL, f"Sampling {n_rows:,} synthetic rows, and labelling them with {self._stream.teacher.name} ..."
        )
        sampled = self._stream.sample(n_rows, deadline.share(0.5))
        if self._stream.has_ended and (n_new := sum(map(len, sampled))) < n_rows:
            logger.info(f"\tOnly {n_new:,} of them are new. The rest copy real rows or each other, and are dropped.")
        return sampled

    def _fresh_rows(self, unlabelled: Unlabelled | None, n_rows: int) -> tuple[Unlabelled | None, Unlabelled | None]:
        """Return the rows to stop and score on, and what is left of the unlabelled ones."""
        fresh, rest, synthesizer = None, unlabelled, self._stream.synthesizer
        if synthesizer is not None:
            n_rows = n_rows if synthesizer.n_rows is None else min(n_rows, synthesizer.n_rows // 10)
            fresh = self._stream.fresh(n_rows) if n_rows >= RECIPE.min_scoring_rows else None
        elif unlabelled is not None:
            order = np.random.default_rng(self.run.options.random_state).permutation(len(unlabelled))
            held_out, kept = np.split(order, [min(n_rows, len(unlabelled) // 10)])
            fresh, rest = unlabelled.take(held_out), unlabelled.take(np.sort(kept))
        return (fresh, rest) if len(fresh or ()) >= RECIPE.min_scoring_rows else (None, unlabelled)

    def _relabelled(self, real: LabelledRows, labelled: LabelledRows, *, softens: bool) -> LabelledRows:
        host, options, labelled = self.run.host, self.run.options, self.hardened(labelled)
        truth = real.labels[: len(labelled)]
        if softens and host.metric.rewards_the_mean and options.teacher_preds == "soft":
            labels = options.softening.targets(labelled.labels, truth, classifies=host.classifies)
        else:
            labels = self.towards(truth, labelled.labels)
        if not (softens or self.label_weight) or not host.metric.rewards_the_mean:
            return replace(labelled, labels=labels)  # rows that time left with their true labels would mislead
        return replace(real, labels=np.concatenate([labels, real.labels[len(labelled) :]]))

    def towards(self, truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return answers + self.label_weight * (truth - answers) if self.label_weight else answers


@dataclass
class _FoldRows:
    pool: Pool
    real: Dataset
    others: np.ndarray
    teacher: Predict
    fresh: LabelledRows
    can_grow = False

    def for_work(self, work: float, deadline: Deadline) -> Dataset:
        pool, real = self.pool, self.real.rows
        others = pool.dataset.rows.take(self.others[: max(pool.amounts.rows_for(work), pool.amounts.first)])
        with pool.run.stopwatch.stage("confirm"):
            parts = [
                pool.hardened(replace(part, labels=self.teacher(part.features))) for part in (real, others) if len(part)
            ]
        parts[0] = replace(parts[0], labels=pool.towards(real.labels, parts[0].labels))
        return replace(
            self.real, rows=LabelledRows.join(parts), bounds=pool.dataset.bounds, held_out=pool.hardened(self.fresh)
        )


def _seeds_of(parts: list[Unlabelled]) -> np.ndarray:
    return np.concatenate([np.full(len(part), -1) if part.seeds is None else part.seeds for part in parts])


def _as_targets(run: Run, rows: LabelledRows) -> LabelledRows:
    if run.host.problem_type != "multiclass":
        return rows
    return replace(rows, labels=one_hot(rows.labels, run.host.n_outputs))
