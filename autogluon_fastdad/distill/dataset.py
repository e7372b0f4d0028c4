"""The rows that students learn from: real ones, the user's unlabelled ones, and synthetic ones."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from autogluon_fastdad.columns.targets import LabelledRows, Unlabelled, one_hot
from autogluon_fastdad.distill.budget import RowPlan
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.stream import RowStream
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Dataset


def read_unlabelled(run: Run, train: LabelledRows) -> Unlabelled | None:
    if run.options.augmentation_data is None:
        return None
    features, weights = run.host.rows.unlabelled(run.options.augmentation_data, "augmentation_data")
    if train.weights is not None and weights is None:
        weights = np.full(len(features), train.weights.mean())
    return Unlabelled(features, weights)


def real_dataset(run: Run, split: Split) -> Dataset:
    """True labels alone, as a plain model learns them."""
    validation = split.validation if run.host.metric.is_weighted else replace(split.validation, weights=None)
    return Dataset(_as_targets(run, split.train), len(split.train), validation)


class GrowingDataset:
    """Holds the students' dataset, and adds teacher-labelled rows to it on demand."""

    def __init__(
        self, run: Run, split: Split, stream: RowStream | None, unlabelled: Unlabelled | None, plan: RowPlan
    ) -> None:
        self._run, self._stream, self.plan = run, stream, plan
        self.current = real_dataset(run, split)
        self.fresh: LabelledRows | None = None
        """Rows that no student learns, with the teacher's own predictions as their labels."""
        if stream is None:
            logger.info("Students learn the true labels of the real rows, with no teacher.")
        else:
            self._start(stream, split, unlabelled)

    @property
    def can_grow(self) -> bool:
        return self._stream is not None and not self._stream.has_ended and self.current.n_synthetic < self.plan.window

    def grow(self, n_synthetic: int, deadline: Deadline) -> None:
        """Bring the synthetic rows up to this number, as far as memory and the deadline allow."""
        n_more = min(n_synthetic, self.plan.window) - self.current.n_synthetic
        if n_more > 0 and self.can_grow and (more := self._labelled(n_more, deadline)) is not None:
            rows = LabelledRows.join([self.current.rows, more])
            self.current = replace(self.current, rows=rows, n_synthetic=self.current.n_synthetic + len(more))

    @property
    def n_later_rows(self) -> int:
        """The rows that the caller asked for beyond those that are held in memory."""
        is_full = self._stream is not None and self.current.n_synthetic >= self.plan.window
        return max(self.plan.planned - self.current.n_synthetic, 0) if is_full else 0

    def with_later_rows(self, deadline: Deadline) -> Dataset:
        n_later = self.n_later_rows
        return replace(self.current, later_rows=self._windows(n_later, deadline), n_later_rows=n_later)

    def _windows(self, n_rows: int, deadline: Deadline) -> Iterator[LabelledRows]:
        size = max(min(self.plan.window, RECIPE.later_window_rows), 1)
        for start in range(0, n_rows, size):
            if deadline.passed or (window := self._labelled(min(size, n_rows - start), deadline)) is None:
                return
            self.current = replace(self.current, n_synthetic=self.current.n_synthetic + len(window))
            yield window

    def _labelled(self, n_rows: int, deadline: Deadline) -> LabelledRows | None:
        assert self._stream is not None
        sampled = self._sample(n_rows, deadline)
        return self._hardened(self._stream.label(Unlabelled.join(sampled), deadline)) if any(sampled) else None

    def _sample(self, n_rows: int, deadline: Deadline) -> list[Unlabelled]:
        assert self._stream is not None
        if n_rows <= 0 or self._stream.has_ended:
            return []
        logger.info(f"Sampling {n_rows:,} synthetic rows, and labelling them with {self._stream.teacher.name} ...")
        sampled = self._stream.sample(n_rows, deadline.share(0.5))
        if self._stream.has_ended and (n_new := sum(map(len, sampled))) < n_rows:
            logger.info(f"\tOnly {n_new:,} of them are new. The rest copy real rows or each other, and are dropped.")
        return sampled

    def _start(self, stream: RowStream, split: Split, unlabelled: Unlabelled | None) -> None:
        """All kinds of rows go to the teacher together, since each call can be costly."""
        run, deadline = self._run, self._run.budget.for_labelling()
        affordable = stream.teacher.rows_within(deadline.remaining)
        fresh, unlabelled = self._fresh_rows(stream, unlabelled, int(min(self.plan.fresh, affordable / 4)))
        # Fresh rows and out-of-fold predictions score the students, so the validation rows are free to learn.
        real = split.all_rows if fresh is not None and split.out_of_fold is not None else split.train
        n_taken = len(fresh) if fresh is not None and stream.synthesizer and stream.synthesizer.n_rows else 0
        sampled = self._sample(self.plan.first - n_taken, deadline)
        has_only_real_rows = not any(sampled) and unlabelled is None
        # Where most new rows repeat a real one, the real rows are where the student must follow the teacher.
        relabels = has_only_real_rows or not run.host.metric.rewards_the_mean or stream.repeat_share > 0.5
        if relabels:
            logger.info(f"Labelling the {len(real):,} real rows with {stream.teacher.name} ...")
            # Shuffled, so that a time limit cannot cut a sorted table's last classes off.
            real = real.take(np.random.default_rng(run.options.random_state).permutation(len(real)))
        if unlabelled is not None:
            logger.info(f"Labelling the {len(unlabelled):,} rows of augmentation_data with {stream.teacher.name} ...")
        parts = [fresh, Unlabelled(real.features, real.weights) if relabels else None, unlabelled, *sampled]
        wanted = Unlabelled.join([part for part in parts if part is not None])
        labelled = stream.label(wanted, deadline)
        if len(labelled) < len(wanted):
            logger.warning(f"\tThe time limit stopped labelling at {len(labelled):,} of {len(wanted):,} rows in all.")

        fresh_end = len(fresh or ())
        real_end = fresh_end + len(parts[1] or ())
        extra, real = self._hardened(labelled.take(slice(real_end, None))), _as_targets(run, real)
        if relabels:
            real = self._relabelled(
                real,
                labelled.take(slice(fresh_end, real_end)),
                softens=stream.synthesizer is None and unlabelled is None,
            )
        if fresh is not None:
            self.fresh = labelled.take(np.arange(min(fresh_end, len(labelled))))
        self.current = replace(
            self.current,
            rows=LabelledRows.join([real, extra]) if len(extra) else real,
            n_real=len(real),
            held_out=None if self.fresh is None else self._hardened(self.fresh),
            n_synthetic=max(len(extra) - len(unlabelled or ()), 0) + n_taken,
        )

    def _fresh_rows(
        self, stream: RowStream, unlabelled: Unlabelled | None, n_rows: int
    ) -> tuple[Unlabelled | None, Unlabelled | None]:
        """Return the rows to stop and score on, and what is left of the unlabelled ones."""
        fresh, rest = None, unlabelled
        if stream.synthesizer is not None:
            n_rows = n_rows if stream.synthesizer.n_rows is None else min(n_rows, stream.synthesizer.n_rows // 10)
            fresh = stream.fresh(n_rows) if n_rows >= RECIPE.min_fresh_rows else None
        elif unlabelled is not None:
            order = np.random.default_rng(self._run.options.random_state).permutation(len(unlabelled))
            held_out, kept = np.split(order, [min(n_rows, len(unlabelled) // 10)])
            fresh, rest = unlabelled.take(held_out), unlabelled.take(np.sort(kept))
        return (fresh, rest) if len(fresh or ()) >= RECIPE.min_fresh_rows else (None, unlabelled)

    def _relabelled(self, real: LabelledRows, labelled: LabelledRows, *, softens: bool) -> LabelledRows:
        host, options, labelled = self._run.host, self._run.options, self._hardened(labelled)
        if not host.metric.rewards_the_mean:  # rows that time left with their true labels would mislead
            return labelled
        labels = labelled.labels
        if softens and options.teacher_preds == "soft":
            labels = options.softening.targets(labels, real.labels[: len(labelled)], classifies=host.classifies)
        return replace(real, labels=np.concatenate([labels, real.labels[len(labelled) :]]))

    def _hardened(self, rows: LabelledRows) -> LabelledRows:
        """Hard labels are what ``predict`` gives, so they follow the decision threshold."""
        host = self._run.host
        if self._run.options.teacher_preds != "hard" or not host.classifies or len(rows) == 0:
            return rows
        return _as_targets(self._run, replace(rows, labels=host.metric.answers(rows.labels)))


def _as_targets(run: Run, rows: LabelledRows) -> LabelledRows:
    if run.host.problem_type != "multiclass":
        return rows
    return replace(rows, labels=one_hot(rows.labels, run.host.n_outputs))
