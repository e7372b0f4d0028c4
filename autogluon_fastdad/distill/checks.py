"""Everything that a caller can get wrong is checked here, before any long work starts."""

from __future__ import annotations

from dataclasses import dataclass, replace

from autogluon_fastdad.columns.targets import Unlabelled
from autogluon_fastdad.distill.augmentation import check_augmenter, read_unlabelled
from autogluon_fastdad.distill.capacity import Capacity
from autogluon_fastdad.distill.derivation import Findings
from autogluon_fastdad.distill.fit import Fitter
from autogluon_fastdad.distill.real_rows import RealRows
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.serving_limits import Limits, make_limits
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.students import check_students, make_students
from autogluon_fastdad.distill.targets import choose_link
from autogluon_fastdad.host.publishing import check_writable
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Student

SOURCES = {"tuning_data": "tuning_data", "holdout": "the predictor's holdout", "training rows": "the training rows"}


@dataclass(frozen=True)
class Call:
    """What the caller asked for, in the form that the stages use."""

    run: Run
    students: list[Student]
    unlabelled: Unlabelled | None
    limits: Limits
    capacity: Capacity

    def fitter(self, split: Split, findings: Findings) -> Fitter:
        link = choose_link(self.run, split.reference)
        return Fitter(self.run, replace(self.run.fit_settings, link=link, **vars(findings)), self.limits)


def check_call(run: Run, split: Split) -> Call:
    check_writable(run.host.predictor)
    students, unlabelled = make_students(run), read_unlabelled(run, split.rows)
    check_augmenter(run, split.rows.features)
    capacity = Capacity.of(run, split.rows.features, len(split.rows) + len(unlabelled or ()), students)
    limits = make_limits(run, split, students)
    check_students(run, students, RealRows.of(run, split).dataset, limits)
    subject = f"Distilling {run.teacher_name}" if run.options.uses_teacher else "Fitting students to true labels alone"
    logger.info(
        f"{subject}: split into {len(split.folds[0].train):,} training rows "
        f"and {len(split.validation):,} validation rows from {SOURCES[split.source]}."
    )
    return Call(run, students, unlabelled, limits, capacity)
