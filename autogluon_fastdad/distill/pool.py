"""The rows that students learn: real ones, the user's unlabelled ones, and synthetic ones, which are made on demand."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.augmentation import Synthesizer
from autogluon_fastdad.distill.budget import Budget
from autogluon_fastdad.distill.first_rows import Holdout, hardened, label_first_rows
from autogluon_fastdad.distill.labeller import Labeller
from autogluon_fastdad.distill.plan import Plan, SyntheticRows
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.stream import RowStream
from autogluon_fastdad.engines.catalog import open_engine
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Dataset

if TYPE_CHECKING:
    from autogluon_fastdad.distill.checks import Call

LATER_WINDOW_ROWS = 250_000
"""Streamed rows come in smaller windows, so that they add little to the peak memory."""


@dataclass
class Pool:
    """Only its dataset changes, as a longer fit asks for more rows."""

    run: Run
    plan: Plan
    amounts: SyntheticRows
    stream: RowStream
    dataset: Dataset
    holdout: Holdout | None

    @property
    def can_grow(self) -> bool:
        return not self.stream.has_ended and self.dataset.n_synthetic < self.amounts.held

    @property
    def n_later_rows(self) -> int:
        """The rows that the caller asked for beyond those that memory holds."""
        if self.stream.has_ended or self.can_grow:
            return 0
        return max((self.amounts.chosen or 0) - self.dataset.n_synthetic, 0)

    def for_work(self, work: float, deadline: Deadline) -> Dataset:
        n_held, n_wanted = self.dataset.n_synthetic, self.amounts.for_work(work)
        if n_wanted - n_held <= self.run.recipe.least_row_growth * n_held or not self.can_grow:
            return self.dataset
        if more := self.new_rows(n_wanted - n_held, deadline.share(self.plan.labelling.fraction)):
            rows = LabelledRows.join([self.dataset.rows, more])
            self.dataset = replace(self.dataset, rows=rows, n_synthetic=n_held + len(more))
        return self.dataset

    def new_rows(self, n_rows: int, deadline: Deadline) -> LabelledRows | None:
        if (sampled := self.stream.sample(n_rows, deadline)) is None:
            return None
        return hardened(self.run, self.stream.label(sampled, deadline, by_parts=self.amounts.by_parts)[0])


@dataclass(frozen=True)
class StreamedPool:
    """A pool with its later rows, which pass through one fit in windows."""

    pool: Pool
    can_grow: bool = False

    def for_work(self, work: float, deadline: Deadline) -> Dataset:
        n_rows = self.pool.n_later_rows
        return replace(self.pool.dataset, later_rows=self._windows(n_rows, deadline), n_later_rows=n_rows)

    def _windows(self, n_rows: int, deadline: Deadline) -> Iterator[LabelledRows]:
        pool = self.pool
        size = max(min(pool.amounts.held, LATER_WINDOW_ROWS), 1)
        for start in range(0, n_rows, size):
            if deadline.passed or not (window := pool.new_rows(min(size, n_rows - start), deadline)):
                return
            pool.dataset = replace(pool.dataset, n_synthetic=pool.dataset.n_synthetic + len(window))
            yield window


@contextmanager
def filled_pool(
    run: Run,
    split: Split,
    call: Call,
    synthesizer: Synthesizer | None,
    labeller: Labeller,
    plan: Plan,
    amounts: SyntheticRows,
    budget: Budget,
) -> Iterator[Pool]:
    """The pool with its first rows. It can grow while the block lasts, since its engine is then open."""
    if amounts.chosen is None and amounts.wanted > amounts.held:
        logger.warning(f"{call.capacity.shortage(amounts.wanted)} Making at most {amounts.held:,}.")
    with open_engine(run.options.engine, n_cpus=run.n_cpus) as engine:
        stream = RowStream(run, plan, labeller, synthesizer, split.rows.features, engine)
        deadline = budget.part(plan.labelling).deadline
        dataset, holdout = label_first_rows(run, split, call.unlabelled, stream, amounts, deadline)
        budget.spend(amounts.charge(budget.work_left))
        logger.info(f"Labelled the first {len(dataset.rows):,} rows.")
        yield Pool(run, plan, amounts, stream, dataset, holdout)
