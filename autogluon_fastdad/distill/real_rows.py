"""One fold's rows with their true labels, as a model with no teacher learns them."""

from __future__ import annotations

from dataclasses import dataclass, replace

from autogluon_fastdad.columns.targets import LabelledRows, one_hot
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.students.interface import Dataset


@dataclass(frozen=True)
class RealRows:
    dataset: Dataset
    can_grow: bool = False

    @classmethod
    def of(cls, run: Run, split: Split, fold: int = 0) -> RealRows:
        train, held_out = split.fold(fold)
        validation = held_out if run.host.metric.is_weighted else replace(held_out, weights=None)
        return cls(Dataset(as_targets(run, train), len(train), validation))

    def for_work(self, work: float, deadline: Deadline) -> Dataset:
        return self.dataset


def as_targets(run: Run, rows: LabelledRows) -> LabelledRows:
    """Classes take the form of probabilities."""
    if run.host.problem_type != "multiclass":
        return rows
    return replace(rows, labels=one_hot(rows.labels, run.host.n_outputs))
