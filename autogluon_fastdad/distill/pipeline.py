"""FAST-DAD (Fakoor et al., 2020): split, fit the sampler, sample, label, train students, select."""

from __future__ import annotations

import copy

from autogluon.tabular import TabularPredictor

from autogluon_fastdad.distill.augmentation import make_augmenter
from autogluon_fastdad.distill.budget import Budget
from autogluon_fastdad.distill.dataset import make_dataset, read_unlabelled
from autogluon_fastdad.distill.latency import LatencyLimit
from autogluon_fastdad.distill.log import log_result, measure_baselines, record_of
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.select import rank
from autogluon_fastdad.distill.split import check_scorable, split_rows
from autogluon_fastdad.distill.students import make_students
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.distill.train import refit_winner, train_students
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.publishing import add_students, check_writable
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime
from autogluon_fastdad.runtime.torch_state import at_most_threads


def distill(predictor: TabularPredictor, options: DistillOptions, deadline: Deadline) -> list[str]:
    """Add students to ``predictor``, and return their names, best first."""
    run = Run(Host(predictor), options, Budget(deadline))
    with at_verbosity(run.verbosity), at_most_threads(run.n_cpus):
        try:
            return _distill(run)
        except OutOfTime as error:
            raise run.budget.too_short() from error


def _distill(run: Run) -> list[str]:
    host, options = run.host, run.options
    # Everything that the caller can get wrong is checked before long work starts.
    check_writable(host.predictor)
    students, augmenter = make_students(run), make_augmenter(run)
    split = split_rows(host, options)
    check_scorable(host, split.validation)
    unlabelled = read_unlabelled(run, split.train)
    is_hard = options.teacher_preds == "hard"
    teacher = Teacher(host, options.teacher, gives_hard_labels=is_hard) if options.uses_teacher else None
    latency = LatencyLimit(run, split.validation.features)
    baselines = measure_baselines(run, split, teacher)

    data = make_dataset(run, split, unlabelled, augmenter, teacher, students)
    unfitted = {student.name: copy.deepcopy(student) for student in students}
    winner, *others = rank(host, train_students(run, students, data, latency), split.validation, latency)
    candidates = [refit_winner(run, winner, unfitted[winner.model.name], split, data), *others]

    for candidate in candidates:
        candidate.model.distillation = record_of(run, split, baselines, data, candidate)
    log_result(run, baselines, [candidate.measured for candidate in candidates])
    add_students(host.predictor, [candidate.model for candidate in candidates])
    return [candidate.model.name for candidate in candidates]
